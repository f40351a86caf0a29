"""Define the errors that reach a user as a message, never as a traceback."""

from collections.abc import Iterable
from difflib import get_close_matches
from pathlib import Path

from guidecheck.secrecy import masked


class GuidecheckError(Exception):
    """Report a problem that the user can act on. Its text says what happened and what to do."""

    def __str__(self) -> str:
        return masked(super().__str__())


class InputError(GuidecheckError):
    """Report a mistake in a page, a site file or an option: where it is, its `cause`, and the `cure` for it."""

    def __init__(self, path: Path | str, line: int | None, cause: str, cure: str = "") -> None:
        super().__init__(path, line, cause, cure)
        self.path = Path(path)
        self.line = line
        self.cause = cause
        self.cure = cure

    def __str__(self) -> str:
        path = self.path.relative_to(Path.cwd()) if self.path.is_relative_to(Path.cwd()) else self.path
        place = f"{path}:{self.line}" if self.line else str(path)
        return masked(f"{place}: {self.cause}" + (f". {self.cure}" if self.cure else ""))


class MarkupError(InputError):
    """A page has a fence or a comment that is not closed as it should be. Builders differ in what they make of that."""


class SiteError(GuidecheckError):
    """Report that the connection, the scheduler or one of our limits stopped a check. The page is not at fault."""


def suggest(word: str, known: Iterable[str]) -> str:
    """Return advice for an unknown word: the nearest known one, or else the list of them."""
    words = sorted(known)
    if nearest := get_close_matches(word.lower(), words, n=1):
        return f"Did you mean '{nearest[0]}'?"
    return f"Use one of: {', '.join(words)}."


def counted(number: int, noun: str) -> str:
    """Return the number with its noun, as in "1 page" and "2 pages"."""
    return f"{number} {noun}{'s' * (number != 1)}"
