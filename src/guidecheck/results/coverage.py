"""Count how much of a guide was followed to a pass, and why the rest was not."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from guidecheck.results.reasons import REASONS
from guidecheck.results.result import Result, Status

_LISTED = 6
_BY_STATUS = {Status.FAILED: "failed", Status.KNOWN: "failed", Status.ERROR: "error", Status.BLOCKED: "earlier"}


class Unit(NamedTuple):
    """Describe one thing that coverage counts: a block of commands, an inline command, or a whole job script."""

    is_script: bool
    #: For each way through the page that reaches it, the items that must pass.
    items: Sequence[Sequence[str]]
    #: Why there are none.
    reason: str = ""


@dataclass(frozen=True)
class Coverage:
    commands: int = 0
    commands_followed: int = 0
    scripts: int = 0
    scripts_followed: int = 0
    #: How many were not followed for each key of `reasons.REASONS`, the commonest first.
    reasons: dict[str, int] = field(default_factory=dict)

    def __str__(self) -> str:
        total, followed = self.commands + self.scripts, self.commands_followed + self.scripts_followed
        return (
            f"{self.commands_followed} of {self.commands} commands and {self.scripts_followed} of {self.scripts} "
            f"job scripts ({100 * followed // max(total, 1)}%)"
        )

    def cures(self, site: str) -> list[str]:
        """Return a line for each of the commonest reasons, with what would cure it."""
        known = [(count, REASONS[key]) for key, count in self.reasons.items() if key in REASONS]
        lines = [
            f"{count:>5}  {each.words}; cure: {each.cure.replace('SITE', site)}" for count, each in known[:_LISTED]
        ]
        rest = sum(count for count, _ in known[_LISTED:])
        return lines + [f"{rest:>5}  other reasons, in the record"] * bool(rest)


def count_coverage(units: Mapping[str, Iterable[Unit]], results: Iterable[Result]) -> Coverage:
    """Return one site's coverage, given the units of each page, by its path."""
    found = {(result.path, result.name): result for result in results}
    seen, followed, reasons = Counter[bool](), Counter[bool](), Counter[str]()
    for path, own in units.items():
        for unit in own:
            ways = [next(filter(None, (_why(found.get((path, name))) for name in way)), "") for way in unit.items]
            seen[unit.is_script] += 1
            if "" in ways:
                followed[unit.is_script] += 1
            else:
                reasons[ways[0] if ways else unit.reason] += 1
    return Coverage(seen[False], followed[False], seen[True], followed[True], dict(reasons.most_common()))


def _why(result: Result | None) -> str:
    """Return the key of REASONS that explains why the result is not a full pass, or "" if it is one."""
    if result is None:
        return "not-run"
    return (
        ""
        if result.status is Status.PASSED and result.reason != "output"
        else result.reason or _BY_STATUS.get(result.status, "unsure")
    )
