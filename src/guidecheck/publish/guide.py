"""A project's pages, and what the records say of each."""

import os
from dataclasses import dataclass, replace
from datetime import UTC, datetime, timedelta
from pathlib import Path

from guidecheck.errors import GuidecheckError, InputError
from guidecheck.pages import Block, Page, read_page
from guidecheck.plan import Plan, Step, plan_page
from guidecheck.plan.coverage import Unrun, followed_probes, unrun_scripts, unrun_tabs
from guidecheck.plan.probes.planner import Probe, plan_probes
from guidecheck.results import Result, Status
from guidecheck.results.history import History
from guidecheck.results.page_status import SEEN, PageStatus, after_probes, page_status
from guidecheck.sites import Project, Site
from guidecheck.syntax.durations import parse_duration

RESULTS = ".guidecheck/results"
STALE_AFTER = "7d"


@dataclass(frozen=True)
class Check:
    """One page on one site."""

    site: Site
    items: tuple[Step | Probe, ...]
    page_status: PageStatus
    unrun: tuple[Unrun, ...] = ()
    #: Of a page that is run, those whose failure still stands.
    probes: tuple[Probe, ...] = ()
    #: The blocks of commands or scripts in tabs that no site runs.
    unrun_tabs: tuple[Block, ...] = ()

    def on(self, block: Block) -> list[tuple[Step | Probe, Result | None]]:
        items = (*self.items, *self.probes)
        return [(item, self.page_status.results.get(item.name)) for item in items if _is_same(item.block, block)]

    def why_unrun(self, block: Block) -> str:
        return next((each.words for each in self.unrun if each.block is block), "")

    def has_checked(self, block: Block) -> bool:
        seen = (Status.FAILED, Status.KNOWN) if self.why_unrun(block) else SEEN
        return any(result and result.status in seen for _, result in self.on(block))


@dataclass(frozen=True)
class Report:
    page: Page
    checks: tuple[Check, ...]
    #: Why it cannot be checked as it stands.
    fault: InputError | None = None

    @property
    def inline_blocks(self) -> list[Block]:
        """The commands in running text that are steps on any site."""
        found = {
            item.block.place.order: item.block for check in self.checks for item in check.items if item.block.is_inline
        }
        return [found[order] for order in sorted(found)]


def _is_same(block: Block, other: Block) -> bool:
    """Each site's plan has its own copy of an inline command."""
    return block is other or (block.is_inline and other.is_inline and block.place.order == other.place.order)


def _with_unrun_tabs(page: Page, checks: list[Check]) -> tuple[Check, ...]:
    """Note the tabs that are run nowhere. One that another site runs is that site's to speak for."""
    run = {item.block.place.order for check in checks for item in check.items if isinstance(item, Step)}
    found = []
    for check in checks:
        is_run = any(isinstance(item, Step) for item in check.items)
        left = [block for block in unrun_tabs(page, check.site) if block.place.order not in run] if is_run else []
        in_part = replace(check.page_status, unrun=(*check.page_status.unrun, *[""] * len(left)))
        found.append(replace(check, page_status=in_part, unrun_tabs=tuple(left)))
    return tuple(found)


class Guide:
    """Raises GuidecheckError if an option or a site file is wrong."""

    def __init__(self, start: Path, results: str = RESULTS, stale_after: str = STALE_AFTER) -> None:
        self.project = Project.find(start)
        given = os.environ.get("GUIDECHECK_RESULTS")
        self.history = History(Path(given).absolute() if given else self.project.root / results, self.project)
        self.now = datetime.now(UTC)
        try:
            self.stale_after = timedelta(seconds=parse_duration(stale_after))
            self.now + self.stale_after
        except (ValueError, OverflowError):
            raise GuidecheckError(f"stale_after: '{stale_after}' is no length of time. Write 36h or 7d.") from None
        #: Each page's sites, and whether it is run there or only probed.
        self._sites: dict[Path, list[tuple[Site, bool]]] = {}
        self._names: dict[Path, str] = {}
        for site in map(self.project.site, self.project.site_names):
            run, probed = self.project.pages(site)
            for path, is_run in [*((path, True) for path in run), *((path, False) for path in probed)]:
                self._sites.setdefault(path.resolve(), []).append((site, is_run))
                self._names[path.resolve()] = Path(os.path.relpath(path, self.project.root)).as_posix()

    @property
    def pages(self) -> dict[Path, str]:
        """Those that a site names, each with its path in the records."""
        return self._names

    def report(self, path: Path) -> Report:
        path = path.resolve()
        fault = None
        try:
            page = read_page(self.project.root / self._names[path] if path in self._names else path)
        except InputError as error:
            page, fault = Page(path), error
        checks = []
        for site, is_run in self._sites.get(path, ()):
            items: tuple[Step | Probe, ...] = ()
            plan = None
            try:
                plan = plan_page(page, site) if is_run else None
                items = plan.steps if plan else tuple(plan_probes(page, site))
            except InputError as error:
                fault = fault or error
            digests = {item.name: item.digest for item in items}
            hidden = [item.name for item in items if not (item.block.fenced or item.block.is_inline)]
            found = page_status(self.history, site.name, self._names[path], digests, self.now, self.stale_after, hidden)
            checks.append(self._followed(plan, site, self._names[path], found) if plan else Check(site, items, found))
        return Report(page, _with_unrun_tabs(page, checks), fault if checks else None)

    def _followed(self, plan: Plan, site: Site, path: str, found: PageStatus) -> Check:
        """Adds what the results of the steps cannot say."""
        unrun, probes = unrun_scripts(plan, site, found.results), []
        if self.history.ever_failed(site.name, path, "live") - {step.name for step in plan.steps}:
            probes = plan_probes(plan.page, site)
            followed = followed_probes(plan, site, probes, found.results)
            digests = {probe.name: probe.digest for probe in probes}
            found = after_probes(found, self.history, site.name, path, digests, followed)
        found = replace(found, unrun=tuple(each.step for each in unrun))
        return Check(
            site, plan.steps, found, tuple(unrun), tuple(each for each in probes if each.name in found.results)
        )
