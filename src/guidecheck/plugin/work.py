"""Plans the work for one page or checks file on one site.

What only steps, probes or checks need is imported when it is needed, so that a run without them starts sooner.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING, Protocol

from guidecheck.errors import GuidecheckError
from guidecheck.pages import Page, read_page
from guidecheck.plugin.importing import fast_imports
from guidecheck.plugin.selection import Selection
from guidecheck.results import Result, Status
from guidecheck.results.coverage import Unit
from guidecheck.runner import Access
from guidecheck.sites import Site

if TYPE_CHECKING:
    from guidecheck.plan import Plan

_DIED = "The pytest worker that ran this died, so the rest of its page was not run. Run the page again."


class FileRun(Protocol):
    def result(self, name: str) -> Result: ...

    def close(self, clean_up: bool = True) -> list[Result]:
        """End the run, and return the results of any cleanup steps that it still had to run."""


@dataclass(frozen=True)
class Work:
    site: Site
    #: Each item's result before anything is known of it.
    blanks: list[Result]
    begin: Callable[[Access], FileRun]
    tags: dict[str, tuple[str, ...]] = field(default_factory=dict)
    other_blocks: int = 0
    #: For each probe, the `module load` that it begins with.
    first_loads: dict[str, tuple[str, ...]] = field(default_factory=dict)
    #: The commands and scripts that coverage counts.
    units: Sequence[Unit] = ()
    #: The names of the items that pytest has selected. It is filled in once collection has ended.
    chosen: set[str] = field(default_factory=set)

    @property
    def draws_on_budget(self) -> bool:
        return bool(self.site.limits.budget) and any(blank.kind != "probe" for blank in self.blanks)


def plan_work(selection: Selection, path: Path, sites: Sequence[Site]) -> list[Work]:
    """Return the file's work on each of the sites. Raises GuidecheckError if the file is wrong."""
    name = selection.relative(path)
    if path in selection.checks:
        return _checks(path, name, sites, selection.project.site_names, selection.may_submit)
    is_probed = {site.name: path in selection.probed[site.name] for site in sites}
    try:
        page = read_page(path)
        return [
            _probes(page, name, site)
            if is_probed[site.name]
            else _steps(page, name, site, with_probes=path in selection.also_probed.get(site.name, ()))
            for site in sites
        ]
    except Exception as error:
        if not all(is_probed.values()):
            raise
        # One page among a guide's hundreds must not stop the others.
        return [_unreadable(name, site, error) for site in sites]


def lost_results(selection: Selection, rootdir: Path, nodeids: Sequence[str]) -> list[tuple[int, Result]]:
    """Return the index and result of each item of a page that a dead worker left: an error, and the rest blocked."""
    file, name, _ = nodeids[0].split("::", 2)
    site, path = selection.sites[name], (rootdir / file).resolve()
    if not selection.sites_of(path):  # pytest names a file outside its rootdir from the folder that it was given.
        files = (*selection.pages, *selection.checks)
        path = next(each for each in files if each.as_posix().endswith(file) and site in selection.sites_of(each))
    names = {nodeid.split("::", 2)[2] for nodeid in nodeids}
    results: list[tuple[int, Result]] = []
    (work,) = plan_work(selection, path, [site])
    for index, blank in enumerate(work.blanks):
        if blank.name in names:
            results.append((index, replace(blank, status=Status.BLOCKED if results else Status.ERROR, message=_DIED)))
    return results


@dataclass(frozen=True)
class _KnownResults:
    """Returns results that are known beforehand, and leaves the others to `rest`."""

    results: dict[str, Result]
    rest: FileRun | None = None

    def result(self, name: str) -> Result:
        return self.rest.result(name) if self.rest and name not in self.results else self.results[name]

    def close(self, clean_up: bool = True) -> list[Result]:
        return self.rest.close(clean_up) if self.rest else []


class _StepsAndProbes:
    """Runs a page's steps and its probes. Each kind begins with the first item that is asked of it."""

    def __init__(self, access: Access, works: Sequence[Work]) -> None:
        self._access, self._works = access, works
        self._places = {blank.name: place for place, work in enumerate(works) for blank in work.blanks}
        self._runs: dict[int, FileRun] = {}

    def result(self, name: str) -> Result:
        if (place := self._places[name]) not in self._runs:
            self._runs[place] = self._works[place].begin(self._access)
        return self._runs[place].result(name)

    def close(self, clean_up: bool = True) -> list[Result]:
        return [result for run in self._runs.values() for result in run.close(clean_up)]


