"""Defines pytest's tree for a page or a checks file: the file, a site within it, and that site's items."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pytest

from guidecheck.errors import GuidecheckError
from guidecheck.plugin.budgeting import BudgetedPage
from guidecheck.plugin.importing import on_large_stack
from guidecheck.plugin.work import FileRun, Work, plan_work
from guidecheck.plugin.worker import WORKER
from guidecheck.results import Result
from guidecheck.results.result import node_verdicts


class SiteFile(pytest.File):
    def collect(self) -> Iterator[pytest.Collector]:
        worker = self.config.stash[WORKER]
        sites, name = worker.selection.sites_of(self.path), worker.selection.relative(self.path)
        try:
            works = on_large_stack(lambda: plan_work(worker.selection, self.path, sites))
        except GuidecheckError as error:
            for site in sites:
                worker.log_bad_page(site, name, error)
            raise self.CollectError(str(error)) from None
        for work in works:
            worker.log_blocks(work.site, name, work.other_blocks, work.units)
            yield SiteCollector.from_parent(self, name=work.site.name, work=work)


class SiteCollector(pytest.Collector):
    """Collects a file's items for one site, and keeps the file's run open from the first to the last."""

    def __init__(self, *, work: Work, **node: Any) -> None:
        super().__init__(**node)
        self.work = work
        self._worker = self.config.stash[WORKER]
        self._run: FileRun | None = None
        #: Set during collection if the file draws on a budget.
        self.budgeted: BudgetedPage | None = None

    def collect(self) -> Iterator[pytest.Item]:
        for tag in {tag for tags in self.work.tags.values() for tag in tags}:
            self.config.addinivalue_line("markers", f"{tag}: a tag of a checks file")
        for index, blank in enumerate(self.work.blanks):
            item = SiteItem.from_parent(self, name=blank.name, index=index, blank=blank)
            for tag in self.work.tags.get(blank.name, ()):
                item.add_marker(tag)
            yield item

    def result(self, blank: Result) -> Result:
        if login_failure := self._worker.login_failure(blank):
            return login_failure
        self._run = self._run or (self.budgeted or self.work).begin(self._worker.access(self.work.site))
        return self._run.result(blank.name)

    def teardown(self) -> None:
        run, self._run = self._run, None
        if run:
            self._worker.show(self.nodeid, "clearing up")
            for result in run.close(clean_up=not self._worker.is_interrupted):
                self._worker.log_cleanup(result, [blank.id for blank in self.work.blanks].index(result.id))
            self._worker.show("")


class SiteItem(pytest.Item):
    """Runs one step, probe or task. Its outcome is a Result, not an exception."""

    def __init__(self, *, index: int, blank: Result, **node: Any) -> None:
        super().__init__(**node)
        self.index = index
        self.result: Result | None = None
        self._blank = blank

    def runtest(self) -> None:
        if self.result is None:
            assert isinstance(self.parent, SiteCollector)
            worker = self.config.stash[WORKER]
            worker.show(self.nodeid)
            self.result = worker.for_display(worker.excused(self.parent.result(self._blank)))
            if node_verdicts(self.result):
                worker.keep(self.result)
            worker.show("")

    def reportinfo(self) -> tuple[Path, int, str]:
        return self.path, self._blank.line - 1, f"{self._blank.site}::{self.name}"
