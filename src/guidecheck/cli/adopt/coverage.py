"""Counts how much of the whole guide is followed, after a run of some of its pages."""

from collections.abc import Collection, Sequence
from contextlib import suppress
from pathlib import Path

from guidecheck.cli.adopt.verdict import Followed
from guidecheck.errors import GuidecheckError
from guidecheck.pages import Page, find_pages, read_page
from guidecheck.plan import plan_page
from guidecheck.plan.units import units_of_page, units_of_plan
from guidecheck.results import Result
from guidecheck.results.coverage import Coverage, Unit, count_coverage
from guidecheck.results.history import History
from guidecheck.results.record import RESULTS, name_in_record
from guidecheck.sites import Project, Site


def guide_coverage(project: Project, site: Site, followed: Sequence[Followed], listed: Collection[Path]) -> Coverage:
    """Return the coverage of every page: by this run, else by the latest records, else as not followed."""
    history = History(project.root / RESULTS, project)
    units = {each.name: units_of_plan(each.plan, site) for each in followed}
    results = [result for each in followed for result in each.results]
    for path in find_pages(project.docs_dir):
        if (name := name_in_record(project.root, path)) not in units:
            # A page that cannot be read has no blocks to count. One that cannot be planned is not followed.
            with suppress(GuidecheckError):
                page = read_page(path)
                units[name] = units_of_page(page, site)
                if found := _recorded(history, page, name, site, path in listed):
                    units[name] = found[0]
                    results += found[1]
    return count_coverage(units, results)


def _recorded(
    history: History, page: Page, name: str, site: Site, is_listed: bool
) -> tuple[list[Unit], list[Result]] | None:
    """Return the page's units and the latest results of its unchanged steps, or None if there are no such results."""
    if not history.page_records(site.name, name, site.target):
        return None
    # A page that the site file does not list can only have been followed by name, and so with inference.
    plan = plan_page(page, site if is_listed else site.inferring())
    digests = {step.name: step.digest for step in plan.steps}
    latest = history.latest(site.name, name, site.target, digests)
    results = [each for each in latest.results if each.digest == digests[each.name]] if latest else []
    return (units_of_plan(plan, site), results) if results else None
