"""Results for the items that a dead worker leaves behind."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from guidecheck.plugin.selection import Selection
from guidecheck.plugin.work import work_in
from guidecheck.results import Result, Status

_DIED = "The worker that ran this died. The rest of its page was not run."


def lost_results(selection: Selection, rootdir: Path, nodeids: Sequence[str]) -> list[tuple[int, Result]]:
    """Each with its place on the page: an error for the first, and the rest blocked. All are of one page."""
    file, name, _ = nodeids[0].split("::", 2)
    site, path = selection.sites[name], (rootdir / file).resolve()
    if not selection.sites_of(path):  # pytest names a file outside its rootdir from the folder that it was given.
        files = (*selection.pages, *selection.checks)
        path = next(each for each in files if each.as_posix().endswith(file) and site in selection.sites_of(each))
    names = {nodeid.split("::", 2)[2] for nodeid in nodeids}
    results: list[tuple[int, Result]] = []
    (work,) = work_in(selection, path, [site])
    for index, blank in enumerate(work.blanks):
        if blank.name in names:
            results.append((index, replace(blank, status=Status.BLOCKED if results else Status.ERROR, message=_DIED)))
    return results
