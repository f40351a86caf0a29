"""Finds the site's own files and folders that a page relies on."""

import posixpath
import re
from collections.abc import Iterator, Sequence

from guidecheck.blocks.model import Script, SimpleCommand
from guidecheck.plan.infer.stand_ins import is_stand_in
from guidecheck.plan.probes.commands import started
from guidecheck.plan.probes.model import PathUse
from guidecheck.regex import lazy_regex
from guidecheck.schedulers import Role, commands_for

_PART = lazy_regex(r"[\w+@][\w.+@-]*(?<!\.)|\.\w[\w.-]*", re.ASCII)
# Every Linux machine, container and Mac has its own of these, so a page that names one may mean any of them.
_ANY_MACHINE = lazy_regex(
    r"/(?:s?bin|boot|dev|etc|lib\d*|media|proc|root|run|sys|tmp|var|Applications|Library|System|Users|Volumes|cygdrive"
    r"|mnt/[a-z]|usr(?!/local/(?!(?:s?bin|etc|include|lib\d*|share|src)\b)))(?:/|$)"
)
# Below these, folders belong to users, projects and jobs, up to one that is plainly for everyone.
_PERSONAL = lazy_regex(
    r"(?i).*(?:home|scratch|te?mp).*|u(?:sers?)?\d*|work\w*|proj\w*|groups?|flash|fast\w*|store|nobackup"
)
_FOR_EVERYONE = lazy_regex(r"(?i)shared|public|common|apps?|appl|software|sw|modulefiles|datasets")
_SOMEONES = lazy_regex(
    r"(?i)(?:[a-z]|some|my)?[_-]?user[_-]?(?:name|id|\d+)?|(?:proj(?:ect)?|group|account)[_-]?(?:name|id|code|\d+|[a-z])?"
    r"|name|version|path|to|(?:dir(?:ectory)?|folder|file)[_-]?(?:name|\d)?(?:\.\w+)?|j?(?:ohn|ane)?doe|alice|bob"
    r"|.*(?:x\.y|yyyy|nnn|12345).*|(?:.*[._-])?[xyz]"
)
_METAVARIABLE = lazy_regex(r"[A-Z_]*(?:NAME|DIR|PATH|VERSION|PROJECT|USER|ID)")
_ASSIGNMENT = lazy_regex(r"""\s*(?:export\s+)?([A-Za-z_]\w*)=(["']?)([^\s"';&|]*)\2\s*(?:#.*)?""")
_SEARCH_PATH = lazy_regex(r"\w*PATH|R_LIBS_SITE|PERL5LIB")
_ONLY_READ = lazy_regex(r"(?:(?:LD_)?LIBRARY_|PKG_CONFIG_|C|MAN|MODULE|PYTHON)?PATH")
_INPUT = lazy_regex(r"^[^#'\"]*\s<\s*(/[^\s;&|)>]+)(?=[\s;&|)]|$)")
_BINDS = lazy_regex(r"(?:APPTAINER|SINGULARITY)_BIND(?:PATH)?")
_REDIRECTED = lazy_regex(r"""(?<![<\w])\d?>>?\s*["']?(/[^\s"';&|)]+)""")
_VARIABLE = lazy_regex(r"\$(?:\{(\w+)\}|(\w+))")
_OPTION_VALUE = lazy_regex(r"(?:-[IL]|--?[\w:-]+=|-Wl,-rpath[,=])(/.*)")

_READS = {"cat", "cd", "diff", "du", "head", "less", "ls", "more", "pushd", "tail", "tree", "wc", "zcat"}
_RUNS = lazy_regex(r"source|\.|(?:ba)?sh|python[\d.]*|perl|Rscript|unzip")
_COPIES = {"cp", "ln", "rsync", "install"}
_WRITES = {"mkdir", "touch", "tee", "mv", "rm", "rmdir", "wget", "curl", "nano", "vi", "vim", "emacs", "mount"}
_CONTAINERS = lazy_regex(r"(?:apptainer|singularity|docker|podman|sarus|shifter|enroot|ch-run|uenv)\w*")
# Their arguments are text, or name places on another machine.
_NO_FILES = lazy_regex(
    r"echo|printf|sed|awk|[ef]?grep|test|\[|alias|ssh\w*|scp|sftp|sudo|rclone|s3cmd|swift|aws|kubectl|oc|git|chroot"
)


def site_path(text: str) -> str:
    """Return as much of an absolute path as is spelt out, or "" if it may be anyone's but the site's."""
    if not text.startswith("/") or text.startswith("//") or _ANY_MACHINE.match(text):
        return ""
    parts: list[str] = []
    for part in filter(None, text.split("/")):
        if not _PART.fullmatch(part) or _SOMEONES.fullmatch(part) or _METAVARIABLE.fullmatch(part):
            break
        if is_stand_in(f"in/{part}") and part.lower() != "examples":
            break
        parts.append(part)
    personal = [place for place, part in enumerate(parts) if _PERSONAL.fullmatch(part)]
    if personal and not any(map(_FOR_EVERYONE.fullmatch, parts[personal[-1] : personal[0] + 4])):
        return ""
    # What comes before a made-up name may be made up too, as in /data/results/my-file.
    is_cut = len(parts) < len([*filter(None, text.split("/"))])
    if len(parts) < 2 or (is_cut and not any(map(_FOR_EVERYONE.fullmatch, parts))):
        return ""
    return "/" + "/".join(parts)


def is_in_software_tree(path: str) -> bool:
    """Return whether a path lies within a folder such as `apps`, where no page would make one up."""
    return any(
        _FOR_EVERYONE.fullmatch(part) or re.fullmatch(r"packages\d*|modules", part) for part in path.split("/")[:-1]
    )


