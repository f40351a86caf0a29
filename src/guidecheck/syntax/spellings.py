"""Finds what a misspelt name plainly means: its case is wrong, a folder in it is doubled, or a letter has slipped."""

from collections.abc import Iterable
from typing import Literal

_MOST_PARTS = 12


def with_folders(modules: Iterable[str]) -> Iterable[str]:
    split = (module.split("/") for module in modules)
    return ("/".join(parts[:end]) for parts in split for end in range(1, len(parts) + 1))


def plain_spellings(name: str, modules: Iterable[str]) -> list[str]:
    """Return each module, or folder of modules, that the name may plainly mean. If it exists, that is only itself."""
    paths = set(with_folders(modules))
    if name in paths:
        return [name]
    readings = undoubled(name)
    return sorted(path for path in paths if path.lower() in readings)


def undoubled(name: str) -> set[str]:
    """Return the name in small letters, and all that is left of it as repeats such as `apps/apps` are taken out."""
    found = [tuple(name.lower().split("/"))]
    for parts in found if len(found[0]) <= _MOST_PARTS else ():
        for size in range(1, len(parts) // 2 + 1):
            for at in range(len(parts) - 2 * size + 1):
                shorter = parts[:at] + parts[at + size :]
                if parts[at : at + size] == parts[at + size : at + 2 * size] and shorter not in found:
                    found.append(shorter)
    return {"/".join(parts) for parts in found}


def is_one_slip(typed: str, meant: str) -> bool:
    """Return whether one letter was left out, added or changed, or two neighbours were swapped."""
    if typed == meant or abs(len(typed) - len(meant)) > 1:
        return False
    at = _first_difference(typed, meant)
    left, right = typed[at:], meant[at:]
    return left[1:] == right[1:] or left[1:] == right or left == right[1:] or is_swap(typed, meant)


def is_swap(typed: str, meant: str) -> bool:
    """Return whether two neighbouring letters were swapped, and nothing else."""
    at = _first_difference(typed, meant)
    return typed != meant and typed[at : at + 2][::-1] + typed[at + 2 :] == meant[at:]


def inner_slip(typed: str, meant: str) -> Literal["", "swapped", "changed", "length"]:
    """Return which one slip, if any, lies between two words' ends. One at an end tends to make another word."""
    if typed[:1] + typed[-1:] != meant[:1] + meant[-1:] or not is_one_slip(typed, meant):
        return ""
    return "swapped" if is_swap(typed, meant) else "changed" if len(typed) == len(meant) else "length"


def _first_difference(one: str, other: str) -> int:
    shorter = min(len(one), len(other))
    return next((at for at in range(shorter) if one[at] != other[at]), shorter)
