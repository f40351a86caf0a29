"""Unpacks Debian's packages into the cache, once. Nothing is installed and no package's script is run."""

import hashlib
import platform
import re
import shutil
from collections.abc import Sequence
from pathlib import Path

from guidecheck.files import file_lock
from guidecheck.rehearsal import host

SYSTEM = ("openssh-server", "bubblewrap", "python3-venv", "python3-pip", "procps", "less", "rsync")
BASE = ("slurmctld", "slurmd", "slurm-client", "slurm-wlm-torque", "munge", *SYSTEM)
# To these comes the package of the site's module system. The two systems conflict, so each has a tree of its own.
ACCOUNTING = ("slurmdbd", "mariadb-server-core")

_CURE = "It needs current package lists and a way to the package mirror. Run: sudo apt-get update"


def unpacked(cache: Path, packages: Sequence[str]) -> Path:
    """Return a tree with the packages and what they need, as far as this machine lacks them."""
    # The tree is laid over this machine's /usr, so it is good for one release of one system.
    releases = [file.read_text() for file in (Path("/etc/os-release"), Path("/etc/debian_version")) if file.exists()]
    key = hashlib.sha256(repr((packages, releases, platform.machine())).encode()).hexdigest()[:12]
    tree = cache / f"parts-{key}"
    if not tree.is_dir():
        with file_lock(cache / "parts.lock"):
            if not tree.is_dir():
                # Only a whole tree gets the final name.
                draft = cache / "parts-draft"
                shutil.rmtree(draft, ignore_errors=True)
                _unpack(draft, packages)
                draft.rename(tree)
    return tree


def _unpack(tree: Path, packages: Sequence[str]) -> None:
    debs = tree / "debs"
    debs.mkdir(parents=True)
    plan = host.run("apt-get", "--simulate", "--no-install-recommends", "install", *packages, cure=_CURE)
    # bwrap is run from the tree, so it must be there even if the machine has it.
    missing = sorted({"bubblewrap", *re.findall(r"^Inst (\S+)", plan, re.MULTILINE)})
    # As root, apt would download as a user of its own, who cannot write here.
    options = ("-o", "APT::Sandbox::User=root", "-o", "Acquire::Retries=3")
    host.run("apt-get", "-qq", *options, "download", *missing, cwd=debs, cure=_CURE)
    for deb in sorted(debs.iterdir()):
        host.run("dpkg-deb", "--extract", deb, tree, cure=f"Is there room in {tree.parent}?")
    shutil.rmtree(debs)
    _link(tree)
    tree.chmod(0o755)


def _link(tree: Path) -> None:
    """Move the files and make the links that installation would have."""
    for name in ("bin", "sbin", "lib"):  # these are links into /usr on the machine
        if (tree / name).is_dir():
            host.run("cp", "-a", tree / name, tree / "usr", cure=f"Is there room in {tree.parent}?")
            shutil.rmtree(tree / name)
    links = {daemon.with_name(daemon.name.removesuffix("-wlm")): daemon for daemon in tree.glob("usr/sbin/*-wlm")}
    links |= {lua.with_name("lua"): lua for lua in sorted(tree.glob("usr/bin/lua5.?"))}
    for link, target in links.items():
        link.unlink(missing_ok=True)
        link.symlink_to(target.name)
