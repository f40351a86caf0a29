"""Collects the places where a task's result may differ from the one that Ansible would give."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

_noted: ContextVar[list[str] | None] = ContextVar("noted", default=None)


@contextmanager
def collected() -> Iterator[list[str]]:
    """Give a list that gains a sentence for each difference that is met meanwhile."""
    noted: list[str] = []
    token = _noted.set(noted)
    try:
        yield noted
    finally:
        _noted.reset(token)


def differs(sentence: str) -> None:
    """Note a difference, if they are being collected."""
    if (noted := _noted.get()) is not None and sentence not in noted:
        noted.append(sentence)
