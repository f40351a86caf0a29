"""Makes a cluster's state folder, and removes those that ended processes left behind."""

import fcntl
import os
import shutil
import subprocess
import tempfile
import time
from contextlib import suppress
from pathlib import Path

from guidecheck.rehearsal import host

_PREFIX = "guidecheck-rehearsal-"
_LOCK = ".alive"
_KEPT_FOR = 24 * 3600
_MEMORY = Path("/dev/shm")


class State:
    """Hold a new folder, marked as in use by a lock that the kernel drops when this process ends."""

    def __init__(self, base: Path | None = None) -> None:
        base = base or Path(tempfile.gettempdir()).resolve()
        if not host.reachable(base):
            base = Path("/var/tmp")
        for each in {base, _MEMORY}:
            _remove_stale(each)
        self.root = Path(tempfile.mkdtemp(prefix=_PREFIX, dir=base))
        if host.is_root():
            os.chown(self.root, -1, host.NOBODY)
            self.root.chmod(0o710)
        # Locked before it gets its name, so that no other process takes it for stale.
        draft = self.root / f"{_LOCK}.draft"
        self._lock = draft.open("w")
        fcntl.flock(self._lock, fcntl.LOCK_EX)
        draft.rename(self.root / _LOCK)

    def release(self, *, keep: bool) -> None:
        """Remove the folder or, with `keep`, leave it to be removed as stale after a day."""
        with self._lock:
            if keep:
                (self.root / _LOCK).unlink(missing_ok=True)
            else:
                _remove(self.root)


def in_memory(size: int) -> State | None:
    """Return a folder in this machine's memory, unless `size` bytes would take over a quarter of what is free there."""
    is_usable = os.access(_MEMORY, os.W_OK) and host.reachable(_MEMORY)
    return State(_MEMORY) if is_usable and shutil.disk_usage(_MEMORY).free >= 4 * size else None


def _remove_stale(base: Path) -> None:
    for folder in base.glob(f"{_PREFIX}*"):
        with suppress(OSError):  # in use, or removed by someone else just now
            found = folder.lstat()
            if folder.is_symlink() or found.st_uid != os.geteuid():
                continue
            if (folder / _LOCK).exists():
                with (folder / _LOCK).open("r+") as lock:
                    fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
                    _remove(folder)
            elif time.time() - found.st_mtime > _KEPT_FOR:
                _remove(folder)


def _remove(folder: Path) -> None:
    shutil.rmtree(folder, ignore_errors=True)
    if folder.exists() and not host.is_root():  # a page made a folder read-only
        subprocess.run(["chmod", "-R", "u+rwX", folder], capture_output=True)
        shutil.rmtree(folder, ignore_errors=True)
