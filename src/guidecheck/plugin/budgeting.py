"""Shares out `limits.budget`: puts the pages in their order, and notes on each what it would have needed."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import datetime

import pytest

from guidecheck.errors import InputError
from guidecheck.plugin.selection import Selection
from guidecheck.plugin.work import Running, Work
from guidecheck.results import Result, Status
from guidecheck.results.history import History
from guidecheck.results.page_order import is_put_off, is_too_large, last_shortfall, page_priority
from guidecheck.runner import Access
from guidecheck.runner.budget import Budget, Share
from guidecheck.syntax.durations import format_duration


@dataclass(frozen=True)
class BudgetedPage:
    """What the records say of one page on a site that has a budget."""

    work: Work
    place: tuple[bool, datetime]
    claim: float

    def begin(self, access: Access) -> Running:
        access = replace(access, share=Share(self.work.blanks[0].path, self.claim))
        assert access.budget
        access.budget.enter()
        return _Budgeted(self.work.begin(access), access.budget, _terms(self.work))


class BudgetOrder:
    """Reads the records that decide the order. Every worker reads the same ones, and so has the same order."""

    def __init__(self, config: pytest.Config, selection: Selection) -> None:
        given = config.option.site_results
        folder = config.invocation_params.dir / given if given else selection.project.root / ".guidecheck" / "results"
        self._history = History(folder, selection.project)

    def of(self, work: Work) -> BudgetedPage:
        page = (self._history, work.site.name, work.blanks[0].path, work.site.target)
        digests = {blank.name: blank.digest for blank in work.blanks}
        try:
            note, place = last_shortfall(*page, digests), page_priority(*page, digests)
        except InputError as error:
            raise pytest.UsageError(str(error)) from None
        claim = note["needs"] if note.get("terms") == _terms(work) else 0
        if work.blanks[0].kind == "task" and claim > (work.site.limits.budget or 0):
            # Tasks stand alone, so those that fit are still run. The file has had all the turn that it can get.
            return BudgetedPage(work, (True, self._history.page_records(*page[1:])[0].date), 0)
        return BudgetedPage(work, place, claim)


@dataclass
class _Budgeted:
    """A page's or a checks file's run. A refusal is marked here for tasks too, whatever their action made of it."""

    run: Running
    budget: Budget
    terms: str

    def result(self, name: str) -> Result:
        refusals = self.budget.share.refusals
        result = self.run.result(name)
        return self._noted(result, is_cut_short=self.budget.share.refusals > refusals)

    def close(self, clean_up: bool = True) -> list[Result]:
        try:
            return list(map(self._noted, self.run.close(clean_up)))
        finally:
            self.budget.leave()

    def _noted(self, result: Result, is_cut_short: bool = False) -> Result:
        """Note the need on what was put off. A sweep that passed on only the nodes which it reached is put off too."""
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
    put_off = [each for each in results if each.site == access.site.name and is_put_off(each)]
    large = {each.path: each.details["budget"]["needs"] for each in put_off if is_too_large(each)}
    waiting = len({each.path for each in put_off} - large.keys())
    line = (
        f"Budget of {access.site.name}: {format_duration(round(budget.used))} of {format_duration(budget.total)} used."
    )
    lines = [line + f" Left for a later run: {waiting} page{'s' * (waiting != 1)}." * bool(waiting)]
    cure = "Raise `limits.budget`, or lower `limits.walltime`."
    return lines + [
        f"{path} can never fit: it needs at least {format_duration(n)}. {cure}" for path, n in large.items()
    ]


def _terms(work: Work) -> str:
    """Return a digest of all that a page's need depends on. An edit, or another cap, has it measured anew."""
    limits = work.site.limits
    caps = (work.site.shrink, limits.nodes, limits.gpus, limits.array, limits.walltime)
    return hashlib.sha256(repr((caps, [blank.digest for blank in work.blanks])).encode()).hexdigest()[:12]
