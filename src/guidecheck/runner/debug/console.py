"""Describes the terminal interface that the debug shell needs."""

from collections.abc import Callable
from typing import Protocol

#: Lists the completions for the start of a word, given whether that word is a command's name.
Completer = Callable[[str, bool], list[str]]


class CtrlC(BaseException):
    """Raised when the user presses Ctrl-C to drop a line or a command. The run goes on."""


class Console(Protocol):
    #: Whether a person is typing, at a terminal that a program can take over.
    is_terminal: bool

    def read(self, prompt: str, idle: Callable[[], None], complete: Completer) -> str | None:
        """Return a line, or None at the end of the input, and call `idle` often meanwhile. Raises CtrlC."""

    def check(self) -> None:
        """Raise CtrlC if that has been pressed since the last line was read."""

    def write(self, text: str) -> None:
        """Show a command's output as it is."""

    def say(self, text: str) -> None:
        """Show a message of ours, on a line of its own."""
