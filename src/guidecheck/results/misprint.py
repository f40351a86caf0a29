"""Store, in a result's `details`, what a command printed in place of the output that its page shows."""

from collections.abc import Iterable
from dataclasses import asdict, dataclass
from typing import Any

from pydantic import TypeAdapter, ValidationError

from guidecheck.results.result import Result


@dataclass(frozen=True)
class Misprint:
    """Describe one command whose output differs from the page's. It is masked as a record is, and no further."""

    #: The command's line, counted from the first of its block.
    offset: int
    status: int
    printed: str
    #: The lines that were looked for, with placeholders and job ids filled in.
    sought: list[str]
    #: The id of each of the page's jobs, and the example that the page shows for it, or "".
    jobs: dict[str, str]
    #: The names of the site's machines and of the account's home, as far as they were printed.
    private: list[str]


def as_details(misprints: Iterable[Misprint]) -> dict[str, Any]:
    """Return the `details` of a step's result."""
    return {"misprints": listed} if (listed := list(map(asdict, misprints))) else {}


def misprints_in(result: Result) -> list[Misprint]:
    """Return the misprints that a result holds, or none if they cannot be read."""
    try:
        return TypeAdapter(list[Misprint]).validate_python(result.details.get("misprints", []))
    except ValidationError:
        return []
