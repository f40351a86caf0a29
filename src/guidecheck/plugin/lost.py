"""Results for the items that a dead worker leaves behind."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from guidecheck.pages import read_page
from guidecheck.plan import plan_page
from guidecheck.plugin.selection import Selection
from guidecheck.results import Result, Status
from guidecheck.runner import blank_result

_DIED = "The worker that ran this died. The rest of its page was not run."


def lost_results(selection: Selection, rootdir: Path, nodeids: Sequence[str]) -> list[tuple[int, Result]]:
    """Each with its place on the page: an error for the first, and the rest blocked. All are of one page."""
    file, name, _ = nodeids[0].split("::", 2)
    site, path = selection.sites[name], (rootdir / file).resolve()
    if path not in selection.pages:  # pytest names a file outside its rootdir from the folder that it was given.
        path = next(
            page for page in selection.pages if page.as_posix().endswith(file) and site in selection.pages[page]
        )
    names = {nodeid.split("::", 2)[2] for nodeid in nodeids}
    results: list[tuple[int, Result]] = []
    for index, step in enumerate(plan_page(read_page(path), site).steps):
        if step.name in names:
            blank = blank_result(site, selection.relative(path), step)
            results.append((index, replace(blank, status=Status.BLOCKED if results else Status.ERROR, message=_DIED)))
    return results