def may_be_an_example(place: str) -> bool:
    """Return whether a part of a site's path ends before it is inside the folder that is for everyone."""
    parts = place.split("/")
    personal = [at for at, part in enumerate(parts) if _PERSONAL.fullmatch(part)]
    return bool(personal) and not any(map(_FOR_EVERYONE.fullmatch, parts[personal[-1] : -1]))


class Paths:
    """Reads a page's scripts in order, and remembers the places that they make or test for."""

    def __init__(self) -> None:
        self._made: set[str] = set()
        self._maybe_made: set[str] = set()

    def in_script(self, script: Script, commands: Sequence[SimpleCommand]) -> list[PathUse]:
        """Return the site's paths that a masked script uses. `commands` are those that surely are commands."""
        values: dict[str, str] = {}
        uses: list[PathUse | None] = []
        assigned: list[tuple[str, int, bool]] = []
        installs = bool(re.search(r"\binstall\b", script.text))
        is_branching = any(each.is_guarded for each in commands) or bool(re.search(r"(?m)^\s*(if|case)\s", script.text))

        def expanded(word: str) -> str:
            return _VARIABLE.sub(lambda found: values.get(found[1] or found[2], found[0]), word)

        by_line: dict[int, list[SimpleCommand]] = {}
        for typed in commands:
            by_line.setdefault(typed.lines[0], []).append(typed)
        for text, line in zip(script.lines, script.page_lines, strict=True):
            self._made.update(_REDIRECTED.findall(expanded(text)))
            if found := _ASSIGNMENT.fullmatch(text):
                name = found[1]
                # A program may make the folder that its own variable names, and an installer any other.
                may_be_made = not (_ONLY_READ.fullmatch(name) or _BINDS.fullmatch(name)) or installs
                named = () if is_branching else _in_variable(name, found[3])
                assigned += [(expanded(each), line, may_be_made) for each in named]
                values[name] = expanded(found[3])
            for typed in by_line.pop(line, ()):
                uses += self._in_command(typed, [*map(expanded, typed.words)])
                inputs = () if typed.is_guarded else _INPUT.findall(expanded(text))
                uses += [self.use(each, line) for each in inputs]
        # A variable may be set before its folder is made.
        uses += [self.use(*each) for each in assigned]
        in_order = sorted(filter(None, uses), key=lambda each: each.line)
        firsts: dict[str, PathUse] = {}
        for each in in_order:
            firsts.setdefault(each.path, each)
        return [*firsts.values()]

    def use(self, text: str, line: int, may_be_made: bool = False) -> PathUse | None:
        """Return the use of a path, unless it is not the site's or the page has made it."""
        path = site_path(text)
        if not path or any(_is_related(path, other) for other in self._made):
            return None
        may_be_made = may_be_made or any(_is_related(path, other) for other in self._maybe_made)
        if may_be_made:
            self._maybe_made.add(path)
        return PathUse(path, line, may_be_made)

    def _in_command(self, typed: SimpleCommand, words: list[str]) -> Iterator[PathUse | None]:
        start = started(words)[-1]
        name = posixpath.basename(words[start])
        rest = list(zip(words[start + 1 :], typed.lines[start + 1 :], strict=True))
        operands = [pair for pair in rest if not pair[0].startswith("-")]
        if typed.is_guarded or name in _WRITES:
            self._made.update(word for word in words[1:] if word.startswith("/"))
            return
        if any(_CONTAINERS.fullmatch(posixpath.basename(word)) or "--container" in word for word in words):
            # Only the image is on the site. What follows it is inside.
            images = [pair for pair in operands if pair[0].endswith((".sif", ".simg"))]
            yield from (self.use(*pair, may_be_made=bool({"build", "pull"} & {*words})) for pair in images[:1])
            return
        if any(word.startswith(("--uenv", "--environment")) for word in words):
            return
        yield self.use(words[start], typed.lines[start])
        if _NO_FILES.fullmatch(name) or any(re.match(r"[\w@.${}-]+:", word) for word, _ in operands):
            return
        if name in _COPIES and not any(word == "-t" or word.startswith("--target") for word in words):
            yield from (self.use(*pair) for pair in operands[:-1] or operands)
            self._made.update(word for word, _ in operands[1:][-1:] if word.startswith("/"))
            return
        read = operands if name in _READS else rest[:1] if _RUNS.fullmatch(name) else []
        if name == "tar" and re.fullmatch(r"-?[a-z]*[xt][a-z]*f", "".join(words[start + 1 : start + 2])):
            read = rest[1:2]
        elif name in ("module", "ml") or name in commands_for(Role.BATCH):
            read = operands[-1:]
        for word, line in rest:
            option = _OPTION_VALUE.fullmatch(word)
            is_read = (word, line) in read or word.startswith(("-I", "-L"))
            yield self.use(option[1] if option else word, line, may_be_made=not is_read)


def _in_variable(name: str, value: str) -> list[str]:
    """Return the places on the site that a variable's new value names."""
    if _BINDS.fullmatch(name):
        return [each.partition(":")[0] for each in value.split(",")]
    if re.search(r"ENV_|TMP|CACHE", name):  # for a container's inside, or for a node's own disk
        return []
    return [each for each in value.split(":") if name not in each] if _SEARCH_PATH.fullmatch(name) else [value]


def _is_related(path: str, other: str) -> bool:
    """Return whether one of two places is the other, or lies in it."""
    one, two = f"{path}/", f"{other.partition('$')[0].rstrip('/')}/"
    return two != "/" and (one.startswith(two) or two.startswith(one))
