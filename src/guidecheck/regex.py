"""Defers the compiling of regular expressions. There are hundreds, and a run uses few of them."""

import re
from functools import cached_property
from typing import Any, AnyStr, cast


class _LazyPattern:
    # With this, the functions of `re` take it for a compiled pattern too.
    __class__ = re.Pattern  # type: ignore[assignment]

    def __init__(self, pattern: str | bytes, flags: int) -> None:
        self.pattern, self._flags = pattern, flags

    @cached_property
    def _compiled(self) -> re.Pattern[Any]:
        return re.compile(self.pattern, self._flags)

    def __getattr__(self, name: str) -> Any:
        """Take an attribute over from the compiled pattern, so that later uses cost nothing more."""
        if name.startswith("_"):
            raise AttributeError(name)
        setattr(self, name, value := getattr(self._compiled, name))
        return value


def lazy_regex(pattern: AnyStr, flags: int = 0) -> re.Pattern[AnyStr]:
    """Return a pattern that is compiled when it is first used."""
    return cast("re.Pattern[AnyStr]", _LazyPattern(pattern, flags))
