"""Defines the filters and tests that templates have beside Jinja's own. The names are Ansible's."""

import json
import math
import operator
import posixpath
import re
import shlex
from collections.abc import Callable
from typing import Any

_COMPARISONS = {"<": "lt", "<=": "le", "==": "eq", "=": "eq", "!=": "ne", ">=": "ge", ">": "gt"}


def truth(value: object) -> bool:
    """Return whether a value counts as true. A variable from the command line is text, and `false` must not."""
    return value.strip().lower() not in ("", "false", "no", "off", "0") if isinstance(value, str) else bool(value)


def _float(value: Any, default: float | None = None) -> float:
    """Return the value as a number. Jinja's own gives 0 for an error message, which would pass for a low figure."""
    try:
        if math.isfinite(number := float(value)):
            return number
    except (TypeError, ValueError):
        pass
    if default is None:
        raise ValueError(f"{value!r} is not a number")
    return default


def _int(value: Any, default: int | None = None, base: int = 10) -> int:
    try:
        return int(value, base)
    except (TypeError, ValueError):
        return int(_float(value, default))


def _search(text: object, pattern: str, *groups: str) -> object:
    found = re.search(pattern, str(text), re.MULTILINE)
    return found and ([found.expand(group) for group in groups] if groups else found[0])


def _version(value: object, other: object, comparison: str = "==") -> bool:
    mine, theirs = ([int(part) for part in re.findall(r"\d+", str(each))] for each in (value, other))
    name = _COMPARISONS.get(comparison, comparison)
    if not mine or not theirs or name not in _COMPARISONS.values():
        raise ValueError(f"cannot compare the versions {value!r} {comparison} {other!r}")
    size = max(len(mine), len(theirs))
    return bool(getattr(operator, name)(mine + [0] * (size - len(mine)), theirs + [0] * (size - len(theirs))))


FILTERS: dict[str, Callable[..., object]] = {
    "basename": posixpath.basename,
    "bool": truth,
    "dirname": posixpath.dirname,
    "float": _float,
    "from_json": lambda text: json.loads(str(text)),
    "int": _int,
    "quote": lambda value: shlex.quote(str(value)),
    "regex_findall": lambda text, pattern: re.findall(pattern, str(text), re.MULTILINE),
    "regex_replace": lambda text, pattern, new="": re.sub(pattern, new, str(text)),
    "regex_search": _search,
    "split": lambda text, *how: str(text).split(*how),
}
TESTS: dict[str, Callable[..., bool]] = {
    "failed": lambda result: bool(result["failed"]),
    "match": lambda text, pattern: bool(re.match(pattern, str(text))),
    "search": lambda text, pattern: bool(re.search(pattern, str(text), re.MULTILINE)),
    "skipped": lambda result: bool(result["skipped"]),
    "succeeded": lambda result: not result["failed"],
    "version": _version,
}
