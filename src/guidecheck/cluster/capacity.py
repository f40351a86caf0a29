"""A scheduler's partitions, limits and kinds of node, for a snapshot."""

import math
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from typing import Any

from guidecheck.cluster.pbs import detect
from guidecheck.cluster.pbs_inventory import PbsInventory
from guidecheck.cluster.pbs_wrappers import Wrapper
from guidecheck.cluster.scheduler import Ask
from guidecheck.errors import SiteError
from guidecheck.sites.snapshot import WORD, NodeGroup, SavedPartition
from guidecheck.syntax.slurm import parse_time

#: A snapshot's limits, as Slurm names them. Nothing else is read: the rest names groups and accounts.
LIMITS = {
    "min_nodes": "MinNodes",
    "max_nodes": "MaxNodes",
    "max_cpus_per_node": "MaxCPUsPerNode",
    "max_memory_per_node": "MaxMemPerNode",
    "max_memory_per_cpu": "MaxMemPerCPU",
}


def ask_capacity(scheduler: str, ask: Ask) -> dict[str, Any]:
    """The keys of a snapshot that concern the scheduler. Raises SiteError on a partial answer."""
    partitions, nodes, members = (
        _pbs(ask) if scheduler == "pbs" and not isinstance(detect(ask), Wrapper) else _slurm(ask)
    )
    if not partitions or not nodes:
        raise SiteError("The scheduler listed no partition, or no node.")
    counts = Counter(
        NodeGroup(partitions=tuple(sorted(members[name])), count=1, **kind).model_dump_json()
        for name, kind in nodes.items()
    )
    groups = [NodeGroup.model_validate_json(kind).model_copy(update={"count": counts[kind]}) for kind in sorted(counts)]
    return {"scheduler": scheduler, "partitions": partitions, "nodes": groups}


_Answer = tuple[dict[str, SavedPartition], dict[str, dict[str, Any]], Mapping[str, set[str]]]


def _slurm(ask: Ask) -> _Answer:
    partitions = {}
    for line in _lines(ask, "scontrol", "-a", "-o", "show", "partition"):
        said = dict(re.findall(r"(\w+)=(\S*)", line))
        if name := said.get("PartitionName"):
            limits = {key: int(said[word]) or None for key, word in LIMITS.items() if said.get(word, "").isdecimal()}
            partitions[name] = SavedPartition(
                default=said.get("Default") == "YES",
                state=said.get("State", "up").lower(),
                max_time=_minutes(parse_time(said.get("MaxTime", ""))),
                **limits,
            )
    nodes, members = {}, defaultdict(set)
    for line in _lines(ask, "sinfo", "-a", "-h", "-N", "-e", "-o", "%R|%N|%c|%m|%z|%G|%f"):
        if found := re.fullmatch(r"(.+?)\|(.+?)\|(\d+)\|(\d+)\|(.*?)\|(.*?)\|(.*)", line):
            owner, name, cpus, memory, layout, gres, features = found.groups()
            members[name].add(owner)
            nodes[name] = {
                "cpus": int(cpus) or None,
                "memory": int(memory) or None,
                "layout": layout.split(":") if re.fullmatch(r"[1-9]\d*(:[1-9]\d*){2}", layout) else None,
                "gres": _gres(re.sub(r"\([^)]*\)", "", gres).split(",")),
                "features": sorted(word for word in features.split(",") if re.fullmatch(WORD, word)),
            }
    if unknown := {owner for owners in members.values() for owner in owners} - partitions.keys():
        raise SiteError(f"sinfo lists the partition {min(unknown)}, but scontrol does not.")
    return partitions, nodes, members


def _pbs(ask: Ask) -> _Answer:
    queues, members = PbsInventory().partitions(ask), defaultdict(set)
    for queue in queues:
        for node in queue.nodes:
            members[node.name].add(queue.name)
    partitions = {
        queue.name: SavedPartition(default=queue.is_default, state=queue.state, max_time=_minutes(queue.max_time))
        for queue in queues
    }
    return partitions, {node.name: {"gres": _gres(node.gres)} for queue in queues for node in queue.nodes}, members


def _lines(ask: Ask, *argv: str) -> list[str]:
    done = ask(argv)
    if done.status:
        raise SiteError(f"{argv[0]} failed: {done.stderr.strip()}")
    return done.stdout.splitlines()


def _minutes(seconds: float | None) -> int | None:
    return math.ceil(seconds / 60) if seconds and seconds < math.inf else None


def _gres(entries: Iterable[str]) -> dict[str, int]:
    counts: Counter[str] = Counter()
    for entry in entries:
        if found := re.fullmatch(r"(\w[\w.+:-]*?)(?::(\d+)([KMGTP]?))?", entry.replace(":no_consume", "")):
            counts[found[1]] += int(found[2] or 1) << 10 * " KMGTP".index(found[3] or " ")
    return dict(sorted((+counts).items()))
