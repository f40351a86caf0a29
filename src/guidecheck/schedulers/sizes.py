"""Measures a request in nodes, GPUs and array tasks, and finds the sizes at which it fits a site's limits."""

import re
from typing import NamedTuple, Protocol

from guidecheck.schedulers.forms import count_range


class SizeLimits(Protocol):
    """Hold the most that one job may ask for. A site file's `limits` is one."""

    nodes: int
    gpus: int
    array: int


class Size(NamedTuple):
    """Hold a job's size, in fields named as the limits that cap them. Nodes and GPUs are those of one array task."""

    nodes: int
    gpus: int
    array: int

    def over(self, limits: SizeLimits) -> dict[str, int]:
        """Return the counts that are above their limits, by name."""
        return {name: count for name, count in self._asdict().items() if count > getattr(limits, name)}


def smaller_sizes(asked: Size, limits: SizeLimits) -> list[Size]:
    """Return the sizes to try, best first. There is none if a limit of 0 forbids what is asked for.

    Fewer nodes with all their GPUs come first, since scripts often spell out the GPUs of a node. A partition
    that wants several nodes may still take the second size, which has fewer GPUs on each.
    """
    if any(getattr(limits, name) == 0 for name in asked.over(limits)):
        return []
    nodes, array = min(asked.nodes, limits.nodes), min(asked.array, limits.array)
    if not asked.gpus or (nodes == asked.nodes and asked.gpus <= limits.gpus):
        return [Size(nodes, asked.gpus, array)]
    each = -(-asked.gpus // asked.nodes)
    counts = (max(min(nodes, limits.gpus // each), 1), min(nodes, limits.gpus))
    sizes = (Size(count, min(count * min(each, limits.gpus // count), asked.gpus), array) for count in counts)
    return list(dict.fromkeys(sizes))


def first_indices(text: str, count: int) -> str:
    """Return the first `count` indices of an array such as `1-99:2,200%4`, written in the same form."""
    indices, percent, at_once = text.partition("%")
    kept = []
    for span in re.finditer(r"(\d{1,30})(?:-(\d{1,30}))?(?::(\d{1,30}))?", indices):
        if not (taken := min(count_range(span[0]), count)):
            continue
        first, step = int(span[1]), max(int(span[3] or 1), 1)
        kept.append(f"{first}-{first + (taken - 1) * step}{f':{step}' * (step > 1)}" if span[2] else span[1])
        count -= taken
    return ",".join(kept) + percent + at_once
