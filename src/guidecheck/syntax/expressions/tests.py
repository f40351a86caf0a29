"""Defines the tests that templates have beside Jinja's own, as in `result is failed`. The names are Ansible's."""

import math
import posixpath
from collections.abc import Callable, Mapping
from typing import Any

from guidecheck.syntax.expressions.patterns import is_match, is_regex, is_search
from guidecheck.syntax.expressions.texts import meant
from guidecheck.syntax.expressions.versions import is_version

#: In Ansible these look at the machine that runs it, which here is seldom the one that is meant.
FILE_TESTS = {"directory", "exists", "file", "link", "link_exists", "mount", "same_file"}
FILE_TESTS |= {"is_dir", "is_file", "is_link", "is_mount", "is_same_file"}


def _flag(result: object, name: str) -> bool:
    if not isinstance(result, Mapping):
        raise TypeError(f"only a registered result can be {name}, not {str(result)[:60]!r}")
    return bool(result.get(name))


def _is_changed(result: Any) -> bool:
    is_changed = _flag(result, "changed")
    return is_changed if "changed" in result else any(_flag(each, "changed") for each in result.get("results", ()))


def _is_truthy(value: object, convert_bool: bool = False) -> bool:
    is_no = isinstance(value, str) and value.strip().lower() in ("n", "no", "off", "0", "false", "f")
    return bool(value) and not (convert_bool and is_no)


def _names(names: str, test: Callable[..., bool]) -> dict[str, Callable[..., bool]]:
    return dict.fromkeys(names.split(), test)


TESTS: dict[str, Callable[..., bool]] = {
    **_names("abs is_abs", posixpath.isabs),
    "all": all,
    "any": any,
    **_names("changed change", _is_changed),
    "contains": lambda container, value: value in container,
    **_names("failed failure", lambda result: _flag(result, "failed")),
    "falsy": lambda value, convert_bool=False: not _is_truthy(value, convert_bool),
    "match": is_match,
    **_names("nan isnan", lambda value: isinstance(value, float) and math.isnan(value)),
    "reachable": lambda result: not _flag(result, "unreachable"),
    "regex": is_regex,
    "search": is_search,
    **_names("skipped skip", lambda result: _flag(result, "skipped")),
    **_names("subset issubset", lambda items, others: all(each in list(others) for each in items)),
    **_names("succeeded success successful", lambda result: not _flag(result, "failed")),
    **_names("superset issuperset", lambda items, others: all(each in list(items) for each in others)),
    "truthy": _is_truthy,
    "unreachable": lambda result: _flag(result, "unreachable"),
    **_names("version version_compare", is_version),
}
#: Jinja's own tests of a value's kind. They go by Ansible's meaning of `no` and `3.10`.
KIND_TESTS: dict[str, Callable[..., bool]] = {
    "boolean": lambda value: isinstance(meant(value), bool),
    "false": lambda value: meant(value) is False,
    "true": lambda value: meant(value) is True,
    "sameas": lambda value, other: meant(value) is meant(other),
}
