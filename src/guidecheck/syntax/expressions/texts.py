"""Defines the kinds of text that an expression tells apart: what an author wrote, and what Ansible reads otherwise."""

import re

from guidecheck.syntax.expressions.differences import differs

_TRUTHS = {
    spelling: word in ("yes", "on", "true")
    for word in ("yes", "on", "true", "no", "off", "false")
    for spelling in (word, word.title(), word.upper())
}


class Written(str):
    """Marks a text that stands whole in an author's file. No other text is ever evaluated."""

    __slots__ = ()


class Unquoted(Written):
    """Marks a text such as `no`, `3.10` or `0755`, which Ansible's YAML reads as a truth value or a number."""

    __slots__ = ()

    @property
    def meaning(self) -> bool | int | float:
        """Return the value that it has in Ansible."""
        value = _meaning(self[:])
        assert value is not None
        return value

    def note(self) -> None:
        """Note that it is being used as text."""
        if str(self.meaning) != self[:] and self.lower() not in ("true", "false"):
            differs(f"`{self[:]}` is text here, and {self.meaning} in Ansible. Put it in quotes.")

    def __bool__(self) -> bool:
        return bool(self.meaning)

    def __eq__(self, other: object) -> bool:
        if isinstance(other, int | float):
            return self.meaning == other
        if is_equal := super().__eq__(other) is True and not isinstance(other, Unquoted):
            self.note()
        return is_equal or super().__eq__(other) is True

    def __ne__(self, other: object) -> bool:
        return not self == other

    def __str__(self) -> str:
        self.note()
        return self[:]

    __hash__ = str.__hash__


def as_read(text: str) -> str:
    """Return a text that was written without quotes, marked if Ansible would not take it for text."""
    return text if _meaning(text) is None else Unquoted(text)


def _meaning(text: str) -> bool | int | float | None:
    """Return what YAML 1.1 reads a text as, or None if that is text."""
    if text in _TRUTHS or len(text) > 40:
        return _TRUTHS.get(text)
    digits = text.replace("_", "")
    if re.fullmatch(r"[-+]?0[0-7_]+", text):
        return int(digits, 8)
    if re.fullmatch(r"[-+]?(0|[1-9][\d_]*|0x[\da-fA-F][\da-fA-F_]*)", text, re.ASCII):
        return int(digits, 0)
    if re.fullmatch(r"[1-9]\d*(:[0-5]?\d)+", text, re.ASCII):
        return sum(int(part) * 60**place for place, part in enumerate(reversed(text.split(":"))))
    return float(digits) if re.fullmatch(r"([-+]?\d[\d_]*\.[\d_]*|\.\d+)([eE][-+]\d+)?", text, re.ASCII) else None
