"""Defines the kinds of probe. Every line number here is the page's own, counted from 1."""

from dataclasses import dataclass
from enum import IntEnum

from guidecheck.pages import Block
from guidecheck.syntax.modules import ModuleCall
from guidecheck.syntax.options import Option


@dataclass(frozen=True)
class PageCall:
    """Holds a module command, with only those of its words that may go to the site."""

    line: int
    words: tuple[str, ...]
    call: ModuleCall
    #: The line of each word, since a command may be continued.
    lines: tuple[int, ...] = ()
    #: The page allows for its failure, as with `try-load` and `||`.
    may_fail: bool = False
    in_script: bool = False

    def line_of(self, name: str) -> int:
        return next((line for word, line in zip(self.words, self.lines, strict=False) if word == name), self.line)


class Reach(IntEnum):
    """Says what a command that is left out might have done."""

    PREREQUISITE = 1  # made one of the site's modules visible
    PACKAGE = 2  # brought packages that the site does not list
    ANYTHING = 3  # put any module on the path


@dataclass(frozen=True)
class Gap:
    """Marks a command that was left out, and that a later load may depend on."""

    line: int
    reach: Reach


@dataclass(frozen=True, kw_only=True)
class _Probe:
    name: str = ""
    block: Block
    line: int
    #: Why it cannot be asked, if it cannot.
    unchecked: str = ""
    adaptations: tuple[str, ...] = ()
    digest: str = ""


@dataclass(frozen=True, kw_only=True)
class ModuleProbe(_Probe):
    calls: tuple[PageCall, ...] = ()
    #: The page's earlier calls that still hold: a purge ends those before it, but for `module use`.
    before: tuple[PageCall, ...] = ()
    #: All the earlier calls, since a sticky module outlasts a purge.
    history: tuple[PageCall, ...] = ()
    gaps: tuple[Gap, ...] = ()


@dataclass(frozen=True, kw_only=True)
class RequestProbe(_Probe):
    command: str
    #: A word in a directive that belongs to no option is an Option with no name.
    options: tuple[Option, ...] = ()
    #: How many of the options, from the first, are a script's directives.
    directives: int = 0
    #: The names of the options that were left out.
    left_out: tuple[str, ...] = ()
    #: It is only part of a request, and the rest may decide where the job goes.
    is_partial: bool = False


Probe = ModuleProbe | RequestProbe
