"""MkDocs Markdown as a flat run of tokens, at block level only.

markdown-it supplies lists and block quotes. The other rules are here because CommonMark's differ from MkDocs':
it takes whatever is indented for code, hides fences inside HTML, and closes an open fence without a word.

Tokens: fence, comment, heading, prose (a line), open and close (an admonition or a tab), slashes (a `///` line),
and markdown-it's own. One that is malformed has a cause and a cure in meta["fault"].
"""

import re
from functools import cache
from typing import Any

from markdown_it import MarkdownIt
from markdown_it.rules_block import StateBlock
from markdown_it.token import Token

_FENCE = re.compile(r"(`{3,}+(?!.*`)|~{3,}+)\s*(.*)")
_TAB = re.compile(r"===([+!]{0,2})\s+[\"'](.*)[\"']")
_ADMONITION = re.compile(r"(?:!!!|\?\?\?\+?)\s*[\w\"]")
_SLASHES = re.compile(r"(/{3,})\s*(?:([\w-]+)\s*(?:\|\s*(.*))?)?")
_CODE_SPAN = re.compile(r"(?<!`)(`++).+?(?<!`)\1(?!`)")


def tokenize(text: str) -> list[Token]:
    tokens: list[Token] = []
    _parser().block.parse(text, _parser(), {}, tokens)
    return tokens


def without_code(text: str) -> str:
    """The text less its inline code."""
    return _CODE_SPAN.sub("", text)


@cache
def _parser() -> MarkdownIt:
    # At its nesting limit markdown-it drops text in silence, so Python's recursion limit must come first.
    parser = MarkdownIt("zero", {"maxNesting": 10**6}).enable(["blockquote", "hr", "list"])
    rules = parser.block.ruler
    for rule in (_fence, _comment, _container, _slashes, _preformatted, _heading):
        rules.before("paragraph", rule.__name__, rule)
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
    """Keeps `#SBATCH` in a <pre> from being read as a heading."""
    if re.match(r"<pre[\s>]", _text(state, start)):
        for end in range(start, limit):
            if _FENCE.match(_text(state, end)):
                break
            if "</pre>" in _text(state, end):
                return _emit(state, "prose", start, end + 1, state.getLines(start, end + 1, 0, False))
    return False


def _heading(state: StateBlock, start: int, limit: int, _silent: bool) -> bool:
    text = _text(state, start)
    if state.sCount[start] - state.blkIndent >= 4:  # indented code
        return False
    if text.startswith("#"):
        return _emit(state, "heading", start, start + 1, text.strip("#").strip())
    after_prose = state.tokens and state.tokens[-1].type == "prose" and not state.isEmpty(start - 1)
    if not after_prose and start + 1 < limit and re.fullmatch(r"=+|-+", _text(state, start + 1)):
        return _emit(state, "heading", start, start + 2, text)
    return False


def _prose(state: StateBlock, start: int, _limit: int, _silent: bool) -> bool:
    """A line at a time, since in MkDocs a fence interrupts a paragraph at any indentation."""
    return _emit(state, "prose", start, start + 1, _text(state, start))
