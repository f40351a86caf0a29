"""Splits a transcript into the commands typed at its prompts and the output shown for each."""

import codeop
import re
import warnings
from dataclasses import dataclass, field

_ENVIRONMENTS = r"\s*(?:\([^()\s]+\)\ ?)*"
_SHELL = re.compile(
    _ENVIRONMENTS
    + r"""(?: \[[^\[\]@]+@[^\[\]]+\]\ ?(?:[$%\#>](?:\s|$)|\$)    # [me@login01(x) ~]$, even with no space after it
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
_ASIDE = re.compile(r"\s*(?:$|#(?![!$]|SBATCH|PBS|BSUB))")

_HEREDOC = r"""<<-?[ \t]*(?P<delimiter>(?:'[^']*'|"[^"]*"|[^\s;&|<>()'"])+)"""
_CODE_TOKEN = re.compile(rf"""<<<|{_HEREDOC}|\(\(.*?\)\)|\$'|&&|\|[|&]?|(?:\\.|\$(?!')|[^\s;&|<>()'"`\\$])+|\S""")
_QUOTED_TOKEN = {
    "'": re.compile("'"),
    "$'": re.compile(r"\\.|'"),
    "`": re.compile(r"\\.|`"),
    '"': re.compile(r'\\.|"|\$\((?!\()'),
}
_CLOSERS = {"if": "fi", "case": "esac", "{": "}", "(": ")"} | dict.fromkeys(("for", "while", "until", "select"), "done")
_JOINERS = {"|", "|&", "||", "&&"}
_BEFORE_COMMAND = _JOINERS | {
    ";",
    "&",
    "(",
    ")",
    "{",
    "!",
    "if",
    "then",
    "elif",
    "else",
    "while",
    "until",
    "do",
    "time",
}


@dataclass(frozen=True)
class Exchange:
    """A command, one line of text for each line of the page from `line` (0-based) on, and its shown output."""

    line: int
    command: str
    shown: tuple[str, ...]
    python: bool


def split_prompts(text: str, label: str = "") -> list[Exchange] | None:
    """The exchanges of a block, or None if it has no prompts. Text that follows no command has the command ""."""
    lines = re.split(r"\r?\n", text.removeprefix("\ufeff"))
    shell = _shell_prompt(lines, label)
    at = _first_prompt(lines, shell)
    if at is None:
        return None
    before = [number for number in range(at) if not _ASIDE.match(lines[number])]
    exchanges = [Exchange(before[0], "", tuple(lines[number] for number in before), False)] if before else []
    while at < len(lines):
        python = bool(_PYTHON.match(lines[at]))
        typed = _python_command(lines, at) if python else _shell_command(lines, at, shell)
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


def _shell_prompt(lines: list[str], label: str) -> re.Pattern[str]:
    weak = _WEAK.match(next((line for line in lines if not _ASIDE.match(line)), ""))
    if weak and label.lower() not in _NOT_SHELL:
        return re.compile(rf"{_SHELL.pattern}|[ \t]{{0,{weak.start(1)}}}{weak[1]}(?:\s|$)", re.VERBOSE)
    return _SHELL


def _next_prompt(lines: list[str], start: int, shell: re.Pattern[str]) -> int:
    return next((n for n in range(start, len(lines)) if shell.match(lines[n]) or _PYTHON.match(lines[n])), len(lines))


def _first_prompt(lines: list[str], shell: re.Pattern[str]) -> int | None:
    """Reads the block as a script, so that what looks like a prompt in a heredoc or a string is passed over."""
    at = 0
    while (prompt := _next_prompt(lines, at, shell)) < len(lines):
        while at < prompt:
            at += len(_until_complete(lines[at], lines[at + 1 :]) or [lines[at]])
        if at == prompt:
            return at
    return None


def _without(prompt: re.Pattern[str], line: str) -> str:
    return line[found.end() :] if (found := prompt.match(line)) else line


def _shell_command(lines: list[str], at: int, shell: re.Pattern[str]) -> list[str]:
    first = _without(shell, lines[at]).lstrip()
    if _until_complete(first, []):
        return [first]
    indent = lines[at][: len(lines[at]) - len(lines[at].lstrip())]
    rest = [line.removeprefix(indent) for line in lines[at + 1 :]]
    # `>` is bash's second prompt only if every line of the command has it. Otherwise it is a redirection, or text.
    marked = next((n for n, line in enumerate(rest) if not _SHELL_MORE.match(line)), len(rest))
    return (
        _until_complete(first, [_without(_SHELL_MORE, line) for line in rest[:marked]])
        or _until_complete(first, rest, shell)
        # It never ends. Keep it from swallowing the next command, and let bash say what is wrong with it.
        or [first, *rest[: _next_prompt(rest, 0, shell)]]
    )


def _until_complete(first: str, rest: list[str], prompt: re.Pattern[str] | None = None) -> list[str] | None:
    """The lines of the command that starts with `first`, or None if it is still open after the last."""
    reader = _Reader()
    typed = [first]
    following = iter(rest)
    while reader.wants_more(typed[-1]):
        if (line := next(following, None)) is None:
            return None
        # Some pages put the first prompt on every line of a loop.
        typed.append(_without(prompt, line) if prompt and not reader.in_text else line)
    return typed


@dataclass
class _Reader:
    """Follows what bash has open at each line's end.

    A real parser will not do here: it cannot tell an unfinished command from one with a `<placeholder>` in it.
    """

    opened: list[str] = field(default_factory=list)
    heredocs: list[str] = field(default_factory=list)
    in_heredoc: bool = False
    at_command: bool = True
    last: str = ""

    @property
    def quote(self) -> str | None:
        return self.opened[-1] if self.opened and self.opened[-1] in _QUOTED_TOKEN else None

    @property
    def in_text(self) -> bool:
        return self.in_heredoc or self.quote is not None

    def wants_more(self, line: str) -> bool:
        continued = False
        if not self.in_heredoc:
            continued = self._read(line)
            self.at_command |= not continued and not self.quote
        elif line.strip() == self.heredocs[0]:
            self.heredocs.pop(0)
        self.in_heredoc = bool(self.heredocs) and not continued
        return bool(continued or self.heredocs or self.opened or self.last in _JOINERS)

    def _read(self, line: str) -> bool:
        """Takes in a line of code, and says whether it ends in a backslash."""
        at = 0
        # Spaces after the backslash are the page's fault, but the next line is still meant as part of the command.
        while found := (_QUOTED_TOKEN[self.quote] if self.quote else _CODE_TOKEN).search(line.rstrip(), at):
            at, token = found.end(), found[0]
            if self.quote:
                if token == "$(":
                    self.opened.append(")")
                elif not token.startswith("\\"):
                    self.opened.pop()
            elif token.startswith("#"):
                break
            elif token == "\\":
                return True
            elif found["delimiter"]:
                self.heredocs.append(re.sub(r"""['"\\]""", "", found["delimiter"]))
            else:
                self._word(token)
        return False

    def _word(self, token: str) -> None:
        counts = self.at_command or token in ("(", ")")
        if token in _QUOTED_TOKEN:
            self.opened.append(token)
        elif counts and token in _CLOSERS:
            self.opened.append(_CLOSERS[token])
        elif counts and self.opened[-1:] == [token]:
            self.opened.pop()
        self.at_command = (
            (token in _BEFORE_COMMAND and (counts or token in _JOINERS or token in (";", "&")))
            or self.last == "function"
            or (counts and token in ("fi", "done", "esac", "}"))
        )
        self.last = token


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
    """Whether Python's prompt would ask for another line; None if this is not Python. Nothing is run."""
    with warnings.catch_warnings(action="ignore"):
        try:
            return codeop.compile_command(source) is None
        except (SyntaxError, ValueError, OverflowError, RecursionError, MemoryError):
            return None
