"""Defines the test `version`."""

import operator as operators
import re
from collections.abc import Callable
from typing import Any

from guidecheck.syntax.expressions.differences import differs

_COMPARISONS = {"<": "lt", "<=": "le", "==": "eq", "=": "eq", "!=": "ne", "<>": "ne", ">=": "ge", ">": "gt"}


def is_version(
    value: object,
    version: object = "",
    operator: str = "eq",
    strict: bool | None = None,
    version_type: str | None = None,
    *,
    other: object = "",
    comparison: str = "",
) -> bool:
    """Return whether two versions compare so. `other` and `comparison` are other names for the second and third."""
    mine, theirs, how = str(value), str(other or version), comparison or operator
    kind, name = version_type or ("strict" if strict else "loose"), _COMPARISONS.get(how, how)
    if name not in _COMPARISONS.values() or not (re.search(r"\d", mine) and re.search(r"\d", theirs)):
        raise ValueError(f"cannot compare the versions {value!r} {how} {theirs!r}")
    compare: Callable[[Any, Any], bool] = getattr(operators, name)
    if kind == "loose":
        return _loosely(compare, mine, theirs)
    if kind not in _KEYS:
        raise ValueError(f"version_type is loose, strict, semver or pep440, not {kind!r}")
    return compare(_KEYS[kind](mine), _KEYS[kind](theirs))


def _loosely(compare: Callable[[Any, Any], bool], mine: str, theirs: str) -> bool:
    """Compare runs of digits as numbers, and whatever else stands between the dots as text."""
    left, right = _parts(mine, r"\d+|[a-z]+|[^\da-z.]+"), _parts(theirs, r"\d+|[a-z]+|[^\da-z.]+")
    try:
        left < right  # noqa: B015
    except TypeError:
        differs(f"Ansible cannot compare the versions {mine!r} and {theirs!r}, where text meets a number.")
        # From the first digit on, a letter comes before a number, and other signs only part them.
        left, right = (_parts(re.sub(r"^\D+", "", each), r"\d+|[A-Za-z]+") for each in (mine, theirs))
        return compare(*([(isinstance(part, int), part) for part in each] for each in _padded(left, right)))
    if (answer := compare(*_padded(left, right))) != compare(left, right):
        differs(f"The versions {mine} and {theirs} are equal here. In Ansible, the shorter is lower.")
    return answer


def _parts(text: str, pattern: str) -> list[Any]:
    return [int(part) if part.isdecimal() else part for part in re.findall(pattern, text.strip())]


def _padded(left: list[Any], right: list[Any]) -> tuple[list[Any], list[Any]]:
    """Return the two, made the same if one only adds zeros to the other."""
    short, long = sorted((left, right), key=len)
    return (long, long) if long == short + [0] * (len(long) - len(short)) else (left, right)


def _strict(text: str) -> object:
    if not (found := re.fullmatch(r"(\d+)\.(\d+)(?:\.(\d+))?(?:([ab])(\d+))?", text)):
        raise ValueError(f"{text!r} is no strict version")
    return int(found[1]), int(found[2]), int(found[3] or 0), found[4] or "final", int(found[5] or 0)


def _semantic(text: str) -> object:
    number, words = r"(0|[1-9]\d*)", r"[\w-]+(?:\.[\w-]+)*"
    if not (found := re.fullmatch(rf"{number}\.{number}\.{number}(?:-({words}))?(?:\+{words})?", text, re.ASCII)):
        raise ValueError(f"{text!r} is no semantic version")
    early = [(0, int(each)) if each.isdigit() else (1, each) for each in (found[4] or "").split(".")]
    return int(found[1]), int(found[2]), int(found[3]), not found[4], early


def _pep440(text: str) -> object:
    from packaging.version import Version

    return Version(text)


_KEYS = {"strict": _strict, "semver": _semantic, "semantic": _semantic, "pep440": _pep440}
