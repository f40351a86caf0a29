"""Reports a variable whose name has slipped: a scheduler's, OpenMP's, or one that the block has set."""

import re
from collections.abc import Collection, Iterator, Sequence
from functools import cached_property, lru_cache
from typing import NamedTuple

from guidecheck.blocks.model import Script, program_words
from guidecheck.blocks.requests import own_lines
from guidecheck.lint.finding import Correction, Flaw, error_if
from guidecheck.lint.reading import Reading
from guidecheck.lint.registry import rule
from guidecheck.pages import Block, Page
from guidecheck.regex import lazy_regex
from guidecheck.schedulers import OWNERS, SPECS
from guidecheck.syntax.spellings import is_one_slip, is_swap

_OPENMP = """AFFINITY_FORMAT ALLOCATOR AVAILABLE_DEVICES CANCELLATION DEBUG DEFAULT_DEVICE DISPLAY_AFFINITY DISPLAY_ENV
    DYNAMIC MAX_ACTIVE_LEVELS MAX_TASK_PRIORITY NESTED NUM_TEAMS NUM_THREADS PLACES PROC_BIND SCHEDULE STACKSIZE
    TARGET_OFFLOAD TEAMS_THREAD_LIMIT THREADS_RESERVE THREAD_LIMIT TOOL TOOL_LIBRARIES TOOL_VERBOSE_INIT WAIT_POLICY"""
_KNOWN = {
    *(f"OMP_{name}" for name in _OPENMP.split()),
    *(name for spec in SPECS.values() for name in spec.variables),
    *("LD_LIBRARY_PATH", "CUDA_VISIBLE_DEVICES", "MKL_NUM_THREADS", "OPENBLAS_NUM_THREADS"),
}
# A centre sets these itself, and may spell them as it likes.
_OPTIONAL = {name for spec in SPECS.values() for name in spec.temporary_variables}
_OF_JOBS = {name for spec in SPECS.values() for name in spec.variable_meanings}
_ONE_WORD = sorted(name for name in _KNOWN if "_" not in name)
_BY_LETTERS = {name.replace("_", ""): name for name in sorted(_KNOWN)}
_FAMILIES = {
    start: sorted(name for name in _KNOWN if name.partition("_")[0] == start)
    for start in {name.partition("_")[0] for name in _KNOWN}
}
# Those that a login or a centre usually sets.
_USUAL = lazy_regex(
    r"HOME|USER|PATH|PWD|HOST(NAME)?|SHELL|TE?MP(DIR)?|SCRATCH|WORK(DIR)?|PROJECT|LANG|RANDOM|U?ID|EB.*"
)
_NOT_CODE = lazy_regex(r"""\\.|("(?:[^"\\]|\\.)*")|'[^']*'|(?<!\S)#.*""")
_USE = lazy_regex(r"\$(?<!\\\$)(?:\{[#!]?(?P<braced>[A-Za-z_]\w*)(?P<default>:?[-=+?])?|(?P<bare>[A-Za-z_]\w*))")
_SET = lazy_regex(r"(?<![\w$/.{-])([A-Za-z_]\w*)(?:\[[^]]*\])?\+?=")
_FILLED = lazy_regex(r"\b(?:for|select|foreach|setenv|set|read|mapfile|getopts|local|declare) +([^;\n<]*)")
_BARE = lazy_regex(r"""[ =:"']([A-Z]\w+|[a-z]+_\w+)(?![\w=])""")
_REDIRECTED = lazy_regex(r"""(?<!\S)(?:[\d&]?>>?|<) *"?(\w{3,})(?=[/"\s;]|$)(?![\w ]*>)""")
_BRACED = lazy_regex(r"(?<![$%@{\\])\{([A-Z][A-Z\d_]{2,})\}(?!\})")
_AS_COMMAND = lazy_regex(r"\$\(([A-Z][A-Z_]+)\)")
# An option, unless it is one of those that are given a variable's name.
_TAKES_VALUE = lazy_regex(r"(?!-[xveEuDV]$|.*(?i:env|export|var|name|arg|key|secret))--?[A-Za-z][\w-]*")
_TAKES_NAMES = {"export", "unset", "declare", "typeset", "local", "readonly", "read", "mapfile", "grep", "env", "echo"}
_TAKES_PATHS = {"cd", "mkdir", "cp", "mv", "rm", "ls", "cat", "ln", "source", "tar", "rsync", "touch", "chmod", "pushd"}


