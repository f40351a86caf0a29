"""Rewrite the lines of a page's file that show one command's output."""

import html
import re
from collections.abc import Sequence
from dataclasses import dataclass

from guidecheck.blocks.prompts import Exchange
from guidecheck.errors import InputError
from guidecheck.lint.fix.source import Source, is_editable
from guidecheck.pages import Block, Page
from guidecheck.plan.commands import exchanges


@dataclass(frozen=True)
class ShownLines:
    """Hold where a command's shown output is in a file."""

    source: Source
    page: Page
    block: Block
    exchange: Exchange
    #: The file's line number for the first shown line.
    first: int
    #: What comes before the output on each line: indentation, and the marks of a quotation.
    margin: str

    @classmethod
    def find(cls, source: Source, block: Block, line: int) -> "ShownLines | None":
        """Locate the output of the command on that line. Return None if the file does not hold it as it is shown."""
        page = source.page
        block = next((each for each in page.blocks if (each.line, each.text) == (block.line, block.text)), block)
        above = [each for each in exchanges(block) if block.line_at(each.line) <= line]
        if block not in page.blocks or not above or not (shown := above[-1].shown):
            return None
        rows, words = [row.split() for row in block.text.split("\n")], [row.split() for row in shown]
        after = above[-1].line + above[-1].command.count("\n") + 1
        start = next((at for at in range(after, len(rows)) if rows[at : at + len(words)] == words), after)
        first, margins = block.line_at(start), []
        for at, own in enumerate(words):
            if block.line_at(start + at) != first + at or not is_editable(page, first + at):
                return None
            found = re.fullmatch(r"([\s>]*?)" + r"\s+".join(map(re.escape, own)) + r"\s*", source.lines[first + at - 1])
            if not found:
                return None
            margins += [found[1]] if own else []
        return cls(source, page, block, above[-1], first, min(margins, key=lambda each: len(each.expandtabs())))

    def rewritten(self, lines: Sequence[int | str]) -> Source | None:
        """Return the file with these lines instead; a number is the place of a shown line that stays.

        Returns None if the page would then be read otherwise, as when a line is taken for a prompt or ends the block.
        """
        old = self.source.lines[self.first - 1 : self.first - 1 + len(self.exchange.shown)]
        is_html = "<pre" in self.source.lines[self.block.line - 1].lower()

        def written(line: int | str) -> str:
            if isinstance(line, int):
                return old[line].rstrip("\r\n")
            return (self.margin + (html.escape(line, quote=False) if is_html else line)).rstrip()

        changed = self.source.with_lines(self.first, len(old), list(map(written, lines)))
        shown = [self.exchange.shown[line] if isinstance(line, int) else line for line in lines]
        try:
            page = changed.page
        except InputError:
            return None
        at = self.page.blocks.index(self.block)
        if _outline(page, at) != _outline(self.page, at):
            return None
        wanted = [_said(each, shown if each == self.exchange else each.shown) for each in exchanges(self.block)]
        return changed if [_said(each, each.shown) for each in exchanges(page.blocks[at])] == wanted else None


def _said(exchange: Exchange, shown: Sequence[str]) -> object:
    return exchange.command, [words for line in shown if (words := line.split())]


def _outline(page: Page, but: int) -> object:
    """Return all that must stay as it is when one block's output changes."""
    blocks = [
        (each.label, each.title, each.unresolved, len(each.altered) * (at != but), each.text * (at != but))
        for at, each in enumerate(page.blocks)
    ]
    return blocks, [each.text for each in page.prose], len(page.faults)
