"""Make a run's temporary folder on this machine, and remove those that killed runs left."""

import fcntl
import os
import shutil
import socket
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Literal, NamedTuple

_LOCK = ".alive"


class Scratch(NamedTuple):
    folder: Path
    #: The folder is in use for as long as any process has this open.
    lock: int


@contextmanager
def scratch(kind: Literal["run", "nightly"]) -> Iterator[Scratch]:
    """Yield a new temporary folder, locked while it is in use, and remove it afterwards."""
    folder = Path(tempfile.mkdtemp(prefix=f"guidecheck-{kind}-"))
    try:
        with (folder / _LOCK).open("w") as lock:
            # Signed only once locked, so that `remove_stale` leaves it alone. Some file systems have no locks.
            with suppress(OSError):
                fcntl.flock(lock, fcntl.LOCK_SH)
                os.write(lock.fileno(), socket.gethostname().encode())
            yield Scratch(folder, lock.fileno())
    finally:
        shutil.rmtree(folder, ignore_errors=True)


def is_in_scratch(path: Path) -> bool:
    """Return whether a file is in a run's temporary folder, and so will be gone once that run has ended."""
    return (path.parent / _LOCK).exists()


def remove_stale() -> list[Path]:
    """Remove the folders that this user made on this machine and that no process holds. Return their paths."""
    base, removed = Path(tempfile.gettempdir()), []
    for folder in sorted([*base.glob("guidecheck-run-*"), *base.glob("guidecheck-nightly-*")]):
        with suppress(OSError):  # in use, not ours, or removed by someone else just now
            if folder.is_symlink() or folder.lstat().st_uid != os.geteuid():
                continue
            with (folder / _LOCK).open("rb+") as lock:
                if lock.read() != socket.gethostname().encode():
                    continue
                fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            if not any(is_running(log.name.removeprefix("log-")) for log in folder.glob("log-*")):
                shutil.rmtree(folder)
                removed.append(folder)
    return removed


def is_running(pid: int | str) -> bool:
    """Return whether this process of this machine is alive. A zombie is not."""
    try:
        os.kill(int(pid), 0)
        return Path(f"/proc/{pid}/exe").exists() or not Path("/proc/self").exists()
    except PermissionError:
        return True
    except (OSError, ValueError, OverflowError):
        return False
