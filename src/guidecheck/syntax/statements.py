"""Splits shell text into statements and commands. tree-sitter finds them; only bash judges the syntax."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import lru_cache

from tree_sitter import Node

from guidecheck.regex import lazy_regex
from guidecheck.syntax.grammar import REMEMBERED
from guidecheck.syntax.grammar import outline as outline
from guidecheck.syntax.grammar import parse as parse
from guidecheck.syntax.grammar import walk as walk

# Commands that run their arguments as another command, and their options that take a value.
_WRAPPERS = {
    "builtin": "",
    "command": "",
    "env": "uC",
    "exec": "a",
    "nice": "n",
    "nohup": "",
    "sudo": "ugp",
    "time": "fo",
}
_ASSIGNMENT = lazy_regex(r"[A-Za-z_]\w*=")


@dataclass(frozen=True)
class Statement:
    """Holds what a reader types before pressing Enter. `line` counts from 0 in the text that held it."""

    line: int
    text: str


@dataclass(frozen=True)
class ShellCall:
    """Holds one simple command. Its words have lost their quotes, but nothing in them is expanded."""

    words: tuple[str, ...]
    sources: tuple[str, ...]
    line: int
    start: int
    end: int
    node: Node

    @property
    def name(self) -> str:
        return self.words[0].rpartition("/")[2]

    @property
    def args(self) -> tuple[str, ...]:
        return self.words[1:]


@dataclass(frozen=True, order=True)
class Edit:
    """Puts `text` in place of the bytes from `start` to `end`."""

    start: int
    end: int
    text: str


def source(node: Node) -> str:
    return (node.text or b"").decode()


def understood(text: str) -> Iterator[Node]:
    """Yield the top-level nodes that can be trusted. A fault that may have opened a quote spoils all that follows."""
    for node in outline(text).named_children:
        if not node.has_error:
            yield node
        elif any(part.is_error and re.search(r"""['"`]|<<""", source(part)) for part in walk(node)):
            return


def split(text: str) -> list[Statement]:
    """Cut at the line ends between top-level commands. Text that does not parse stays whole."""
    root = parse(text)
    if root.has_error:
        return [Statement(0, text.rstrip("\n"))]
    lines = text.split("\n")
    spans: list[list[int]] = []
    for node in root.named_children:
        if node.type == "comment":
            continue
        first = node.start_point.row
        last = first + source(node).rstrip("\n").count("\n")
        if spans and (first <= spans[-1][1] or _continues(lines[spans[-1][1]])):
            spans[-1][1] = last
        else:
            spans.append([first, last])
    return [Statement(first, "\n".join(lines[first : last + 1])) for first, last in spans]


def _continues(line: str) -> bool:
    return (len(line) - len(line.rstrip("\\"))) % 2 == 1


def unquote(node: Node) -> str:
    text = source(node)
    match node.type:
        case "raw_string":
            return text[1:-1]
        case "string":
            return re.sub(r'\\(["\\$`])', r"\1", text[1:-1])
        case "word":
            return re.sub(r"\\(.)", r"\1", text) if "\\" in text else text
        case "concatenation" | "command_name":
            return "".join(unquote(child) for child in node.children)
    return text


def call(node: Node) -> ShellCall | None:
    """Return the command that a node runs, seen through `time`, `env` and the like."""
    return _call(node) if node.type == "command" else None


@lru_cache(maxsize=REMEMBERED)
def _call(node: Node) -> ShellCall | None:
    name = node.child_by_field_name("name")
    if name is None:
        return None
    parts = [name, *node.children_by_field_name("argument")]
    words = tuple(map(unquote, parts))
    start = past_wrappers(words)
    parts = parts[start:]
    return ShellCall(
        words=words[start:],
        sources=tuple(map(source, parts)),
        line=parts[0].start_point.row,
        start=parts[0].start_byte,
        end=parts[-1].end_byte,
        node=node,
    )


def input_of(call: ShellCall) -> Node | None:
    """Return the redirection that gives the command its standard input, if it has one of its own."""
    parts, node = list(call.node.children_by_field_name("redirect")), call.node
    # tree-sitter gives the last redirection of `a && b <file` to the whole list.
    while node.parent and node.parent.type in ("list", "pipeline") and node.parent.end_byte == node.end_byte:
        node = node.parent
    if node.parent and node.parent.type == "redirected_statement":
        parts += node.parent.children[1:]
    return next((part for part in reversed(parts) if re.match(r"0?<", source(part))), None)


def is_fed(call: ShellCall) -> bool:
    """Return whether the command reads a pipe, a file or a here-document."""
    if given := input_of(call):
        return not source(given).endswith("/dev/null")
    return bool((before := call.node.prev_sibling) and before.type in ("|", "|&"))


def past_wrappers(words: tuple[str, ...]) -> int:
    """Return the place of the command that `time`, `env` and the like run, or 0 if there is none of them."""
    start = 0
    while words[start] in _WRAPPERS and words[start : start + 2] not in (("command", "-v"), ("command", "-V")):
        index = start + 1
        while index < len(words) and (words[index].startswith("-") or _ASSIGNMENT.match(words[index])):
            takes_value = len(words[index]) == 2 and words[index][1] in _WRAPPERS[words[start]]
            index += 2 if takes_value else 1
        if index >= len(words):
            break
        start = index
    return start


@lru_cache(maxsize=REMEMBERED)
def calls(text: str) -> tuple[ShellCall, ...]:
    """Return every simple command, at any depth."""
    return tuple(found for node in walk(outline(text)) if (found := call(node)))


def apply(text: str, edits: Iterable[Edit]) -> str:
    """Make the edits. Those at one place keep the order in which they are given."""
    data, pieces, position = text.encode(), [], 0
    for edit in sorted(edits, key=lambda edit: edit.start):
        pieces += [data[position : edit.start], edit.text.encode()]
        position = max(position, edit.end)
    return b"".join([*pieces, data[position:]]).decode()
