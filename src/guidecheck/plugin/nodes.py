"""pytest's tree for a page or a checks file: the file, a site within it, and that site's items."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pytest

from guidecheck.errors import GuidecheckError
from guidecheck.plugin.budgeting import BudgetedPage, BudgetOrder
from guidecheck.plugin.work import Running, Work, work_in
from guidecheck.plugin.worker import WORKER
from guidecheck.results import Result


class SiteFile(pytest.File):
    def collect(self) -> Iterator[pytest.Collector]:
        worker = self.config.stash[WORKER]
        sites, name = worker.selection.sites_of(self.path), worker.selection.relative(self.path)
        try:
            works = work_in(worker.selection, self.path, sites)
        except GuidecheckError as error:
            for site in sites:
                worker.note_bad_page(site, name, error)
            raise self.CollectError(str(error)) from None
        for work in works:
            worker.note_blocks(work.site, name, work.other_blocks, work.units)
            yield OnSite.from_parent(self, name=work.site.name, work=work)


class OnSite(pytest.Collector):
    """Holds the file's run from its first item to its last."""

    def __init__(self, *, work: Work, **node: Any) -> None:
        super().__init__(**node)
        self._work = work
        self._worker = self.config.stash[WORKER]
        self._run: Running | None = None
        #: Set where the site has a budget.
        self.turn: BudgetedPage | None = None

    def collect(self) -> Iterator[pytest.Item]:
        for tag in {tag for tags in self._work.tags.values() for tag in tags}:
            self.config.addinivalue_line("markers", f"{tag}: a tag of a checks file")
        for index, blank in enumerate(self._work.blanks):
            item = SiteItem.from_parent(self, name=blank.name, index=index, blank=blank)
            for tag in self._work.tags.get(blank.name, ()):
                item.add_marker(tag)
            yield item

    def line_up(self, turns: BudgetOrder) -> None:
        """Find the file's place in the run, if it may spend of a budget."""
        if self._work.site.limits.budget and any(blank.kind != "probe" for blank in self._work.blanks):
            self.turn = turns.of(self._work)

    def foresee(self, name: str) -> None:
        """That item has been chosen, and will be asked for."""
        if words := self._work.first_loads.get(name):
            self._worker.foresee(self._work.site, words)

    def result(self, blank: Result) -> Result:
        if unreached := self._worker.unreached(blank):
            return unreached
        self._run = self._run or (self.turn or self._work).begin(self._worker.access(self._work.site))
        return self._run.result(blank.name)

    def teardown(self) -> None:
        run, self._run = self._run, None
        if run:
            self._worker.show(self.nodeid, "clearing up")
            for result in run.close(clean_up=not self._worker.is_interrupted):
                self._worker.add_unasked(result, [blank.id for blank in self._work.blanks].index(result.id))
            self._worker.show("")


class SiteItem(pytest.Item):
    """An item whose outcome is a Result, not an exception."""

    def __init__(self, *, index: int, blank: Result, **node: Any) -> None:
        super().__init__(**node)
        self.index = index
        self.result: Result | None = None
        self._blank = blank

    def runtest(self) -> None:
        if self.result is None:
            assert isinstance(self.parent, OnSite)
            worker = self.config.stash[WORKER]
            worker.show(self.nodeid)
            self.result = worker.as_seen_here(self.parent.result(self._blank))
            worker.show("")

    def reportinfo(self) -> tuple[Path, int, str]:
        return self.path, self._blank.line - 1, f"{self._blank.site}::{self.name}"
