"""Scan MkDocs Markdown into a flat list of block-level tokens.

markdown-it supplies lists and block quotes. The other rules are here because CommonMark's differ from MkDocs':
it takes whatever is indented for code, hides fences inside HTML, and closes an open fence without a word.

Tokens: fence, indented, pre, comment, heading, prose, open and close (an admonition or a tab), slashes (a `///` line),
and markdown-it's own. One that is malformed has a cause and a cure in meta["fault"].
"""

import re
from functools import cache
from itertools import accumulate
from typing import Any

from markdown_it import MarkdownIt
from markdown_it.rules_block import StateBlock
from markdown_it.token import Token

from guidecheck.regex import lazy_regex

_FENCE = lazy_regex(r"(`{3,}+(?!.*`)|~{3,}+|:{3,}+(?=\s*\{[a-z][\w:-]*\}))\s*(.*)")
_TAB = lazy_regex(r"===([+!]{0,2})\s+[\"'](.*)[\"']")
_ADMONITION = lazy_regex(r"(?:!!!|\?\?\?\+?)\s*[\w\"]")
_SLASHES = lazy_regex(r"(/{3,})\s*(?:([\w-]+)\s*(?:\|\s*(.*))?)?")
# What makes the indented lines below it prose: a definition, a footnote, a list's item, an open HTML element.
_HOLDS_PROSE = lazy_regex(r":\s|\[\^[^]]+\]:|[-*+]\s|\d+[.)]\s|!!!|\?\?\?|===|<(?:div|details|figure|table|[ou]l|p)\b")
_PLAIN = lazy_regex(r"((?:[-*+]|\d{1,9}\.) +)?(?:[^\W\d_]|[|[]|\*\*\w|!\[|`[^`])")
_UNDERLINE = lazy_regex(r"=+|-+")
_PRE = lazy_regex(r"<pre[\s>]", re.IGNORECASE)
_CODE_SPAN = lazy_regex(r"(?<!`)(`++).+?(?<!`)\1(?!`)")


def tokenize(text: str) -> list[Token]:
    tokens: list[Token] = []
    state = _state(text, tokens)
    _parser().block.tokenize(state, 0, state.lineMax)
    return tokens


def without_code(text: str) -> str:
    """Return the text without its inline code."""
    return _CODE_SPAN.sub("", text)


def _state(text: str, tokens: list[Token]) -> StateBlock:
    """Build the parser's state. markdown-it's own way, a character at a time, takes longer than all the parsing."""
    state = StateBlock("", _parser(), {}, tokens)
    lines = text.split("\n")[:-1]
    state.src, state.lineMax = text, len(lines)
    state.bMarks = [0, *accumulate([len(line) + 1 for line in lines])]
    state.eMarks = [mark - 1 for mark in state.bMarks[1:]] + [len(text)]
    state.tShift = [len(line) - len(line.lstrip(" \t")) for line in lines] + [0]
    state.sCount = [len(line[:n].expandtabs(4)) if n else 0 for line, n in zip(lines, state.tShift, strict=False)] + [0]
    state.bsCount = [0] * len(state.bMarks)
    return state


@cache
def _parser() -> MarkdownIt:
    # At its nesting limit markdown-it drops text in silence, so Python's recursion limit must come first.
    parser = MarkdownIt("zero", {"maxNesting": 10**6}).enable(["blockquote", "hr", "list"])
    rules = parser.block.ruler
    for rule in (_fence, _comment, _container, _slashes, _preformatted, _indented, _heading):
        rules.before("paragraph", rule.__name__, rule)
    rules.before("blockquote", "plain", _plain)
    rules.at("paragraph", _prose)
    return parser


def _text(state: StateBlock, line: int) -> str:
    return state.src[state.bMarks[line] + state.tShift[line] : state.eMarks[line]].rstrip()


def _emit(state: StateBlock, kind: str, start: int, end: int, content: str, **meta: Any) -> bool:
    token = state.push(kind, "", 0)
    token.map, token.content, token.meta = [start, end], content, meta
    state.line = end
    return True


def _fence(state: StateBlock, start: int, limit: int, _silent: bool) -> bool:
    if not (opening := _FENCE.fullmatch(_text(state, start))):
        return False
    marker, indent = opening[1], state.sCount[start]
    fault: tuple[str, str] | None = None
    end, closed = start + 1, False
    while end < limit:
        text = _text(state, end)
        if text and state.sCount[end] < state.blkIndent and not fault:
            fault = (f"this code block is cut short by line {end + 1}", f"Indent that line like the opening {marker}.")
        if text.startswith(marker) and state.sCount[end] < indent + 4:
            closed = not text.strip(marker[0])
            # The opening of the next block shows where this one should have ended.
            if closed or re.fullmatch(r"\s*[\w{.][^`]*", text.removeprefix(marker)):
                break
        end += 1
    if not closed:
        # The blocks below it are still blocks, whatever their markers.
        end = next((line for line in range(start + 1, end) if _FENCE.fullmatch(_text(state, line))), end)
        fault = ("this code block is never closed", f"End it with {marker} on a line of its own.")
    code = state.getLines(start + 1, end, indent, True)
    return _emit(state, "fence", start, end + closed, code, info=opening[2], fault=fault)


