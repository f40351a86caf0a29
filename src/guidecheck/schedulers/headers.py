"""Reads the head of a job script: its interpreter, and its directives to the scheduler."""

import re
import shlex
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from guidecheck.regex import lazy_regex
from guidecheck.schedulers import PREFIXES, any_of
from guidecheck.schedulers.spec import Dialect
from guidecheck.syntax.lexer import Word, scan
from guidecheck.syntax.options import Option
from guidecheck.syntax.statements import parse, source

#: A regular expression for any scheduler's prefix.
PREFIX = any_of(PREFIXES)
#: Finds the start of a directive. Its group is the prefix.
DIRECTIVE = lazy_regex(rf"({PREFIX})[ \t]")
#: What ends a line on a page, and is not copied with it: an annotation's number, or a backslash.
MARKER = lazy_regex(r"\s(?:\(\d+\)!?|<\d+>|[①-⑳❶-❿]|\\)\s*$")
#: The name of the option that stands for a comment after a directive, where a site may refuse one.
COMMENT = "#"
_LINE = lazy_regex(rf"([ \t]*)({PREFIX})(?=\s|-|$)(.*)")
_QUOTED_WORD = lazy_regex(r"""(?:"[^"]*"|'[^']*'|\S)+""")
# A directive is no shell command: these mean nothing in it.
_PLAIN = str.maketrans(";&|()`", "\ue000\ue001\ue002\ue003\ue004\ue005")
_BACK = {plain: special for special, plain in _PLAIN.items()}


@dataclass(frozen=True)
class Directive:
    """Hold one directive. `arguments` reads it as the scheduler does, and `words` as a page shows it."""

    dialect: Dialect
    line: int
    indent: str
    prefix: str
    #: What follows the prefix.
    rest: str

    @property
    def text(self) -> str:
        return self.indent + self.prefix + self.rest

    @property
    def is_separator(self) -> bool:
        """Return whether it begins another part of a heterogeneous job."""
        return any(word in self.dialect.separators for word in self.arguments()[:1])

    def arguments(self, keep_quotes: bool = False) -> list[str]:
        """Return the words that the scheduler gets. With a quote left open, they are cut at every space.

        With `keep_quotes`, those within a word stay, as in `-v A="b c"`, and a comment needs a space before it.
        """
        if keep_quotes:
            words = _QUOTED_WORD.findall(re.split(r"\s#", self.rest)[0])
            return [re.sub(r"""^(["'])(.*)\1$""", r"\2", word) for word in words]
        if not re.search(r"""["'#\\]|[^ -~]""", self.rest):  # shlex is slow
            return self.rest.split()
        try:
            return shlex.split(self.rest, comments=True)
        except ValueError:
            return self.rest.split()

    @cached_property
    def words(self) -> list[Word]:
        """Return its words with their quoting. A placeholder is one word, and a marker is none."""
        text = MARKER.sub("", self.rest if re.search("[\"']", self.rest) else re.sub(r"\s#.*", "", self.rest))
        if re.fullmatch(r"[\w =:,./%@+-]*", text, re.ASCII):
            return [Word(self.line, [("plain", word)]) for word in text.split()]
        parts = [word.parts for command in scan(text.translate(_PLAIN), self.line) for word in command.words]
        return [Word(self.line, [(kind, part.translate(_BACK)) for kind, part in each]) for each in parts]

    @property
    def options(self) -> list[Option]:
        """Return the options among `words`."""
        return self._parsed[0]

    @property
    def operands(self) -> list[str]:
        """Return the rest of `words`, which the scheduler would refuse."""
        return self._parsed[1]

    @cached_property
    def _parsed(self) -> tuple[list[Option], list[str]]:
        words = self.words
        # What a word processor has changed is reported as that, and cannot be read further.
        if not all(text.isascii() or kind == "string" for word in words for kind, text in word.parts):
            return [], []
        values = [word.value for word in words]
        if self.dialect.has_tight_comments:
            cuts = [at for at, word in enumerate(words) if word.parts[0][0] == "plain" and "#" in word.parts[0][1]]
            values = [*values[: cuts[0]], values[cuts[0]].partition("#")[0]] if cuts else values
        options, operands = self.dialect.options.parse(values, permute=True)
        return [replace(option, line=self.line) for option in options], operands


def read_directive(text: str, line: int = 0) -> Directive | None:
    """Return the directive on a line, whichever scheduler's it is and wherever it stands, or None."""
    if not (found := _LINE.match(text)):
        return None
    dialect = PREFIXES[found[2]]
    return (
        None if dialect.has_plain_prefix and not found[3][:1].isspace() else Directive(dialect, line, *found.groups())
    )


def directives(script: str, dialect: Dialect, prefix: str | None = None) -> Iterator[Directive]:
    """Yield the directives that the scheduler reads, with their lines from 0. `prefix` replaces the usual one."""
    prefix = dialect.prefix if prefix is None else prefix
    lines = script.split("\n")[: first_command(script) if dialect.stops_at_command else None]
    for number, text in enumerate(lines if prefix else ()):
        if (text.lstrip() if dialect.reads_indented else text).startswith(prefix):
            yield Directive(dialect, number, *text.partition(prefix))


def joined(lines: Sequence[str], in_header: bool = False) -> list[str]:
    """Return the lines with each directive that a backslash continues on one. A bare `#` takes the others' places.

    With `in_header`, that stops at the first command.
    """
    lines, start = list(lines), None
    for number, text in enumerate(lines):
        is_command = bool(text.strip()) and not text.lstrip().startswith("#")
        if start is not None and is_command:
            lines[start], lines[number] = lines[start].rstrip()[:-1] + text, "#"
        elif is_command and in_header:
            break
        else:
            found = read_directive(text) if "\\" in text else None
            start = number if found and found.dialect.is_continued else None
        start = start if text.rstrip().endswith("\\") else None
    return lines


def is_bash(script: str) -> bool:
    """Return whether the script's first line names bash."""
    return bool(re.match(r"#!\s*(\S*/env\s+(-S\s+)?)?(\S*/)?bash(\s|$)", script))


def is_shell(script: str) -> bool:
    """Return whether the script's first line names bash or the POSIX shell."""
    return bool(re.match(r"#!\s*(\S*/env\s+(-S\s+)?)?(\S*/)?(ba|da)?sh(\s|$)", script))


def is_job_script(text: str) -> bool:
    """Return whether the text has directives of its own, as opposed to writing them to a file."""
    if not DIRECTIVE.search(text):
        return False
    root = parse(text)
    if root.has_error:
        return any(DIRECTIVE.match(line.strip()) for line in text.partition("<<")[0].split("\n"))
    return any(node.type == "comment" and DIRECTIVE.match(source(node)) for node in root.children)


def first_command(script: str) -> int | None:
    """Return the line, from 0, of the script's first command. Most schedulers read no directive after it."""
    lines = script.split("\n")
    return next(
        (number for number, line in enumerate(lines) if line.strip() and not line.lstrip().startswith("#")), None
    )
