"""The errors that reach a user as a message, never as a traceback."""

from collections.abc import Iterable
from difflib import get_close_matches
from pathlib import Path


class GuidecheckError(Exception):
    """Something that the user can act on. Its text gives the cause and the cure."""


class InputError(GuidecheckError):
    """A page, a site file or an option is wrong."""

    def __init__(self, path: Path | str, line: int | None, cause: str, cure: str = "") -> None:
        super().__init__(path, line, cause, cure)
        self.path = Path(path)
        self.line = line
        self.cause = cause
        self.cure = cure

    def __str__(self) -> str:
        path = self.path.relative_to(Path.cwd()) if self.path.is_relative_to(Path.cwd()) else self.path
        place = f"{path}:{self.line}" if self.line else str(path)
        return f"{place}: {self.cause}" + (f". {self.cure}" if self.cure else "")


class SiteError(GuidecheckError):
    """The connection, the scheduler or a cap of ours got in the way, so nothing can be said of the page."""


def suggest(word: str, known: Iterable[str]) -> str:
    """The cure for a word that is not among the known ones."""
    words = sorted(known)
    if nearest := get_close_matches(word.lower(), words, n=1):
        return f"Did you mean '{nearest[0]}'?"
    return f"Use one of: {', '.join(words)}."