class _Mention(NamedTuple):
    name: str
    line: int
    is_set: bool
    #: Whether it is written `${name:-value}` or the like, by someone who knows that it may be unset.
    has_default: bool = False


class _PageNames:
    """Tell which variables the page sets and reads anywhere. Few pages raise a doubt, so this is found out late."""

    def __init__(self, page: Page) -> None:
        self._page = page

    @cached_property
    def _text(self) -> str:
        inline = (span.text for paragraph in self._page.prose for span in paragraph.spans if "=" in span.text)
        return "\n".join([*(block.text for block in self._page.blocks), *inline])

    @cached_property
    def given(self) -> set[str]:
        return {*_SET.findall(self._text), *(word for words in _FILLED.findall(self._text) for word in words.split())}

    @cached_property
    def used(self) -> set[str]:
        return {match["braced"] or match["bare"] for match in _USE.finditer(self._text)}


@rule("variable-name", given="page")
def variable_names(readings: Sequence[Reading], page: Page) -> Iterator[tuple[Block, Flaw]]:
    names, own = _PageNames(page), dict[int, dict[str, int]]()
    for reading in readings:
        if not (mentions := _mentions(reading)):
            continue
        earlier, flaws = own.setdefault(id(reading.block), {}), list[Flaw]()
        for each in mentions:
            if each.is_set:
                earlier.setdefault(each.name, each.line)
                if flaw := _misspelt(each):
                    # If the page reads it too, it may be the page's own.
                    flaws += [] if each.name in names.used else [flaw]
            elif each.name not in earlier:
                flaw = _misspelt(each) or _near_own(each, earlier, names) or _foreign(each, reading, readings)
                if (flaw := flaw or _never_set(each, reading, readings)) and each.name not in names.given:
                    flaws.append(flaw)
        flaws += [*_without_dollar(reading.script, earlier), *_redirected_without_dollar(reading.script, earlier)]
        # Each error is a line to correct, but a doubt need be raised only once.
        first = {
            (flaw.message, flaw.severity == "error" and flaw.line): flaw for flaw in sorted(flaws, key=_line)[::-1]
        }
        yield from ((reading.block, flaw) for flaw in first.values() if _is_command(reading, flaw.line))


def _line(flaw: Flaw) -> int:
    return flaw.line


def _is_command(reading: Reading, line: int) -> bool:
    """Return whether the line is meant for the shell, and is neither output nor prose."""
    script = reading.script
    if script.kind == "typed" or reading.block.is_inline or script.is_file:
        return True
    return any(each.words[0].line <= line <= each.last_line for each in script.commands)


def _mentions(reading: Reading) -> list[_Mention]:
    script = reading.script
    if reading.block.is_inline and script.text.strip().isidentifier():
        return [_Mention(script.text.strip(), 0, False)] if script.text.isupper() else []
    if script.kind == "other" or ("$" not in script.text and "=" not in script.text):
        return []
    found = []
    for line, text in own_lines(script):
        if ("$" in text or "=" in text) and text[0] != "#":
            is_plain = "'" not in text and "#" not in text
            code = text if is_plain else _NOT_CODE.sub(lambda match: match[1] or " ", text)
            found += [
                _Mention(use["braced"] or use["bare"], line, False, bool(use["default"])) for use in _USE.finditer(code)
            ]
            found += [_Mention(name, line, True) for name in _SET.findall(code)]
    return found


def _misspelt(mention: _Mention) -> Flaw | None:
    name = mention.name
    # A name in small letters that a page sets is its own.
    if not (found := _known_name(name)) or (mention.is_set and name.islower()):
        return None
    meant, is_certain = found
    effect = "nothing reads it" if mention.is_set else "it is empty"
    message = f"`{name}` is no known variable, so {effect}. Did you mean `{meant}`?"
    return Flaw(mention.line, "variable-name", error_if(is_certain), message, Correction(name, meant))


