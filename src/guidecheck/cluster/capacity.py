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
    for said in _shown(ask, "partition"):
        if name := said.get("PartitionName"):
            limits = {key: int(said[word]) or None for key, word in LIMITS.items() if said.get(word, "").isdecimal()}
            partitions[name] = SavedPartition(
                default=said.get("Default") == "YES",
                state=said.get("State", "up").lower(),
                max_time=_minutes(parse_time(said.get("MaxTime", ""))),
                **limits,
            )
    nodes, members = {}, {}
    # `sinfo -N` takes many seconds over thousands of nodes.
    for said in _shown(ask, "node"):
        if "NodeName" in said and said.get("Partitions"):
            layout = [said.get(key, "0") for key in ("Sockets", "CoresPerSocket", "ThreadsPerCore")]
            members[said["NodeName"]] = set(said["Partitions"].split(","))
            nodes[said["NodeName"]] = {
                "cpus": said.get("CPUTot"),
                "memory": said.get("RealMemory"),
                "layout": None if "0" in layout else layout,
                "gres": _gres(re.sub(r"\([^)]*\)", "", said.get("Gres", "")).split(",")),
                "features": sorted(filter(re.compile(WORD).fullmatch, said.get("AvailableFeatures", "").split(","))),
            }
    if unknown := {owner for owners in members.values() for owner in owners} - partitions.keys():
        raise SiteError(f"A node is in the partition {min(unknown)}, which the scheduler did not list.")
    return partitions, nodes, members


def _pbs(ask: Ask) -> _Answer:
    queues, members = PbsInventory().partitions(ask), defaultdict(set)
    for queue in queues:
        for node in queue.nodes:
            members[node.name].add(queue.name)
    partitions = {
        queue.name: SavedPartition.model_validate(
            {"default": queue.is_default, "state": queue.state, "max_time": _minutes(queue.max_time)}
        )
        for queue in queues
    }
    return partitions, {node.name: {"gres": _gres(node.gres)} for queue in queues for node in queue.nodes}, members


def _shown(ask: Ask, what: str) -> list[dict[str, Any]]:
    done = ask(["scontrol", "-a", "-o", "show", what])
    if done.status:
        raise SiteError(f"scontrol failed: {(done.stderr or done.stdout).strip()[-500:]}")
    # The first of a key counts: a node's Reason, near the end, is free text.
    return [dict(reversed(re.findall(r"(\w+)=(\S*)", line))) for line in done.stdout.splitlines()]


def _minutes(seconds: float | None) -> int | None:
    return math.ceil(seconds / 60) if seconds and seconds < math.inf else None


def _gres(entries: Iterable[str]) -> dict[str, int]:
    counts: Counter[str] = Counter()
    for entry in entries:
        if found := re.fullmatch(r"(\w[\w.+:-]*?)(?::(\d+)([KMGTP]?))?", entry.replace(":no_consume", "")):
            counts[found[1]] += int(found[2] or 1) << 10 * " KMGTP".index(found[3] or " ")
    return dict(sorted((+counts).items()))
