"""Split a page into text and Jinja's tags. Jinja's own parser would give up on the whole page at one bad tag."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

from guidecheck.pages.source import Line
from guidecheck.regex import lazy_regex

_DELIMITERS = {"variable": ("{{", "}}"), "block": ("{%", "%}"), "comment": ("{#", "#}")}
_STRING = r""""(?:[^"\\]|\\.)*+"|'(?:[^'\\]|\\.)*+'"""
_MAX_WASTED = 1_000_000  # characters read in search of ends that are not there
_STATEMENT = lazy_regex(r"(include-markdown|\w*)\s*(.*)", re.DOTALL)
_ANCHOR = lazy_regex(r"(?<!\$)\{#\w[^{}\n]*+(?<!#)\}")
_OPENERS = ("if", "for", "macro", "with", "call", "filter", "block")


class Excerpt(NamedTuple):
    """Hold a part of the text, and the index of the line on which it starts."""

    text: str
    row: int


@dataclass
class PageNode:
    """Hold a run of text or one tag. A tag that opens a block also holds all that follows, up to its end tag."""

    kind: Literal["text", "variable", "block", "broken"]
    written: Excerpt
    name: str = ""  # of a statement
    code: str = ""  # what follows the name; or an expression
    body: list["PageNode"] = field(default_factory=list)
    branches: list["PageNode"] = field(default_factory=list)  # its `elif` and `else`, each with its own body
    end: "PageNode | None" = None
    opens: bool = False

    @property
    def is_whole(self) -> bool:
        return bool(self.end) or not self.opens

    def walk(self) -> Iterator["PageNode"]:
        """Yield this node and all that it holds."""
        yield self
        for child in (*self.body, *self.branches):
            yield from child.walk()


def delimiters(options: Mapping[str, Any]) -> dict[str, tuple[str, str]]:
    """Return the start and the end of each kind of tag, given the options of the macros plugin."""
    return {
        kind: (str(options.get(f"j2_{kind}_start_string") or start), str(options.get(f"j2_{kind}_end_string") or end))
        for kind, (start, end) in _DELIMITERS.items()
    }


def parse(lines: list[Line], options: Mapping[str, Any]) -> list[PageNode]:
    """Return the nodes of these lines, less comments and the white space that a `-` takes away."""
    flat = list(_Lexer("\n".join(line.text for line in lines), options).nodes())
    ended = {node.name[3:] for node in flat if node.name.startswith("end")}
    top: list[PageNode] = []
    open_tags: list[PageNode] = []
    for node in flat:
        inner = open_tags[-1] if open_tags else None
        if inner and node.name == f"end{inner.name}":
            open_tags.pop().end = node
        elif inner and (inner.name, node.name) in (("if", "elif"), ("if", "else"), ("for", "else")):
            inner.branches.append(node)
        else:
            ((inner.branches or [inner])[-1].body if inner else top).append(node)
            is_assignment = node.name == "set" and "=" in node.code.partition("|")[0]
            if node.name and not is_assignment and (node.name in _OPENERS or node.name in ended):
                node.opens = True
                open_tags.append(node)
    return top


class _Lexer:
    def __init__(self, text: str, options: Mapping[str, Any]) -> None:
        self.text = text
        marks = delimiters(options)
        self.kinds = {start: kind for kind, (start, _) in marks.items()}
        self.ends = {kind: end for kind, (_, end) in marks.items()}
        self.opener = re.compile("|".join(map(re.escape, sorted(self.kinds, key=len, reverse=True))))
        self.part = re.compile(rf"{_STRING}|\s+|\w+|.", re.DOTALL)
        start, end = map(re.escape, marks["block"])
        self.endraw = re.compile(rf"{start}([-+]?)\s*endraw\s*([-+]?){end}")
        self.last_comment_end = text.rfind(self.ends["comment"])
        self.last_endraw = max((each.start() for each in self.endraw.finditer(text)), default=-1)
        self._row = self._counted = self._wasted = 0

    def nodes(self) -> Iterator[PageNode]:
        text = self.text
        position = searched = 0
        strip = False  # whether the last tag ended in `-`
        while opener := self.opener.search(text, searched):
            kind, start, searched = self.kinds[opener[0]], opener.start(), opener.end()
            if kind == "comment" and (self.last_comment_end < searched or _ANCHOR.match(text, start)):
                continue  # `${#list[@]}` is the shell's, and `{#anchor}` is a heading's
            stop = self._comment_end(opener) if kind == "comment" else self._tag_end(searched, self.ends[kind])
            if stop is None:
                yield from self._text(position, start, strip, False)
                position = searched = self._broken_end(searched, self.ends[kind])
                strip = False
                # It keeps its name, so that what a broken `if` holds is still in doubt.
                head = _STATEMENT.fullmatch(text[opener.end() : position].lstrip("-+ ")) if kind == "block" else None
                name, code = head.groups() if head else ("", "")
                yield PageNode("broken", self._span(start, position), name, code)
                continue
            inner = text[searched:stop]
            yield from self._text(position, start, strip, inner.startswith("-"))
            position = searched = stop + len(self.ends[kind])
            inner = inner[1:] if inner.startswith(("-", "+")) else inner
            strip = inner.endswith("-")
            code = (inner[:-1] if strip or (kind == "block" and inner.endswith("+")) else inner).strip()
            is_raw = kind == "block" and code == "raw" and position <= self.last_endraw
            if is_raw and (endraw := self.endraw.search(text, position)):
                yield from self._text(position, endraw.start(), strip, endraw[1] == "-")
                position = searched = endraw.end()
                strip = endraw[2] == "-"
            elif kind == "variable":
                yield PageNode("variable", self._span(start, position), code=code)
            elif kind == "block" and (statement := _STATEMENT.fullmatch(code)):
                yield PageNode("block", self._span(start, position), statement[1], statement[2])
        yield from self._text(position, len(text), strip, False)

    def _comment_end(self, opener: re.Match[str]) -> int | None:
        """Return where a comment ends. After a `$` return None: Jinja would swallow text that was meant to be shown."""
        is_the_shells = self.text[opener.start() - 1 : opener.end()] == "${#"
        return None if is_the_shells else self.text.find(self.ends["comment"], opener.end())

    def _tag_end(self, position: int, end: str) -> int | None:
        """Find the closing delimiter that is outside strings and brackets."""
        depth, start = 0, position
        while part := self.part.match(self.text, position):
            if not depth and self.text.startswith(end, position):
                return position
            depth += (part[0] in ("(", "[", "{")) - (part[0] in (")", "]", "}"))
            if depth < 0 or part[0] in ("`", "\\", '"', "'") or self.opener.match(self.text, position):
                break
            position = part.end()
        self._wasted += position - start
        return None

    def _broken_end(self, position: int, end: str) -> int:
        if self._wasted > _MAX_WASTED:
            return len(self.text)
        stop = re.compile(rf"{re.escape(end)}|(?=\n|\Z|{self.opener.pattern})").search(self.text, position)
        return stop.end() if stop else len(self.text)

    def _text(self, start: int, stop: int, left: bool, right: bool) -> Iterator[PageNode]:
        if left:
            start = stop - len(self.text[start:stop].lstrip())
        if right:
            stop = start + len(self.text[start:stop].rstrip())
        if start < stop:
            yield PageNode("text", self._span(start, stop))

    def _span(self, start: int, stop: int) -> Excerpt:
        self._row += self.text.count("\n", self._counted, start)
        self._counted = start
        return Excerpt(self.text[start:stop], self._row)
