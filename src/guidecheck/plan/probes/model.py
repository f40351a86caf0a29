"""Defines the kinds of probe. Every line number here is the page's own, counted from 1."""

from dataclasses import dataclass
from enum import IntEnum
from typing import Literal, NamedTuple

from guidecheck.pages import Block
from guidecheck.schedulers import dialect_of
from guidecheck.schedulers.spec import Dialect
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
    #: What it brings is still there at the next login, so the page may speak of that earlier.
    installs: bool = False


class Package(NamedTuple):
    """Names a module whose version the page leaves to a macro or to the reader."""

    name: str
    line: int


class PathUse(NamedTuple):
    """Names an absolute path of the site's."""

    path: str
    line: int
    #: The page may write it rather than read it.
    may_be_made: bool = False


class CommandUse(NamedTuple):
    """Names a command that a module should bring."""

    name: str
    line: int
    #: How many of the page's module commands come before it, and how many before its script.
    calls: int
    first_call: int


class VariableUse(NamedTuple):
    """Names a path that starts with a variable, which one of the page's modules may set."""

    name: str
    #: What follows the variable, from its `/` on.
    rest: str
    line: int


NameKind = Literal["module", "partition", "qos"]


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
    packages: tuple[Package, ...] = ()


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
    #: The options that were left out, of which only the names may go to the site.
    withheld: tuple[Option, ...] = ()
    #: The site's own command that the page types, if that is not `command`.
    wrapper: str = ""
    #: The scheduler whose directives it has, or for which its line seems to be written.
    scheduler: str = ""
    #: Whether it comes from a submit line, and not from a header alone.
    is_typed: bool = False

    def dialect_on(self, scheduler: str | None) -> Dialect:
        """Return its dialect on a site with this scheduler. Without directives, the site's command is what it means."""
        return dialect_of(self.command, preferred=self.scheduler if self.directives else scheduler or self.scheduler)


@dataclass(frozen=True, kw_only=True)
class PathProbe(_Probe):
    """Asks whether the site's paths in a block, or in inline code, can be read."""

    uses: tuple[PathUse, ...]


@dataclass(frozen=True, kw_only=True)
class MentionProbe(PathProbe):
    """Asks for paths that are only likely to be the site's. A snapshot saves the answers, and lint warns by them."""

    variables: tuple[VariableUse, ...] = ()
    #: The module commands that may set those variables.
    calls: tuple[PageCall, ...] = ()


@dataclass(frozen=True, kw_only=True)
class CommandProbe(_Probe):
    """Asks whether a block's commands are found once the page's modules are loaded."""

    uses: tuple[CommandUse, ...]
    #: The page's module commands, up to the block's end.
    calls: tuple[PageCall, ...]


@dataclass(frozen=True, kw_only=True)
class NameProbe(_Probe):
    """Asks whether the modules, partitions or QoS in inline code exist."""

    kind: NameKind
    names: tuple[str, ...]
    #: The submit command that the code is for, if it shows that.
    command: str = ""
    #: The words around it leave room for doubt that it is the site's, so its absence is no certain fault.
    is_guess: bool = False
    #: For modules, all that the page does to bring one.
    calls: tuple[PageCall, ...] = ()
    gaps: tuple[Gap, ...] = ()


Probe = ModuleProbe | RequestProbe | PathProbe | CommandProbe | NameProbe
