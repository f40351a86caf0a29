"""Parses shell with tree-sitter's bash grammar, and steers that past the valid shell which it misreads.

It is shown a text of the same length in which the hard parts are plain. The nodes still give the real text.
"""

import re
from collections.abc import Iterator, Sequence
from functools import cache, lru_cache
from itertools import pairwise

import tree_sitter_bash
from tree_sitter import Language, Node, Parser, Range

from guidecheck.regex import lazy_regex

#: How many statements are kept once read. A page's are read when it is planned, and several times as they run.
REMEMBERED = 4096
# It takes `time {` for a simple command, and a line that begins `\rm` for more of the line before.
_TIME = lazy_regex(rb"(?<![\w./$-])time(?: +-p)?(?=[ \t]+(?:\(|(?:\{|for|while|until|if|case)\s))")
_UNALIASED = lazy_regex(rb"(?m)^([ \t]*)\\(?=\w)")
# Parts that hold no command. What the group matches becomes one plain word.
_OPAQUE = [
    lazy_regex(pattern)
    for pattern in (
        rb"\$\(\(((?:[^()`\n]|(?<!\$)\([^()`\n]*\))+)\)\)",
        rb"""\$\{([^{}()`'"\n]+)\}""",
        rb"(?<![\w$])\[ ((?:[^][`()\n;&|]|\\[()])+) \]",
        rb"(?<=[ /.])([!@+*?]\([^()\s$`]*\))",
    )
]
_LONG_PIPELINE = lazy_regex(rb"(?m)^(?:[^#<|\n]+\|){2,}[^#<|;&\n]*[^#<|;&\\{(\s](?=\n(?!\Z))")
_HERE = lazy_regex(rb"""(?<!<)<<(-?)[ \t]*(['"]?)\\?([A-Za-z_][\w.-]*)\2""")


@cache
def language() -> Language:
    return Language(tree_sitter_bash.language())


def walk(root: Node) -> Iterator[Node]:
    """Yield every node in the order of the text."""
    stack = [root]
    while stack:
        node = stack.pop()
        yield node
        stack.extend(reversed(node.children))


@lru_cache(maxsize=REMEMBERED)
def parse(text: str) -> Node:
    data = text.encode() + b"\n"
    return _read(data, data)


def outline(text: str) -> Node:
    """Parse the text. If that fails, seek the commands without looking into their words or here-documents."""
    root = parse(text)
    if not root.has_error:
        return root
    data = text.encode() + b"\n"
    plain = re.sub(rb"(\bfor \w+) (?=do\s)", rb"\1;", _without_here_documents(data).replace(b"<>", b">>"))
    for pattern in _OPAQUE:
        plain = pattern.sub(_masked, plain)
    simpler = _read(data, plain)
    return root if simpler.has_error else simpler


def _masked(found: re.Match[bytes]) -> bytes:
    start, end = (at - found.start() for at in found.span(1))
    return found[0][:start] + b"x" * len(found[1]) + found[0][end:]


def _without_here_documents(data: bytes) -> bytes:
    lines, awaited = [], list[re.Match[bytes]]()
    for line in data.split(b"\n"):
        if awaited:
            if (line.lstrip(b"\t") if awaited[0][1] else line) == awaited[0][3]:
                del awaited[0]
            lines.append(b" " * len(line))
        else:
            awaited = [] if line.lstrip().startswith(b"#") else list(_HERE.finditer(line))
            lines.append(_HERE.sub(lambda found: b"<".ljust(len(found[0]), b"x"), line))
    return data if awaited else b"\n".join(lines)


def _read(data: bytes, plain: bytes) -> Node:
    root = _read_with(data, plain, [])
    if root.has_error and (ends := [found.end() for found in _LONG_PIPELINE.finditer(plain)]):
        # A line's end that the grammar misses may also be an error.
        again = _read_with(data, plain, ends)
        return root if again.has_error else again
    return root


def _read_with(data: bytes, plain: bytes, ends: list[int]) -> Node:
    """Parse the text with a semicolon at each of these line ends, and at any other that the grammar misses."""
    shown = bytearray(_UNALIASED.sub(rb"\1_", _TIME.sub(lambda found: b" " * len(found[0]), plain)))
    while True:
        for end in ends:
            shown[end] = ord(";")
        root = Parser(language(), included_ranges=_ranges(data, ends)).parse(shown).root_node
        is_one_line = b"\n" not in data[:-1]
        missed = [] if root.has_error or is_one_line else [end for end in _missed_ends(root, shown) if end not in ends]
        if not missed:
            # The tree reads its nodes' text from this buffer.
            shown[:] = data
            return root
        ends = sorted({*ends, *missed})


def _missed_ends(root: Node, shown: bytearray) -> Iterator[int]:
    """Yield the line ends at which the grammar failed to stop, as it may after a pipeline of three."""
    for node in walk(root):
        if node.type in ("command", "file_redirect", "redirected_statement", "declaration_command", "unset_command"):
            for left, right in pairwise(child for child in node.children if child.type != "comment"):
                gap = shown[left.end_byte : right.start_byte].replace(b"\\\n", b"")
                if b"\n" in gap and shown[left.end_byte] in b" \t\n" and left.type != "heredoc_redirect":
                    yield left.end_byte


def _ranges(data: bytes, ends: Sequence[int]) -> list[Range]:
    """Return ranges that keep the count of lines right where a semicolon was put in place of a line's end."""

    def point(at: int) -> tuple[int, int]:
        return data.count(b"\n", 0, at), at - data.rfind(b"\n", 0, at) - 1

    cuts = [0, *(end + 1 for end in ends), len(data)]
    return [Range(point(start), point(end), start, end) for start, end in pairwise(cuts)]
