"""Reads a cluster's configuration from qconf. What the site does not show is empty."""

import math
import re
from collections.abc import Sequence
from fnmatch import fnmatchcase
from functools import cached_property
from typing import NamedTuple

from guidecheck.done import Ask, Lasting
from guidecheck.schedulers.grid_engine import options as sge

Record = dict[str, str]


class Resource(NamedTuple):
    """Hold what Grid Engine calls a complex."""

    shortcut: str
    kind: str  # INT, MEMORY, TIME and so on
    #: NO, YES for each slot, JOB for the whole job, or HOST for each of its hosts.
    consumable: str


def records(text: str, first: str) -> list[Record]:
    """Return the records in lines of a name and a value. Each begins at the name `first`."""
    found: list[Record] = []
    for name, value in re.findall(r"(?m)^(\w+)[ \t]+(.*?)[ \t]*$", re.sub(r"\\\n\s*", "", text)):
        if name == first:
            found.append({})
        if found:
            found[-1][name] = value
    return found


def on_any_host(value: str) -> list[str]:
    """Return the values in a queue's `16,[@big=64]`: the usual one, and those of some of its hosts."""
    return [value.partition("[")[0].strip(", "), *re.findall(r"\[[^=\]]*=([^\]]*)\]", value)]


def matching(names: Sequence[str], patterns: str) -> list[str]:
    """Return the names that a list such as `short,*.q@node1` selects. An expression with `!` or `&` selects all."""
    wanted = [each.partition("@")[0] or "*" for each in re.split(r"[,|]", patterns)]
    return [name for name in names if re.search("[!&(]", patterns) or any(fnmatchcase(name, each) for each in wanted)]


def longest_time(queue: Record) -> float:
    """Return the most seconds that a job may run on any of a queue's hosts."""
    return max(sge.parse_time(each) or math.inf for each in on_any_host(queue.get("h_rt", "")))


def most_slots(queue: Record) -> int:
    """Return the most slots that a queue has on one host."""
    return max(int(each) if each.isdecimal() else 1 for each in on_any_host(queue.get("slots", "")))


def environments_of(queue: Record) -> list[str]:
    """Return the parallel environments that a queue offers."""
    names = (name for each in on_any_host(queue.get("pe_list", "")) for name in re.findall(r"[^\s,]+", each))
    return [name for name in dict.fromkeys(names) if name != "NONE"]


class Settings:
    """Answer questions about the configuration. Each is put to the site once a run."""

    def __init__(self, ask: Ask) -> None:
        self._ask = ask

    def _show(self, *arguments: str) -> str:
        done = self._ask(Lasting(["qconf", *arguments]))
        return "" if done.status else done.stdout

    @cached_property
    def cluster(self) -> Record:
        return next(iter(records(self._show("-sconf"), "execd_spool_dir")), {})

    @cached_property
    def queues(self) -> dict[str, Record]:
        return {each["qname"]: each for each in records(self._show("-sq", "*"), "qname")}

    @cached_property
    def resources(self) -> dict[str, Resource]:
        rows = (line.split() for line in self._show("-sc").splitlines() if not line.startswith("#"))
        return {row[0]: Resource(row[1], row[2], row[5]) for row in rows if len(row) > 5}

    @property
    def gpu_resource(self) -> str:
        """Return the name of the resource that counts GPUs, or ""."""
        return next((name for name, each in self.resources.items() if sge.is_gpu(name) and each.consumable != "NO"), "")

    @property
    def flush_time(self) -> float:
        """Return the most seconds for which the end of a job is kept from qacct."""
        given = sge.pairs(self.cluster.get("reporting_params", ""))
        seconds = sge.parse_time(given.get("accounting_flush_time") or given.get("flush_time", ""))
        return 15 if seconds is None else seconds

    def chosen(self, patterns: str = "") -> list[Record]:
        """Return the queues that the value of -q selects, or all of them."""
        return [self.queues[name] for name in matching(list(self.queues), patterns)]

    def environment(self, name: str) -> Record:
        """Return the settings of a parallel environment."""
        return next(iter(records(self._show("-sp", name), "pe_name")), {})

    def are_closed(self, queues: Sequence[str]) -> bool:
        """Return whether these queues are disabled or suspended on all their hosts."""
        every = ["qselect", "-q", ",".join(queues)]
        hosts, closed = (self._ask(Lasting(argv, may_fail=True)).stdout for argv in (every, [*every, "-qs", "ds"]))
        return bool(closed) and closed == hosts

    def hosts(self) -> list[str]:
        return self._show("-sel").split()

    def instance(self, queue: str, host: str) -> Record:
        """Return a queue's settings as they are on one of its hosts."""
        return next(iter(records(self._show("-sq", f"{queue}@{host}"), "qname")), {})

    def host(self, name: str) -> Record:
        return next(iter(records(self._show("-se", name), "hostname")), {})

    @cached_property
    def projects(self) -> list[str]:
        return self._show("-sprjl").split()
