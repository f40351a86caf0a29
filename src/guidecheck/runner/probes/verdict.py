"""Holds what came of a probe."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from guidecheck.results import Status
from guidecheck.results.diagnosis.explanation import Explanation


@dataclass(frozen=True)
class Verdict:
    status: Status
    message: str = ""
    line: int | None = None
    command: str = ""
    output: str = ""
    adaptations: tuple[str, ...] = ()
    details: dict[str, Any] = field(default_factory=dict)
    explanation: Explanation | None = None


def worst(verdicts: Sequence[Verdict]) -> Verdict:
    """Return one verdict for several questions. It has the messages of all that went as badly as the worst."""
    for status in (Status.FAILED, Status.ERROR, Status.BLOCKED, Status.UNCHECKED):
        if found := [each for each in verdicts if each.status is status]:
            first = found[0]
            rest = (f"Line {each.line}: {each.message}" for each in found if each.message != first.message)
            return replace(first, message="\n".join([first.message, *rest]))
    return verdicts[0]
