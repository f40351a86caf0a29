"""Splits a transcript into the commands typed at its prompts and the output shown for each."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from itertools import takewhile

from guidecheck.regex import lazy_regex
from guidecheck.schedulers import Role, command_pattern
from guidecheck.schedulers.headers import PREFIX
from guidecheck.syntax.lexer import CommandReader
from guidecheck.syntax.python import is_unfinished_python

_ENVIRONMENTS = r"\s*(?:\([^()\s]+\)\ ?)*"
_SHELL = lazy_regex(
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
_COMMON = (
    r"(?:module|ml|export|source|cd|mkdir|cp|mv|ln|cat|chmod|tar|wget|curl|git|make|pip3?|conda|mamba|python3?"
    rf"|{command_pattern(Role.SUBMIT)}|ssh|scp|rsync)"
)
_COMMAND = rf"(?:{_COMMON}|ls|pwd|echo|which|hostname|env|date|grep|rm|{command_pattern(Role.LOOK | Role.CANCEL)})"
_HOST = rf"(?!{_COMMAND}[ $%>])(?:[a-z][\w.-]*\d[\w.-]*|login)"
_USER_AT_HOST, _FOLDER = r"[\w.<>{}-]+@[\w.<>{}()-]+", r"[~/][\w./~<>-]*"
# Fuller prompts, in which the folder, the user or a note stands apart.
_FULL = lazy_regex(
    _ENVIRONMENTS
    + rf"""(?: (?:\[[^\[\]]+\]\ ?)+ {_USER_AT_HOST}(?::\ ?\S*?|\ \S+?)?\ ?[$%\#>]   # [cluster] me@h:~$
             | (?:\[[^\[\]]+\]\ ?){{2,}}\$                                          # [me@h ~][12]$
             | {_USER_AT_HOST}\ (?:\[[^\[\]]+\]\ ?[$%\#>]|[\w~/.-]+(?:\ \(\S+\))?\ ?\$)  # me@h [~] $  me@h lab$
             | {_USER_AT_HOST}:{_FOLDER}\ (?:\(\S+\)\ ?)?[$>]                       # me@h:~/lab (main)$
             | [A-Za-z][\w.-]*:(?:{_FOLDER}\ |[\w~/.-]+\ [\w.-]+)\$                 # h:~ $  h:lab me$
             | (?:~[\w./-]*\ |/[\w./-]*\ ?)\$                                       # ~/lab $  /scratch$
             | -(?:ba)?sh(?:-[\d.]+)?\$                                             # -bash-4.2$
             | {_HOST}(?:\ \$|[%>])(?=\ +{_COMMAND}(?:\s|$))                        # login01> ls
          )(?:\s|$)""",
    re.VERBOSE,
)
# A word and a sign may as well be output, so such a prompt counts only in a block that begins with it.
_NAMED = lazy_regex(rf"{_ENVIRONMENTS}(?!{_COMMAND}[ $%>])([A-Za-z][\w.-]*)( \$|[%>]) +(?=[\w./~$])")
# So does one without its sign, which is also how MPI starts a line of its log.
_SIGNLESS = lazy_regex(rf"{_ENVIRONMENTS}\[[\w.<>-]+@[\w.<>-]+\ [\w.~/-]+\]\ +(?=[a-z./])")
_CONTAINER = lazy_regex(rf"{_ENVIRONMENTS}(?:Apptainer|Singularity)(?:\ \S+:\S*)?>(?:\s|$)", re.VERBOSE)
_PROGRAM = lazy_regex(
    r"\s*((?:s?ftp|lftp(?: \S+)?|PS(?: [A-Z]:\S*)?|[A-Z]:\\\S*|mysql|sqlite|julia|gnuplot|octave:\d+|dbg \S+)>"
    r"|\((?:(?:cuda-|roc)?gdb|lldb|Pdb)\)(?! \S*[$%>] )|In \[\d+\]:)(?:\s|$)"
)
_PYTHON = lazy_regex(r"\s*>>>(?:\s|$)")
_PYTHON_MORE = lazy_regex(r"\s*\.\.\.(?:\s|$)")
_SHELL_MORE = lazy_regex(r">(?:\s|$)")
# These also start comments, quotations, a menu's choice and other languages' prompts, so they need more evidence.
_WEAK = lazy_regex(r"\s*([%>❯])\s+(?![\w.]+\(|[\w.]+\s*<-|[\w.]+\s+=\s)\S")
_NOT_SHELL = {"bibtex", "diff", "erlang", "latex", "markdown", "matlab", "md", "octave", "prolog", "r", "rout", "tex"}
_ASIDE = lazy_regex(rf"\s*(?:$|(?!#!|{PREFIX})#)")
# No banner or output begins like these. `cd to the folder` is prose.
_UNPROMPTED = lazy_regex(rf"{_COMMON} +(?!(?:to|into|the|your|is|and)\s)\S.*(?<!:)$")
_MAY_HAVE_PROMPT = lazy_regex(r"(?m)[$%>❯](?:\s|$)|\] ?[$#]|@.{0,200}[#\]]")
_MOST_UNENDED, _SHORT_LOOKAHEAD = 10, 20


@dataclass(frozen=True)
class Exchange:
    """Holds a command, which covers the block's lines from `line` (0-based) on, and the output shown for it."""

    line: int
    command: str
    shown: tuple[str, ...]
    python: bool
    #: Whose shell prompt the block shows before it: "site", "container", or "" for none.
    prompt: str = field(default="", compare=False)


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
        prompt = "" if python else "container" if _CONTAINER.match(lines[at]) else "site"
        if typed or shown or prompt == "container":
            exchanges.append(Exchange(at, "\n".join(typed), tuple(shown), python, prompt))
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


def other_prompt(exchanges: Sequence[Exchange]) -> str:
    """Return a prompt in the block that is no shell's, such as sftp's; or "".

    bash would take `name> command` for a redirection. A program's prompt counts only where the block begins with it.
    """
    lines = [line for each in exchanges for line in (*each.command.split("\n"), *each.shown)]
    first = _opening(lines)
    if found := _PROGRAM.match(first):
        return found[1]
    found = _NAMED.match(first) or _FULL.fullmatch(first.rstrip())
    return found[0].strip() if found else ""


def _opening(lines: Iterable[str]) -> str:
    return next((line for line in lines if not _ASIDE.match(line)), "")


def _shell_prompt(lines: list[str], label: str) -> re.Pattern[str]:
    """Return the pattern of this block's shell prompts. The less a form proves, the more evidence it needs."""
    forms, first = [_SHELL.pattern, _CONTAINER.pattern], _opening(lines)
    if any((found := _FULL.match(line)) and line[found.end() :].strip() for line in lines):
        forms.append(_FULL.pattern)
    if label.lower() not in _NOT_SHELL:
        if weak := _WEAK.match(first):
            forms.append(rf"[ \t]{{0,{weak.start(1)}}}{weak[1]}(?:\s|$)")
        elif _SIGNLESS.match(first):
            forms.append(_SIGNLESS.pattern)
        elif (named := _NAMED.match(first)) and _is_a_host(named):
            # A session may go on at another node.
            forms.append(rf"{_ENVIRONMENTS}(?:{re.escape(named[1])}|{_HOST}){re.escape(named[2])}(?:\s|$)")
    return re.compile("|".join(forms), re.VERBOSE)


def _is_a_host(named: re.Match[str]) -> bool:
    """Return whether the word in a prompt such as `login01>` is a machine's name, and not a program's."""
    line = named.string
    is_redirection = named[2] == ">" and re.fullmatch(r"\w[\w-]*\.[\w.]+\s*", line[named.end() :])
    if is_redirection or _CONTAINER.match(line) or _PROGRAM.match(line):
        return False
    return named[2] == " $" or bool(
        re.fullmatch(_HOST, named[1]) or re.match(rf"{_COMMAND}(\s|$)", line[named.end() :])
    )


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
        unfinished = is_unfinished_python(source)
        if _PYTHON_MORE.match(line):
            more = _without(_PYTHON_MORE, line)
            wanted = bool(more.strip()) if unfinished is None else unfinished
        elif _PYTHON.match(line):
            more = _without(_PYTHON, line)
            wanted = bool(unfinished) and more[:1].isspace()
        else:
            # A line with no prompt is output, unless even a blank line could not have ended the statement.
            more = line
            wanted = bool(unfinished and is_unfinished_python(source + "\n"))
        if not wanted:
            break
        typed.append(more)
    return typed
