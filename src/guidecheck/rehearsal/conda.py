"""Provides real conda, from conda-forge and no other channel."""

import json
import platform
import shutil
from contextlib import suppress
from pathlib import Path

from guidecheck.files import file_lock
from guidecheck.rehearsal import host
from guidecheck.rehearsal.layout import APPS, RUN, outside, provide, write
from guidecheck.rehearsal.store import Store

INSTALLER = "/rehearsal/Miniconda3.sh"

_CHANNEL = "conda-forge"
# Each of these is on another mount than any environment, so conda copies from it and never links. A page that
# changes its environment therefore changes nothing here.
_FETCHED = f"{RUN}/conda"  # what this cluster downloads
_KEPT = "/rehearsal/conda"  # what earlier ones did; read-only


def configure(root: Path, store: Store) -> list[str]:
    """Provide the installer and conda's settings, and say what they stand in for."""
    folder = store.install(
        "conda",
        (_CHANNEL, platform.machine(), platform.libc_ver()),
        "conda.sh",
        failure="conda could not be fetched. `conda: true` needs a way to conda-forge, and to pip's index.",
    )
    outside(root, f"{APPS}/conda").symlink_to(folder)
    provide(root, "miniconda.sh", f"{APPS}/miniconda.sh")
    store.mounts[INSTALLER] = outside(root, f"{APPS}/miniconda.sh")
    store.mounts[_KEPT] = _kept(store.cache)
    outside(root, _FETCHED).mkdir()
    write(
        root,
        "/etc/conda/.condarc",
        f"channels: [{_CHANNEL}]",
        f"default_channels: [{_CHANNEL}] #!final",
        f"allowlist_channels: [{_CHANNEL}] #!final",
        f"pkgs_dirs: [{_FETCHED}, {_KEPT}]",
        "notify_outdated_conda: false",
        "number_channel_notices: 0",
        "plugins: {conda_pypi_pip_warning: false}",
    )
    return [f"conda and its installer are {_CHANNEL}'s, and use no other channel"]


def downloads(cache: Path) -> dict[str, Path]:
    """Return the cache's folder for the channel's index, by its path inside. conda locks and refreshes it."""
    return {f"{_FETCHED}/cache": host.shared_folder(cache / "conda-index")}


def keep_packages(root: Path, cache: Path) -> None:
    """Move the packages that a stopped cluster unpacked into the cache. Failing that, they are fetched again."""
    kept, draft = _kept(cache), cache / "conda-packages.draft"
    with file_lock(cache / "conda-packages.lock"):
        # conda writes this file last, so its package is whole.
        for record in outside(root, _FETCHED).glob("*/info/repodata_record.json"):
            package = record.parent.parent
            with suppress(OSError, ValueError, KeyError):
                channel = json.loads(record.read_bytes())["url"].rsplit("/", 2)[0]
                fetched = channel.startswith("https://") and channel.endswith(f"/{_CHANNEL}")  # not built by a page
                if fetched and not package.is_symlink() and not (kept / package.name).exists():
                    shutil.rmtree(draft, ignore_errors=True)
                    shutil.move(package, draft)
                    host.hand_over(draft)
                    draft.rename(kept / package.name)


def _kept(cache: Path) -> Path:
    folder = cache / "conda-packages"
    folder.mkdir(exist_ok=True)
    folder.chmod(0o755)
    for name in ("urls", "urls.txt"):  # by these conda knows a cache of packages
        (folder / name).touch()
        (folder / name).chmod(0o644)
    return folder
