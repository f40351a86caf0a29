"""Splits a transcript into the commands typed at its prompts and the output shown for each."""

import codeop
import re
import warnings
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import takewhile

from guidecheck.schedulers import Role, command_pattern
from guidecheck.schedulers.headers import PREFIX
from guidecheck.syntax.lexer import CommandReader

_ENVIRONMENTS = r"\s*(?:\([^()\s]+\)\ ?)*"
_SHELL = re.compile(
    _ENVIRONMENTS
    + r"""(?: \[[^\[\]@]+@[^\[\]]+(?:\[\w+\][^\[\]]*)?\]      # [me@login01(x) ~]$  [me@h [x] ~]$
                \ ?(?:[$%\#>](?:\s|$)|\$)                        # even with no space after it
            | (?: \[[\w<~][^\[\]]*\]\ ?\$                        # [login01 ~]$
                | [\w.<>{}-]+@[\w.<>{}()-]+             # me@h:~$  me@h:~>  me@h ~ %
                  (?: (?::\ ?[^\s$]*?)?[$%\#] | (?::[^\s<]*?)?> | (?::\S*|\ [~/\w]\S*)?\ [$%] )
                | [a-z][\w.-]*:[~/][^\s<$]*?[$>]                 # h:~>
                | (?:[a-z][\w.-]*|~[\w./-]*)?\$                  # $  h$  ~/src$
                | \$>
              )(?:\s|$) )""",
    re.VERBOSE,
)
_PYTHON = re.compile(r"\s*>>>(?:\s|$)")
_PYTHON_MORE = re.compile(r"\s*\.\.\.(?:\s|$)")
_SHELL_MORE = re.compile(r">(?:\s|$)")
# `%` and `>` also start comments, quotations and other languages' prompts, so they need more evidence.
_WEAK = re.compile(r"\s*([%>])\s+(?![\w.]+\(|[\w.]+\s*<-|[\w.]+\s+=\s)\S")
_NOT_SHELL = {"bibtex", "diff", "erlang", "latex", "markdown", "matlab", "md", "octave", "prolog", "r", "rout", "tex"}
_ASIDE = re.compile(rf"\s*(?:$|(?!#!|{PREFIX})#)")
# No banner or output begins like these. `cd to the folder` is prose.
_UNPROMPTED = re.compile(
    r"(?:module|ml|export|source|cd|mkdir|cp|mv|ln|cat|chmod|tar|wget|curl|git|make|pip3?|conda|mamba|python3?"
    rf"|{command_pattern(Role.SUBMIT)}|ssh|scp|rsync) +(?!(?:to|into|the|your|is|and)\s)\S.*(?<!:)$"
)
_MAY_HAVE_PROMPT = re.compile(r"(?m)[$%>](?:\s|$)|\] ?[$#]|@.{0,200}#")
_MOST_UNENDED, _SHORT_LOOKAHEAD = 10, 20


@dataclass(frozen=True)
class Exchange:
    """Holds a command, which covers the block's lines from `line` (0-based) on, and the output shown for it."""

    line: int
    command: str
    shown: tuple[str, ...]
    python: bool


@dataclass
class _Lookahead:
    """Limits how far a command may go on. Following many that never end to the block's end takes quadratic time."""

    size: int
    unended: int = 0

    def below(self, at: int) -> range:
        return range(at + 1, self.size if self.unended < _MOST_UNENDED else min(at + 1 + _SHORT_LOOKAHEAD, self.size))


def split_prompts(text: str, label: str = "") -> list[Exchange] | None:
    """Return a block's exchanges, or None if it has no prompts. Text that follows no command has the command ""."""
    if not _MAY_HAVE_PROMPT.search(text):
        return None
    lines = re.split(r"\r?\n", text.removeprefix("\ufeff"))
    shell = _shell_prompt(lines, label)
    at = _first_prompt(lines, shell)
    if at is None:
        return None
    at = _supply_prompts(lines, at)
    lookahead = _Lookahead(len(lines))
    before = [number for number in range(at) if not _ASIDE.match(lines[number])]
    exchanges = [Exchange(before[0], "", tuple(lines[number] for number in before), False)] if before else []
    while at < len(lines):
        python = bool(_PYTHON.match(lines[at]))
        typed = _python_command(lines, at) if python else _shell_command(lines, at, shell, lookahead)
        end = _next_prompt(lines, at + len(typed), shell)
        shown = lines[at + len(typed) : end]
        while shown and (not shown[-1].strip() or (end < len(lines) and _ASIDE.match(shown[-1]))):
            shown.pop()
        while typed and not typed[-1].strip():
            typed.pop()
        if typed or shown:
            exchanges.append(Exchange(at, "\n".join(typed), tuple(shown), python))
        at = end
    return exchanges


