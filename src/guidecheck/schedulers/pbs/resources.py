"""Reads the resources of `-l`: their amounts, their chunks, and what those add up to."""

import re
from collections.abc import Mapping
from typing import NamedTuple

from guidecheck.regex import lazy_regex
from guidecheck.schedulers.pbs import options as pbs

TIMES = ("walltime", "cput", "pcput", "min_walltime", "max_walltime")
#: The resources that belong to a chunk, on any OpenPBS. `select` and `place` are refused beside them.
OF_CHUNKS = ("ncpus", "mem", "vmem", "mpiprocs", "ompthreads", "arch", "host", "vnode", "naccelerators")
_SIZE = lazy_regex(r"(\d{1,18})([kmgtp]?)([bw]?)", re.IGNORECASE | re.ASCII)


class Chunk(NamedTuple):
    """Hold one part of a `select`: what each of `number` chunks needs on one node."""

    number: int
    needs: dict[str, str]


def amount(name: str, value: str) -> float | None:
    """Return a resource's value in seconds, bytes or units, or None if it is no amount."""
    if name in TIMES:
        return pbs.parse_time(value)
    if not (found := _SIZE.fullmatch(value)):
        return None
    return (int(found[1]) << 10 * " kmgtp".index(found[2].lower() or " ")) * (8 if found[3].lower() == "w" else 1)


def chunks(resources: Mapping[str, str]) -> list[Chunk]:
    """Return a request's chunks. As in OpenPBS, `nodes=2:ppn=4` and a plain `ncpus=4` stand for some."""
    text = resources.get("select") or resources.get("nodes", "").replace(":ppn=", ":ncpus=")
    if not text:
        needs = {name: value for name, value in resources.items() if name in (*OF_CHUNKS, "ngpus")}
        return [Chunk(1, needs)] if needs else []
    return [
        Chunk(pbs.count_chunks(part)[0], pbs.pairs(each for each in part.split(":") if "=" in each))
        for part in text.split("+")
        if part
    ]


def totals(resources: Mapping[str, str]) -> dict[str, float]:
    """Return the amounts that a queue's limits apply to. One that some chunk leaves to a default is left out."""
    parts = chunks(resources)
    found: dict[str, float] = {}
    if "select" in resources or "nodes" in resources:
        found["nodect"] = sum(chunk.number for chunk in parts)
        for name in parts[0].needs if parts else ():
            each = [amount(name, chunk.needs.get(name, "")) for chunk in parts]
            if None not in each:
                found[name] = sum(chunk.number * (one or 0) for chunk, one in zip(parts, each, strict=True))
    whole = {name: amount(name, value) for name, value in resources.items() if name not in ("select", "nodes")}
    return found | {name: value for name, value in whole.items() if value is not None}


def placement(resources: Mapping[str, str]) -> list[str]:
    """Return the words of `place`, such as `scatter` and `excl`."""
    return resources.get("place", "scatter" if "nodes" in resources else "").lower().split(":")
