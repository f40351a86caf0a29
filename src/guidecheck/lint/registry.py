"""Keeps the list of lint rules. Each function in `lint/rules/` that has `@rule` is in it."""

import importlib
import pkgutil
from collections.abc import Callable, Iterator
from functools import cache
from typing import Any, Literal, NamedTuple, TypeVar

from guidecheck.lint import rules

#: What a rule's function is given:
#: "script": a Script. "request": a JobRequest. "page": every Reading of a page, and the Page.
#: "options": a JobRequest too, but its errors keep the rules of a higher `rank` off their lines, since one slip in an
#: option upsets several. "names": as "options", and before them, with the options that are the site's own as well.
#: "doubts": a PageCode. Its flaws stand only on lines where no other rule has found one.
Input = Literal["script", "request", "page", "options", "names", "doubts"]
Check = TypeVar("Check", bound=Callable[..., Iterator[Any]])

# These are reported where a page, or a site's snapshot, is read.
_ELSEWHERE = (
    "annotation",
    "markup",
    "inline-code",
    "unknown-module",
    "unknown-partition",
    "unknown-qos",
    "over-limit",
    "unknown-path",
    "unknown-command",
)


class _Rule(NamedTuple):
    names: tuple[str, ...]
    given: Input
    rank: int
    check: Callable[..., Iterator[Any]]


_registered: list[_Rule] = []


def rule(*names: str, given: Input, rank: int = 100) -> Callable[[Check], Check]:
    """Register a function that yields findings under these names. Users rely on the names, so none may change."""

    def register(check: Check) -> Check:
        _registered.append(_Rule(names, given, rank, check))
        return check

    return register


@cache
def checks(given: Input) -> list[Callable[..., Iterator[Any]]]:
    """Return the functions that take this input, in the order in which they are applied."""
    return [each.check for each in _rules() if each.given == given]


def rule_names() -> tuple[str, ...]:
    return tuple(dict.fromkeys([*(name for each in _rules() for name in each.names), *_ELSEWHERE]))


@cache
def _rules() -> list[_Rule]:
    for module in pkgutil.iter_modules(rules.__path__):
        importlib.import_module(f"{rules.__name__}.{module.name}")
    return sorted(_registered, key=lambda each: (each.rank, each.check.__module__))
