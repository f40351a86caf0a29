"""Adds to the text of a YAML file, and keeps its comments, its layout and its line ends.

Each edit is read back, and is refused unless the file then holds just what it held before and what was added.
"""

import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

from ruamel.yaml import YAML
from ruamel.yaml.events import CollectionEndEvent, CollectionStartEvent, NodeEvent, ScalarEvent

from guidecheck.errors import InputError
from guidecheck.files import normalise_text, parse_yaml
from guidecheck.regex import lazy_regex
from guidecheck.syntax.document import typed_values

_LINE_END = lazy_regex(r"\r\n|\r|\n")
_INDENTED_COMMENTS = lazy_regex(r"(?:[ \t]+#[^\r\n]*(?:\r\n|\r|\n))*")
_COMMA = lazy_regex(r"(?:\s|#[^\r\n]*+)*+,")


class Suggestion(NamedTuple):
    """Holds an entry of a mapping or an item of a list, to be written as a comment."""

    #: A line of explanation. It gets two marks, so that it stays a comment when one is taken from every line.
    note: str
    #: Each is `key: value`, as YAML.
    pairs: Sequence[str]
    remark: str = ""


def quoted(text: str) -> str:
    """Return a YAML string on one line whatever the text holds, so that it cannot leave a comment either."""
    escaped = (each if each.isprintable() else f"\\U{ord(each):08x}" for each in re.sub(r'["\\]', r"\\\g<0>", text))
    return f'"{"".join(escaped)}"'


def with_items(text: str, path: Path, key: str, items: Sequence[str]) -> str:
    """Return the text with these items at the end of a top-level key's list. Raises InputError."""
    values = _values(text, path)
    held = [] if (given := values.get(key)) is None else given if isinstance(given, list) else [given]
    file = _File(text).having(key)
    node, new = file.value(key), [quoted(item) for item in items]
    is_null = not node.children and file.source(node).strip("[ ]") in ("", "~", "null", "Null", "NULL")
    if is_null and not file.top.is_flow:
        file = file.emptied(node)
        node = file.value(key)
    every = [*(quoted(str(each)) for each in held), *new]
    if node.is_empty and not file.top.is_flow:
        edited = file.below(node, [f"- {item}" for item in every])
    elif not isinstance(node.event, CollectionStartEvent):
        edited = file.replacing(node, f"[{', '.join(every)}]")
    elif node.is_flow:
        edited = file.appending(node, new)
    else:
        edited = file.below(node, [f"- {item}" for item in new])
    return _checked(edited, path, {**values, key: [*held, *items]}, key, f"Add {', '.join(new)} to it by hand.")


def with_true(text: str, path: Path, key: str) -> str:
    """Return the text with a top-level key set to true. Raises InputError."""
    values = _values(text, path)
    file = _File(text).having(key)
    edited = file.replacing(file.value(key), "true")
    return _checked(edited, path, {**values, key: True}, key, "Set it to true by hand.")


def with_suggestions(text: str, path: Path, key: str, suggestions: Sequence[Suggestion], is_list: bool) -> str:
    """Return the text with comments in a top-level key's value, which join it once their marks are removed."""
    values = _values(text, path)
    file = _File(text).having(key)
    if not isinstance(file.value(key).event, CollectionStartEvent) and values.get(key) is None:
        node = file.value(key)
        file = _File(file.replacing(node, "[]" if is_list else "{}")) if file.top.is_flow else file.emptied(node)
    node, cure = file.value(key), "Write its value out below it, with no alias."
    if values.get(key) is not None and not isinstance(node.event, CollectionStartEvent):
        raise InputError(path, None, f"`{key}` is written in a form that cannot be added to", cure)
    lines = [line for each in suggestions for line in _commented(each, is_list, node.is_flow)]
    edited = file.opening(node, lines) if node.is_flow else file.below(node, lines)
    return _checked(edited, path, {**values, key: values.get(key)}, key, cure)


def _commented(suggestion: Suggestion, is_list: bool, is_flow: bool) -> list[str]:
    if is_flow:
        lines = [f"{{{', '.join(suggestion.pairs)}}}," if is_list else f"{', '.join(suggestion.pairs)},"]
    else:
        lines = [("  " if place else "- ") * is_list + pair for place, pair in enumerate(suggestion.pairs)]
    lines[-1] += f"  # {_one_line(suggestion.remark)}" * bool(suggestion.remark)
    return [f"## {_one_line(suggestion.note)}", *(f"# {line}" for line in lines)]


def _one_line(text: str) -> str:
    return " ".join("".join(each if each.isprintable() else " " for each in text).split())


def _values(text: str, path: Path) -> dict[str, Any]:
    values = typed_values(parse_yaml(normalise_text(text), path)[1], path) or {}
    if not isinstance(values, dict):
        raise InputError(path, 1, "should hold keys with values", "Write lines like 'key: value'.")
    return values


def _checked(text: str, path: Path, wanted: dict[str, Any], key: str, cure: str) -> str:
    with suppress(InputError):
        found = _values(text, path)
        if {**found, key: found.get(key) or None} == {**wanted, key: wanted[key] or None}:
            return text
    raise InputError(path, None, f"`{key}` cannot be added to without changing something else", cure)


@dataclass
class _Node:
    """Holds a value and its place in the text. Unlike ruamel's own nodes, an alias stands where it is written."""

    event: Any
    start: int
    end: int
    children: list["_Node"] = field(default_factory=list)

    @property
    def is_flow(self) -> bool:
        return isinstance(self.event, CollectionStartEvent) and bool(self.event.flow_style)

    @property
    def is_empty(self) -> bool:
        return isinstance(self.event, ScalarEvent) and self.start == self.end