def _supply_prompts(lines: list[str], first_prompt: int) -> int:
    """Add the prompts that the block's opening commands lack, and return the line of what is then the first prompt."""
    start = at = next(number for number, line in enumerate(lines) if not _ASIDE.match(line))
    if at == first_prompt or not _UNPROMPTED.match(lines[at]):
        return first_prompt
    while at < first_prompt:
        if _UNPROMPTED.match(lines[at]):
            typed = _until_complete(lines[at], lines[at + 1 : first_prompt]) or lines[at:first_prompt]
            lines[at] = f"$ {lines[at]}"
            at += len(typed) - 1
        at += 1
    return start


def _shell_prompt(lines: list[str], label: str) -> re.Pattern[str]:
    weak = _WEAK.match(next((line for line in lines if not _ASIDE.match(line)), ""))
    if weak and label.lower() not in _NOT_SHELL:
        return re.compile(rf"{_SHELL.pattern}|[ \t]{{0,{weak.start(1)}}}{weak[1]}(?:\s|$)", re.VERBOSE)
    return _SHELL


def _has_prompt(line: str, shell: re.Pattern[str]) -> bool:
    return bool(shell.match(line) or _PYTHON.match(line))


def _next_prompt(lines: list[str], start: int, shell: re.Pattern[str]) -> int:
    return next((n for n in range(start, len(lines)) if _has_prompt(lines[n], shell)), len(lines))


def _first_prompt(lines: list[str], shell: re.Pattern[str]) -> int | None:
    """Return the line of the first prompt, passing over what looks like one in a here-document or a string."""
    at, lookahead = 0, _Lookahead(len(lines))
    while (prompt := _next_prompt(lines, at, shell)) < len(lines):
        while at < prompt:
            typed = _until_complete(lines[at], (lines[number] for number in lookahead.below(at)))
            lookahead.unended += typed is None
            at += len(typed) if typed else 1
        if at == prompt:
            return at
    return None


def _without(prompt: re.Pattern[str], line: str) -> str:
    return line[found.end() :] if (found := prompt.match(line)) else line


def _shell_command(lines: list[str], at: int, shell: re.Pattern[str], lookahead: _Lookahead) -> list[str]:
    first = _without(shell, lines[at]).lstrip()
    if _until_complete(first, []):
        return [first]
    indent = lines[at][: len(lines[at]) - len(lines[at].lstrip())]

    def rest(numbers: range) -> Iterable[str]:
        return (lines[number].removeprefix(indent) for number in numbers)

    # `>` is bash's second prompt only if every line of the command has it. Otherwise it is a redirection, or text.
    marked = (_without(_SHELL_MORE, line) for line in takewhile(_SHELL_MORE.match, rest(lookahead.below(at))))
    if typed := _until_complete(first, marked) or _until_complete(first, rest(lookahead.below(at)), shell):
        return typed
    # It never ends. Keep it from swallowing the next command, and let bash say what is wrong with it.
    lookahead.unended += 1
    return [first, *takewhile(lambda line: not _has_prompt(line, shell), rest(range(at + 1, len(lines))))]


def _until_complete(first: str, rest: Iterable[str], prompt: re.Pattern[str] | None = None) -> list[str] | None:
    """Return the lines of the command that starts with `first`, or None if it is still open after the last."""
    reader = CommandReader()
    typed = [first]
    following = iter(rest)
    while reader.wants_more(typed[-1]):
        if (line := next(following, None)) is None:
            return None
        # Some pages put the first prompt on every line of a loop.
        typed.append(_without(prompt, line) if prompt and not reader.in_text else line)
    return typed


def _python_command(lines: list[str], at: int) -> list[str]:
    typed = [_without(_PYTHON, lines[at]).lstrip()]
    for number in range(at + 1, len(lines)):
        line, source = lines[number], "\n".join(typed)
        unfinished = _python_unfinished(source)
        if _PYTHON_MORE.match(line):
            more = _without(_PYTHON_MORE, line)
            wanted = bool(more.strip()) if unfinished is None else unfinished
        elif _PYTHON.match(line):
            more = _without(_PYTHON, line)
            wanted = bool(unfinished) and more[:1].isspace()
        else:
            # A line with no prompt is output, unless even a blank line could not have ended the statement.
            more = line
            wanted = bool(unfinished and _python_unfinished(source + "\n"))
        if not wanted:
            break
        typed.append(more)
    return typed


def _python_unfinished(source: str) -> bool | None:
    """Return whether Python's prompt would ask for another line, or None if this is not Python. Nothing is run."""
    with warnings.catch_warnings(action="ignore"):
        try:
            return codeop.compile_command(source) is None
        except (SyntaxError, ValueError, OverflowError, RecursionError, MemoryError):
            return None
