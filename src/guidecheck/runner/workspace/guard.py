"""Keeps a page from visibly writing outside the folders that are its own. It is no sandbox."""

import posixpath
import re
import shlex
from collections.abc import Callable, Iterable, Sequence
from pathlib import PurePosixPath

from guidecheck.blocks.writes import PredictedWrites, predict_writes
from guidecheck.results import Status
from guidecheck.runner.failure import Failure
from guidecheck.schedulers.base import Request, Scheduler
from guidecheck.shell import Done, quote, script

TEMPORARY = ("/tmp", "/var/tmp", "/dev")


def is_within(path: str, folders: Iterable[str]) -> bool:
    return any(PurePosixPath(path).is_relative_to(folder) for folder in folders)


def predict_job_writes(
    scheduler: Scheduler, request: Request, text: str, folder: str, user: str, own: Sequence[str]
) -> PredictedWrites:
    """Return what a job that is submitted from `folder` would write: its logs, and what its script `text` does."""
    # A job has variables of its own, which cannot be known here.
    writes, values = PredictedWrites(["set -u"], is_partial=True), request.values
    moved, logs = scheduler.destinations(request, user)
    if moved:
        writes.lines.append(f"__gc_cd {quote(shlex.quote(moved))}")
        # The step's own check has looked at these too, but from the folder that they are typed in.
        text = text or values.get("wrap") or shlex.join(request.operands)
    for path in logs:
        # Slurm expands no variable, so such a folder is missing. What PBS makes of one is not known here.
        is_named = path not in ("", "none") and "$" not in posixpath.dirname(path)
        if is_named and not is_within(posixpath.normpath(posixpath.join(folder, moved, path)), own):
            writes.lines.append(f"__gc_write 1 through {quote(shlex.quote(path))}")
            writes.writes = True
    return predict_writes(text, into=writes)


def check_call(writes: PredictedWrites, run: Callable[[str], Done], own: Sequence[str], what: str = "step") -> None:
    """Do as `check_writes` for text that a shim was handed. Its lines are not the page's, so none is reported."""
    try:
        check_writes(writes, run, own, what)
    except Failure as failure:
        failure.line = None
        raise


def check_writes(writes: PredictedWrites, run: Callable[[str], Done], own: Sequence[str], what: str = "step") -> None:
    """Raise Failure if a write would fall outside `own`. `run` has the variables and folder that the text would."""
    if not writes.writes and not writes.reads:
        return
    # The page's folder below an isolated one is named after the run.
    isolated = [str(path.parent) for path in map(PurePosixPath, own) if re.match(r"guidecheck-\d", path.name)]
    if not writes.writes and not isolated:
        return
    settings = f"__gc_ours=({' '.join(map(quote, [*own, *TEMPORARY]))}) __gc_reads={'1' * bool(isolated)}"
    printed = run(f"{settings}\n{script('runner.workspace', 'guard.sh')}\n{writes.text}").stdout
    rows = [line.partition(" ") for line in printed.split("\n")]
    places = [(int(number), path) for number, _, path in rows if number.isdecimal() and path.startswith("/")]
    allowed = [*own, *TEMPORARY, *(path for number, path in places if number == 0 and path != "/")]
    for number, path in places:
        if not is_within(path, allowed):
            raise outside(path, what, number)
    for mark, _, path in rows:
        # A container's bind is written FROM:TO.
        is_own = is_within(path, own) or is_within(re.split("[:,]", path)[0], own)
        if re.fullmatch(r"r\d+", mark) and is_within(path, isolated) and not is_own:
            message = (
                f"This {what} would use {path}, where an earlier run's files may lie, so it was not run. The page "
                "reaches it in a way that `isolate` does not follow: spell the folder as `isolate` does."
            )
            raise Failure(Status.ERROR, message, int(mark[1:]))


def outside(path: str, what: str, line: int | None = None) -> Failure:
    message = (
        f"This {what} would change {path}, which is outside the run's workspace, so it was not run. "
        "Add the folder to `isolate` in the site file, and the page gets a fresh one below it; "
        "or to `writable`, if pages may change what is there."
    )
    return Failure(Status.ERROR, message, line, reason="outside")
