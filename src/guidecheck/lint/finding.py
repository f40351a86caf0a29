"""Holds what lint reports."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal, TypeVar

from guidecheck.pages.source import exact

Severity = Literal["error", "warning"]
T = TypeVar("T")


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
    #: What it is about, if that may be the centre's own and so is worth only one warning, however often it is used.
    doubt: str = ""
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
    doubt: str = ""


def error_if(is_certain: object) -> Severity:
    return "error" if is_certain else "warning"


def each_doubt_once(items: Iterable[T], finding_of: Callable[[T], Finding]) -> Iterator[T]:
    """Yield the items, without those whose finding raises a doubt that an earlier one has."""
    seen: set[str] = set()
    for item in items:
        if not (doubt := finding_of(item).doubt) or doubt not in seen:
            seen.add(doubt)
            yield item
