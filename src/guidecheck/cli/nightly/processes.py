"""Hold the nightly run's lock, and start and stop the processes that run under it."""

import fcntl
import os
import signal
import socket
import subprocess
import sys
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from guidecheck.errors import SiteError
from guidecheck.results.scratch import is_running
from guidecheck.schedulers import CONFIG_PREFIXES, VARIABLE_PREFIXES

# Under scrontab, the cron job's variables would make a page's `srun` join that job.
# Addresses hold passwords, and mkdocs.yml can copy any variable into a page.
_DROPPED = (*VARIABLE_PREFIXES, "GUIDECHECK_NOTIFY")
_WATCHDOG = Path(__file__).with_name("watchdog.py")


class ChildProcesses:
    """Start child processes that share the lock, and that stop when this process does."""

    def __init__(self, root: Path, lock: int, pipe: int) -> None:
        self.is_stopped = False
        self._root, self._lock, self._pipe = root, lock, pipe
        self._running: set[subprocess.Popen[bytes]] = set()

    def run(
        self, module: Sequence[str], log: Path, more: Mapping[str, str] | None = None, held: Sequence[int] = ()
    ) -> int:
        """Run a Python module with its arguments, adding its output to `log`. It shares the locks in `held`.

        Safe from any thread.
        """
        if self.is_stopped:
            return -signal.SIGTERM
        kept = {
            name: value
            for name, value in os.environ.items()
            if name.startswith(CONFIG_PREFIXES) or not name.startswith(_DROPPED)
        }
        with log.open("ab") as output:
            process = subprocess.Popen(
                [sys.executable, "-P", _WATCHDOG, str(self._pipe), *module],
                cwd=self._root,
                env={**kept, **(more or {})},
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
                # After our `kill -9`, pytest keeps the lock while it clears up, so that no page runs twice at once.
                pass_fds=[self._lock, self._pipe, *held],
                start_new_session=True,
            )
        self._running.add(process)
        _note_holder(self._lock, process.pid)
        try:
            if self.is_stopped:  # The signal came while it was starting.
                process.terminate()
            return process.wait()
        finally:
            self._running.remove(process)

    def stop(self, *_: object) -> None:
        """Send every child SIGTERM. `run` still waits for each, since pytest cancels its jobs on the way out."""
        self.is_stopped = True
        for process in list(self._running):
            process.terminate()


@contextmanager
def exclusive_run(lock: Path, root: Path) -> Iterator[ChildProcesses]:
    """Hold the lock, or raise SiteError if another run has it. The kernel frees it however that run dies."""
    lock.parent.mkdir(parents=True, exist_ok=True)
    with ExitStack() as stack:
        file = stack.enter_context(lock.open("a"))
        try:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise SiteError(f"{_holder(lock)}. It holds {lock}, so this one did nothing.") from None
        file.truncate(0)
        _note_holder(file.fileno(), socket.gethostname(), os.getpid())
        ends = os.pipe()
        for end in ends:
            stack.callback(os.close, end)
        children = ChildProcesses(root, file.fileno(), ends[0])
        for number in (signal.SIGTERM, signal.SIGINT, signal.SIGHUP):
            if signal.getsignal(number) != signal.SIG_IGN:  # as under nohup
                stack.callback(signal.signal, number, signal.signal(number, children.stop))
        yield children


def _note_holder(lock: int, *words: object) -> None:
    """Append to the lock file, which names the machine, the run's own process, and then each child."""
    with suppress(OSError):
        os.write(lock, "".join(f"{word}\n" for word in words).encode())


def _holder(lock: Path) -> str:
    """Return a sentence that says which process holds the lock."""
    if len(words := lock.read_text(errors="replace").split()) < 2:
        return "Another nightly run is still going"
    machine, parent, *children = words
    if machine == socket.gethostname() and not is_running(parent) and (left := list(filter(is_running, children))):
        return f"Another nightly run was killed, and is still clearing up, as process {', '.join(left)} on {machine}"
    return f"Another nightly run is still going, as process {parent} on {machine}"


def log_tail(log: Path) -> str:
    return "\n".join(log.read_text(errors="replace").strip().splitlines()[-8:])
