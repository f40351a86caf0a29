"""Describes the surroundings of a text that is to be checked."""

from collections.abc import Callable, Container, Sequence
from dataclasses import dataclass

from tree_sitter import Node

from guidecheck.syntax.statements import Edit, ShellCall


@dataclass(frozen=True)
class Context:
    """Holds what the rest of a page, or of a script, says about one of its statements."""

    functions: frozenset[str] = frozenset()
    #: The functions whose text is exported or printed. They stay as they are written.
    shared: frozenset[str] = frozenset()
    #: The functions and sourced files that may end with 1 though nothing failed.
    may_end_false: frozenset[str] = frozenset()
    #: The functions that end with a test, and so are tests themselves.
    tests: frozenset[str] = frozenset()
    #: Whether the page shows what the statement prints, or its status.
    is_shown: bool = False
    #: Whether the step is meant to fail, so that a status such as that of `grep -c` is no answer.
    is_meant_to_fail: bool = False
    #: Whether the page kills processes, so that SIGKILL may be its own.
    kills: bool = False
    #: Whether the page tests the status of a `wait`, and so looks after the processes whose ids it keeps.
    tests_waits: bool = False
    #: Returns the edits with which a command runs a watched copy of a script, and that script's name.
    copies: Callable[[ShellCall], tuple[list[Edit], str]] = lambda call: ([], "")
    #: Returns the edits that watch the text which a command hands to another shell, given its redirections and the
    #: number of the first line.
    inline: Callable[[ShellCall, Sequence[Node], int], list[Edit]] = lambda call, redirects, first_line: []
    #: Returns the edits with which a command reaches a program through a wrapper of ours, even if it may fail.
    wrappers: Callable[[ShellCall], list[Edit]] = lambda call: []
    #: The commands that start ranks, and end with the status of one that failed.
    launchers: frozenset[str] = frozenset()
    #: What is typed next, or None if the text is a whole script.
    following: str | None = ""
    #: Whether `set -e` may end the shell, which has no ERR trap to say where.
    is_posix_errexit: bool = False
    #: If given, the only lines whose failures count.
    lines: Container[int] | None = None
