"""Matches a project's pages with what the run records say of each."""

import os
from collections.abc import Mapping
from dataclasses import dataclass, replace
from datetime import UTC, datetime, timedelta
from pathlib import Path

from guidecheck.errors import GuidecheckError, InputError
from guidecheck.pages import Block, Page, find_pages, read_page
from guidecheck.plan import Plan, Step, plan_page
from guidecheck.plan.coverage import Unrun, followed_probes, remaining_probes, unrun_scripts, unrun_tabs
from guidecheck.plan.probes.planner import Probe, plan_probes
from guidecheck.plan.units import units_of_page, units_of_plan
from guidecheck.results import Result, Status, Target
from guidecheck.results.coverage import Coverage, count_coverage
from guidecheck.results.history import History
from guidecheck.results.page_status import SEEN, Count, PageStatus, after_probes, page_status
from guidecheck.results.record import RESULTS
from guidecheck.sites import Project, Site
from guidecheck.syntax.durations import parse_duration

STALE_AFTER = "7d"
#: How much of the guide is followed, by site, and by where.
Coverages = Mapping[str, Mapping[Target, Coverage]]


@dataclass(frozen=True)
class PageCheck:
    """Holds one page's items and status on one site."""

    site: Site
    items: tuple[Step | Probe, ...]
    status: PageStatus
    unrun: tuple[Unrun, ...] = ()
    #: For a page that is run, the probes whose earlier failure still stands.
    probes: tuple[Probe, ...] = ()
    #: The blocks of commands or scripts in tabs that no site runs.
    unrun_tabs: tuple[Block, ...] = ()
    #: Of a page that is run.
    plan: Plan | None = None

    def items_of(self, block: Block) -> list[tuple[Step | Probe, Result | None]]:
        items = (*self.items, *self.probes)
        return [(item, self.status.results.get(item.name)) for item in items if _is_same(item.block, block)]

    def why_unrun(self, block: Block) -> str:
        return next((each.words for each in self.unrun if each.block is block), "")

    def has_checked(self, block: Block) -> bool:
        seen = (Status.FAILED, Status.KNOWN) if self.why_unrun(block) else SEEN
        return any(result and result.status in seen for _, result in self.items_of(block))


@dataclass(frozen=True)
class PageReport:
    page: Page
    checks: tuple[PageCheck, ...]
    #: The mistake that keeps the page from being checked.
    fault: InputError | None = None

    @property
    def inline_blocks(self) -> list[Block]:
        """Return the commands in running text that are checked on any site, those of failed probes included."""
        items = (item for check in self.checks for item in (*check.probes, *check.items))
        found = {item.block.place.order: item.block for item in items if item.block.is_inline}
        return [found[order] for order in sorted(found)]


def _is_same(block: Block, other: Block) -> bool:
    """Return whether two blocks are one. Each site's plan has its own copy of an inline command."""
    return block is other or (block.is_inline and other.is_inline and block.place.order == other.place.order)


def _with_unrun_tabs(page: Page, checks: list[PageCheck]) -> tuple[PageCheck, ...]:
    """Return the checks, each with the tabs that no site runs. A tab that another site runs is left to it."""
    run = {item.block.place.order for check in checks for item in check.items if isinstance(item, Step)}
    found = []
    for check in checks:
        is_run = any(isinstance(item, Step) for item in check.items)
        left = [block for block in unrun_tabs(page, check.site) if block.place.order not in run] if is_run else []
        in_part = replace(check.status, unrun=(*check.status.unrun, *[""] * len(left)))
        found.append(replace(check, status=in_part, unrun_tabs=tuple(left)))
    return tuple(found)


def _with_counts(report: PageReport) -> PageReport:
    """Return the report with each site's count of what was checked, which is made nowhere else."""
    blocks, checks = [block for block in report.page.blocks if block.fenced], []
    for check in report.checks:
        inline = [block for block in report.inline_blocks if check.items_of(block)]
        checked, checked_inline = (sum(map(check.has_checked, each)) for each in (blocks, inline))
        count = Count(checked, len(blocks), checked_inline, len(inline))
        checks.append(replace(check, status=replace(check.status, count=count)))
    return replace(report, checks=tuple(checks))


