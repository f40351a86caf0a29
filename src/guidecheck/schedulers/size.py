"""Describes how much a header or a launch line asks for, as far as its own text tells."""

import re
from typing import NamedTuple


class Size(NamedTuple):
    """Hold a request's counts. None is a count that it leaves open, or that is no plain number."""

    least_nodes: int | None = None
    most_nodes: int | None = None
    tasks: int | None = None
    cores_per_task: int | None = None
    #: Whether more may run than these counts say, as on whole nodes or when cores are shared.
    is_elastic: bool = False
    #: Whether it concerns another job than the one around it, or only a part of that.
    is_apart: bool = False


def count(text: str | None) -> int | None:
    """Return the positive number that the text is, or None."""
    return int(text) if text and re.fullmatch(r"[1-9][0-9]{0,8}", text) else None