def _comment(state: StateBlock, start: int, limit: int, _silent: bool) -> bool:
    lines = [_text(state, start)]
    leads = lines[0].startswith("<!--")
    if not (leads or _ends_in_comment(without_code(lines[0]), False)):
        return False
    inside = _ends_in_comment(lines[0], False)
    while inside and start + len(lines) < limit:
        lines.append(_text(state, start + len(lines)))
        if not (leads or lines[-1]):  # one that opens within a paragraph cannot outlast it
            break
        inside = _ends_in_comment(lines[-1], True)
    if not inside:
        return _emit(state, "comment", start, start + len(lines), "\n".join(lines))
    fault = ("this comment is never closed", "End it with -->.")
    return leads and _emit(state, "prose", start, start + 1, "", fault=fault)


def _ends_in_comment(line: str, inside: bool) -> bool:
    opens, closes = line.rfind("<!--"), line.rfind("-->")
    return inside if opens == closes else opens > closes


def _container(state: StateBlock, start: int, limit: int, _silent: bool) -> bool:
    text = _text(state, start)
    tab = _TAB.fullmatch(text)
    if not (tab or _ADMONITION.match(text)):
        return False
    _emit(state, "open", start, start + 1, text, tab=tab[2] if tab else None, new=bool(tab and "!" in tab[1]))
    outer, state.blkIndent = state.blkIndent, state.sCount[start] // 4 * 4 + 4
    state.md.block.tokenize(state, start + 1, limit)
    state.blkIndent = outer
    return _emit(state, "close", state.line, state.line, "")


def _slashes(state: StateBlock, start: int, limit: int, _silent: bool) -> bool:
    if not (match := _SLASHES.fullmatch(_text(state, start))):
        return False
    end, new = start + 1, False
    while match[2] and end < limit and state.sCount[end] >= state.sCount[start] + 4:
        if not (option := re.fullmatch(r"([\w-]+):\s*([^<]*)", _text(state, end))):
            break
        new = new or (option[1], option[2].lower()) == ("new", "true")
        end += 1
    tab = (match[3] or "") if match[2] == "tab" else None
    return _emit(state, "slashes", start, end, match[0], marker=match[1], opens=bool(match[2]), tab=tab, new=new)


def _preformatted(state: StateBlock, start: int, limit: int, _silent: bool) -> bool:
    if _PRE.match(_text(state, start)):
        for end in range(start, limit):
            text = _text(state, end)
            if _FENCE.match(text) or (end > start and _PRE.match(text)):
                break
            if "</pre>" in text.lower():
                return _emit(state, "pre", start, end + 1, state.getLines(start, end + 1, state.sCount[start], True))
    return False


def _indented(state: StateBlock, start: int, limit: int, _silent: bool) -> bool:
    indent = state.blkIndent + 4
    if state.sCount[start] < indent or _follows_prose(state, start) or _is_nested_prose(state, start):
        return False
    end = start + 1
    for line in range(end, limit):
        if text := _text(state, line):
            if (
                state.sCount[line] < indent
                or _FENCE.fullmatch(text)
                or text.startswith(("<!--", "<pre", '=== "', "!!! "))
            ):
                break
            end = line + 1
    return _emit(state, "indented", start, end, state.getLines(start, end, indent, True))


def _follows_prose(state: StateBlock, start: int) -> bool:
    return bool(state.tokens) and state.tokens[-1].type == "prose" and not state.isEmpty(start - 1)


def _is_nested_prose(state: StateBlock, start: int) -> bool:
    """Return whether this line is indented below something, such as a list item, that makes it prose."""
    in_paragraph = False
    for line in range(start - 1, max(start - 200, -1), -1):
        if state.isEmpty(line):
            if in_paragraph:
                break
        elif state.sCount[line] < state.blkIndent:
            break
        elif state.sCount[line] < state.blkIndent + 4:
            in_paragraph = True
            if _FENCE.match(text := _text(state, line)):
                break
            if _HOLDS_PROSE.match(text) and not text.startswith("===="):
                return text.startswith("<") or state.sCount[start] < state.sCount[line] + 8
    return False


def _heading(state: StateBlock, start: int, limit: int, _silent: bool) -> bool:
    text = _text(state, start)
    if state.sCount[start] - state.blkIndent >= 4:  # indented code
        return False
    if text.startswith("#"):
        return _emit(state, "heading", start, start + 1, text.strip("#").strip())
    if not _follows_prose(state, start) and start + 1 < limit and _UNDERLINE.fullmatch(_text(state, start + 1)):
        return _emit(state, "heading", start, start + 2, text)
    return False


def _plain(state: StateBlock, start: int, limit: int, _silent: bool) -> bool:
    """Read a run of plain prose and simple list items as one token. This is a short cut past the other rules."""
    line = end = start
    while line < limit and 0 <= state.sCount[line] - state.blkIndent < 4:
        text, after = _text(state, line), state.skipEmptyLines(line + 1)
        if not (match := _PLAIN.match(text)) or "<!--" in text:
            break
        holds_more = match[1] and state.sCount[after] > state.sCount[line]
        if after < limit and (holds_more or (after == line + 1 and _UNDERLINE.fullmatch(_text(state, after)))):
            break
        line, end = after, line + 1
    return end > start and _emit(state, "prose", start, end, state.src[state.bMarks[start] : state.eMarks[end - 1]])


def _prose(state: StateBlock, start: int, _limit: int, _silent: bool) -> bool:
    """Read one line as prose. It cannot be a paragraph, since in MkDocs a fence interrupts one at any indentation."""
    return _emit(state, "prose", start, start + 1, _text(state, start))