@lru_cache(maxsize=4096)
def _known_name(typed: str) -> tuple[str, bool] | None:
    """Return the well-known variable that this name is a slip for, and whether that is certain."""
    name = typed.upper()
    if typed.isupper() and (near := [each for each in _ONE_WORD if is_one_slip(typed, each) and typed[0] == each[0]]):
        return near[0], False
    if typed in _KNOWN or "_" not in name or len(name) < 6 or "_" in (name[0], name[-1]) or name[-1].isdigit():
        return None
    if meant := _BY_LETTERS.get(name.replace("_", "")):
        return meant, not typed.islower() and meant not in _OPTIONAL
    start = name.partition("_")[0]
    if start == "OPENMP" and (short := f"OMP{name[len(start) :]}") in _KNOWN:
        return short, False
    if start not in _FAMILIES:  # `KMP_`, `GOMP_` and `OMPI_` are other programs'
        starts = [each for each in _FAMILIES if is_swap(start, each) or (len(each) > 4 and is_one_slip(start, each))]
        meant = "".join(starts[:1]) + name[len(start) :]
        return (meant, is_swap(start, starts[0])) if starts and meant in _KNOWN else None
    letters = name.replace("_", "")
    lacking = [each for each in _FAMILIES[start] if _is_word_short(letters, each.split("_"))]
    if len(lacking) == 1 and typed.isupper():
        return lacking[0], False
    near = [each for each in _FAMILIES[start] if is_one_slip(letters, each.replace("_", ""))]
    if near:
        # A changed letter may make a name that a centre has added, as GPU does for CPU.
        meant = min(near, key=lambda each: (len(each) == len(name), each.count("_") != name.count("_")))
        other = meant.replace("_", "")
        is_changed = len(other) == len(letters) and not is_swap(letters, other)
        rivals = {each.replace("_", "") for each in near if len(each.replace("_", "")) == len(other)}
        is_sole = len(rivals) == 1 and not lacking and meant not in _OPTIONAL
        return meant, typed.isupper() and is_sole and not is_changed and len(letters) > len(start) + 3
    return None


def _is_word_short(letters: str, whole: list[str]) -> bool:
    """Return whether these are a name's letters with one of its inner words left out."""
    return any("".join(whole[:at] + whole[at + 1 :]) == letters for at in range(1, len(whole) - 1))


def _near_own(use: _Mention, earlier: Collection[str], names: _PageNames) -> Flaw | None:
    name = use.name
    if use.has_default or name in _KNOWN:
        return None
    letters = name.replace("_", "").lower()
    for meant in earlier:
        other = meant.replace("_", "").lower()
        is_long = len(other) > 4 or (len(other) == 4 and is_swap(letters, other))
        is_slip = is_long and is_one_slip(letters, other) and not re.search(r"\d", letters + other)
        if _USUAL.fullmatch(name):  # It has a value anyway, so only a name that is set in vain shows a slip.
            is_meant = letters == other and meant.isupper() and meant not in names.used
        else:
            is_meant = letters == other or (is_slip and (meant not in names.used or is_swap(letters, other)))
        if is_meant:
            message = f"the page never sets `{name}`, but it sets `{meant}`. Use one name for both."
            return Flaw(use.line, "variable-name", "warning", message)
    for end in re.finditer(r"_(?![A-Z\d])", name):
        if (meant := name[: end.start()]).isupper() and (meant in earlier or meant in _KNOWN):
            message = f"bash reads all of `${name}` as one name. Write `${{{meant}}}{name[len(meant) :]}`."
            return Flaw(use.line, "variable-name", "warning", message)
    return None


def _foreign(use: _Mention, reading: Reading, readings: Sequence[Reading]) -> Flaw | None:
    """Return a flaw if a job script, or a page, for one scheduler reads a variable of another."""
    if use.name not in _OF_JOBS:
        return None
    specs, subject = {OWNERS[request.dialect] for request in reading.requests if request.directives}, "script"
    if not specs and not reading.block.is_inline:
        requests = [request for each in readings for request in each.requests]
        if any(request.directives for request in requests):
            specs, subject = {OWNERS[request.dialect] for request in requests}, "page"
    if len(specs) != 1 or use.has_default or use.name in (spec := specs.pop()).variable_meanings:
        return None
    for other in SPECS.values():
        meaning = other.variable_meanings.get(use.name)
        if meant := next((name for name, means in spec.variable_meanings.items() if means == meaning), None):
            if subject == "page" and _is_shown_beside(meant, reading, readings):
                return None
            message = f"`{use.name}` is {other.title}'s variable, and this {subject} is for {spec.title}."
            message += f" Use `{meant}`."
            return Flaw(use.line, "variable-name", "warning", message)
    return None


def _is_shown_beside(name: str, reading: Reading, readings: Sequence[Reading]) -> bool:
    """Return whether a loose command of the same section reads this variable, as where each scheduler's is shown."""
    near = (each for each in readings if each.block.place.section == reading.block.place.section)
    return any(name in each.script.text for each in near if not each.block.is_inline and not each.script.is_file)


