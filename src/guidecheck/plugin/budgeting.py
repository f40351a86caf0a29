"""Shares out `limits.budget`: orders the pages, and records what each postponed one would have needed."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from typing import TYPE_CHECKING

import pytest

from guidecheck.errors import InputError, counted
from guidecheck.plugin.work import FileRun, Work
from guidecheck.results import Result, Status
from guidecheck.results.page_order import is_put_off, is_too_large, last_shortfall, page_priority
from guidecheck.runner import Access
from guidecheck.runner.budget import Budget, Share
from guidecheck.syntax.durations import format_duration

if TYPE_CHECKING:
    from guidecheck.results.history import History


@dataclass(frozen=True)
class BudgetedPage:
    """Holds a page's sort key on a site with a budget, and the node time that it last needed."""

    work: Work
    sort_key: tuple[bool, datetime]
    claim: float

    def begin(self, access: Access) -> FileRun:
        access = replace(access, share=Share(self.work.blanks[0].path, self.claim))
        assert access.budget
        access.budget.enter()
        return _BudgetedRun(self.work.begin(access), access.budget, _need_digest(self.work))


def budgeted_page(history: "History", work: Work) -> BudgetedPage:
    """Return the page's place in the run, from the records. Every worker reads the same, and so agrees."""
    page = (history, work.site.name, work.blanks[0].path, work.site.target)
    digests = {blank.name: blank.digest for blank in work.blanks}
    try:
        note, sort_key = last_shortfall(*page, digests), page_priority(*page, digests)
    except InputError as error:
        raise pytest.UsageError(str(error)) from None
    claim = note["needs"] if note.get("terms") == _need_digest(work) else 0
    if work.blanks[0].kind == "task" and claim > (work.site.limits.budget or 0):
        # The file can never fit whole. Its tasks are independent, so run those that fit, and give it no priority.
        return BudgetedPage(work, (True, history.page_records(*page[1:])[0].date), 0)
    return BudgetedPage(work, sort_key, claim)


@dataclass
class _BudgetedRun:
    """Wraps the run of a page or checks file, and marks the results for which the budget refused a job."""

    run: FileRun
    budget: Budget
    terms: str

    def result(self, name: str) -> Result:
        refusals = self.budget.share.refusals
        result = self.run.result(name)
        return self._with_need(result, is_cut_short=self.budget.share.refusals > refusals)

    def close(self, clean_up: bool = True) -> list[Result]:
        try:
            return list(map(self._with_need, self.run.close(clean_up)))
        finally:
            self.budget.leave()

    def _with_need(self, result: Result, is_cut_short: bool = False) -> Result:
        """Add the needed time to a postponed result. A task that passed on only some nodes is postponed too."""
        if not (needs := self.budget.share.needs):
            return result
        is_unseen = result.status is Status.UNCHECKED or (result.status is Status.PASSED and is_cut_short)
        if result.kind == "task" and is_unseen:
            result = replace(result, status=Status.UNCHECKED, reason="budget")
        note = {"needs": round(needs, 3), "total": self.budget.total, "terms": self.terms}
        return replace(result, details={**result.details, "budget": note}) if is_put_off(result) else result


def summary(access: Access, results: Sequence[Result]) -> list[str]:
    """Return the closing lines on a site's budget."""
    if not (budget := access.budget):
        return []
    postponed = [each for each in results if each.site == access.site.name and is_put_off(each)]
    large = {each.path: each.details["budget"]["needs"] for each in postponed if is_too_large(each)}
    waiting = len({each.path for each in postponed} - large.keys())
    used, total = format_duration(round(budget.used)), format_duration(budget.total)
    line = f"Budget of {access.site.name}: {used} of {total} used."
    lines = [line + f" Left for a later run: {counted(waiting, 'page')}." * bool(waiting)]
    cure = "Raise `limits.budget`, or lower `limits.walltime`."
    return lines + [
        f"{path} can never fit: it needs at least {format_duration(n)}. {cure}" for path, n in large.items()
    ]


def _need_digest(work: Work) -> str:
    """Return a digest of all that a page's need depends on, so that an edit or a new cap has it measured again."""
    limits = work.site.limits
    caps = (work.site.shrink, limits.nodes, limits.gpus, limits.array, limits.walltime)
    return hashlib.sha256(repr((caps, [blank.digest for blank in work.blanks])).encode()).hexdigest()[:12]
