"""What is to be done with one file on one site, whichever kind of file it is."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Protocol

from guidecheck.pages import Page, read_page
from guidecheck.plan import plan_page
from guidecheck.plugin.selection import Selection
from guidecheck.results import Result
from guidecheck.runner import Access, PageRun, blank_result
from guidecheck.sites import Site


class Running(Protocol):
    def result(self, name: str) -> Result: ...

    def close(self, clean_up: bool = True) -> list[Result]:
        """Gives the results of whatever it still had to run."""


@dataclass(frozen=True)
class Work:
    site: Site
    #: Each item's result before anything is known of it.
    blanks: list[Result]
    begin: Callable[[Access], Running]
    tags: dict[str, tuple[str, ...]] = field(default_factory=dict)
    other_blocks: int = 0


def work_in(selection: Selection, path: Path, sites: Sequence[Site]) -> list[Work]:
    """Raises GuidecheckError if the file is wrong."""
    name = selection.relative(path)
    if path in selection.checks:
        return _checks(path, name, sites, selection.project.site_names)
    page = read_page(path)
    return [_steps(page, name, site) for site in sites]


def _steps(page: Page, name: str, site: Site) -> Work:
    plan = plan_page(page, site)
    blanks = [blank_result(site, name, step) for step in plan.steps]
    return Work(site, blanks, lambda access: PageRun(access, plan, name), other_blocks=plan.other_blocks)


def _checks(path: Path, name: str, sites: Sequence[Site], site_names: list[str]) -> list[Work]:
    # Imported here, so that a project of pages alone starts sooner.
    from guidecheck.plan.tasks import plan_checks
    from guidecheck.runner.actions.registry import load_checks
    from guidecheck.runner.checks_run import ChecksRun, blank_task_result

    checks = load_checks(path, site_names)

    def work(site: Site) -> Work:
        items = plan_checks(checks, site)
        blanks = [blank_task_result(site, name, item) for item in items]
        tags = {item.name: (*item.task.play.tags, *item.task.keywords.tags) for item in items}
        return Work(site, blanks, lambda access: ChecksRun(access, checks, items, name), tags)

    return [work(site) for site in sites]
