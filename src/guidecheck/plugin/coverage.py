"""Counts a run's coverage. A run of the whole guide also counts the pages that the site file does not list."""

from collections.abc import Iterable, Iterator
from contextlib import suppress

from guidecheck.errors import GuidecheckError
from guidecheck.pages import find_pages, read_page
from guidecheck.plugin.selection import Selection
from guidecheck.results import Result
from guidecheck.results.coverage import Coverage, Unit, count_coverage
from guidecheck.sites import Site


def coverage_of(
    selection: Selection, site: Site, collected: dict[str, list[Unit]], results: Iterable[Result]
) -> Coverage | None:
    """Return the site's coverage, or None if the run was not to follow any page."""
    if not selection.may_submit or not selection.pages:
        return None
    units = collected | ({} if selection.has_paths else dict(_unlisted(selection, site)))
    found = count_coverage(units, (result for result in results if result.site == site.name))
    return found if found.commands or found.scripts else None


def _unlisted(selection: Selection, site: Site) -> Iterator[tuple[str, list[Unit]]]:
    from guidecheck.plan.units import units_of_page  # A run of checks alone starts sooner without it.

    for path in find_pages(selection.project.docs_dir):
        if site not in selection.pages.get(path, ()):
            # Nobody asked for this page, so a fault in it is not this run's to report.
            with suppress(GuidecheckError):
                yield selection.relative(path), units_of_page(read_page(path), site)
