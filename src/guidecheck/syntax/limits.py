"""Limits how much code a block may hold. Beyond this, reading it would take minutes or exhaust Python's stack."""

from guidecheck.syntax.grammar import parse

MAX_LINES = 20_000
MAX_LINE_LENGTH = 100_000
MAX_PIPES = 1_000  # on one line
MAX_DEPTH = 200  # of the syntax tree: each && adds one level, and each nested command up to four
_DEEPENS = ("(", "{", "[", "|", "&&", "if", "do", "case")


def excess(text: str) -> tuple[int, str] | None:
    """Return the line, from 0, at which the text goes beyond a limit, and in what way."""
    lines = text.removesuffix("\n").split("\n")
    if len(lines) > MAX_LINES:
        return 0, f"of more than {MAX_LINES:,} lines"
    for number, line in enumerate(lines):
        if len(line) > MAX_LINE_LENGTH:
            return number, f"with a line of more than {MAX_LINE_LENGTH:,} characters"
        if line.count("|") > MAX_PIPES:
            return number, f"with a line of more than {MAX_PIPES:,} pipes"
    if sum(map(text.count, _DEEPENS)) < MAX_DEPTH // 5:  # so most blocks need no parsing
        return None
    level = [parse(text)]
    for _ in range(MAX_DEPTH):
        level = [child for node in level for child in node.children]
    return (min(level[0].start_point.row, len(lines) - 1), "that is nested or chained too deeply") if level else None
