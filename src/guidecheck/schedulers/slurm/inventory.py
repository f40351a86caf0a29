"""Lists Slurm's partitions and nodes."""

import math
import re
from collections.abc import Sequence
from typing import Any

from guidecheck.done import Ask, Lasting, output_of
from guidecheck.errors import SiteError
from guidecheck.regex import lazy_regex
from guidecheck.schedulers.inventory import (
    Capacity,
    Inventory,
    JobSpec,
    Node,
    Partition,
    count_gres,
    kind_of_node,
    whole_minutes,
)
from guidecheck.schedulers.slurm.options import parse_time
from guidecheck.schedulers.slurm.request import read_request
from guidecheck.schedulers.slurm.saved import read_policy

# A mark after the state may say that the node is asleep (~), waking (#) or planned for a job (-). With * it is silent.
_UP = lazy_regex(r"(idle|mixed|allocated|completing|planned)[~#%+-]*")
# In a reservation, an idle node is `reserved`. In one for maintenance it is `maint`, and a busy one has a $.
_RESERVED = lazy_regex(r"(maint|reserved)[~#%+-]*|(idle|mixed|allocated|completing|planned)\+?\$")

#: A snapshot's limits, as Slurm names them. `saved.py` reads those that concern accounts.
LIMITS = {
    "min_nodes": "MinNodes",
    "max_nodes": "MaxNodes",
    "max_cpus_per_node": "MaxCPUsPerNode",
    "max_memory_per_node": "MaxMemPerNode",
    "max_memory_per_cpu": "MaxMemPerCPU",
}


class SlurmInventory(Inventory):
    """Ask sinfo and scontrol for the partitions and nodes."""

    def partitions(self, ask: Ask) -> list[Partition]:
        rows = _sinfo(ask, "-N", "-o", "%R|%N|%T|%G|%c|%m|%f|%E", fields=8)
        # sinfo gives a partition once for each kind of node in it, and one without nodes only without -N.
        found = {row[0].rstrip("*"): row for row in _sinfo(ask, "-o", "%P|%a|%l", fields=3)}
        return [
            Partition(
                name,
                "inactive" if state == "inact" else state,
                parse_time(limit) or math.inf,
                tuple(_node(*row[1:]) for row in rows if row[0] == name),
                is_default=marked.endswith("*"),
            )
            for name, (marked, state, limit) in found.items()
        ]

    def reservation_of(self, options: Sequence[str], script: str) -> str:
        return read_request("sbatch", options, script, {}).values.get("reservation", "")

    def reserved_nodes(self, ask: Ask, reservation: str) -> list[str]:
        shown = {each.get("ReservationName"): each for each in _shown(ask, "reservation")}
        names = reservation.split(",")
        if not (active := [shown[name] for name in names if shown.get(name, {}).get("State") == "ACTIVE"]):
            fault = f"begins at {shown[names[0]].get('StartTime')}" if names[0] in shown else "does not exist"
            raise SiteError(f"The reservation {names[0]} {fault}. See `submit.reservation`.")
        return output_of(ask, "scontrol", "show", "hostnames", ",".join(each["Nodes"] for each in active)).split()

    def partition_names(self, ask: Ask) -> list[str]:
        return sorted({row[0] for row in _sinfo(ask, "-o", "%R|%a", fields=2)})

    def qos_names(self, ask: Ask) -> list[str]:
        done = ask(Lasting(["sacctmgr", "--noheader", "--parsable2", "show", "qos", "format=name"], may_fail=True))
        return [] if done.status else done.stdout.lower().split()

    def submission(self, ask: Ask, job: JobSpec) -> list[str]:
        options = {
            "partition": job.partition,
            "nodelist": ",".join(job.hosts),
            "nodes": job.nodes if job.node or job.nodes > 1 else None,
            "gres": job.gpus and f"gpu:{job.gpus}",
            "time": job.time and ("UNLIMITED" if job.time == math.inf else math.ceil(job.time / 60)),
        }
        # These come last, and so win: the answer is read from them.
        logs = [f"--output={job.stdout.replace('%', '%%')}", f"--error={job.stderr.replace('%', '%%')}"]
        named = [f"--{name}={value}" for name, value in options.items() if value]
        return ["sbatch", *named, *job.args, *logs, job.script]

    def capacity(self, ask: Ask) -> Capacity:
        partitions = {}
        for said in _shown(ask, "partition"):
            if name := said.get("PartitionName"):
                limits = {
                    key: int(said[word]) or None for key, word in LIMITS.items() if said.get(word, "").isdecimal()
                }
                partitions[name] = dict(
                    default=said.get("Default") == "YES",
                    state=said.get("State", "up").lower(),
                    max_time=whole_minutes(parse_time(said.get("MaxTime", ""))),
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
                    "gres": count_gres(re.sub(r"\([^)]*\)", "", said.get("Gres", "")).split(",")),
                    "features": sorted(said.get("AvailableFeatures", "").split(",")),
                }
        if unknown := {owner for owners in members.values() for owner in owners} - partitions.keys():
            raise SiteError(f"A node is in the partition {min(unknown)}, which the scheduler did not list.")
        more, policy = read_policy(ask)
        if more.keys() != partitions.keys():
            raise SiteError("The scheduler listed other partitions when it was asked again.")
        return Capacity({name: keys | more[name] for name, keys in partitions.items()}, nodes, members, policy)


def _shown(ask: Ask, what: str) -> list[dict[str, Any]]:
    done = ask(["scontrol", "-a", "-o", "show", what])
    if done.status:
        raise SiteError(f"scontrol failed: {(done.stderr or done.stdout).strip()[-500:]}")
    # The first of a key counts: a node's Reason, near the end, is free text.
    return [dict(reversed(re.findall(r"(\w+)=(\S*)", line))) for line in done.stdout.splitlines()]


def _sinfo(ask: Ask, *options: str, fields: int) -> list[list[str]]:
    lines = output_of(ask, "sinfo", "-a", "-h", *options).splitlines()
    return [row for line in lines if len(row := line.split("|", fields - 1)) == fields]


def _node(name: str, state: str, gres: str, cpus: str, memory: str, features: str, reason: str) -> Node:
    entries = re.sub(r"\([^)]*\)", "", gres).split(",")
    return Node(
        name,
        state if reason in ("", "none") else f"{state}: {reason}",
        is_up=bool(_UP.fullmatch(state)),
        is_full=state.startswith("allocated"),
        gres=tuple(entry for entry in entries if re.search(r":\d+$", entry)),
        is_reserved=bool(_RESERVED.fullmatch(state)),
        kind=kind_of_node(
            cpus, int(memory) if memory.isdecimal() else None, *sorted({*features.split(",")} - {"(null)"})
        ),
    )
