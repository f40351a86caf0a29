"""Installs software into the cache once, for every cluster to mount read-only."""

import hashlib
import shutil
import subprocess
from pathlib import Path

from guidecheck.errors import SiteError
from guidecheck.files import file_lock
from guidecheck.rehearsal import host, modules, pip, system
from guidecheck.rehearsal.layout import APPS, outside, provide
from guidecheck.rehearsal.state import State
from guidecheck.sites.rehearsal import Pip

_PYTHON = f"{APPS}/python"


class Store:
    """Install software in a system like the cluster's, so with its Python, its account and its pip settings."""

    def __init__(self, cache: Path, parts: Path, settings: Pip) -> None:
        self.cache = cache
        self.mounts: dict[str, Path] = {}  # by their path inside
        self._parts = parts
        self._settings = settings

    def install(self, kind: str, key: object, script: str, *arguments: str, failure: str) -> str:
        """Have `script FOLDER ARGUMENTS...` fill a folder, unless it once has for this key. Return its path inside."""
        name = f"{kind}-{hashlib.sha256(repr(key).encode()).hexdigest()[:12]}"
        folder, inside = self.cache / name, f"/rehearsal/store/{name}"
        if not folder.is_dir():
            with file_lock(self.cache / f"{name}.lock"):
                if not folder.is_dir():
                    # Only a whole folder gets the final name.
                    draft = self.cache / f"{name}.draft"
                    shutil.rmtree(draft, ignore_errors=True)
                    draft.mkdir()
                    host.hand_over(draft)
                    done = self._run(script, {inside: draft}, inside, *arguments)
                    if done.returncode:
                        shutil.rmtree(draft, ignore_errors=True)
                        raise SiteError(f"The rehearsal cannot start: {failure}\n{host.tail(done.stdout)}")
                    draft.rename(folder)
        self.mounts[inside] = folder
        return inside

    def _run(self, script: str, shared: dict[str, Path], *arguments: str) -> subprocess.CompletedProcess[str]:
        state = State()
        try:
            root = state.root
            writable = system.configure(root, (), ())
            sources = pip.configure(root, self._settings)
            modules.python(root, _PYTHON, self._parts)
            provide(root, script, "/etc/install.sh")
            for folder in ("/etc", "/rehearsal", *writable):
                host.hand_over(outside(root, folder))
            options = system.options(
                root, self._parts, writable, shared | pip.downloads(self.cache), sources.folders, {}
            )
            return subprocess.run(
                [self._parts / "usr/bin/bwrap", "--die-with-parent", *options, "/etc/install.sh", *arguments],
                stdin=subprocess.DEVNULL,
                stdout=subprocess.PIPE,
                stderr=subprocess.STDOUT,
                text=True,
                errors="replace",
                cwd="/",
                env={"PATH": f"{_PYTHON}/bin:/usr/bin", "HOME": "/tmp", "LANG": "C.UTF-8"},
                umask=0o022,
                **host.account(),
            )
        finally:
            state.release(keep=False)
