"""Lists the settings, queues and nodes of a real PBS server."""

import math
import re
from collections.abc import Mapping
from functools import partial
from typing import Any

from guidecheck.done import Ask, Lasting, output_of
from guidecheck.schedulers.inventory import Capacity, Node, Partition, count_gres, kind_of_node, whole_minutes
from guidecheck.schedulers.pbs import options as pbs
from guidecheck.schedulers.pbs.flavour import Flavour
from guidecheck.schedulers.pbs.limits import Attributes, Hosts, Limits, is_limit, is_true
from guidecheck.schedulers.pbs.resources import amount

# A node may be in several states at once, as in `job-exclusive,offline`.
_FULL = {"busy", "job-busy", "job-exclusive", "reserve", "resv-exclusive"}
_UP = {"free", "job-sharing", "provisioning", "sleep", "time-shared", "wait-provisioning", *_FULL}
# By whether the queue takes jobs, and whether it starts them.
_STATES = {(True, True): "up", (True, False): "down", (False, True): "drain", (False, False): "inactive"}


class Server:
    """Answer what a server shows of its queues and nodes. Each question is put once."""

    def __init__(self) -> None:
        self._queues: dict[str, Attributes | None] = {}
        self._settings: Attributes | None = None

    def settings(self, ask: Ask) -> Attributes:
        """Return the server's settings, with its name as `server`."""
        if self._settings is None:
            found = pbs.records(ask(Lasting(["qstat", "-B", "-f"])).stdout)
            self._settings = next(({**each, "server": name} for name, each in found.items()), {})
        return self._settings

    def names(self, ask: Ask) -> list[str]:
        """Return the names of the server's host."""
        return [name for key in ("server", "server_host") if (name := self.settings(ask).get(key))]

    def queue(self, ask: Ask, name: str) -> Attributes | None:
        """Return a queue's settings laid over the server's, or None if there is no such queue."""
        server = self.settings(ask)
        if not (name := name or server.get("default_queue", "")):
            return server
        if name not in self._queues:
            done = ask(Lasting(["qstat", "-Q", "-f", name]))
            own = {**server, **pbs.records(done.stdout).get(name, {}), "name": name}
            self._queues[name] = None if "unknown queue" in done.stderr.lower() else own
        return self._queues[name]

    def limits(self, ask: Ask, with_nodes: bool) -> Limits:
        return Limits(partial(self.queue, ask), lambda: self._hosts(ask) if with_nodes else ())

    def _hosts(self, ask: Ask) -> list[Hosts]:
        nodes = _nodes(ask(Lasting(["pbsnodes", "-a"], may_fail=True)).stdout)
        members = {name: set(_members(name, queue, nodes)) for name, queue in self._queues.items() if queue}
        return [
            Hosts(1, _available(node), frozenset(queue for queue in members if name in members[queue]))
            for name, node in nodes.items()
        ]


def saved_capacity(ask: Ask, flavour: Flavour) -> Capacity:
    """Return what a snapshot saves: each queue's limits laid over the server's, and each node's size."""
    server, queues, nodes = _listed(ask)
    partitions = {
        each.name: {
            "default": each.is_default,
            "state": each.state,
            "max_time": whole_minutes(each.max_time),
            "limits": {key: value for key, value in {**server, **queues[each.name]}.items() if _is_saved(key, value)},
        }
        for each in _partitions(server, queues, nodes)
    }
    members = {name: set(_members(name, queue, nodes)) for name, queue in queues.items()}
    sizes = {name: _size(name, node) for name, node in nodes.items()}
    within = {name: {queue for queue in members if name in members[queue]} for name in nodes}
    return Capacity(partitions, sizes, within, {"flavour": flavour.name})


def list_queues(ask: Ask) -> list[Partition]:
    """Return every queue, with its nodes."""
    return _partitions(*_listed(ask))


def _listed(ask: Ask) -> tuple[Attributes, Mapping[str, Attributes], Mapping[str, Attributes]]:
    server = next(iter(pbs.records(output_of(ask, "qstat", "-B", "-f")).values()), {})
    return server, pbs.records(output_of(ask, "qstat", "-Q", "-f")), _nodes(output_of(ask, "pbsnodes", "-a"))


def _nodes(text: str) -> Mapping[str, Attributes]:
    # pbsnodes heads each record with a bare name.
    return pbs.records(re.sub(r"(?m)^(?=\S+$)", "Server: ", text))


def _available(node: Attributes) -> Attributes:
    start = "resources_available."
    return {key.removeprefix(start): value for key, value in node.items() if key.startswith(start)}


def _size(name: str, node: Attributes) -> dict[str, Any]:
    cpus, megabytes = _cpus_and_memory(node)
    return {"cpus": cpus, "memory": megabytes, "gres": count_gres(_node(name, node).gres)}


def _cpus_and_memory(node: Attributes) -> tuple[int | None, int | None]:
    has = _available(node)
    cpus, memory = amount("ncpus", has.get("ncpus") or node.get("np", "")), amount("mem", has.get("mem", ""))
    return int(cpus) if cpus else None, math.ceil(memory / 2**20) if memory else None


def _is_saved(key: str, value: str) -> bool:
    return is_limit(key) and bool(re.fullmatch(r"[\w.-]{1,100} [\w.,:@-]{1,2000}", f"{key} {value}", re.ASCII))


def _partitions(
    server: Attributes, queues: Mapping[str, Attributes], nodes: Mapping[str, Attributes]
) -> list[Partition]:
    return [
        Partition(
            name,
            _STATES[is_true(queue, "enabled"), is_true(queue, "started")],
            pbs.parse_time({**server, **queue}.get("resources_max.walltime", "")) or math.inf,
            tuple(_node(each, nodes[each]) for each in _members(name, queue, nodes)),
            is_default=name == server.get("default_queue"),
        )
        for name, queue in queues.items()
    ]


def _members(name: str, queue: Attributes, nodes: Mapping[str, Attributes]) -> list[str]:
    """Return a queue's nodes. PBS has no list of them, so the three usual ways to tie them together are tried."""
    if queue.get("queue_type", "").lower() == "route":
        return []
    own = [each for each, node in nodes.items() if node.get("queue") == name]
    # Torque: the queue asks for properties.
    needed = queue.get("resources_default.neednodes", "").split(":")
    properties = {word for word in needed if word[:1].isalpha() and "=" not in word}
    # OpenPBS: its chunks ask for a resource that is a label, such as Qlist.
    labels = {
        key.replace("default_chunk.", "resources_available."): value
        for key, value in queue.items()
        if key.startswith("default_chunk.") and value[:1].isalpha()
    }
    return [
        each
        for each in own or [each for each, node in nodes.items() if "queue" not in node]
        if properties <= set(nodes[each].get("properties", "").split(","))
        and all(value in nodes[each].get(key, "").split(",") for key, value in labels.items())
    ]


def _node(name: str, node: Attributes) -> Node:
    state, reason = node.get("state", "unknown"), node.get("note") or node.get("comment")
    gpus = node.get("gpus") or node.get("resources_available.ngpus", "")
    return Node(
        name,
        f"{state}: {reason}" if reason else state,
        is_up=set(state.split(",")) <= _UP,
        is_full=bool(set(state.split(",")) & _FULL),
        gres=(f"gpu:{gpus}",) if gpus.isdecimal() and int(gpus) else (),
        kind=kind_of_node(*_cpus_and_memory(node)),
        host=node.get("mom") or node.get("resources_available.host", ""),
    )
