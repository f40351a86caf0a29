"""Searches all the code of a page, in its blocks and in its running text."""

import re
from collections.abc import Iterator, Sequence

from guidecheck.lint.reading import Reading
from guidecheck.pages import Block, Page
from guidecheck.pages.prose import Prose, inline_block
from guidecheck.regex import lazy_regex
from guidecheck.schedulers.headers import DIRECTIVE

_NOT_NAMES = lazy_regex(r":(?<!s3:)//\S+|#(?<!\S#)(?![A-Z$]+ +-).*")


def running_text(page: Page) -> str:
    return page.prose.written if isinstance(page.prose, Prose) else ""


class PageCode:
    """Holds a page's shell scripts and inline code, without their comments and URLs."""

    def __init__(self, readings: Sequence[Reading], page: Page) -> None:
        self.page, self.readings = page, readings
        self._in_blocks = [each for each in readings if each.script.kind != "other" and not each.block.is_inline]
        self.inline = page.prose.code if isinstance(page.prose, Prose) else ""
        #: This has the output in blocks too, and so only tells whether a search is worth its time.
        self.text = _NOT_NAMES.sub("", "\n".join([*(each.script.text for each in self._in_blocks), self.inline]))

    def search(self, pattern: re.Pattern[str]) -> Iterator[tuple[Block, int, re.Match[str]]]:
        """Yield each match in a command, a directive or inline code, with its block and its line there."""
        for reading in self._in_blocks:
            script = reading.script
            is_worth_it = pattern.search(_NOT_NAMES.sub("", script.text)) and not script.is_refused
            for line, text in enumerate(script.lines, script.line) if is_worth_it else ():
                if (found := pattern.search(_NOT_NAMES.sub("", text))) and (
                    DIRECTIVE.match(text) or any(c.words[0].line <= line <= c.last_line for c in script.commands)
                ):
                    yield reading.block, line, found
        pieces = {each for each in self.inline.split("\n") if pattern.search(_NOT_NAMES.sub("", each))}
        for paragraph in self.page.prose.holding(pieces) if isinstance(self.page.prose, Prose) else ():
            for span in paragraph.spans:
                if found := pattern.search(_NOT_NAMES.sub("", span.text)):
                    yield inline_block(paragraph, span), 0, found
