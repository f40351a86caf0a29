"""Follows pages in a pytest subprocess, which gets to cancel its jobs however this process is stopped."""

import os
import signal
import subprocess
import sys
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path

from guidecheck.errors import GuidecheckError
from guidecheck.results import Record
from guidecheck.results.baseline import as_found
from guidecheck.results.scratch import scratch

_WATCHDOG = Path(__file__).parents[1] / "nightly" / "watchdog.py"
_STDERR = 2


def follow(root: Path, pages: Sequence[Path], options: Sequence[str]) -> Record:
    """Return the record of a run of these pages, whose progress goes to stderr.

    Raises KeyboardInterrupt if it was stopped, and GuidecheckError if it did not come to its end for another reason.
    """
    with scratch("run") as own:
        report = own.folder / "record.json"
        fixed = [
            "--site-depth=run",
            f"--site-report={report}",
            "--continue-on-collection-errors",
            "--maxfail=0",  # whatever the project's own settings say
            f"--override-ini=cache_dir={own.folder}/cache",
        ]
        status, is_stopped = _pytest(root, [*options, *fixed, *map(str, pages)], own.lock)
        record = Record.read(report) if report.exists() else None
    if is_stopped:
        raise KeyboardInterrupt
    if not record or record.interrupted or status not in (0, 1):
        raise GuidecheckError(f"pytest ended with status {status}, so nothing is adopted. See its output above.")
    return replace(record, results=tuple(map(as_found, record.results)))


def _pytest(root: Path, arguments: Sequence[str], lock: int) -> tuple[int, bool]:
    """Return pytest's exit status, and whether a signal came. Each signal is passed on, and pytest is waited for."""
    received: list[int] = []
    process: subprocess.Popen[bytes] | None = None

    def pass_on(number: int, _frame: object) -> None:
        received.append(number)
        if process:
            process.terminate()

    with ExitStack() as stack:
        for number in (signal.SIGTERM, signal.SIGINT, signal.SIGHUP):
            if signal.getsignal(number) != signal.SIG_IGN:  # as under nohup
                stack.callback(signal.signal, number, signal.signal(number, pass_on))
        ends = os.pipe()
        for end in ends:
            stack.callback(os.close, end)
        process = subprocess.Popen(
            [sys.executable, "-P", _WATCHDOG, str(ends[0]), "pytest", *arguments],
            cwd=root,
            stdin=subprocess.DEVNULL,
            stdout=_STDERR,
            pass_fds=[ends[0], lock],
        )
        if received:  # The signal came while it was starting.
            process.terminate()
        return process.wait(), bool(received)
