"""Holds a page at its first failure, and keeps what a person then does out of its results."""

from collections.abc import Callable
from dataclasses import dataclass, replace

from guidecheck.plan import Step
from guidecheck.results import Result, Status
from guidecheck.runner.steps.context import PageContext


def is_failure(result: Result) -> bool:
    """Return whether a step did not work, even if the page is not blamed for that."""
    return result.status.is_bad or result.reason in ("doubt", "unsure")


@dataclass
class Stop:
    """Describes the failed step at which a page is held."""

    step: Step
    result: Result
    #: The page that the step is on, from this page's folder, if that is one which this page comes after.
    earlier_page: str
    #: Returns the page's session, and opens it if no step has needed it yet.
    enter: Callable[[], PageContext]
    #: Whether the step lost the allocation that it ran in.
    has_lost_allocation: bool = False
    #: Whether a person has typed anything.
    is_touched: bool = False
    #: Whether the shell is no longer at the page's prompt, so that not even the steps that clean up may run.
    is_astray: bool = False

    def unreached(self, blank: Result) -> Result:
        """Return the result of a later step, which is not run."""
        if self.earlier_page:
            where = f"{self.earlier_page}, which did not pass at line {self.result.line}"
            return replace(blank, message=f"It comes after {where}. {self.result.message}", reason="after")
        return replace(blank, message=f"The step {self.step.name} did not pass.", reason="earlier")

    def discounted(self, result: Result) -> Result:
        """Return the result of a step that cleaned up. A person's commands may have made it pass, or fail."""
        if not self.is_touched or result.status in (Status.BLOCKED, Status.UNCHECKED):
            return result
        message = f"It ran after --site-debug's shell, so its result ({result.status}) does not count. {result.message}"
        return replace(
            result, status=Status.UNCHECKED, message=message.strip(), reason="earlier", metrics={}, details={}
        )
