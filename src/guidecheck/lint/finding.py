"""Holds what lint reports."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from guidecheck.pages.source import exact

Severity = Literal["error", "warning"]


@dataclass(frozen=True)
class Correction:
    """Gives a certain cure: put `new` for the first `old` in the finding's line of the file."""

    old: str
    new: str


@dataclass(frozen=True)
class Finding:
    """Reports one fault. An error is a fault on any cluster; a warning is a likely one."""

    path: Path
    line: int
    rule: str
    severity: Severity
    message: str
    correction: Correction | None = None
    #: Keeps like findings on two lines of one include from being equal.
    _place: object = field(init=False, repr=False)

    def __post_init__(self) -> None:
        object.__setattr__(self, "_place", exact(self.line))


@dataclass(frozen=True)
class Flaw:
    """Holds a finding as a rule yields it, with its line counted from 0 in its block."""

    line: int
    rule: str
    severity: Severity
    message: str
    correction: Correction | None = None


def error_if(is_certain: object) -> Severity:
    return "error" if is_certain else "warning"
