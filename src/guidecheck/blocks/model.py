"""Describes what a code block holds. These are facts: lint, probes and steps each decide what follows from them."""

import re
from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal

from guidecheck.regex import lazy_regex
from guidecheck.schedulers import Role, command_pattern
from guidecheck.schedulers.headers import DIRECTIVE, Directive
from guidecheck.schedulers.spec import Dialect
from guidecheck.syntax.lexer import INVISIBLE, ScannedCommand, Word, scan
from guidecheck.syntax.options import Option

_KEYWORDS = {"if", "then", "else", "elif", "do", "while", "until", "!", "{", "time", "nohup", "exec", "env", "sudo"}
_COMMANDS = lazy_regex(
    r"\.{0,2}/\S+|~/\S+|\w+=.*|python[\d.]*|pip3?|mpi\w+|"
    + command_pattern(Role.SUBMIT | Role.SESSION | Role.CANCEL | Role.CONTROL | Role.LOOK)
    + r"|module|ml|export|source|cd|ls|cp|mv|rm|mkdir|ln|cat|echo|printf|grep|sed|awk|find|tar|g?unzip|chmod|chgrp"
    r"|ssh(-\w+)?|scp|rsync|curl|wget|git|c?make|gcc|g\+\+|gfortran|nvcc|conda|mamba|spack|singularity|apptainer|docker"
    r"|podman|bash|sh|Rscript|julia|java|alias|du|df|lfs|tail|head|touch|umask|ulimit|set|unset|hostname|sleep"
)
_PROSE = lazy_regex(r"the|is|are|was|an|of|not|you|your|this|that|will|be|has|have|cannot|with|for|from|to|and|\w+:")
_COMPLAINT = lazy_regex(r"(?i)\berror\b|cannot be loaded|unable to locate|\binvalid\b")
_FIRST_COMPLAINT = lazy_regex(r"(?i)error|unrecognized|not found|illegal")


@dataclass(frozen=True)
class Script:
    """Holds lines that one program would read: a whole block, a command at a prompt, or a file within the block.

    `kind` is "typed" if they surely are commands, "shell" if the label says so, "plain" if nothing does, and
    "other" in another language.
    """

    #: Where it begins in the block, from 0.
    line: int
    text: str
    kind: Literal["typed", "shell", "plain", "other"]
    #: The page's line for each of its own.
    page_lines: tuple[int, ...]
    #: The name of the file that holds it.
    name: str | None = None
    #: Where in the block it stands. A listing is what `cat` shows, or what stands above the first prompt.
    place: Literal["block", "prompt", "listing", "here-document"] = "block"
    #: Whether a shell fills in its variables before anything else reads it.
    expands: bool = False
    #: The output that the page shows for it.
    shown: tuple[str, ...] = ()
    #: Its text before placeholders were filled in, if any were.
    written: str | None = None
    #: The page's line of each here-document that `commands.masked` has emptied.
    emptied: tuple[int, ...] = ()

    @cached_property
    def lines(self) -> list[str]:
        return self.text.split("\n")

    @cached_property
    def scanned(self) -> list[ScannedCommand]:
        """Return all that the tolerant lexer takes for a command."""
        return [] if self.kind == "other" else scan(self.text, self.line)

    @cached_property
    def commands(self) -> list[ScannedCommand]:
        """Return those of `scanned` that are not output or prose."""
        return [command for command in self.scanned if self.kind == "typed" or reads_as_command(command)]

    @property
    def has_shebang(self) -> bool:
        return "!" in self.text and any(line.lstrip().startswith(("#!/", "#! /", "!/bin/")) for line in self.lines)

    @cached_property
    def is_file(self) -> bool:
        """Return whether it has a shebang or a directive, and so is meant to be saved."""
        return self.has_shebang or any(DIRECTIVE.match(line.lstrip()) for line in self.lines)

    @cached_property
    def is_refused(self) -> bool:
        """Return whether the page shows it failing."""
        if not self.shown:
            return False
        return any(map(_COMPLAINT.search, self.shown)) or any(map(_FIRST_COMPLAINT.search, self.shown[:3]))

    def is_sure_of(self, command: ScannedCommand) -> bool:
        return self.kind != "plain" or is_common_command(_first_word(command))


@dataclass(frozen=True)
class SimpleCommand:
    """Holds a command as bash's grammar reads it. A placeholder has become a variable: see `commands.as_written`."""

    words: tuple[str, ...]
    #: The page's line for each word.
    lines: tuple[int, ...]
    #: Whether it may not run at all, or the page goes on if it fails.
    is_guarded: bool = False
    #: The `NAME=value` words before it.
    assignments: tuple[str, ...] = ()


@dataclass
class JobRequest:
    """Holds one job's header, or one submit line. Its options have their lines in the block."""

    dialect: Dialect
    options: list[Option] = field(default_factory=list)
    directives: list[Directive] = field(default_factory=list)
    is_whole: bool = True  # a fragment may list alternatives
    expands: bool = True
    operands: list[str] = field(default_factory=list)
    #: Where a submit line starts in the block.
    line: int = 0


def is_common_command(word: str) -> bool:
    return bool(_COMMANDS.fullmatch(word))


def arguments(command: ScannedCommand) -> list[str]:
    """Return the program and its arguments, without the keywords and assignments before them."""
    words = [word.value for word in command.words]
    while words and (words[0] in _KEYWORDS or re.match(r"\w+=", words[0])):
        del words[0]
    return words


def program_words(command: ScannedCommand) -> list[Word]:
    """Return the words whose values are `arguments`."""
    return command.words[len(command.words) - len(arguments(command)) :]


def _first_word(command: ScannedCommand) -> str:
    return "".join(re.sub(f"[{INVISIBLE}]", "", command.words[0].source).split()[:1])


def reads_as_command(command: ScannedCommand) -> bool:
    """Return whether the words look like a command, as opposed to output or prose."""
    first = _first_word(command)
    if is_common_command(first) or first in _KEYWORDS:
        return not first.endswith(":")
    is_name = re.fullmatch(r"[a-z$][\w./${}+-]*|[A-Z]\w*[_.A-Z][\w.]*[a-z]|R", first)
    return bool(is_name) and not any(_PROSE.fullmatch(word.source) for word in command.words)
