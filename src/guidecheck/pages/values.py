"""Parse the value of each annotation key. A parser raises ValueError, which says what is wrong with the value."""

import math
import re
from collections.abc import Callable

from guidecheck.errors import suggest
from guidecheck.pages.model import INFERENCES
from guidecheck.syntax.durations import parse_duration


def _text(value: str) -> str:
    if not value.strip():
        raise ValueError("it is empty")
    return value


def _name(value: str) -> str:
    if not re.fullmatch(r"\w[\w.-]*", value):
        raise ValueError(f"'{value}' is not a name made of letters, digits, '.', '_' and '-'")
    return value


def _names(value: str) -> tuple[str, ...]:
    return tuple(_name(name) for name in _text(value.replace(",", " ")).split())


def _choice(*words: str) -> Callable[[str], str]:
    def read(value: str) -> str:
        if value.lower() not in words:
            raise ValueError(f"'{value}' is not {' or '.join(words)}")
        return value.lower()

    return read


def _boolean(value: str) -> bool:
    return _choice("true", "false")(value) == "true"


def _count(value: str) -> int:
    if not re.fullmatch(r"[0-9]{1,2}", value):
        raise ValueError(f"'{value}' is not a whole number from 0 to 99")
    return int(value)


def _exit(value: str) -> int | str:
    if re.fullmatch(r"[0-9]{1,3}", value) and int(value) <= 255:
        return int(value)
    if value.lower() != "nonzero":
        raise ValueError(f"'{value}' is neither a status from 0 to 255 nor nonzero")
    return "nonzero"


def _duration(value: str) -> float:
    if (seconds := parse_duration(value)) <= 0:
        raise ValueError("it must be longer than 0s")
    return seconds


def _number(value: str) -> float:
    try:
        number = float(value)
    except ValueError:
        number = math.nan
    if not math.isfinite(number):
        raise ValueError(f"'{value}' is not a number")
    return number


def _tolerance(value: str) -> tuple[float, bool]:
    """Return the amount, and whether it is a percentage."""
    if (amount := _number(value.removesuffix("%"))) < 0:
        raise ValueError("it is negative")
    return amount, value.endswith("%")


def _compile(value: str) -> re.Pattern[str]:
    try:
        return re.compile(value)
    except (re.error, OverflowError, RecursionError) as error:
        raise ValueError(f"'{value}' is not a regular expression ({error})") from None


def _pattern(value: str) -> str:
    pattern = _compile(value)
    if pattern.search("") and pattern.search("\0"):
        raise ValueError(f"'{value}' matches any output, so it checks nothing")
    return value


def _metric(value: str) -> tuple[str, str]:
    name, equals, pattern = value.partition("=")
    if not (equals and name.strip()):
        raise ValueError(f"'{value}' is not NAME=REGEX")
    if _compile(pattern).groups != 1:
        raise ValueError(f"'{pattern}' must have exactly one (group), around the figure")
    return name.strip(), pattern


def inferences(value: object) -> tuple[str, ...]:
    """Return the kinds that a value of `infer` turns on. A ValueError reads "cause. Cure"."""
    words = [str(each).lower() for each in (value if isinstance(value, list | tuple) else [value])]
    if words in (["true"], ["yes"], ["on"]):
        return INFERENCES
    if words in (["false"], ["no"], ["off"]):
        return ()
    for word in words:
        if word not in INFERENCES:
            raise ValueError(
                f"'{word.replace('. ', '.')}' is no kind of inference. {suggest(word, (*INFERENCES, 'true', 'false'))}"
            )
    return tuple(kind for kind in INFERENCES if kind in words)


READERS: dict[str, Callable[[str], object]] = {
    **dict.fromkeys(("skip", "file", "instead", "hidden", "copy", "gpu", "known", "expect", "reject"), _text),
    **dict.fromkeys(("strict", "wait", "always"), _boolean),
    **dict.fromkeys(("timeout", "walltime"), _duration),
    **dict.fromkeys(("reference", "min", "max"), _number),
    "id": _name,
    "nolint": _names,
    "input": str,
    "needs": _choice("gpu", "live"),
    "output": _choice("ignore"),
    "expect-re": _pattern,
    "exit": _exit,
    "retries": _count,
    "metric": _metric,
    "tolerance": _tolerance,
}
