"""Reads a cluster's queues from bqueues, and its hosts from bhosts."""

import math
import re
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from guidecheck.done import Ask, Lasting
from guidecheck.errors import SiteError
from guidecheck.schedulers.inventory import Capacity, Node, Partition, whole_minutes

_STATES = {"Open:Active": "up", "Open:Inact": "down", "Closed:Active": "drain", "Closed:Inact": "inactive"}
_FULL = ("closed_Full", "closed_Excl", "closed_Busy", "closed_Cu_excl")


@dataclass(frozen=True)
class Queue:
    """Hold a queue's limits. Times are in seconds, and None is no limit."""

    name: str
    state: str = "up"
    is_default: bool = False
    default_time: float | None = None
    max_time: float | None = None
    min_tasks: int = 1
    max_tasks: int | None = None
    #: The hosts and groups that serve it. A `~` leaves one out.
    hosts: Sequence[str] = ("all",)


def read_queues(ask: Ask) -> dict[str, Queue]:
    """Return the queues by name. Raises SiteError if they cannot be read."""
    done = ask(Lasting(["bqueues", "-l"]))
    queues = [_queue(text) for text in re.split(r"(?m)^QUEUE: *", done.stdout)[1:]]
    if done.status or not queues:
        raise SiteError(f"bqueues gave no list of queues: {(done.stderr + done.stdout).strip()[-500:]}")
    return {queue.name: queue for queue in queues}


def _queue(text: str) -> Queue:
    name = text.partition("\n")[0].strip()
    if not (status := re.search(r"\b(Open|Closed):(Active|Inact)", text)):
        raise SiteError(f"bqueues shows the queue {name} in a state that guidecheck does not know.")
    before, heading, maximum = text.partition("MAXIMUM LIMITS:")
    defaults, maximum = (before, maximum) if heading else ("", text)
    found = re.search(r"(?m)^ *(?:TASK|PROC)LIMIT *\n *(\d+(?: +\d+)*) *$", maximum)
    tasks = [int(word) for word in found[1].split()] if found else []
    hosts = re.search(r"(?m)^HOSTS: *(.*)", text)
    return Queue(
        name,
        _STATES[status[0]],
        bool(re.search(r"This is (the|one of the) default queue", " ".join(text.split()))),
        _run_limit(defaults),
        _run_limit(maximum),
        tasks[0] if tasks[1:] else 1,
        tasks[-1] if tasks else None,
        re.sub(r"^all hosts.*", "all", hosts[1]).split() if hosts else ["all"],
    )


def _run_limit(text: str) -> float | None:
    """Return the time below RUNLIMIT, which may share its line with CPULIMIT."""
    if not (found := re.search(r"(?m)^ *(CPULIMIT +)?RUNLIMIT\b.*\n(.*)", text)):
        return None
    if not (minutes := re.findall(r"(\d+(?:\.\d+)?) min", found[2])[bool(found[1]) :]):
        raise SiteError(f"bqueues shows a RUNLIMIT that guidecheck cannot read: {found[2].strip()}")
    return float(minutes[0]) * 60


def read_hosts(ask: Ask, names: Sequence[str] = ()) -> dict[str, tuple[str, int]]:
    """Return the state and the slots of these hosts and groups' hosts, or of all. No limit on slots is 0."""
    done = ask(Lasting(["bhosts", "-w", "-X", *names]))
    heading, *rows = [line.split() for line in done.stdout.splitlines() if line.strip()] or [[]]
    if done.status or heading[:4] != ["HOST_NAME", "STATUS", "JL/U", "MAX"]:
        raise SiteError(f"bhosts gave no list of hosts: {(done.stderr + done.stdout).strip()[-500:]}")
    return {row[0]: (row[1], int(row[3]) if row[3].isdecimal() else 0) for row in rows if len(row) > 3}


def hosts_of(ask: Ask, queue: Queue) -> dict[str, tuple[str, int]]:
    """Return the hosts that serve a queue, as `read_hosts` does. Those of other clusters are left out."""
    names = [re.sub(r"/?!?(\+\d*)?$", "", word) for word in queue.hosts if "@" not in word and word != "none"]
    wanted, unwanted = [name for name in names if name[:1] != "~"], [name[1:] for name in names if name[:1] == "~"]
    hosts = read_hosts(ask, () if {"all", "others"} & {*wanted} else wanted) if wanted else {}
    left_out = read_hosts(ask, unwanted) if unwanted else {}
    return {name: host for name, host in hosts.items() if name not in left_out}


def _count_gpus(ask: Ask) -> Counter[str]:
    """Return each host's GPUs. bhosts has a row for each, and names the host in the first."""
    counts: Counter[str] = Counter()
    host = ""
    for found in re.finditer(r"(?m)^(\S*) +\d+ +\S", ask(Lasting(["bhosts", "-w", "-gpu"], may_fail=True)).stdout):
        counts[host := found[1] or host] += 1
    return counts


def list_partitions(ask: Ask) -> list[Partition]:
    gpus = _count_gpus(ask)

    def node(name: str, state: str) -> Node:
        return Node(name, state, state in ("ok", *_FULL), state in _FULL, (f"gpu:{gpus[name]}",) * bool(gpus[name]))

    return [
        Partition(
            queue.name,
            queue.state,
            queue.max_time or math.inf,
            tuple(node(name, state) for name, (state, _) in hosts_of(ask, queue).items()),
            queue.is_default,
        )
        for queue in read_queues(ask).values()
    ]


def with_limits(ask: Ask, capacity: Capacity) -> Capacity:
    """Return what a snapshot saves, with each queue's other limits and each host's slots."""
    for queue in read_queues(ask).values():
        limits = {"TASKLIMIT": f"{queue.min_tasks}-{queue.max_tasks}"} if queue.max_tasks else {}
        capacity.partitions[queue.name] |= {"default_time": whole_minutes(queue.default_time), "limits": limits}
    for name, (_, slots) in read_hosts(ask).items():
        capacity.nodes.get(name, {})["cpus"] = slots or None
    return capacity


def saved_queues(snapshot: Mapping[str, Any]) -> dict[str, Queue]:
    """Return the queues that a snapshot has saved."""
    queues = {}
    for name, saved in snapshot["partitions"].items():
        tasks = re.fullmatch(r"(\d{1,9})-(\d{1,9})", (saved.get("limits") or {}).get("TASKLIMIT", ""))
        least, most = (int(tasks[1]), int(tasks[2])) if tasks else (1, None)
        queues[name] = Queue(name, max_time=(saved.get("max_time") or 0) * 60 or None, min_tasks=least, max_tasks=most)
    return queues
