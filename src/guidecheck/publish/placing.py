"""Finds a page's code blocks in its HTML.

They are matched by text and order. Line numbers would not do: snippets and macros move them, differently under each
site builder.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from difflib import SequenceMatcher
from html.parser import HTMLParser
from itertools import accumulate

from guidecheck.pages import Block

_WRAPPERS = {"highlight", "codehilite"}


@dataclass
class HtmlSpan:
    """Holds one code block's text and its offsets in the HTML."""

    start: int
    end: int = 0
    #: Where a mark goes. That is inside the highlighter's <div>, since Material pairs that with the list after it.
    mark: int = 0
    pieces: list[str] = field(default_factory=list)

    @property
    def text(self) -> str:
        return "".join(self.pieces)


def place_blocks(html: str, blocks: Sequence[Block]) -> list[tuple[Block, HtmlSpan]]:
    """Return each block with its span, in order. One whose text differs is left out, and gets no wrong mark."""
    places = _Finder(html).places
    shown = [block for block in blocks if block.fenced]
    read, rendered = ["".join(each.text.split()) for each in shown], ["".join(each.text.split()) for each in places]
    runs = [(0, len(read), 0, len(rendered))]

    def agree(a: int, b: int) -> bool:
        return read[a] == rendered[b] or bool(shown[a].unresolved)

    if len(read) != len(rendered) or not all(agree(n, n) for n in range(len(read))):
        runs = [opcode[1:] for opcode in SequenceMatcher(None, read, rendered, autojunk=False).get_opcodes()]
    return [
        (shown[a], places[b])
        for a_start, a_end, b_start, b_end in runs
        if a_end - a_start == b_end - b_start
        for a, b in zip(range(a_start, a_end), range(b_start, b_end), strict=True)
        if agree(a, b)
    ]


class _Finder(HTMLParser):
    def __init__(self, html: str) -> None:
        super().__init__()
        self.places: list[HtmlSpan] = []
        self._html = html
        self._starts = [0, *accumulate(len(line) + 1 for line in html.split("\n"))]
        #: The open <div>s: each one's offset and classes, and how many blocks came before it.
        self._divs: list[tuple[int, set[str], int]] = []
        self._open: HtmlSpan | None = None
        self._in_number = False
        self.feed(html)
        self.close()

    @property
    def _at(self) -> int:
        line, column = self.getpos()
        return self._starts[line - 1] + column

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        classes = set((dict(attrs).get("class") or "").split())
        if tag == "div":
            self._divs.append((self._at, classes, len(self.places)))
        elif tag == "pre" and not (self._divs and "linenodiv" in self._divs[-1][1]):
            self._open = HtmlSpan(self._at)
        self._in_number = "linenos" in classes

    def handle_data(self, data: str) -> None:
        if self._open and not self._in_number:
            self._open.pieces.append(data)

    def handle_endtag(self, tag: str) -> None:
        self._in_number = False
        end = self._html.find(">", self._at) + 1
        if tag == "pre" and self._open:
            self._open.end = self._open.mark = end
            self.places.append(self._open)
            self._open = None
        elif tag == "div" and self._divs:
            start, classes, before = self._divs.pop()
            if classes & _WRAPPERS and len(self.places) == before + 1:
                place = self.places[-1]
                place.start, place.mark, place.end = start, self._at, end
