"""Hold the nightly run's lock, and start and stop the processes that run under it."""

import fcntl
import os
import socket
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from functools import partial
from pathlib import Path

from guidecheck.cli.children import Children
from guidecheck.errors import SiteError
from guidecheck.results.scratch import is_running
from guidecheck.schedulers import CONFIG_PREFIXES, VARIABLE_PREFIXES

# Under scrontab, the cron job's variables would make a page's `srun` join that job.
# Addresses hold passwords, and mkdocs.yml can copy any variable into a page.
_DROPPED = (*VARIABLE_PREFIXES, "GUIDECHECK_NOTIFY")


class ChildProcesses(Children):
    """Start child processes that share the nightly run's lock, and write to a log."""

    def __init__(self, root: Path, stack: ExitStack, lock: int) -> None:
        super().__init__(root, stack)
        self._lock = lock

    def run(self, module: Sequence[str], log: Path, more: Mapping[str, str] = {}, held: Sequence[int] = ()) -> int:
        """Run a module as `call` does, with `more` variables, and add its output to `log`."""
        kept = {
            name: value
            for name, value in os.environ.items()
            if name.startswith(CONFIG_PREFIXES) or not name.startswith(_DROPPED)
        }
        # After our `kill -9`, pytest keeps the lock while it clears up, so that no page runs twice at once.
        locks, note = [self._lock, *held], partial(_note_holder, self._lock)
        with log.open("ab") as out:
            return self.call(module, locks, note, env={**kept, **more}, stdout=out, stderr=out, start_new_session=True)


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
        yield ChildProcesses(root, stack, file.fileno())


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
