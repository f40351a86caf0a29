"""Judges whether a page that was followed can be adopted."""

from dataclasses import dataclass
from pathlib import Path

from guidecheck.plan import Plan
from guidecheck.plan.units import units_of_plan
from guidecheck.results import Result, Status
from guidecheck.results.coverage import Coverage, count_coverage
from guidecheck.results.page_order import is_put_off
from guidecheck.sites import Site


@dataclass(frozen=True)
class Followed:
    """Holds a page's plan, made with every kind of inference, and its results."""

    #: Its path in the record.
    name: str
    plan: Plan
    results: tuple[Result, ...]

    @property
    def path(self) -> Path:
        return self.plan.page.path

    @property
    def failure_reason(self) -> str:
        """Return why the page has not passed, or "" if it has."""
        if {each.name: each.digest for each in self.results} != {step.name: step.digest for step in self.plan.steps}:
            return "it changed meanwhile, or pytest's settings left some of its steps out"
        statuses = [each.status for each in self.results]
        stops = (Status.FAILED, Status.ERROR, Status.BLOCKED)
        if counts := [f"{status}={statuses.count(status)}" for status in stops if status in statuses]:
            return " ".join(counts)
        if any(map(is_put_off, self.results)):
            return "the run's budget did not cover its jobs"
        return "" if Status.PASSED in statuses else "nothing passed"

    def coverage(self, site: Site) -> Coverage:
        return count_coverage({self.name: units_of_plan(self.plan, site)}, self.results)


def has_steps(plan: Plan) -> bool:
    """Return whether there is anything to follow. A page without steps gets one item, which stands for no block."""
    return any(step.digest for step in plan.steps)
