"""Defines the action `find`."""

import base64
import posixpath
import re
import stat
from fnmatch import fnmatchcase
from typing import Annotated, Any, ClassVar, Literal

from pydantic import Field, model_validator

from guidecheck.errors import SiteError
from guidecheck.runner.actions.action import Outcome
from guidecheck.runner.actions.context import Context
from guidecheck.runner.actions.modules.base import AnsibleModule, Pattern, Texts, expanded, look, passed
from guidecheck.runner.actions.modules.stat import Algorithm, mode_values
from guidecheck.shell import quote

_KINDS = {"b": stat.S_IFBLK, "c": stat.S_IFCHR, "d": stat.S_IFDIR, "f": stat.S_IFREG, "l": stat.S_IFLNK}
_KINDS |= {"p": stat.S_IFIFO, "s": stat.S_IFSOCK}
_NUMBERS = {"uid": "U", "gid": "G", "size": "s", "inode": "i", "dev": "D", "nlink": "n"}
_TIMES = {"atime": "A@", "mtime": "T@", "ctime": "C@"}
_FIELDS = {"path": "p", "kind": "y", "mode": "m", "pw_name": "u", "gr_name": "g"} | _NUMBERS | _TIMES
_SECONDS = {"s": 1, "m": 60, "h": 3600, "d": 86400, "w": 604800}
_BYTES = {letter: 1024**power for power, letter in enumerate("bkmgt")}
_PATHS_AT_ONCE = 100


class Find(AnsibleModule):
    """The files that match, to be registered. It passes however many there are."""

    aliases: ClassVar[dict[str, str]] = {
        **dict.fromkeys(("name", "path"), "paths"),
        **dict.fromkeys(("checksum", "checksum_algo"), "checksum_algorithm"),
        "pattern": "patterns",
        "exclude": "excludes",
    }
    paths: Texts = Field(description="The folders to look in.")
    patterns: Texts = Field(default=(), description="Globs, of which a file's name must match one.")
    excludes: Texts = Field(default=(), description="Globs, of which it must match none.")
    use_regex: bool = Field(default=False, description="Those are regular expressions.")
    contains: Pattern | None = Field(default=None, description="A regular expression that a line must start with.")
    read_whole_file: bool = Field(default=False, description="Search the whole text for `contains`.")
    encoding: str = Field(default="utf-8", description="The encoding of the files, for `contains`.")
    file_type: Literal["any", "directory", "file", "link"] = Field(default="file", description="What to find.")
    age: Annotated[str, Field(pattern=r"^-?\d+[smhdwSMHDW]?$")] | None = Field(
        default=None, description="The least age, such as 2d. With a minus, the greatest."
    )
    age_stamp: Literal["atime", "ctime", "mtime"] = Field(default="mtime", description="The time that `age` is of.")
    size: Annotated[str, Field(pattern=r"^-?\d+[bkmgtBKMGT]?$")] | None = Field(
        default=None, description="The least size, such as 1m. With a minus, the greatest."
    )
    mode: Annotated[str, Field(pattern=r"^([0-7]{1,4}|[ugoa]+=[rwx]*(,[ugoa]+=[rwx]*)*)$")] | None = Field(
        default=None, description="Permissions, such as 0644 or u=rw,g=r."
    )
    exact_mode: bool = Field(default=True, description="If false, any one of those permissions is enough.")
    recurse: bool = Field(default=False, description="Look in subfolders too.")
    depth: int | None = Field(default=None, ge=0, description="The most levels to look at, with `recurse`.")
    hidden: bool = Field(default=False, description="Take names that start with a dot too.")
    follow: bool = Field(default=False, description="Look in the folders that links lead to.")
    get_checksum: bool = Field(default=False, description="Register each file's `checksum`.")
    checksum_algorithm: Algorithm = Field(default="sha1", description="The kind of checksum.")
    limit: int | None = Field(default=None, gt=0, description="The most files to register.")

    @model_validator(mode="after")
    def _can_match(self) -> "Find":
        try:
            "".encode(self.encoding)
            for pattern in (*self.patterns, *self.excludes) if self.use_regex else ():
                re.compile(pattern)
        except (re.error, LookupError) as error:
            raise ValueError(f"a pattern or the encoding is wrong ({error})") from None
        return self

    def run(self, context: Context) -> Outcome:
        files: list[dict[str, Any]] = []
        skipped: dict[str, str] = {}
        examined = 0
        for folder in self.paths:
            done = look(context, self._script(folder))
            path, now, *fields = done.stdout.split("\0")[:-1]
            if not now:
                skipped[path] = f"'{path}' is not a directory"
            elif done.status and not fields and not done.stderr.startswith("find: '"):
                raise SiteError(f"Cannot search {path}: {done.stderr.strip()}")
            skipped |= dict(re.findall(r"^find: '(.*)': (.*)$", done.stderr, re.MULTILINE))
            entries = [_entry(fields[at : at + len(_FIELDS)]) for at in range(0, len(fields), len(_FIELDS))]
            examined += len(entries)
            files += [entry for entry in entries if self._is_wanted(entry, float(now))]
        if self.contains and self.file_type == "file":
            texts = _for_each(context, "base64 -w0", files)
            read = list(zip(files, texts, strict=True))
            skipped |= {entry["path"]: "It cannot be read" for entry, text in read if text is None}
            files = [entry for entry, text in read if text is not None and self._holds_match(text)]
        message = "Not all paths examined, check warnings for details" if skipped else "All paths examined"
        if self.limit and len(files) >= self.limit:
            files, message = files[: self.limit], "Limit of matches reached"
        if self.get_checksum:
            regular = [entry for entry in files if entry["isreg"]]
            for entry, said in zip(regular, _for_each(context, f"{self.checksum_algorithm}sum", regular), strict=True):
                entry["checksum"] = said and said.partition(" ")[0]
        shown = "\n".join(entry["path"] for entry in files)
        outcome = passed(shown, files=files, matched=len(files), examined=examined, skipped_paths=skipped, msg=message)
        outcome.remark = "\n".join(f"Not searched: {path}: {cause}" for path, cause in skipped.items())
        return outcome

    def _script(self, folder: str) -> str:
        depth = self.depth if self.recurse else 1
        levels = "-mindepth 1" + (f" -maxdepth {depth}" if depth else "")
        fields = "".join(f"%{letter}\\0" for letter in _FIELDS.values())
        search = f'find -H "$p" {levels} -printf "{fields}"'
        if self.follow:  # A link is followed, but is itself described as a link.
            describe = f'find "$@" -maxdepth 0 -printf "{fields}"'
            search = f'find -L "$p" {levels} -exec "$BASH" -c {quote(describe)} - {{}} +'
        return (
            f'p={expanded(folder)}; [[ $p != [-\\(!]* ]] || p=./$p; printf "%s\\0" "$p"\n'
            f'[[ -d $p ]] || {{ printf "\\0"; exit; }}\nprintf "%s\\0" "$(date +%s.%N)"; {search}'
        )

    def _is_wanted(self, entry: dict[str, Any], now: float) -> bool:
        name = posixpath.basename(entry["path"])
        kind = {"directory": "isdir", "file": "isreg", "link": "islnk"}.get(self.file_type)
        return (
            (self.hidden or not name.startswith("."))
            and (kind is None or entry[kind])
            and (not self.patterns or self._matches(name, self.patterns))
            and not self._matches(name, self.excludes)
            and _is_within(now - entry[self.age_stamp], self.age, _SECONDS)
            and (not entry["isreg"] or _is_within(entry["size"], self.size, _BYTES))
            and self._has_mode(int(entry["mode"], 8))
        )

    def _matches(self, name: str, patterns: tuple[str, ...]) -> bool:
        return any(re.match(each, name) if self.use_regex else fnmatchcase(name, each) for each in patterns)

    def _has_mode(self, mode: int) -> bool:
        if not self.mode:
            return True
        wanted = int(self.mode, 8) if self.mode.isdigit() else 0
        for whose, what in re.findall(r"([ugoa]+)=([rwx]*)", self.mode):
            for who in whose.replace("a", "ugo"):
                wanted |= sum(1 << "xwr".index(letter) for letter in set(what)) << 3 * "ogu".index(who)
        return mode == wanted if self.exact_mode else bool(mode & wanted)

    def _holds_match(self, encoded: str) -> bool:
        text = base64.b64decode(encoded).decode(self.encoding, errors="replace").replace("\r\n", "\n")
        pattern = re.compile(self.contains or "")
        if self.read_whole_file:
            return bool(pattern.search(text))
        return any(map(pattern.match, re.findall(r".*\n|.+", text)))


