"""Asks git how a working tree differs from a commit. Nothing in the repository is changed."""

import os
import subprocess
from collections.abc import Mapping
from functools import cached_property
from pathlib import Path

from guidecheck.errors import GuidecheckError

_LINK, _SUBMODULE = "120000", "160000"
# No page includes these, and they are most of a guide's bytes.
_MEDIA = (".gif", ".ico", ".jpeg", ".jpg", ".mov", ".mp4", ".pdf", ".png", ".pptx", ".webm", ".webp", ".woff2")


class Comparison:
    """Compare a working tree, with what is not yet committed, to a git ref. Paths are text, absolute and real."""

    def __init__(self, start: Path, ref: str) -> None:
        """Find the repository that holds `start`. Raises GuidecheckError if there is none, or it lacks the ref."""
        self.ref = ref
        self.root = start if start.is_dir() else start.parent
        self.root = Path(self._git("rev-parse", "--show-toplevel").removesuffix("\n"))
        found = self._git("rev-parse", "--quiet", "--verify", "--end-of-options", f"{ref}^{{commit}}", may_fail=True)
        if not found:
            cure = "Name a branch, tag or commit. A shallow clone, as in CI, must fetch it first."
            raise GuidecheckError(f"the repository {self.root} has no commit '{ref}'. {cure}")
        self._commit = found.strip()

    @cached_property
    def changed(self) -> set[str]:
        """Return the files that were added, edited or removed, and the links that lead to one."""
        options = ("--name-only", "-z", "--no-renames", "--no-relative", "--ignore-submodules=none")
        found = {*self._paths(self._git("diff", *options, self._commit, "--"))}
        found.update(self._paths(self._git("ls-files", "-z", "--others", "--exclude-standard")))
        for folder in found.intersection(self._of_mode(_SUBMODULE)):
            found.update(f"{below}/{name}" for below, _, names in os.walk(folder) for name in names)
        return found | {link for link in self.links if os.path.realpath(link) in found}

    @cached_property
    def files(self) -> dict[str, str]:
        """Return git's mode of each file that it tracks."""
        rows = (row.partition("\t") for row in self._git("ls-files", "-z", "--stage").split("\0")[:-1])
        return {f"{self.root}/{name}": about[:6] for about, _, name in rows}

    @cached_property
    def links(self) -> list[str]:
        return self._of_mode(_LINK)

    def is_new(self, path: str) -> bool:
        """Return whether a file has changed, or may have, since git does not track it."""
        return path in self.changed or path not in self.files

    def holding(self, *words: str) -> list[str]:
        """Return the files, tracked or not, that hold any of these words."""
        sought = [each for word in words for each in ("-e", word)]
        return self._paths(self._git("grep", "-lzF", "--no-color", "--untracked", *sought, may_fail=True))

    def old_text(self, path: str) -> str:
        """Return a file's text at the ref, which is empty if it was not there."""
        name = f"{self._commit}:{os.path.relpath(path, self.root)}"
        is_there = self._git("rev-parse", "--quiet", "--verify", name, may_fail=True)
        return self._git("cat-file", "blob", name) if is_there else ""

    def export(self, folder: Path) -> None:
        """Write the ref's files, but for pictures and the like, into an empty folder."""
        (folder / ".git").mkdir()  # It marks the project's root.
        own = {"GIT_INDEX_FILE": str(folder / ".git" / "index"), "GIT_LFS_SKIP_SMUDGE": "1"}
        self._git("-c", "core.splitIndex=false", "read-tree", "--no-recurse-submodules", self._commit, env=own)
        names = self._git("ls-files", "-z", env=own).split("\0")[:-1]
        wanted = "".join(f"{name}\0" for name in names if not name.lower().endswith(_MEDIA))
        self._git("checkout-index", "-z", "--stdin", f"--prefix={folder}/", given=wanted, env=own)

    def _of_mode(self, mode: str) -> list[str]:
        return [path for path, own in self.files.items() if own == mode]

    def _paths(self, listing: str) -> list[str]:
        return [f"{self.root}/{name.rstrip('/')}" for name in listing.split("\0")[:-1]]

    def _git(self, *words: str, given: str = "", env: Mapping[str, str] = {}, may_fail: bool = False) -> str:
        """Return what git prints. With `may_fail`, status 1 means only that it found nothing."""
        command = ["git", "--no-optional-locks", "-C", str(self.root), *words]
        try:
            done = subprocess.run(command, input=os.fsencode(given), capture_output=True, env={**os.environ, **env})
        except OSError as error:
            cause = f"git is needed to compare with '{self.ref}', and cannot be run ({error.strerror})"
            raise GuidecheckError(f"{cause}. Install it.") from None
        if done.returncode not in (0, int(may_fail)):
            said = done.stderr.decode(errors="replace").strip().removeprefix("fatal: ")
            raise GuidecheckError(f"cannot compare {self.root} with '{self.ref}'. git says: {said}")
        return os.fsdecode(done.stdout)
