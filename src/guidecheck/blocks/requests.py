"""Finds what a script asks of a scheduler, in its directives and on its submit lines."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import lru_cache

from guidecheck.blocks.model import JobRequest, Script, arguments
from guidecheck.blocks.wrappers import Wrappers, unwrapped
from guidecheck.regex import lazy_regex
from guidecheck.schedulers import OWNERS
from guidecheck.schedulers.headers import MARKER, PREFIX, joined, read_directive
from guidecheck.schedulers.spec import Dialect
from guidecheck.syntax.lexer import ScannedCommand
from guidecheck.syntax.maybe_placeholders import is_marked
from guidecheck.syntax.options import Option

_DIALECTS = [dialect for dialect in OWNERS if dialect.options.values]
_COMMANDS = tuple(dict.fromkeys(dialect.command for dialect in _DIALECTS))
_NESTED = lazy_regex(rf"""(?m)^[^#\n]*["'][\s\S]*^\s*(?:{PREFIX}|#!)""")
_AFTER_A_GAP = lazy_regex(rf"(?:  |\t)(?:{PREFIX}|#!)")
_SECOND_COLUMN = lazy_regex(rf"\S {{2,}}(?={PREFIX} +-|#!/)")


def job_requests(script: Script, wrappers: Wrappers | None = None) -> list[JobRequest]:
    """Return the script's job headers, and then its submit lines. `wrappers` are the site's own submit commands."""
    return [*_headers(script), *_submit_lines(script, wrappers or {})]


def without_markers(text: str) -> str:
    """Return a script without the annotation markers that would break it. A reader sees them as buttons."""
    lines = re.sub(r"(?m)(?<=\\) +# *\(\d+\)!? *$", "", text).split("\n")
    return "\n".join(MARKER.sub("", line) if read_directive(line) and line[-1] != "\\" else line for line in lines)


def dialects_in(script: Script) -> list[Dialect]:
    """Return the dialects with an option table whose directives the script may hold."""
    if script.kind == "other" and script.text[:2] != "#!":
        return []
    return [
        each
        for each in _DIALECTS
        if each.prefix and each.prefix in script.text
        if not each.has_plain_prefix or re.search(rf"(?m)^\s*{re.escape(each.prefix)}\s+[-–—]", script.text)
    ]


def _headers(script: Script) -> Iterator[JobRequest]:
    if not (dialects := dialects_in(script)):
        return
    requests: dict[Dialect, JobRequest] = {}
    has_shebang = False
    for number, text in own_lines(script):
        found = read_directive(text, number)
        if text.startswith("#!/") or (found and found.is_separator):
            yield from requests.values()
            requests, has_shebang = {}, has_shebang or not found
        elif found and (dialect := found.dialect) in dialects:
            request = requests.setdefault(dialect, JobRequest(dialect, is_whole=has_shebang, expands=script.expands))
            request.directives.append(found)
            request.options += found.options
        elif requests and text.strip() and not text.lstrip().startswith("#") and not is_marked(text):
            for request in requests.values():
                request.is_whole = True
            if not has_shebang:
                yield from requests.values()
                requests = {}
    yield from requests.values()


@lru_cache(maxsize=64)
def own_lines(script: Script) -> tuple[tuple[int, str], ...]:
    """Return the lines that are in no here-document, string or second column, each with its line in the block."""
    inner = set(_in_second_column(script))
    for command in script.scanned if "<<" in script.text or _NESTED.search(script.text) else ():
        if here := command.here:
            inner.update(range(here.line, here.line + here.text.count("\n") + 1))
        for word in command.words:
            inner.update(range(word.line + 1, word.line + word.source.count("\n") + 1))
    return tuple((number, text) for number, text in enumerate(joined(script.lines), script.line) if number not in inner)


def _in_second_column(script: Script) -> Iterator[int]:
    """Yield the lines on which the first of two scripts that are set side by side has nothing."""
    if not _AFTER_A_GAP.search(script.text):
        return
    lines = [line.expandtabs() for line in script.lines]
    if starts := [found.end() for line in lines if (found := _SECOND_COLUMN.search(line))]:
        margin = " " * (min(starts) - 2)
        yield from (number for number, line in enumerate(lines, script.line) if line.startswith(margin))


def _submit_lines(script: Script, wrappers: Wrappers) -> Iterator[JobRequest]:
    if script.kind == "other" or script.is_refused or not any(name in script.text for name in (*_COMMANDS, *wrappers)):
        return
    for command in script.commands:
        words = arguments(command)
        # The options that a wrapper adds are not the page's.
        pairs = unwrapped(words, wrappers) if wrappers else []
        words = [word for number, (word, place) in enumerate(pairs) if place or not number] or words
        if words and (program := words[0].rpartition("/")[2]) in _COMMANDS and "".join(words).isascii():
            dialect = _dialect(program, words[1:])
            options, operands = dialect.options.parse(words[1:])
            placed = [_placed(option, command) for option in options]
            yield JobRequest(dialect, placed, operands=operands, line=command.words[0].line)


def _dialect(program: str, words: Sequence[str]) -> Dialect:
    named = [dialect for dialect in _DIALECTS if dialect.command == program]
    return next((dialect for dialect in named if dialect.claims(words)), named[0])


def _placed(option: Option, command: ScannedCommand) -> Option:
    word = next((word for word in command.words if word.value == option.words[0]), command.words[0])
    return replace(option, line=word.line)