def _entry(fields: list[str]) -> dict[str, Any]:
    said = dict(zip(_FIELDS, fields, strict=True))
    entry: dict[str, Any] = {"path": posixpath.normpath(said["path"])}
    entry |= mode_values(_KINDS.get(said["kind"], 0) | int(said["mode"], 8))
    entry |= {name: int(said[name]) for name in _NUMBERS} | {name: float(said[name]) for name in _TIMES}
    # For an owner without a name, find prints the number.
    return entry | {
        name: said[name] * (said[name] != said[id_]) for name, id_ in (("pw_name", "uid"), ("gr_name", "gid"))
    }


def _is_within(value: float, limit: str | None, units: dict[str, int]) -> bool:
    if not limit:
        return True
    bound = int(limit.lower().rstrip("".join(units))) * units.get(limit[-1].lower(), 1)
    return value >= bound if bound >= 0 else value <= -bound


def _for_each(context: Context, command: str, files: list[dict[str, Any]]) -> list[str | None]:
    """Return what the command prints for each file as its input, or None for one that cannot be read."""
    said: list[str] = []
    for at in range(0, len(files), _PATHS_AT_ONCE):
        paths = " ".join(quote(entry["path"]) for entry in files[at : at + _PATHS_AT_ONCE])
        script = f'for p in {paths}; do {command} <"$p" || printf !; printf "\\0"; done'
        said += look(context, script).stdout.split("\0")[:-1]
    return [None if each.endswith("!") else each for each in said]