def _never_set(use: _Mention, reading: Reading, readings: Sequence[Reading]) -> Flaw | None:
    """Return a flaw if a job script reads a variable that only an option gives, and the page never gives that."""
    headers = [each for each in reading.requests if each.directives]
    if len(headers) != 1 or use.has_default or not reading.script.has_shebang:
        return None
    dialect = headers[0].dialect
    if not (option := OWNERS[dialect].variables_set_by.get(use.name)) or "..." in reading.script.text:
        return None
    submits = (each for other in readings for each in other.requests if each.dialect is dialect and not each.directives)
    if any(each.name == option for request in (*headers, *submits) for each in request.options):
        return None
    if re.match(r"\s*echo [^>|]*$", reading.script.lines[use.line - reading.script.line]):  # It is only shown.
        return None
    if f"--{option}" in reading.script.text:  # in a directive that the reader may switch on
        return None
    message = f"`{use.name}` is empty, since this job does not ask for `--{option}`. Add that to its header."
    return Flaw(use.line, "variable-name", "warning", message)


def _without_dollar(script: Script, earlier: dict[str, int]) -> Iterator[Flaw]:
    """Yield a flaw for each variable that is named where its value is meant."""
    is_named = bool(earlier) and not earlier.keys().isdisjoint(_BARE.findall(script.text))
    for command in script.commands if is_named else ():
        words = program_words(command)
        takes_paths = bool(words) and words[0].source in _TAKES_PATHS
        for before, word in zip(["", *(each.source for each in command.words)], command.words, strict=False):
            target, _, value = word.value.rpartition("=")
            name, slash, _ = value.partition("/")
            is_option_value = (
                "_" in name
                and _TAKES_VALUE.fullmatch(target or before)
                and words[:1]
                and words[0].source not in _TAKES_NAMES
            )
            is_value = earlier.get(name, word.line) < word.line and (takes_paths or slash or is_option_value)
            if target.isupper() and ":" in value and target in value.split(":"):
                name = target
            elif not is_value or len(name) < 3 or not (name.isupper() or (takes_paths and "_" in name)):
                continue
            if name == target or not _names_its_file(script, name):
                yield _lacks_dollar(name, word.line)


def _redirected_without_dollar(script: Script, earlier: dict[str, int]) -> Iterator[Flaw]:
    """Yield a flaw for each redirection to or from a file that has a variable's name."""
    for line, text in own_lines(script) if earlier and re.search("[<>]", script.text) else ():
        for found in _REDIRECTED.finditer(re.sub(r"'[^']*'|(?<!\S)#.*", "", text)):
            name, is_quoted = found[1], found.string.count('"', 0, found.start()) % 2
            is_named = (name.isupper() or "_" in name) and earlier.get(name, line) < line
            if is_named and not is_quoted and "((" not in text and not _names_its_file(script, name):
                yield _lacks_dollar(name, line)


def _names_its_file(script: Script, name: str) -> bool:
    """Return whether the variable holds the path of a file or folder that has its own name."""
    return bool(re.search(rf"\b{name}=\S*\b{name}\b", script.text))


def _lacks_dollar(name: str, line: int) -> Flaw:
    message = f"`{name}` is a variable, but without its `$` it is only a word. Write `${name}`."
    return Flaw(line, "variable-name", "warning", message)


@rule("variable-name", given="script")
def braces_without_dollar(script: Script) -> Iterator[Flaw]:
    """Report `{NAME}` in a script that has `${NAME}` too."""
    for line, text in own_lines(script) if "${" in script.text and script.kind != "other" else ():
        for name in _BRACED.findall(re.sub(r"'[^']*'|(?<!\S)#.*", "", text)):
            if f"${{{name}}}" in script.text:
                message = f"`{{{name}}}` lacks its `$`, so it stays as it is. Write `${{{name}}}`."
                yield Flaw(line, "variable-name", "warning", message)


@rule("variable-name", given="script")
def run_as_command(script: Script) -> Iterator[Flaw]:
    """Report `$(NAME)`, which is how make writes a variable, in a shell script."""
    for line, text in own_lines(script) if "$(" in script.text and script.is_file and script.kind != "other" else ():
        for found in _AS_COMMAND.finditer(_NOT_CODE.sub(lambda match: match[1] or " ", text)):
            name = found[1]
            if name in _KNOWN or _USUAL.fullmatch(name) or name in _SET.findall(script.text):
                message = f"`{found[0]}` runs a command of that name. Write `${{{name}}}`."
                yield Flaw(line, "variable-name", "error", message, Correction(found[0], f"${{{name}}}"))