def _probes(page: Page, name: str, site: Site) -> Work:
    with fast_imports():
        from guidecheck.plan.probes.planner import plan_probes
        from guidecheck.plan.units import units_of_page
        from guidecheck.runner.probes.run import ProbeRun, blank_probe_result, first_load

    probes = plan_probes(page, site)
    blanks = [blank_probe_result(site, name, probe) for probe in probes]
    others = len(page.blocks) - len({id(probe.block) for probe in probes} & set(map(id, page.blocks)))
    loads = {probe.name: words for probe in probes if (words := first_load(probe))}
    units = units_of_page(page, site)
    return Work(site, blanks, lambda access: ProbeRun(access, page, name, probes), {}, others, loads, units)


def _unreadable(name: str, site: Site, error: Exception) -> Work:
    cause = error if isinstance(error, GuidecheckError) else f"A fault in guidecheck ({error!r}). Please report it."
    message = f"The page could not be probed. {cause}"
    result = Result(f"{name}::{site.name}::page", site.name, site.target, "probe", name, 1, Status.ERROR, message)
    return Work(site, [result], lambda access: _KnownResults({"page": result}))


def _steps(page: Page, name: str, site: Site, with_probes: bool) -> Work:
    with fast_imports():
        from guidecheck.plan.planner import plan_page
        from guidecheck.plan.units import units_of_plan
        from guidecheck.runner.steps.run import PageRun, blank_result

    plan = plan_page(page, site)
    blanks = [blank_result(site, name, step) for step in plan.steps]
    units = units_of_plan(plan, site)
    steps = Work(site, blanks, lambda access: PageRun(access, plan, name), other_blocks=plan.other_blocks, units=units)
    return _with_probes(steps, plan, name) if with_probes else steps


def _with_probes(steps: Work, plan: "Plan", name: str) -> Work:
    """Return the work of a page's steps, followed by the probes of what they do not try."""
    with fast_imports():
        from guidecheck.plan.coverage import remaining_probes
        from guidecheck.plan.probes.planner import plan_probes
        from guidecheck.runner.probes.run import ProbeRun, blank_probe_result

    probes = remaining_probes(plan, steps.site, plan_probes(plan.page, steps.site))
    blanks = [blank_probe_result(steps.site, name, probe) for probe in probes]
    works = steps, Work(steps.site, blanks, lambda access: ProbeRun(access, plan.page, name, probes))
    return replace(steps, blanks=[*steps.blanks, *blanks], begin=lambda access: _StepsAndProbes(access, works))


def _checks(path: Path, name: str, sites: Sequence[Site], site_names: list[str], may_submit: bool) -> list[Work]:
    with fast_imports():
        from guidecheck.plan.tasks import plan_checks
        from guidecheck.runner.actions.registry import load_checks
        from guidecheck.runner.tasks.fleet import NO_JOBS
        from guidecheck.runner.tasks.run import ChecksRun, blank_task_result
        from guidecheck.sites.checks.model import JOB_ACTIONS

    checks = load_checks(path, site_names)

    def work(site: Site) -> Work:
        items = plan_checks(checks, site)
        blanks = [blank_task_result(site, name, item) for item in items]
        tags = {item.name: (*item.task.play.tags, *item.task.keywords.tags) for item in items}
        needs_job: set[tuple[int, ...]] = set()
        for item in () if may_submit else items:
            if item.task.action in JOB_ACTIONS or needs_job.intersection(item.needs):
                needs_job.add(item.number)
        known = {
            item.name: replace(blank, status=Status.UNCHECKED, message=NO_JOBS)
            for item, blank in zip(items, blanks, strict=True)
            if item.number in needs_job
        }
        chosen: set[str] = set()

        def begin(access: Access) -> FileRun:
            return _KnownResults(known, ChecksRun(access, checks, items, name, chosen, may_submit))

        return Work(site, blanks, begin, tags, chosen=chosen)

    return [work(site) for site in sites]
