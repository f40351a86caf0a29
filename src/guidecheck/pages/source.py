"""Track where each line came from, so that includes and macros leave the page's line numbers true."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

from markdown_it.token import Token


class IncludedNumber(int):
    """Number a line of included text. It equals the include's line on the page, and also knows its own place.

    So whatever reports a line, such as a lint rule or a probe, passes that place on without knowing of includes.
    """

    file: Path
    own: int

    @classmethod
    def of(cls, on_page: int, file: Path, own: int) -> "IncludedNumber":
        number = cls(on_page)
        number.file, number.own = file, own
        return number


def exact(number: int) -> object:
    """Return a key that tells a page's lines apart, also those that come from one include."""
    return (number, number.file, number.own) if isinstance(number, IncludedNumber) else number


class Line(NamedTuple):
    """Hold a line of a page. It is `verbatim` unless an include or a macro made or changed it."""

    text: str
    number: int  # on the page; for included text, the include's own
    verbatim: bool = True
    unresolved: tuple[str, ...] = ()
    source: str = ""  # "file:line" of included text

    def with_text(self, text: str) -> "Line":
        return self if text == self.text else Line._make((text, *self[1:]))

    def with_unresolved(self, written: str) -> "Line":
        return self._replace(unresolved=(*self.unresolved, written))


def numbered(text: str) -> list[Line]:
    # Calling the class takes twice as long.
    return [tuple.__new__(Line, (line, number, True, (), "")) for number, line in enumerate(text.split("\n"), 1)]


def indent_of(text: str) -> int:
    return len(text) - len(text.lstrip(" \t"))


def dedented(lines: Sequence[Line], most: int | None = None) -> list[Line]:
    """Return the lines without their common indentation, or without up to `most` characters of each one's own."""
    if most is None:
        most = min((indent_of(line.text) for line in lines if line.text.strip()), default=0)
    return [line.with_text(line.text[min(most, indent_of(line.text)) :]) for line in lines]


def trimmed(lines: Sequence[Line]) -> list[Line]:
    """Return the lines without the blank ones at either end."""
    full = [index for index, line in enumerate(lines) if line.text.strip()]
    return list(lines[full[0] : full[-1] + 1]) if full else []


def token(kind: str, at: Line, content: str = "", **meta: Any) -> Token:
    """Return one of the tokens that markup/markdown.py describes. A `code` token has `lines`, `label` and `title`."""
    return Token(kind, "", 0, content=content, meta={"at": at, **meta})


class Rewriter:
    """Build the expanded lines of a page while walking through the original ones."""

    def __init__(self, lines: list[Line]) -> None:
        self._given, self._index = lines, 0
        self._done: list[Line] = []
        self._line = lines[0].with_text("")

    @property
    def at(self) -> Line:
        return self._given[self._index]

    def copy(self, text: str, unresolved: Sequence[str]) -> None:
        for number, part in enumerate(text.split("\n")):
            if number:
                self._index += 1
                self._next(self.at.with_text(""))
            if part:
                self._append(part, tuple(unresolved))

    def skip(self, text: str) -> None:
        self._index += text.count("\n")
        self._line = self._line._replace(verbatim=False)

    def insert(self, lines: list[Line]) -> None:
        # Text that is included at an indentation stays within the list, tab or block that it stands in.
        indent = "" if self._line.text.strip() else self._line.text
        for number, line in enumerate(lines):
            if number:
                self._done.append(self._line)
                self._line = line._replace(text=indent, verbatim=False)
            place = line.number if line.source else self._line.number
            self._line = self._line._replace(number=place, verbatim=False, source=line.source)
            self._append(line.text, line.unresolved)

    def finish(self) -> list[Line]:
        self._next(self._line)
        return self._done

    def _append(self, text: str, unresolved: tuple[str, ...]) -> None:
        self._line = self._line._replace(text=self._line.text + text, unresolved=self._line.unresolved + unresolved)

    def _next(self, line: Line) -> None:
        if self._line.text.strip() or self._line.verbatim or self._line.source:  # else it held only a tag
            self._done.append(self._line)
        self._line = line


class Piece(NamedTuple):
    """Hold a part of one expanded line, and the line that it came from."""

    text: str
    line: Line
    starts_line: bool
    is_copy: bool  # whether it is that line's own text, and is shown only once
    unresolved: tuple[str, ...]


def joined(pieces: Sequence[Piece]) -> list[Line]:
    """Return the lines that the pieces make up. Each takes its number from its first piece that is not blank."""
    rows: list[list[Piece]] = []
    for piece in pieces:
        if piece.starts_line or not rows:
            rows.append([])
        rows[-1].append(piece)
    lines = []
    for row in rows:
        text, shown = "".join(piece.text for piece in row), [piece for piece in row if piece.text]
        first = next((piece for piece in shown if piece.text.strip()), row[0])
        verbatim = first.line.verbatim and first.is_copy and text == first.line.text
        unresolved = tuple(dict.fromkeys(each for piece in shown for each in piece.unresolved))
        lines.append(Line(text, first.line.number, verbatim, unresolved, first.line.source))
    return lines
