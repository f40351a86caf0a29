"""Defines the kinds of text that an expression tells apart: what an author wrote, and what Ansible reads otherwise."""

import re
from typing import Any

from guidecheck.syntax.expressions.differences import differs

_TRUTHS = {
    spelling: word in ("yes", "on", "true")
    for word in ("yes", "on", "true", "no", "off", "false")
    for spelling in (word, word.title(), word.upper())
}
_FALSE_TEXTS = ("", "false", "no", "off", "0")
#: The variable that holds all others.
VARS = "vars"
#: The value of `omit`. It is told by identity, so no text that a command printed is taken for it.
OMIT = "__omit_place_holder__"


class Written(str):
    """Marks a text that stands whole in an author's file. No other text is ever evaluated."""

    __slots__ = ()


class Unquoted(Written):
    """Marks a text such as `no`, `3.10` or `0755`, which Ansible's YAML reads as a truth value or a number.

    It is written out as it stands. As a condition, or beside a number or a truth value, it has Ansible's meaning.
    """

    __slots__ = ()

    @property
    def meaning(self) -> bool | int | float:
        """Return the value that it has in Ansible."""
        value = _meaning(self[:])
        assert value is not None
        return value

    def note(self) -> None:
        """Note that it is being used as text."""
        differs(f"`{self[:]}` is text here, and {self.meaning} in Ansible. Put it in quotes.")

    def __bool__(self) -> bool:
        return bool(self.meaning)

    def __str__(self) -> str:
        self.note()
        return self[:]

    def _beside(self, other: object) -> Any:
        return self.meaning if isinstance(other, int | float) else self[:]

    def __eq__(self, other: object) -> bool:
        if type(other) in (str, Written) and self[:] == other:
            self.note()
        return bool(self._beside(other) == (other[:] if isinstance(other, str) else other))

    def __ne__(self, other: object) -> bool:
        return not self == other

    def __lt__(self, other: Any) -> bool:
        return bool(self._beside(other) < other)

    def __le__(self, other: Any) -> bool:
        return bool(self._beside(other) <= other)

    def __gt__(self, other: Any) -> bool:
        return bool(self._beside(other) > other)

    def __ge__(self, other: Any) -> bool:
        return bool(self._beside(other) >= other)

    __hash__ = str.__hash__


class _Switch(Unquoted):
    """Marks a `yes` or `no` that is text in Ansible too."""

    __slots__ = ()

    def note(self) -> None:
        pass


def as_read(text: str) -> str:
    """Return a text that stood in YAML without quotes, marked if Ansible would not take it for text."""
    return text if _meaning(text) is None else Unquoted(text)


def as_switch(text: str) -> str:
    """Return the value of a NAME=VALUE, marked if it is a word such as `no`, so that it is false wherever it stands."""
    return _Switch(text) if text in _TRUTHS else text


def meant(value: Any) -> Any:
    """Return Ansible's meaning of a value that may be `Unquoted`."""
    return value.meaning if isinstance(value, Unquoted) else value


def truth(value: object) -> bool:
    """Return whether a condition's value counts as true. The text `false` does not."""
    return value.strip().lower() not in _FALSE_TEXTS if isinstance(value := meant(value), str) else bool(value)


def is_truth_word(text: str) -> bool:
    return text.strip().lower() in (*_FALSE_TEXTS, "true", "yes", "on", "1")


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
