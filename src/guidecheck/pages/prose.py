"""Turn a page's running text into paragraphs, once they are asked for."""

import html
import re
from bisect import bisect
from collections.abc import Collection, Iterable, Iterator, Sequence
from functools import cached_property
from typing import Literal, NamedTuple, overload

from guidecheck.pages.markup.tabs import Frame, tabs_of
from guidecheck.pages.model import CODE, Block, PagePosition, Paragraph, Span
from guidecheck.pages.names import slug
from guidecheck.pages.source import Line
from guidecheck.regex import lazy_regex

#: How many paragraphs on either side of a block may speak of it.
_NEAR = 3
_START = lazy_regex(r"[\s>]*(?P<item>(?:[-*+]|\d{1,9}[.)])(?:\s+|$))?")
_ROW = lazy_regex(r"\||</?t[dhr]\b")
_MARKDOWN_CODE = lazy_regex(
    r"<!--.*?-->|(`(?<![`\\]`)`*+)(?:#!\w+ )?(?P<code>.+?)(?<!`)\1(?!`)"
    r"|<(?:code|kbd|tt)>(?P<html>.+?)</(?:code|kbd|tt)>",
    re.DOTALL,
)
_RST_CODE = lazy_regex(
    r"``(?P<code>.+?)``(?!`)|(?::(?P<role>[\w:-]+):)?`(?P<text>[^`]+)`(?P<link>_{1,2})?",
    re.DOTALL,
)
_CODE_ROLES = (None, "code", "command", "file", "samp", "literal", "program", "bash", "console")
# None of it may take a mark of inline code with it.
_MARKUP = lazy_regex(
    rf"\]\([^(){CODE}]*\)|\]\[[^][{CODE}]*\]|\{{[:. ][^{{}}{CODE}]*\}}|</?[a-z]+(?:\s[^<>{CODE}]*=[^<>{CODE}]*)?/?>"
    r"|\*|\[|\\|_(?<!\w_)_*|_+(?!\w)"
)
_MAY_HAVE_MARKUP = lazy_regex(r"[][{<*\\_]")


class Fragment(NamedTuple):
    """Hold the lines of one token of prose, and where it is on the page."""

    lines: list[Line]
    place: PagePosition
    frames: tuple[Frame, ...]
    kind: Literal["text", "row", "heading"]


