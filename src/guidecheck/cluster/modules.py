"""Defines what guidecheck asks of a module system, whichever it is."""

from collections.abc import Callable
from typing import Protocol

from guidecheck.shell import Done
from guidecheck.syntax.catalogue import Catalogue

#: Runs shell code in a subshell of a login, as `Shell.capture` does.
Capture = Callable[[str], Done]


class ModuleSystem(Protocol):
    """Describe how one module system is detected and asked for its catalogue."""

    name: str
    #: A shell condition that holds where this system is the one in use.
    sign: str
    #: Shell code that prints the catalogue. It runs in a subshell of a login, and may change that.
    question: str

    def read(self, answer: str) -> Catalogue:
        """Return the catalogue in an answer to `question`. What cannot be understood is left out."""
        ...
