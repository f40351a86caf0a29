"""Weighs each flaw by what stands around it: prose that warns against the code or calls it output, and templates."""

import re
from bisect import bisect
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import takewhile

from guidecheck.blocks.model import is_common_command
from guidecheck.blocks.reader import exchanges_of, read_block
from guidecheck.lint.finding import Flaw
from guidecheck.lint.rules.typography import retyped
from guidecheck.pages import Block, Page
from guidecheck.pages.model import Paragraph
from guidecheck.pages.prose import Prose
from guidecheck.plan.infer import cues
from guidecheck.plan.infer.model import Item
from guidecheck.plan.infer.warnings import mark_warnings
from guidecheck.plan.probes.prose import is_negated
from guidecheck.regex import lazy_regex

# Inline code is at most a line of a script.
_NOT_INLINE = {
    "continuation",
    "shebang",
    "directive-position",
    "directive-text",
    "repeated-option",
}
_AGAINST = lazy_regex(
    r"(?i)\b(?:no longer|instead of|rather than|wrong|incorrect\w*|invalid|mistakes?|typos?|errors?|fails?"
    r"|avoid|deprecated|formerly|previously|replaced|misspel\w+)\b"
)
# A sentence that denies something, or speaks of errors, is hardly about how a name in it is spelt.
_OF_SPELLING = {"spelling", "file-name", "path-syntax"}
_OF_SLIPS = lazy_regex(r"(?i)\b(?:wrong|incorrect\w*|mistakes?|typos?|\w*spel[lt]\w*|renamed|formerly|previously)\b")
_TABLE_OF_FAULTS = lazy_regex(r"(?i)\| *(?:errors?|wrong|incorrect|mistakes?|bad|don['’]t|old) *\|")
_BRANCH = lazy_regex(r"[{\[]%-?\s*(end)?(?:if|unless|for|case|macro|capture)\b")


def in_context(page: Page, flaws: Iterable[tuple[Block, Flaw]]) -> Iterator[tuple[Block, Flaw]]:
    """Yield the flaws that still stand, as warnings where the page leaves room for doubt."""
    items: dict[int, Item] = {}
    for block, flaw in flaws:
        if block.is_inline and block not in page.blocks:
            if _counts_inline(page, block, flaw):
                yield block, _doubted(flaw)
            continue
        if not (item := items.get(id(block))):
            item = items[id(block)] = with_prose(page, block)
            mark_warnings([item])
        if not _is_output(item, flaw.line):
            yield block, _doubted(flaw) if item.warning or _may_be_hidden(block, flaw.line) else flaw


def with_prose(page: Page, block: Block) -> Item:
    """Return the block with the last paragraphs above it and the first below, up to the blocks beside it."""
    order, orders = block.place.order, [each.place.order for each in page.blocks if each.fenced]
    above = max((each for each in orders if each < order), default=())
    below = min((each for each in orders if each > order), default=None)
    at = bisect(page.prose, order, key=_order)
    near = [each for each in page.prose[max(at - 3, 0) : at + 3] if each.place.section == block.place.section]
    lead = [each for each in near if above < _order(each) < order]
    after = (each for each in near if _order(each) > order)
    return Item(block, lead=lead, trail=[*takewhile(lambda each: not below or _order(each) < below, after)])


def _order(paragraph: Paragraph) -> tuple[int, ...]:
    return paragraph.place.order


def _doubted(flaw: Flaw) -> Flaw:
    return replace(flaw, severity="warning", correction=None)


def _counts_inline(page: Page, block: Block, flaw: Flaw) -> bool:
    """Return whether a flaw in inline code is worth a warning. Its sentence may be about that very flaw."""
    # A name that is near no known one is the site's own, or an example.
    if flaw.rule in _NOT_INLINE or (flaw.rule == "unknown-option" and flaw.severity == "warning"):
        return False
    *order, offset = block.place.order
    paragraph = page.prose[bisect(page.prose, tuple(order), key=_order) - 1]
    if paragraph.kind == "row" and _TABLE_OF_FAULTS.search(_head_of_table(page, paragraph)):
        return False
    own = (each for each in cues.sentences(paragraph) if each.start <= offset < each.end)
    if flaw.rule in _OF_SPELLING:
        return not any(_OF_SLIPS.search(each.text) for each in own)
    return not any(_AGAINST.search(each.text) or is_negated(each.text, offset - each.start) for each in own)


def _head_of_table(page: Page, row: Paragraph) -> str:
    """Return the first row of the Markdown table that this row is in."""
    rows = page.prose.matching(re.compile(r"\|")) if isinstance(page.prose, Prose) else ()
    texts, line = {each.line: each.text for each in rows}, row.line
    while line - 1 in texts:
        line -= 1
    return texts.get(line, "")


def _is_output(item: Item, line: int) -> bool:
    """Return whether the prose says that the block is output or a synopsis, and this line does not say otherwise."""
    block = item.block
    if not cues.announces_output(item.introduction) or exchanges_of(block) is not None:
        return False
    if any(script.is_file for script in read_block(block)):
        return False
    firsts = [words[0] for text in block.text.split("\n")[: line + 1] if (words := retyped(text).split())]
    return not any(is_common_command(first) or first in ("if", "for", "while") for first in firsts)


def _may_be_hidden(block: Block, line: int) -> bool:
    """Return whether the line is in a template's branch or loop, of which only the docs' build knows the outcome."""
    if any(_BRANCH.match(tag) and tag not in block.text for tag in block.unresolved):
        return True
    above = "\n".join(block.text.split("\n")[: line + 1]) if block.unresolved else ""
    return sum(-1 if found[1] else 1 for found in _BRANCH.finditer(above)) > 0
