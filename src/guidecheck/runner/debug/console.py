"""Describes what the debug shell needs of the person's side."""

from collections.abc import Callable
from typing import Protocol


class CtrlC(BaseException):
    """The person wants the line, or the command, dropped. The run goes on."""


class Console(Protocol):
    #: Whether a person is typing, at a terminal that a program can take over.
    is_terminal: bool

    def read(self, prompt: str, idle: Callable[[], None], complete: Callable[[str, bool], list[str]]) -> str | None:
        """Return a line, or None at the end of the input. Raises CtrlC.

        `idle` is called often meanwhile. `complete` is given the start of a word, and whether that is a command's name.
        """

    def check(self) -> None:
        """Raise CtrlC if that has been pressed since the last line was read."""

    def write(self, text: str) -> None:
        """Show a command's output as it is."""

    def say(self, text: str) -> None:
        """Show words of our own, on a line of their own."""
