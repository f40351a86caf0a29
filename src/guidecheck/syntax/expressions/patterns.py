"""Defines the filters and tests that take a regular expression."""

import re
from collections.abc import Callable
from typing import TypeVar

from guidecheck.syntax.expressions.differences import differs

T = TypeVar("T")


def _flags(ignorecase: object, multiline: object) -> re.RegexFlag:
    return (re.IGNORECASE if ignorecase else re.NOFLAG) | (re.MULTILINE if multiline else re.NOFLAG)


def _by_line(use: Callable[[re.Pattern[str]], T], pattern: str, ignorecase: object, multiline: object) -> T:
    """Apply a pattern whose `^` and `$` stand for those of any line, unless `multiline` says otherwise."""
    found = use(re.compile(pattern, _flags(ignorecase, multiline is None or multiline)))
    if (
        multiline is None
        and re.search("[$^]", pattern)
        and found != use(re.compile(pattern, _flags(ignorecase, False)))
    ):
        differs(f"In {pattern!r}, ^ and $ match at any line here, and only at the ends in Ansible. Give `multiline`.")
    return found


def regex_search(
    text: object, pattern: str, *groups: str, ignorecase: bool = False, multiline: object = None
) -> object:
    if any(re.match(r"[\x00-\x08]|\\\\", group) for group in groups):
        raise ValueError(r"a group is written '\1' within braces, and '\\1' without")
    if not all(re.fullmatch(r"\\\d+|\\g<\w+>", group) for group in groups):
        differs(r"After its pattern, Ansible's `regex_search` takes only a group, as \1 or \g<name>.")

    def use(compiled: re.Pattern[str]) -> object:
        found = compiled.search(str(text))
        if found and groups and None in found.groups():
            differs(f"A group of {pattern!r} that took no part in the match is empty here, and none in Ansible.")
        return found and ([found.expand(group) for group in groups] if groups else found[0])

    return _by_line(use, pattern, ignorecase, multiline)


def regex_findall(text: object, regex: str, multiline: object = None, ignorecase: bool = False) -> object:
    return _by_line(lambda compiled: compiled.findall(str(text)), regex, ignorecase, multiline)


def regex_replace(
    text: object,
    pattern: str = "",
    replacement: str = "",
    ignorecase: bool = False,
    multiline: bool = False,
    count: int = 0,
    mandatory_count: int = 0,
    new: str = "",
) -> str:
    changed, times = re.subn(pattern, replacement or new, str(text), count=count, flags=_flags(ignorecase, multiline))
    if mandatory_count and times != mandatory_count:
        raise ValueError(f"{pattern!r} should match {mandatory_count} times, but matches {times} times")
    return changed


def regex_escape(text: object, re_type: str = "python") -> str:
    if re_type not in ("python", "posix_basic"):
        raise ValueError(f"re_type is python or posix_basic, not {re_type!r}")
    return re.escape(str(text)) if re_type == "python" else re.sub(r"[][.^$*\\]", r"\\\g<0>", str(text))


def is_search(text: object, pattern: str, ignorecase: bool = False, multiline: object = None) -> bool:
    return _by_line(lambda compiled: bool(compiled.search(str(text))), pattern, ignorecase, multiline)


def is_match(text: object, pattern: str, ignorecase: bool = False, multiline: bool = False) -> bool:
    return is_regex(text, pattern, ignorecase, multiline, "match")


def is_regex(
    text: object, pattern: str, ignorecase: bool = False, multiline: bool = False, match_type: str = "search"
) -> bool:
    if match_type not in ("search", "match", "fullmatch"):
        raise ValueError(f"match_type is search, match or fullmatch, not {match_type!r}")
    return bool(getattr(re, match_type)(pattern, str(text), _flags(ignorecase, multiline)))
