"""Expands `!$`, `!!` and `^old^new` in what a reader types, as a prompt does. The site's own bash does the work."""

from collections.abc import Callable
from dataclasses import dataclass, field

from guidecheck.done import Done
from guidecheck.regex import lazy_regex
from guidecheck.shell.quoting import quote
from guidecheck.syntax.statements import outline, walk

_MAY_EXPAND = lazy_regex(r"(?<![$\\])(?<!\$\{)![^\s=]|^\^")
_SWITCH = lazy_regex(r"(?m)^\s*set\s+([-+])(?:[a-zA-Z]*H|o\s+histexpand)")
_LISTS = lazy_regex(r"(?m)^\s*history\b")
_LITERAL = {"comment", "heredoc_body", "raw_string", "ansi_c_string"}
_REMEMBERED = 50


class ExpansionFailed(Exception):
    """Raised for a line that a prompt would refuse."""

    def __init__(self, offset: int) -> None:
        #: The line of the statement, from 0.
        self.offset = offset


@dataclass
class History:
    """Remembers the statements that were typed into one shell."""

    _entries: list[str] = field(default_factory=list)
    _is_on: bool = True

    def enter(self, text: str, capture: Callable[[str], Done]) -> str:
        """Return a statement as the prompt would run it, and remember it. Raises ExpansionFailed."""
        if self._is_on and _MAY_EXPAND.search(text):
            text = self._expanded(text, capture)
        self._entries = [*self._entries[-_REMEMBERED:], text]
        if switch := _SWITCH.search(text):
            self._is_on = switch[1] == "-"
        return text

    def for_listing(self, text: str) -> str:
        """Return the commands that fill the shell's own list if the statement prints it, and otherwise ""."""
        return self._loading() if _LISTS.search(text) else ""

    def _loading(self) -> str:
        # With nothing added, `history -p` fails.
        entries = self._entries or [":"]
        return "builtin history -c; " + "".join(f"builtin history -s -- {quote(each)}; " for each in entries)

    def _expanded(self, text: str, capture: Callable[[str], Done]) -> str:
        spans = [(node.type, node.start_byte, node.end_byte) for node in walk(outline(text))]
        lines, position = [], 0
        for offset, line in enumerate(text.encode().split(b"\n")):
            start, end = position, position + len(line)
            position = end + 1
            # bash reads each line by itself, but knows what an earlier one has left open.
            first = max(
                [
                    start,
                    *(
                        min(to, end)
                        for kind, at, to in spans
                        if kind in _LITERAL and at <= start < to and (at < start or kind != "raw_string")
                    ),
                ]
            )
            last = min([end, *(at for kind, at, _ in spans if kind == "comment" and first <= at < end)])
            opened = '"' * any(kind == "string" and at < first < to for kind, at, to in spans)
            head, typed, tail = (
                part.decode()
                for part in (line[: first - start], line[first - start : last - start], line[last - start :])
            )
            if _MAY_EXPAND.search(typed):
                done = capture(f"{self._loading()}builtin history -p -- {quote(opened + typed)}")
                if done.status:
                    raise ExpansionFailed(offset)
                typed = done.stdout.removesuffix("\n").removeprefix(opened)
            lines.append(head + typed + tail)
        return "\n".join(lines)