class _File:
    """Holds a text, and where its values stand. Each edit returns the new text or file."""

    def __init__(self, text: str) -> None:
        self.text = text
        self._end = found[0] if (found := _LINE_END.search(text)) else "\n"
        stack = [_Node(None, len(text), len(text))]
        for event in YAML().parse(text):
            if isinstance(event, NodeEvent):
                stack[-1].children.append(node := _Node(event, event.start_mark.index, event.end_mark.index))
                stack += [node] if isinstance(event, CollectionStartEvent) else []
            elif isinstance(event, CollectionEndEvent):
                node = stack.pop()
                node.end = event.end_mark.index if node.is_flow else node.children[-1].end
            # The parser puts a value that is left out at the next token, which may be lines further on.
            if len(stack[-1].children) > 1 and (last := stack[-1].children[-1]).is_empty:
                after = stack[-1].children[-2].end
                last.start = last.end = after + len(colon[0] if (colon := re.match(r"\s*:", text[after:])) else "")
        self.top = (stack[0].children or stack)[0]

    def source(self, node: _Node) -> str:
        return self.text[node.start : node.end]

    def value(self, key: str) -> _Node:
        return self._entries()[key]

    def having(self, key: str) -> "_File":
        """Return the file with that key at its top level. A new one has no value."""
        if key in self._entries():
            return self
        if self.top.is_flow:
            return _File(self.appending(self.top, [f"{key}: null"]))
        if self.top.event and not self.top.children and not self.top.is_empty:
            return _File(self._spliced(self.top.start, self.top.end, "")).having(key)
        closing = re.compile(r"(?<=[\r\n])\.\.\.(?!\S)").search(self.text, self.top.end if self.top.children else 0)
        return _File(self._inserted(closing.start() if closing else len(self.text), [f"{self._margin()}{key}:"]))

    def emptied(self, node: _Node) -> "_File":
        """Return the file without that value."""
        return _File(self._spliced(len(self.text[: node.start].rstrip(" ")), node.end, ""))

    def replacing(self, node: _Node, new: str) -> str:
        """Return the text with another value in place of a scalar or an alias."""
        source = self.source(node)
        # A block scalar holds the comment on its first line, and the ends of its last lines.
        header = re.match(r"[|>]\S*( +#[^\r\n]*)", source)
        kept = (header[1] if header else "") + source[len(source.rstrip()) :]
        return self._spliced(node.start, node.end, " " * node.is_empty + new + kept)

    def below(self, node: _Node, lines: Sequence[str]) -> str:
        """Return the text with more lines in a block collection, after the comments that are indented below it."""
        if node.children:
            first = self.text[self._line_start(node.children[0].start) :]
            dash = re.compile(r"(?<![^\r\n]) *(?=-\s)").search(self.text, self._line_start(node.start))
            is_list = dash and dash.start() <= node.children[0].start
            margin = dash[0] if dash and is_list else " " * (len(first) - len(first.lstrip(" ")))
        else:
            margin = self._margin() + "  "
        at = self._next_line(node.end - 1)
        comments = _INDENTED_COMMENTS.match(self.text, at)
        return self._inserted(comments.end() if comments else at, [margin + line for line in lines])

    def appending(self, node: _Node, items: Sequence[str]) -> str:
        """Return the text with more items in a flow collection: a line for each, if its last item has one."""
        if not node.children:
            return self._spliced(node.event.end_mark.index, node.event.end_mark.index, ", ".join(items))
        last, closing = node.children[-1], self._line_start(node.end - 1)
        margin = self.text[self._line_start(last.start) : last.start]
        if margin.strip() or self.text[closing : node.end - 1].strip():
            return self._spliced(last.end, last.end, " " * last.is_empty + "".join(f", {item}" for item in items))
        text = self._inserted(closing, [f"{margin}{item}," for item in items])
        return text if _COMMA.match(self.text, last.end) else f"{text[: last.end]},{text[last.end :]}"

    def opening(self, node: _Node, lines: Sequence[str]) -> str:
        """Return the text with these lines just inside a flow collection's opening bracket."""
        at, margin = node.event.end_mark.index, self._margin() + "  "
        lines = [margin + line for line in lines]
        if re.match(r"[ \t]*(?:[\r\n]|(?<=\s)#)", self.text[at:]):
            return self._inserted(self._next_line(at), lines)
        return self._spliced(at, at, self._end.join(["", *lines, margin]))

    def _entries(self) -> dict[object, _Node]:
        keys, values = self.top.children[::2], self.top.children[1::2]
        return {getattr(key.event, "value", None): value for key, value in zip(keys, values, strict=True)}

    def _margin(self) -> str:
        is_block = self.top.children and not self.top.is_flow
        return " " * int(self.top.children[0].event.start_mark.column) if is_block else ""

    def _line_start(self, at: int) -> int:
        return max(self.text.rfind(end, 0, at) for end in "\r\n") + 1

    def _next_line(self, at: int) -> int:
        return found.end() if (found := _LINE_END.search(self.text, at)) else len(self.text)

    def _inserted(self, at: int, lines: Sequence[str]) -> str:
        """Return the text with whole lines added. The file's last line may have had no end."""
        lead = self._end if self.text[:at].lstrip("\ufeff")[-1:] not in ("", "\r", "\n") else ""
        return self._spliced(at, at, lead + "".join(line + self._end for line in lines))

    def _spliced(self, start: int, end: int, new: str) -> str:
        return self.text[:start] + new + self.text[end:]
