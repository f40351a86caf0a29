"""Compares the output that a page shows with what a command really printed."""

import re
from collections.abc import Sequence

from guidecheck.regex import lazy_regex

_ELLIPSIS = lazy_regex(r"\[(?:\.\.\.|…)\]|\.{3,}|…")
_ERASE_LINE = lazy_regex(r"\x1b\[[02]?K")
_FIRST_COLUMN = lazy_regex(r"\x1b\[[01]?G")
_TERMINAL_CODE = lazy_regex(
    r"""\x1b\[[0-?]*[ -/]*[@-~]                       # colours and cursor movement
      | \x1b[\]P^_][^\x07\x1b\n]*(?:\x07|\x1b\\)      # window titles and links
      | \x1b[ -/]*[0-~]                               # character sets and modes
      | [\x00-\x08\x0b-\x1f\x7f-\x9f]                 # every control character but tab and newline
    """,
    re.VERBOSE,
)


def clean(output: str) -> str:
    """Return the output as the plain text that a terminal would be left showing."""
    if output.replace("\n", "").replace("\t", "").isprintable():
        return output
    lines = _FIRST_COLUMN.sub("\r", output).split("\n")
    return "\n".join(_overwritten(line) if "\r" in line else _TERMINAL_CODE.sub("", line) for line in lines)


def count_found(shown: Sequence[str], output: str) -> int:
    """Return how many shown lines are there, in order, before one is missing. They may wrap, but not match in part."""
    # The earliest match is taken, so one pass over the output serves every shown line.
    real = [_spaced(line) for line in clean(output).split("\n")]
    sought = [_spaced(clean(line)) for line in shown]
    number = place = 0
    while number < len(sought):
        parts = _ELLIPSIS.split(sought[number])
        if not any(part.strip() for part in parts):
            number += 1
            continue
        for start in range(place, len(real)):
            ends = (number + 1, start + 1) if _matches(parts, real[start]) else _rewrapped(sought, number, real, start)
            if ends:
                number, place = ends
                break
        else:
            break
    return number


def _rewrapped(sought: list[str], number: int, real: list[str], place: int) -> tuple[int, int] | None:
    """Return where lines with the same words end on each side. `ls` fills a terminal's line, but not a pipe's."""
    left, right = sought[number].lstrip(), real[place].lstrip()
    while left and right and (left.startswith(right) or right.startswith(left)):
        if left == right:
            return number + 1, place + 1
        if len(left) < len(right) and number + 1 < len(sought):
            number += 1
            left += sought[number].lstrip()
        elif len(left) > len(right) and place + 1 < len(real):
            place += 1
            right += real[place].lstrip()
        else:
            break
    return None


def _overwritten(line: str) -> str:
    """Return what is left once each write covers the one before. Going backwards keeps a long progress bar linear."""
    visible = ""
    for write in reversed(line.split("\r")):
        visible += _TERMINAL_CODE.sub("", write)[len(visible) :]
        if _ERASE_LINE.search(write):
            break
    return visible


def _spaced(line: str) -> str:
    """Return the line with one space around every word, so that `two ...` matches `two` but not `twofold`."""
    return f" {' '.join(line.split())} "


def _matches(parts: list[str], line: str) -> bool:
    """Return whether the line is these parts with anything between them."""
    if len(parts) == 1:
        return line == parts[0]
    if not line.startswith(parts[0]):
        return False
    end = len(parts[0])
    for number, part in enumerate(parts[1:], 2):
        # Where an ellipsis stands for nothing, the spaces on its two sides are one.
        earliest = end - 1 if part.startswith(" ") and line[end - 1] == " " else end
        if number == len(parts):
            return line.endswith(part, earliest)
        start = line.find(part, earliest)
        if start < 0:
            break
        end = start + len(part)
    return False
