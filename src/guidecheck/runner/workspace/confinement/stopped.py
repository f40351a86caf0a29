"""Tells from what a step printed whether the confinement stopped it.

The kernel tells only the program whose write it refuses. So each path in a complaint is looked at from outside: if the
account itself could have written there, the refusal was ours.
"""

import posixpath
import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from guidecheck.regex import lazy_regex
from guidecheck.runner.access import ControlConnection
from guidecheck.runner.workspace.guard import TEMPORARY, is_within
from guidecheck.shell import quote, script

#: An extended regular expression, for grep too.
REFUSAL = (
    "(^|[^/])[Pp]ermission denied($|[^ ]| [^(]| [(][^pgk])|[Rr]ead-only file system|readonly database"
    "|AccessDeniedException|Not?Writable|[Ii]nvalid cross-device link|Cannot open: File exists"
)
#: What programs say that need setuid, mount(2), or another task's memory.
_NEEDS_MORE = lazy_regex(
    r"(?im)^.*(no.new.priv|not setuid|starter-suid|must be owned by uid 0|fusermount\d?: |new[ug]idmap: "
    r"|(mount|propagation|process_vm_(read|write)v).*(operation not permitted)|Read -1, expected \d"
    r"|outside the confinement).*"
)
_QUOTED = lazy_regex(r"""(?<!\w)['"‘`]([^'"’\n]+)['"’]""")
_ABSOLUTE = lazy_regex(r"""(?<![\w.:/~})-])/[^\s'"’`:,;()<>|&*]+""")
_UNQUOTED = lazy_regex(
    r"(?:(?:^(?:ba)?sh|\d|^tar|^tee|^gzip): (?:cannot create )?|: (?=\./))"
    r"([^:]+): (?:Cannot \w+: |Permission|Read-only)"
)
_IN_A_VARIABLE = lazy_regex(r"""(?<![\w/])\$\{?[A-Za-z_]\w*\}?[^\s'"`:,;()<>|&*]*""")
_MOST = 40


class Place(NamedTuple):
    """Holds what stopped.sh says of a path."""

    what: str
    could_write: str
    path: str


class StoppedWrite(NamedTuple):
    path: str
    #: The line in which a program complained.
    said: str
    #: Whether the path is a bare name that is in the shell's folder too, and so may have been meant there.
    is_here: bool = False


def refusals(output: str) -> list[str]:
    """Return the different lines of some output that complain of a refused access."""
    if not re.search(REFUSAL, output):
        return []
    lines = (line.strip()[:1000] for line in output.split("\n") if re.search(REFUSAL, line))
    return list(dict.fromkeys(line for line in lines if "execve()" not in line))


def needs_more(output: str) -> str:
    """Return the line of some output, if any, in which a program lacks a right that confinement takes away."""
    found = _NEEDS_MORE.search("\n".join(line[:300] for line in output.split("\n")))
    return found[0].strip() if found else ""


def paths_in(line: str) -> list[str]:
    """Return the paths that a complaint may be about, the last first."""
    # It may begin with the program's own path.
    rest = re.sub(r"^/[^\s:]+: (?=.*: )(?![PR]\w+[ -])", "", line)
    named = [*_QUOTED.findall(rest), *_UNQUOTED.findall(line)]
    return list(dict.fromkeys([*reversed(named), *reversed(_ABSOLUTE.findall(_QUOTED.sub(" ", rest)))]))


def mentioned(text: str) -> list[str]:
    """Return the words of some code that may name a folder. Some begin with a variable."""
    return list(dict.fromkeys([*_ABSOLUTE.findall(text), *_IN_A_VARIABLE.findall(text)]))[:_MOST]


@dataclass
class Inquiry:
    """Looks into the complaints of one step."""

    connection: ControlConnection
    #: The paths that the confinement leaves writable, the workspace first.
    writable: Sequence[str]
    cwd: str
    #: Whether the step ran on other nodes too, which may have folders that the login node lacks.
    has_jobs: bool

    def named(self, lines: Sequence[str]) -> tuple[StoppedWrite | None, list[StoppedWrite]]:
        """Return the first stopped write that the lines name, and the complaints that no path accounts for."""
        # Our own refusals may come after many that are the reader's too, as from `find /scratch`.
        lines = [*lines[:_MOST], *lines[_MOST:][-_MOST:]]
        names = {line: paths_in(line)[:4] for line in lines}
        places = self._look([posixpath.join(self.cwd, name) for each in names.values() for name in each])
        unexplained = []
        for line, each in names.items():
            seen = {name: places[path] for name in each if (path := posixpath.join(self.cwd, name)) in places}
            if place := next(filter(self._is_ours, seen.values()), None):
                return StoppedWrite(place.path, line), []
            # Such a name was refused in some other folder than the shell's.
            adrift = [name for name, place in seen.items() if name[0] != "/" and place.could_write == "yes"]
            if adrift:
                unexplained.append(StoppedWrite(adrift[0], line, is_here=seen[adrift[0]].what != "nothing"))
            elif not each:
                unexplained.append(StoppedWrite("", line))
        return None, unexplained

    def traced(self, complaints: Sequence[StoppedWrite], paths: Sequence[str]) -> StoppedWrite | None:
        """Return the stopped write behind complaints without a full path. `paths` are those that the step mentions."""
        places = [place for place in self._look(paths).values() if not self._is_writable(place.path)]
        ours = [place for place in places if self._is_ours(place) and place.could_write == "yes"]
        for name, said, is_here in complaints[:3]:
            folders = [place.path for place in ours if place.what == "folder"]
            for folder in folders if name else ():
                pattern = re.sub(r"[][*?\\]", r"\\\g<0>", posixpath.basename(name.rstrip("/")))
                seek = f"timeout 5 find {quote(folder)} -maxdepth 4 -name {quote(pattern)} -print -quit"
                if found := self.connection.run(seek).stdout.rstrip("\n"):
                    return StoppedWrite(found, said)
            if is_here:
                continue
            if ours:
                return StoppedWrite(posixpath.join(folders[0], name).rstrip("/") if folders else ours[0].path, said)
            # A folder that the account cannot write either would explain it.
            if name and not any(place.what == "folder" for place in places):
                return StoppedWrite(name, said)
        return None

    def _is_writable(self, path: str) -> bool:
        return is_within(path, [*self.writable, *TEMPORARY, "/proc", "/sys"])

    def _is_ours(self, place: Place) -> bool:
        could = place.could_write in ("yes", "partly") or (place.could_write == "unseen" and self.has_jobs)
        return could and not self._is_writable(place.path)

    def _look(self, paths: Sequence[str]) -> dict[str, Place]:
        if not (paths := [path for path in dict.fromkeys(paths) if "\0" not in path]):
            return {}
        settings = f"root={quote(self.writable[0])}; set -- {' '.join(map(quote, paths))}\n"
        fields = self.connection.run(settings + script("runner.workspace.confinement", "stopped.sh")).stdout.split("\0")
        return dict(zip(paths, map(Place, fields[::3], fields[1::3], fields[2::3]), strict=False))
