"""Keeps a page from visibly writing outside the folders that are its own. It is no sandbox."""

import re
from collections.abc import Callable, Iterable, Sequence
from pathlib import PurePosixPath

from guidecheck.results import Status
from guidecheck.runner.trouble import Trouble
from guidecheck.shell import Done, quote, script
from guidecheck.syntax.writes import Shadow

TEMPORARY = ("/tmp", "/var/tmp", "/dev")


def is_within(path: str, folders: Iterable[str]) -> bool:
    return any(PurePosixPath(path).is_relative_to(folder) for folder in folders)


def check_writes(shadow: Shadow, run: Callable[[str], Done], own: Sequence[str], what: str = "step") -> None:
    """`run` has the variables and the folder that the text would have. Raises Trouble."""
    if not shadow.writes and not shadow.reads:
        return
    # The page's folder below an isolated one is named after the run.
    isolated = [str(path.parent) for path in map(PurePosixPath, own) if re.match(r"guidecheck-\d", path.name)]
    if not shadow.writes and not isolated:
        return
    settings = f"__gc_ours=({' '.join(map(quote, [*own, *TEMPORARY]))}) __gc_reads={'1' * bool(isolated)}"
    printed = run(f"{settings}\n{script('runner', 'guard.sh')}\n{shadow.text}").stdout
    rows = [line.partition(" ") for line in printed.split("\n")]
    places = [(int(number), path) for number, _, path in rows if number.isdecimal() and path.startswith("/")]
    allowed = [*own, *TEMPORARY, *(path for number, path in places if number == 0 and path != "/")]
    for number, path in places:
        if not is_within(path, allowed):
            raise outside(path, what, number)
    for mark, _, path in rows:
        if re.fullmatch(r"r\d+", mark) and is_within(path, isolated) and not is_within(path, own):
            message = (
                f"This {what} would use {path}, where an earlier run's files may lie, so it was not run. The page "
                "reaches it in a way that `isolate` does not follow: spell the folder as `isolate` does."
            )
            raise Trouble(Status.ERROR, message, int(mark[1:]))


def outside(path: str, what: str, line: int | None = None) -> Trouble:
    message = (
        f"This {what} would change {path}, which is outside the run's workspace, so it was not run. "
        "Add the folder to `isolate` in the site file, and the page gets a fresh one below it."
    )
    return Trouble(Status.ERROR, message, line)
