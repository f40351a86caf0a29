"""Describes the forms that an option's value may take."""

import re
from collections.abc import Callable
from dataclasses import dataclass

from guidecheck.syntax.maybe_placeholders import stands_for_choice, stands_for_number
from guidecheck.syntax.options import Option


@dataclass(frozen=True)
class Form:
    """Hold a test for a value, the words that describe a good one, and a test for a placeholder in its place."""

    accepts: Callable[[str], object]
    wanted: str
    is_placeholder: Callable[[str], bool] = stands_for_number


@dataclass(frozen=True)
class Fault:
    """Hold why an option is refused. `beside` is another option, if it is refused only together with that."""

    option: Option
    message: str
    beside: Option | None = None


def form(pattern: str, wanted: str, is_placeholder: Callable[[str], bool] = stands_for_number) -> Form:
    """Return the form of the values that match the pattern, in any case."""
    return Form(lambda value: re.fullmatch(pattern, value, re.IGNORECASE), wanted, is_placeholder)


def choice(words: str) -> Form:
    """Return the form of a value that is one of these words."""
    return form(words.replace(" ", "|"), f"one of {words.replace(' ', ', ')}", stands_for_choice)


def rises(pattern: str) -> Callable[[str], bool]:
    """Return a test that a value matches the pattern, and that no range in it runs backwards."""
    return lambda value: (
        bool(re.fullmatch(pattern, value))
        and all(int(low) <= int(high) for low, high in re.findall(r"(\d{1,18})-(\d{1,18})", value))
    )


def count_range(text: str) -> int:
    """Return how many numbers a list such as `1-9:2,20%4` names."""
    spans = re.findall(r"(\d{1,30})(?:-(\d{1,30}))?(?::(\d{1,30}))?", text.partition("%")[0])
    return sum(max((int(last or first) - int(first)) // max(int(step or 1), 1) + 1, 0) for first, last, step in spans)


COUNT = form(r"\+?0*[1-9]\d*", "a whole number from 1 up")
YES_NO = form(r"y|yes|n|no|true|false", "y or n", lambda value: "/" in value or stands_for_choice(value))
