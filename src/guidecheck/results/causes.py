"""Group failures by cause, so that one retired module is reported once, however many pages name it."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from guidecheck.errors import counted
from guidecheck.results.diagnosis import diagnose
from guidecheck.results.result import Result, Status


@dataclass(frozen=True)
class Cause:
    site: str
    what: str
    cure: str
    #: Each page and line at which it shows.
    places: tuple[tuple[str, int], ...]

    @property
    def pages(self) -> list[str]:
        return list(dict.fromkeys(path for path, _ in self.places))

    def __str__(self) -> str:
        return f"{self.what}: {counted(len(self.pages), 'page')}" + (f"; {self.cure}" if self.cure else "")


def causes(results: Iterable[Result]) -> list[Cause]:
    """Return the causes that the failures name, those that affect most pages first."""
    places: dict[tuple[str, str], dict[tuple[str, int], None]] = {}
    cures: dict[tuple[str, str], str] = {}
    for result in results:
        for fault in _faults(result):
            key = (result.site, fault["cause"])
            places.setdefault(key, {})[result.path, fault.get("line", result.line)] = None
            cures[key] = cures.get(key) or fault.get("cure", "")
    found = [Cause(site, what, cures[site, what], tuple(own)) for (site, what), own in places.items()]
    return sorted(found, key=lambda cause: (-len(cause.pages), cause.site, cause.what))


def for_notices(results: Sequence[Result]) -> list[Result]:
    """Return the results with messages that begin with cause and cure, and count the pages that share the cause."""
    shared = {(each.site, each.what): each for each in causes(results) if each.pages[1:]}

    def retold(result: Result) -> Result:
        told, keys = diagnose(result), dict.fromkeys((result.site, each["cause"]) for each in _faults(result))
        counts = (f"{shared[key].what}: {counted(len(shared[key].pages), 'page')}" for key in keys if key in shared)
        lines = [f"{told.cause} {told.cure}".strip(), *counts, told.detail]
        return replace(result, command=told.command, message="\n".join(filter(None, lines)))

    return [retold(each) if each.status.is_bad else each for each in results]


def _faults(result: Result) -> Sequence[Mapping[str, Any]]:
    """Return the faults that a failure may share with others, each with its `cause`. A probe's are in its details."""
    match result.details if result.status is Status.FAILED else {}:
        case {"cause": _}:
            return [result.details, *result.details.get("others", ())]
        case {"diagnosis": {"groups": [*groups]}}:
            return [each for each in groups if isinstance(each, dict) and "cause" in each]
    return []
