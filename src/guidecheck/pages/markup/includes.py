"""Read the files that a page includes, within the project and within limits on their size, number and depth."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path

from guidecheck.errors import InputError
from guidecheck.files import read_text
from guidecheck.pages.settings import inside
from guidecheck.pages.source import IncludedNumber, Line
from guidecheck.pages.tree import Tree, find_tree

MAX_DEPTH = 8
MAX_FILES = 500
MAX_CHARACTERS = 2_000_000  # that includes and macros may add to one page


class Unresolved(Exception):
    """An include or a macro cannot be expanded."""


class Includer:
    """Open one page's included files, and count them against the limits."""

    def __init__(self, page: Path) -> None:
        self.page = page
        self.included: dict[Path, None] = {}
        self._depth = self._files = self._characters = 0

    @cached_property
    def tree(self) -> Tree:
        """Return the page's docs tree. It is looked for only when needed, since most pages include nothing."""
        return find_tree(self.page)

    def spend(self, characters: int) -> None:
        """Count characters that an expansion adds to the page. Raises Unresolved once they exceed the limit."""
        self._characters += characters
        if self._characters > MAX_CHARACTERS:
            raise Unresolved

    def folder_of(self, line: Line) -> Path:
        """Return the folder of the file that holds the line."""
        return (self.tree.root / line.source.rpartition(":")[0] if line.source else self.page).parent

    @contextmanager
    def opened(self, name: str, folders: Iterable[Path], at: Line) -> Iterator[list[Line]]:
        """Yield the file's lines, from the first folder that has it. Expand its includes inside, to count depth."""
        path = next(filter(None, (inside(self.tree.root, folder / name) for folder in folders)), None)
        self._files += 1
        if not path or self._depth >= MAX_DEPTH or self._files > MAX_FILES or self._characters > MAX_CHARACTERS:
            raise Unresolved
        self.included[path] = None
        try:
            text = read_text(path)
        except InputError:
            raise Unresolved from None
        self.spend(len(text))
        shown = path.relative_to(self.tree.root)
        lines = enumerate(text.removesuffix("\n").split("\n"), 1)
        self._depth += 1
        try:
            yield [
                Line(line, IncludedNumber.of(at.number, path, number), False, at.unresolved, f"{shown}:{number}")
                for number, line in lines
            ]
        finally:
            self._depth -= 1
