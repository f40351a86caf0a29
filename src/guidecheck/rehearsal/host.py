"""Checks what the rehearsal needs of this machine, and manages its folders there."""

import os
import shutil
import socket
import stat
import subprocess
from contextlib import suppress
from pathlib import Path
from typing import TypedDict

from guidecheck.errors import SiteError

NOBODY = 65534
_SHARED = Path("/var/tmp")


def is_root() -> bool:
    """Return whether we are root. The cluster then runs as nobody, or its user could read any file of the machine."""
    return os.geteuid() == 0


class Account(TypedDict, total=False):
    user: int
    group: int
    extra_groups: list[int]


def account() -> Account:
    """Return the options of `subprocess` that start a process as the account that runs the cluster."""
    return Account(user=NOBODY, group=NOBODY, extra_groups=[]) if is_root() else Account()


def reachable(path: Path) -> bool:
    """Return whether the account that runs the cluster can read this path, as far as the path exists."""
    if not is_root():
        return not os.path.lexists(path) or os.access(path, os.R_OK)
    path = path.resolve()
    modes = [step.stat().st_mode for step in (path, *path.parents) if step.exists()]
    return all(mode & (stat.S_IXOTH if stat.S_ISDIR(mode) else stat.S_IROTH) for mode in modes)


def hand_over(folder: Path) -> None:
    """Give a tree that was just written to the account that runs the cluster."""
    if is_root():
        # Deepest first: nobody may change a folder while root still works in it.
        for parent, folders, files in os.walk(folder, topdown=False):
            for name in (*files, *folders):
                os.lchown(f"{parent}/{name}", NOBODY, NOBODY)
        os.lchown(folder, NOBODY, NOBODY)


def shared_folder(folder: Path) -> Path:
    """Make a folder of the cache in which every cluster may write."""
    folder.mkdir(mode=0o700, exist_ok=True)
    if is_root():
        os.lchown(folder, NOBODY, NOBODY)
    return folder


def cache() -> Path:
    """Return the user's cache folder, or one in /var/tmp if the cluster cannot use that (root's home is private)."""
    base = Path(os.environ.get("XDG_CACHE_HOME", ""))
    with suppress(OSError, RuntimeError):
        folder = (base if base.is_absolute() else Path.home() / ".cache") / "guidecheck"
        if reachable(folder):
            folder.parent.mkdir(parents=True, exist_ok=True)
            if reachable(folder):  # again, since the umask had a say in the new folders
                return _own(folder)
    return _own(_SHARED / f"guidecheck-{os.geteuid()}")


def _own(folder: Path) -> Path:
    """Make the folder, or see that it is ours alone: programs are run from it, and its name is easy to guess."""
    folder.mkdir(mode=0o700, exist_ok=True)
    found = folder.lstat()
    if not stat.S_ISDIR(found.st_mode) or found.st_uid != os.geteuid() or found.st_mode & 0o022:
        raise SiteError(
            f"The rehearsal does not trust its cache, {folder}: it must be a folder that you own and others cannot "
            "write. Remove it, or set XDG_CACHE_HOME to another place."
        )
    if is_root():
        folder.chmod(0o711)
    return folder.resolve()


def check() -> None:
    """Refuse a machine on which the rehearsal cannot work."""
    if not all(map(shutil.which, ("apt-get", "dpkg-deb"))):
        raise SiteError(
            "The rehearsal is built from Debian's packages, and this machine has no apt-get and dpkg-deb. "
            "Run it on Debian (a virtual machine will do), or name a real cluster with --hosts ssh://USER@HOST."
        )
    if not all(map(shutil.which, ("ssh", "ssh-keygen"))):
        raise SiteError("The rehearsal needs ssh and ssh-keygen. Install them: sudo apt-get install openssh-client")
    try:
        # The question that Slurm asks. It has no answer where 127.0.0.1 is the only IPv4 address.
        socket.getaddrinfo("127.0.0.1", None, socket.AF_INET, flags=socket.AI_ADDRCONFIG)
    except OSError:
        raise SiteError(
            "Slurm resolves no name on a machine whose only address is 127.0.0.1. "
            "Connect to a network, or add an address: sudo ip address add 127.0.0.2/8 dev lo"
        ) from None


def run(*command: str | Path, cure: str, cwd: Path | None = None) -> str:
    """Run a tool of this machine and return its output."""
    done = subprocess.run(
        command,
        cwd=cwd,
        env=os.environ | {"LC_ALL": "C"},
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        errors="replace",
        umask=0o022,
    )
    if done.returncode:
        raise SiteError(f"The rehearsal cannot start: {command[0]} failed. {cure}\n{tail(done.stderr)}")
    return done.stdout


def tail(text: str) -> str:
    """Return the end of a log, indented for a message."""
    return "\n".join(f"    {line}" for line in text.splitlines()[-12:])
