"""pytest's tree for a page: the file, a site within it, and that site's steps."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pytest

from guidecheck.errors import GuidecheckError
from guidecheck.pages import read_page
from guidecheck.plan import Plan, Step, plan_page
from guidecheck.plugin.worker import WORKER
from guidecheck.results import Result
from guidecheck.runner import PageRun, blank_result
from guidecheck.sites import Site


class PageFile(pytest.File):
    def collect(self) -> Iterator[pytest.Collector]:
        worker = self.config.stash[WORKER]
        sites = worker.selection.pages[self.path]
        try:
            page = read_page(self.path)
            plans = [(site, plan_page(page, site)) for site in sites]
        except GuidecheckError as error:
            for site in sites:
                worker.note_bad_page(site, worker.selection.relative(self.path), error)
            raise self.CollectError(str(error)) from None
        for site, plan in plans:
            yield PageOnSite.from_parent(self, name=site.name, site=site, plan=plan)


class PageOnSite(pytest.Collector):
    """Holds the page's run from its first step to its last."""

    def __init__(self, *, site: Site, plan: Plan, **node: Any) -> None:
        super().__init__(**node)
        self.site, self.plan = site, plan
        self._worker = self.config.stash[WORKER]
        self._page = self._worker.selection.relative(self.path)
        self._run: PageRun | None = None
        self._places = {blank_result(site, self._page, step).id: place for place, step in enumerate(plan.steps)}
        self._worker.note_blocks(site, self._page, plan.other_blocks)

    def collect(self) -> Iterator[pytest.Item]:
        for index, step in enumerate(self.plan.steps):
            yield StepItem.from_parent(self, name=step.name, index=index, step=step)

    def result(self, step: Step) -> Result:
        if unreached := self._worker.unreached(blank_result(self.site, self._page, step)):
            return unreached
        self._run = self._run or PageRun(self._worker.access(self.site), self.plan, self._page)
        return self._run.result(step.name)

    def teardown(self) -> None:
        run, self._run = self._run, None
        if run:
            self._worker.show(self.nodeid, "clearing up")
            for result in run.close(clean_up=not self._worker.is_interrupted):
                self._worker.add_unasked(result, self._places[result.id])
            self._worker.show("")


class SiteItem(pytest.Item):
    """An item whose outcome is a Result, not an exception."""

    def __init__(self, *, index: int, **node: Any) -> None:
        super().__init__(**node)
        self.index = index
        self.result: Result | None = None

    @property
    def local_name(self) -> str:
        assert self.parent
        return f"{self.parent.name}::{self.name}"

    def obtain(self) -> Result:
        raise NotImplementedError

    def runtest(self) -> None:
        if self.result is None:
            worker = self.config.stash[WORKER]
            worker.show(self.nodeid)
            self.result = worker.as_seen_here(self.obtain())
            worker.show("")


class StepItem(SiteItem):
    def __init__(self, *, step: Step, **node: Any) -> None:
        super().__init__(**node)
        self._step = step

    def obtain(self) -> Result:
        assert isinstance(self.parent, PageOnSite)
        return self.parent.result(self._step)

    def reportinfo(self) -> tuple[Path, int, str]:
        return self.path, self._step.block.line - 1, self.local_name
