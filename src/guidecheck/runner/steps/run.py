"""Follows one page on one site, once for each way through its tabs."""

from guidecheck.plan import Plan
from guidecheck.results import Result
from guidecheck.runner.access import Access
from guidecheck.runner.steps.variant_run import VariantRun
from guidecheck.runner.steps.variant_run import blank_result as blank_result


class PageRun:
    """Gives each of a page's steps a result. Nothing is done on the site until a step needs it. `close` must follow."""

    def __init__(self, access: Access, plan: Plan, path: str) -> None:
        runs = [(each, VariantRun(access, each, path)) for each in plan.variants or (plan,)]
        self._runs = {step.name: run for each, run in runs for step in each.steps}
        self._current: VariantRun | None = None
        self._unasked: list[Result] = []

    def result(self, name: str) -> Result:
        """Run the steps up to this one. If one fails that nobody asked for, this one fails in its place."""
        previous, self._current = self._current, self._runs[name]
        if previous and previous is not self._current:
            self._unasked += previous.close()
        return self._current.result(name)

    def close(self, clean_up: bool = True) -> list[Result]:
        """Run the `always` steps that were not reached, leave the site, and return their results."""
        unasked, self._unasked = self._unasked, []
        return unasked + (self._current.close(clean_up) if self._current else [])
