"""Edit a page's file, keeping its encoding, its line ends and every byte outside the edit."""

import difflib
import io
import os
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from guidecheck.errors import InputError
from guidecheck.files import encoding_of, read_text, write_whole, writing
from guidecheck.pages import Page, parse_page


@dataclass(frozen=True)
class Source:
    """Hold a file's original bytes and its edited lines. Each edit returns a new Source."""

    path: Path
    original: bytes
    #: Each line keeps its line end, and the first keeps any byte order mark.
    lines: tuple[str, ...]

    @classmethod
    def read(cls, path: Path) -> "Source":
        read_text(path)  # For its errors.
        data = path.read_bytes()
        return cls(path, data, tuple(io.StringIO(data.decode(encoding_of(data)), newline="")))

    @property
    def data(self) -> bytes:
        return "".join(self.lines).encode(encoding_of(self.original))

    @property
    def page(self) -> Page:
        return parse_page("".join(self.lines), self.path)

    def spliced(self, line: int, start: int, old: str, new: str) -> "Source":
        """Return the source with `new` in place of the `old` that begins at that column of that line."""
        text = self.lines[line - 1]
        text = text[:start] + new + text[start + len(old) :]
        lines = "".join([*self.lines[: line - 1], text, *self.lines[line:]])
        return replace(self, lines=tuple(io.StringIO(lines, newline="")))

    def with_lines(self, first: int, count: int, texts: Sequence[str]) -> "Source":
        """Return the source with `count` lines replaced, from line `first` (2 or more). Line ends are kept."""
        above, *old = self.lines[first - 2 : first - 1 + count]
        ends = [line[len(line.rstrip("\r\n")) :] for line in (above, *old)]
        rows = [above.rstrip("\r\n"), *texts]
        # A file's last line may have no end.
        own = [ends[min(at, len(ends) - 1)] or ends[0] for at in range(len(rows) - 1)] + ends[-1:]
        new = [row + end for row, end in zip(rows, own, strict=True)]
        return replace(self, lines=(*self.lines[: first - 2], *new, *self.lines[first - 1 + count :]))

    def diff(self) -> bytes:
        """Return a patch for `git apply` in this folder. Git ends a line at LF alone, and patches a link's target."""
        name = os.fsencode(os.path.relpath(self.path.resolve()))
        before, after = (io.BytesIO(data).readlines() for data in (self.original, self.data))
        lines = difflib.diff_bytes(difflib.unified_diff, before, after, _header(b"a/" + name), _header(b"b/" + name))
        return b"".join(line if line.endswith(b"\n") else line + b"\n\\ No newline at end of file\n" for line in lines)

    def write(self) -> None:
        """Save the file atomically. Raises InputError if it has changed since it was read, or cannot be written."""
        real = self.path.resolve()
        with writing(self.path):
            if real.read_bytes() != self.original:
                raise InputError(self.path, None, "has changed since it was read, and is left alone", "Run again.")
            write_whole(real, self.data, real.stat().st_mode)


def is_editable(page: Page, line: int) -> bool:
    """Return whether all the code at this line is the page's own, with none from an include or a macro."""
    return all(
        block.is_verbatim(offset) and not block.source
        for block in page.blocks
        for offset in range(len(block.text.removesuffix("\n").split("\n")))
        if block.line_at(offset) == line
    )


def _header(name: bytes) -> bytes:
    escaped = re.sub(rb'["\\\x00-\x1f]', lambda found: b"\\%03o" % found[0][0], name)
    return b'"%s"' % escaped if escaped != name else name + b"\t" * (b" " in name)
