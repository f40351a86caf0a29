"""Starts child processes, such as pytest, that get to cancel their jobs however this process is stopped."""

import os
import signal
import subprocess
import sys
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import Any

_WATCHDOG = Path(__file__).with_name("watchdog.py")


class Children:
    """Runs Python modules in `root`. Until `stack` closes, a signal to end is passed on to them, as is our death."""

    def __init__(self, root: Path, stack: ExitStack) -> None:
        self.is_stopped = False
        self._root = root
        self._running: set[subprocess.Popen[bytes]] = set()
        self._pipe, our_end = os.pipe()
        stack.callback(os.close, self._pipe)
        stack.callback(os.close, our_end)
        for number in (signal.SIGTERM, signal.SIGINT, signal.SIGHUP):
            if signal.getsignal(number) != signal.SIG_IGN:  # as under nohup
                stack.callback(signal.signal, number, signal.signal(number, self._stop))

    def call(
        self, module: Sequence[str], held: Sequence[int], on_start: Callable[[int], None] | None = None, **options: Any
    ) -> int:
        """Run a module with its arguments, and return its status. Safe from any thread.

        It shares the locks in `held`. `on_start` is given its process id, and `options` are for Popen.
        """
        if self.is_stopped:
            return -signal.SIGTERM
        argv = [sys.executable, "-P", str(_WATCHDOG), str(self._pipe), *module]
        process = subprocess.Popen(
            argv, cwd=self._root, stdin=subprocess.DEVNULL, pass_fds=[self._pipe, *held], **options
        )
        self._running.add(process)
        try:
            if on_start:
                on_start(process.pid)
            if self.is_stopped:  # The signal came while it was starting.
                process.terminate()
            return process.wait()
        finally:
            self._running.remove(process)

    def _stop(self, *_: object) -> None:
        """Send every child SIGTERM. `call` still waits for each, since pytest cancels its jobs on the way out."""
        self.is_stopped = True
        for process in list(self._running):
            process.terminate()


def whole_run_options(report: Path) -> list[str]:
    """Return pytest's options for a run that goes on past any failure, and writes its record to a scratch folder."""
    return [
        f"--site-report={report}",
        "--continue-on-collection-errors",
        "--maxfail=0",  # whatever the project's own settings say
        f"--override-ini=cache_dir={report.parent}/cache",
    ]
