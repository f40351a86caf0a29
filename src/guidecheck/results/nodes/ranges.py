"""Write and read lists of nodes in ranges, such as `n[001-250],gpu1`."""

import re
from collections.abc import Iterable
from itertools import product
from math import prod

_MOST = 1_000_000
_NAME = r"(?:[^\s,\[\]]|\[[^\[\]]*\])+"


def in_ranges(names: Iterable[str]) -> str:
    """Return the names as one list, with those that differ only in their last number joined."""
    families: dict[tuple[str, str], list[str]] = {}
    for name in dict.fromkeys(names):
        found = re.fullmatch(r"([^\[]*?)([0-9]{1,18})([^0-9\[]*)", name)
        families.setdefault((found[1], found[3]) if found else (name, "\0"), []).extend([found[2]] if found else [])
    parts = []
    for (start, end), numbers in sorted(families.items()):
        if len(numbers) > 1:
            parts.append(f"{start}[{','.join(_spans(numbers))}]{end}")
        else:
            parts.append(f"{start}{numbers[0]}{end}" if numbers else start)
    return ",".join(parts)


def _spans(numbers: list[str]) -> Iterable[str]:
    runs: list[list[str]] = []
    for number in sorted(numbers, key=lambda each: (len(each), each)):
        if runs and str(int(runs[-1][-1]) + 1).zfill(len(runs[-1][0])) == number:
            runs[-1].append(number)
        else:
            runs.append([number])
    return (f"{run[0]}-{run[-1]}" if run[1:] else run[0] for run in runs)


def expand(text: str) -> list[str]:
    """Return the names in such a list. Raises ValueError, whose text reads "cause. Cure"."""
    if not re.fullmatch(rf"{_NAME}(,{_NAME})*", text):
        raise ValueError(f"'{text}' is no list of nodes. Write it like n[1-4,7],gpu1")
    names: list[str] = []
    for name in re.findall(_NAME, text):
        pieces = re.split(r"\[(.*?)\]", name)
        choices = [_numbers(piece) if place % 2 else [piece] for place, piece in enumerate(pieces)]
        if len(names) + prod(map(len, choices)) > _MOST:
            raise ValueError(f"'{name}' makes more than {_MOST:,} nodes. Check its numbers")
        names += map("".join, product(*choices))
    return list(dict.fromkeys(names))


def _numbers(spans: str) -> list[str]:
    numbers: list[str] = []
    for span in spans.split(","):
        found = re.fullmatch(r"([0-9]{1,18})(?:-([0-9]{1,18}))?", span)
        if not found or not 0 <= int(found[2] or found[1]) - int(found[1]) < _MOST - len(numbers):
            raise ValueError(f"'{span}' is no range of node numbers. Write it like 1-4, the lower first")
        numbers += (str(each).zfill(len(found[1])) for each in range(int(found[1]), int(found[2] or found[1]) + 1))
    return numbers
