"""Slurm's partitions and nodes."""

import math
import re

from guidecheck.cluster.inventory import JobSpec, Node, Partition
from guidecheck.cluster.scheduler import Ask
from guidecheck.errors import SiteError
from guidecheck.syntax.slurm import parse_time

# A mark after the state may say that the node is asleep (~), waking (#) or planned for a job (-). With * it is silent.
_UP = re.compile(r"(idle|mixed|allocated|completing|planned)[~#%+-]*")


class SlurmInventory:
    def partitions(self, ask: Ask) -> list[Partition]:
        rows = _sinfo(ask, "-N", "-o", "%R|%N|%T|%G|%E", fields=5)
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

    def submission(self, ask: Ask, order: JobSpec) -> list[str]:
        options = {
            "partition": order.partition,
            "nodelist": order.node,
            "nodes": order.nodes if order.node or order.nodes > 1 else None,
            "gres": order.gpus and f"gpu:{order.gpus}",
            "time": order.time and ("UNLIMITED" if order.time == math.inf else math.ceil(order.time / 60)),
        }
        # These come last, and so win: the answer is read from them.
        logs = [f"--output={order.stdout.replace('%', '%%')}", f"--error={order.stderr.replace('%', '%%')}"]
        named = [f"--{name}={value}" for name, value in options.items() if value]
        return ["sbatch", *named, *order.args, *logs, order.script]


def _sinfo(ask: Ask, *options: str, fields: int) -> list[list[str]]:
    done = ask(["sinfo", "-a", "-h", *options])
    if done.status:
        raise SiteError(f"sinfo failed: {done.stderr.strip()}")
    return [row for line in done.stdout.splitlines() if len(row := line.split("|", fields - 1)) == fields]


def _node(name: str, state: str, gres: str, reason: str) -> Node:
    entries = re.sub(r"\([^)]*\)", "", gres).split(",")
    return Node(
        name,
        state if reason in ("", "none") else f"{state}: {reason}",
        is_up=bool(_UP.fullmatch(state)),
        is_full=state.startswith("allocated"),
        gres=tuple(entry for entry in entries if re.search(r":\d+$", entry)),
    )