class Prose(Sequence[Paragraph]):
    """List a page's paragraphs in order. One that neither holds code nor is near any is left without its text."""

    def __init__(self, fragments: list[Fragment], is_rst: bool, blocks: Iterable[Block] = ()) -> None:
        self._blocks = [block.place.order for block in blocks]
        self._fragments, self._code = fragments, _RST_CODE if is_rst else _MARKDOWN_CODE

    @overload
    def __getitem__(self, index: int) -> Paragraph: ...
    @overload
    def __getitem__(self, index: slice) -> Sequence[Paragraph]: ...
    def __getitem__(self, index: int | slice) -> Paragraph | Sequence[Paragraph]:
        return self._paragraphs[index]

    def __len__(self) -> int:
        return len(self._paragraphs)

    def __iter__(self) -> Iterator[Paragraph]:
        return iter(self._paragraphs)

    def matching(self, pattern: re.Pattern[str]) -> Iterator[Paragraph]:
        """Yield the paragraphs that have the pattern in a line as it is written. This is quicker than reading all."""
        for group, text in self._groups:
            if pattern.search(text):
                runs = (run for run in self._runs(group) if pattern.search("\n".join([line.text for line in run[0]])))
                yield from (self._paragraph(*run) for run in runs)

    def holding(self, pieces: Collection[str]) -> Iterator[Paragraph]:
        """Yield the paragraphs that have one of these texts in a line as it is written."""
        return self.matching(re.compile("|".join(map(re.escape, sorted(pieces))))) if pieces else iter(())

    @cached_property
    def written(self) -> str:
        """Return all the running text, with its markup."""
        return "\n".join([text for _, text in self._groups])

    @cached_property
    def _groups(self) -> list[tuple[list[Fragment], str]]:
        """Return the fragments that follow each other closely, with their text. No paragraph spans two groups."""
        groups: list[list[Fragment]] = []
        for fragment in (each for each in self._fragments if each.lines):
            if not groups or fragment.lines[0].number - groups[-1][-1].lines[-1].number > 1:
                groups.append([])
            groups[-1].append(fragment)
        return [(group, "\n".join([line.text for each in group for line in each.lines])) for group in groups]

    @cached_property
    def code(self) -> str:
        """Return each piece of inline code that is not split over lines. This is quicker than reading all."""
        lines = [line for line in self.written.split("\n") if "`" in line or "<code" in line]
        return "\n".join([_code_of(found) for line in lines for found in self._code.finditer(line)])

    @cached_property
    def _paragraphs(self) -> list[Paragraph]:
        if not self._blocks and not any(_has_code(each.lines) for each in self._fragments):
            return []
        runs = list(self._runs(self._fragments))
        orders = [fragment.place.order for _, fragment, _, _ in runs]
        starts = [bisect(orders, order) for order in self._blocks]
        near = {place for start in starts for place in range(start - _NEAR, start + _NEAR)}
        paragraphs: list[Paragraph] = []
        for place, (lines, fragment, index, is_item) in enumerate(runs):
            if (
                place in near
                or fragment.kind == "heading"
                or lines[-1].text.rstrip("*_")[-1:] == ":"
                or _has_code(lines)
            ):
                paragraphs.append(self._paragraph(lines, fragment, index, is_item))
            elif not is_item and (not paragraphs or paragraphs[-1].text):
                where = PagePosition((*fragment.place.order, index), *fragment.place[1:])
                paragraphs.append(Paragraph("", (), lines[0].number, "text", where))
            elif is_item and paragraphs and paragraphs[-1].indent > _indent(fragment.lines[index]):
                paragraphs.append(self._paragraph(lines, fragment, index, is_item))  # It ends an inner list.
        return paragraphs

    def _runs(self, fragments: list[Fragment]) -> Iterator[tuple[list[Line], Fragment, int, bool]]:
        """Yield the lines of each paragraph, where it starts, and whether it is a list's item."""
        run: list[Line] = []
        start, last = (fragments[0], 0, False) if fragments else None, -2
        for fragment in fragments:
            is_next = fragment.place.order[0] == last + 1 and fragment.kind == "text"
            last = fragment.place.order[0] if fragment.kind == "text" else -2
            for index, line in enumerate(fragment.lines):
                lead = _START.match(line.text)
                assert lead
                text, is_item = line.text[lead.end() :].rstrip(), bool(lead["item"])
                goes_on = run and (index or (is_next and line.number - run[-1].number <= 1))
                if run and start and (not goes_on or is_item or not text or text[0] == "|"):
                    yield run, *start
                    run = []
                if text or is_item:
                    start = start if run else (fragment, index, is_item)
                    run.append(line if text == line.text else line.with_text(text))
        if run and start:
            yield run, *start

    def _paragraph(self, lines: list[Line], fragment: Fragment, index: int, is_item: bool) -> Paragraph:
        raw = "\n".join([line.text for line in lines])
        found: list[tuple[str, Line]] = []

        def marked(match: re.Match[str]) -> str:
            if not (code := _code_of(match)):
                return (match.groupdict().get("text") or "").partition("<")[0]
            found.append((code.replace("\n", " ").strip(), lines[raw.count("\n", 0, match.start())]))
            return CODE

        text = raw.replace(CODE, " ")
        text = self._code.sub(marked, text) if "`" in text or "<" in text else text
        if _MAY_HAVE_MARKUP.search(text):
            text = _MARKUP.sub("", text)
        text = " ".join(text.split())
        spans, offset = [], -1
        for code, line in found:
            offset = text.index(CODE, offset + 1)
            # A macro that is not in the code may still enclose it, as an `if` does.
            unresolved = line.unresolved and tuple(
                each for each in line.unresolved if each in code or each not in line.text
            )
            spans.append(Span(code, line.number, offset, unresolved, line.source))
        kind: Literal["text", "item", "row", "heading"] = fragment.kind
        if kind == "text":
            kind = "row" if _ROW.match(raw) or text.count(" | ") > len(lines) - 1 else "item" if is_item else "text"
        place = PagePosition((*fragment.place.order, index), *fragment.place[1:])
        tabs = tabs_of(fragment.frames) if fragment.frames else ()
        indent = _indent(fragment.lines[index]) if is_item else 0
        return Paragraph(text, tuple(spans), lines[0].number, kind, place, tabs, indent)


def _code_of(match: re.Match[str]) -> str:
    """Return the code that some markup holds, or "" if it is a link or a comment."""
    if code := match["code"]:
        return code
    groups = match.groupdict()
    if groups.get("text") and (groups["link"] or groups["role"] not in _CODE_ROLES):
        return ""
    return groups.get("text") or html.unescape(groups.get("html") or "")


def _indent(line: Line) -> int:
    text = line.text.expandtabs(4)
    return len(text) - len(text.lstrip())


def _has_code(lines: list[Line]) -> bool:
    return any("`" in line.text or "</" in line.text for line in lines)


def inline_block(paragraph: Paragraph, span: Span) -> Block:
    """Return the block that stands for a command in running text."""
    place = paragraph.place._replace(order=(*paragraph.place.order, span.offset))
    return Block(
        span.line,
        span.line,
        f"{span.text}\n",
        "bash",
        heading=slug("".join(place.headings[-1:])),
        tabs=paragraph.tabs,
        fenced=False,
        unresolved=span.unresolved,
        source=span.source,
        altered=frozenset({0}),
        is_inline=True,
        place=place,
    )