class CheckedGuide:
    """Reports on a project's pages from its records. Raises GuidecheckError if an option or a site file is wrong."""

    def __init__(
        self, start: Path, results: str = RESULTS, stale_after: str = STALE_AFTER, folder: Path | None = None
    ) -> None:
        """`folder` is where the records are, whatever `results` and the environment say."""
        self.project = Project.find(start)
        given = folder or os.environ.get("GUIDECHECK_RESULTS")
        self.history = History(Path(given).absolute() if given else self.project.root / results, self.project)
        self.now = datetime.now(UTC)
        try:
            self.stale_after = timedelta(seconds=parse_duration(stale_after))
            self.now + self.stale_after
        except (ValueError, OverflowError):
            raise GuidecheckError(f"stale_after: '{stale_after}' is not a duration. Write 36h or 7d.") from None
        #: Each page's sites, and whether it is run there or only probed.
        self._sites: dict[Path, list[tuple[Site, bool]]] = {}
        #: The pages that any site lists, each with its path in the records.
        self.paths: dict[Path, str] = {}
        self._reports: dict[Path, PageReport] = {}
        self._also_probed: dict[str, set[Path]] = {}
        for site in map(self.project.site, self.project.site_names):
            run, probed = self.project.pages(site)
            self._also_probed[site.name] = {path.resolve() for path in self.project.pages_also_probed(site)}
            for path, is_run in [*((path, True) for path in run), *((path, False) for path in probed)]:
                self._sites.setdefault(path.resolve(), []).append((site, is_run))
                self.paths[path.resolve()] = Path(os.path.relpath(path, self.project.root)).as_posix()

    def report(self, path: Path) -> PageReport:
        if (path := path.resolve()) not in self._reports:
            self._reports[path] = self._report(path)
        return self._reports[path]

    def statuses(self) -> dict[tuple[str, str], PageStatus]:
        """Return the status of every listed page, by site and path."""
        checks = ((name, check) for path, name in self.paths.items() for check in self.report(path).checks)
        return {(check.site.name, name): check.status for name, check in checks}

    def coverages(self) -> Coverages:
        """Return the share of the whole guide, unlisted pages included, whose results today are fresh passes."""
        pages = find_pages(self.project.docs_dir) if self.project.docs_dir.is_dir() else []
        reports = {path: self.report(path) for path in (*self.paths, *(each.resolve() for each in pages))}
        return {name: self._coverage(self.project.site(name), reports) for name in self.project.site_names}

    def _coverage(self, site: Site, reports: Mapping[Path, PageReport]) -> dict[Target, Coverage]:
        units, results = {}, list[Result]()
        for path, report in reports.items():
            check = next((each for each in report.checks if each.site.name == site.name), None)
            if not (check and check.plan):
                units[str(path)] = units_of_page(report.page, site)
                continue
            units[self.paths[path]], status = units_of_plan(check.plan, site), check.status
            if status.date and self.now - status.date <= self.stale_after and status.state != "stale":
                results += [] if status.is_in_doubt else status.results.values()
        targets: list[Target] = ["live", "rehearsal"] if any(each.target != "live" for each in results) else ["live"]
        found = {each: count_coverage(units, (own for own in results if own.target == each)) for each in targets}
        return {target: each for target, each in found.items() if each.commands or each.scripts}

    def _report(self, path: Path) -> PageReport:
        name, unread = self.paths.get(path, ""), None
        try:
            page = read_page(self.project.root / name if name else path)
        except InputError as error:
            page, unread = Page(path), error
        checks, first_fault = [], None
        for site, is_run in self._sites.get(path, ()):
            items: tuple[Step | Probe, ...] = ()
            plan, fault = None, unread
            try:
                plan = plan_page(page, site) if is_run else None
                items = plan.steps if plan else tuple(plan_probes(page, site))
            except InputError as error:
                fault = fault or error
            digests = {item.name: item.digest for item in items}
            hidden = [item.name for item in items if not (item.block.fenced or item.block.is_inline)]
            found = page_status(self.history, site.name, name, digests, self.now, self.stale_after, hidden)
            if fault:
                found, first_fault = replace(found, fault=str(fault)), first_fault or fault
            checks.append(self._followed(plan, site, name, found) if plan else PageCheck(site, items, found))
        return _with_counts(PageReport(page, _with_unrun_tabs(page, checks), first_fault))

    def _followed(self, plan: Plan, site: Site, path: str, found: PageStatus) -> PageCheck:
        """Return the check of a page that is run, with its unrun scripts and the probes that still fail."""
        unrun, probes = unrun_scripts(plan, site, found.results), []
        if self.history.ever_failed(site.name, path, "live") - {step.name for step in plan.steps}:
            probes = plan_probes(plan.page, site)
            followed = followed_probes(plan, site, probes, found.results)
            digests = {probe.name: probe.digest for probe in probes}
            is_probed = (self.project.root / path).resolve() in self._also_probed[site.name]
            remaining = [probe.name for probe in remaining_probes(plan, site, probes)] if is_probed else []
            found = after_probes(found, self.history, site.name, path, digests, followed, remaining)
        found = replace(found, unrun=tuple(each.step for each in unrun))
        failing = tuple(each for each in probes if each.name in found.results)
        return PageCheck(site, plan.steps, found, tuple(unrun), failing, plan=plan)
