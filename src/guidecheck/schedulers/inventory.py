"""Defines what a site's checks and snapshots ask of a scheduler, beyond following jobs."""

import math
import re
from abc import abstractmethod
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, Protocol

from guidecheck.done import Ask

#: A snapshot is shared, so an account or a QoS that has the user's name is saved under that of the rehearsal's user.
OWN_NAME = "student"


@dataclass(frozen=True)
class Node:
    """Hold a compute node's state and its GPUs."""

    name: str
    state: str  # the scheduler's own word, with its reason
    is_up: bool
    is_full: bool = False
    #: As Slurm writes them: `gpu:a100:4`.
    gres: tuple[str, ...] = ()
    #: It would be up, but is kept for a reservation.
    is_reserved: bool = False
    #: What else the scheduler says that it has, such as cores and memory, in words that are only compared.
    kind: str = ""
    #: The host that it is on, where that may have another name.
    host: str = ""

    @property
    def hardware(self) -> str:
        """Return a text that is the same for nodes that are alike."""
        return " ".join(filter(None, [self.kind, *sorted(self.gres)]))

    @property
    def gpus(self) -> int:
        return sum(int(entry.rpartition(":")[2]) for entry in self.gres if entry.startswith("gpu:"))


@dataclass(frozen=True)
class Partition:
    """Hold a partition, or a queue, with its nodes."""

    name: str
    state: str  # up, down, drain or inactive
    max_time: float
    nodes: tuple[Node, ...]
    is_default: bool = False


@dataclass(frozen=True)
class JobSpec:
    """Describe a job that a check submits."""

    script: str
    stdout: str
    stderr: str
    partition: str | None = None
    node: str | None = None
    nodes: int = 1
    gpus: int = 0  # on each node
    time: float | None = None
    args: Sequence[str] = ()
    #: The other of its two nodes, if both are named.
    partner: str | None = None

    @property
    def hosts(self) -> tuple[str, ...]:
        """Return the nodes that it must run on."""
        return tuple(filter(None, [self.node, self.partner]))


class Capacity(NamedTuple):
    """Hold a cluster's partitions and nodes by name, each with the keys that a snapshot saves."""

    partitions: dict[str, dict[str, Any]]
    nodes: dict[str, dict[str, Any]]
    #: The partitions that each node is in.
    members: Mapping[str, set[str]]
    #: The snapshot's keys for settings, QoS and associations.
    policy: Mapping[str, Any] = {}


class Inventory(Protocol):
    """Answer what checks and snapshots ask. A query that gets no answer raises SiteError."""

    @abstractmethod
    def partitions(self, ask: Ask) -> list[Partition]:
        """Return every partition, with its nodes."""

    @abstractmethod
    def submission(self, ask: Ask, job: JobSpec) -> list[str]:
        """Return the command that a user would type to submit the job."""

    def reservation_of(self, options: Sequence[str], script: str) -> str:
        """Return the reservation that a job asks for, if this scheduler marks the nodes that it keeps for one."""
        return ""

    def reserved_nodes(self, ask: Ask, reservation: str) -> list[str]:
        """Return the nodes of a reservation that has begun. Raises SiteError if there is no such."""
        return []

    def partition_names(self, ask: Ask) -> list[str]:
        """Return the names of the partitions that the account is shown."""
        return [each.name for each in self.partitions(ask)]

    def qos_names(self, ask: Ask) -> list[str]:
        """Return the name of every QoS, whoever may use it, or none if the site does not show them."""
        return []

    def capacity(self, ask: Ask) -> Capacity:
        """Return what a snapshot saves. Unless a subclass knows more, that is what `partitions` tells."""
        queues, members = self.partitions(ask), defaultdict(set)
        for queue in queues:
            for node in queue.nodes:
                members[node.name].add(queue.name)
        partitions = {
            queue.name: {"default": queue.is_default, "state": queue.state, "max_time": whole_minutes(queue.max_time)}
            for queue in queues
        }
        nodes = {node.name: {"gres": count_gres(node.gres)} for queue in queues for node in queue.nodes}
        return Capacity(partitions, nodes, members)


def whole_minutes(seconds: float | None) -> int | None:
    """Return a time limit in minutes, rounded up, or None if there is no limit."""
    return math.ceil(seconds / 60) if seconds and seconds < math.inf else None


def kind_of_node(cpus: object, megabytes: float | None, *more: str) -> str:
    """Return a node's `kind`. Memory is rounded, since nodes that are alike report slightly different amounts."""
    memory = f"{2 ** (round(math.log2(megabytes / 1024) * 5) / 5):.3g}G" if megabytes else ""
    return " ".join(filter(None, [f"{cpus} CPUs" if cpus else "", memory, *more]))


def count_gres(entries: Iterable[str]) -> dict[str, int]:
    """Return the count of each resource in entries such as `gpu:a100:4`."""
    counts: Counter[str] = Counter()
    for entry in entries:
        if found := re.fullmatch(r"(\w[\w.+:-]*?)(?::(\d+)([KMGTP]?))?", entry.replace(":no_consume", "")):
            counts[found[1]] += int(found[2] or 1) << 10 * " KMGTP".index(found[3] or " ")
    return dict(sorted((+counts).items()))
