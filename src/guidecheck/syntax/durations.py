"""Parse and format lengths of time, such as 90s, 20m, 1h30m, 2d, 01:30:00 and 1-00:00:00."""

import math
import re
from typing import Literal

from guidecheck.regex import lazy_regex

_UNITS = {"d": 86400, "h": 3600, "m": 60, "s": 1}
_NUMBER = r"[0-9]{1,12}(?:\.[0-9]+)?"
_DURATION = lazy_regex("".join(rf"(?:({_NUMBER}) ?{unit} ?)?" for unit in _UNITS))
_CLOCK = lazy_regex(r"(?:([0-9]{1,12})-)?([0-9]{1,12}):([0-5][0-9]):([0-5][0-9])")


def parse_duration(text: str, bare_unit: Literal["s", "m"] = "s") -> float:
    """Return the length of time in seconds. A number without a unit counts in `bare_unit`. Raises ValueError."""
    word = text.strip().lower()
    # `1h30` is plain where a bare number is minutes, and could mislead elsewhere.
    if re.fullmatch(rf"[^:]*{_NUMBER}" if bare_unit == "m" else _NUMBER, word):
        word += bare_unit
    if word and (match := _DURATION.fullmatch(word) or _CLOCK.fullmatch(word)):
        return math.fsum(float(count) * size for count, size in zip(match.groups("0"), _UNITS.values(), strict=True))
    raise ValueError(f"'{text}' is not a length of time such as 90s, 20m, 1h30m or 2d")


def format_duration(seconds: float) -> str:
    """Return the time as text such as 1h30m: to the millisecond under a minute, and to the second from there."""
    if round(seconds, 3) < 60:
        return f"{round(seconds, 3):g}s"
    rest, text = round(seconds), ""
    for unit, size in _UNITS.items():
        count, rest = divmod(rest, size)
        if count:
            text += f"{count}{unit}"
    return text
