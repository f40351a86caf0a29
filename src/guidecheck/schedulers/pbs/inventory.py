"""Lists the queues and nodes of a real PBS server."""

import math
import re
from collections.abc import Mapping

from guidecheck.done import Ask, output_of
from guidecheck.schedulers.inventory import Node, Partition
from guidecheck.schedulers.pbs import options as pbs

Attributes = Mapping[str, str]

# A node may be in several states at once, as in `job-exclusive,offline`.
_FULL = {"busy", "job-busy", "job-exclusive", "reserve", "resv-exclusive"}
_UP = {"free", "job-sharing", "provisioning", "sleep", "time-shared", "wait-provisioning", *_FULL}
# By whether the queue takes jobs, and whether it starts them.
_STATES = {(True, True): "up", (True, False): "down", (False, True): "drain", (False, False): "inactive"}


def list_queues(ask: Ask) -> list[Partition]:
    """Return every queue, with its nodes."""
    server = next(iter(pbs.records(output_of(ask, "qstat", "-B", "-f")).values()), {})
    queues = pbs.records(output_of(ask, "qstat", "-Q", "-f"))
    # pbsnodes heads each record with a bare name.
    nodes = pbs.records(re.sub(r"(?m)^(?=\S+$)", "Server: ", output_of(ask, "pbsnodes", "-a")))
    return [
        Partition(
            name,
            _STATES[queue.get("enabled", "").lower() == "true", queue.get("started", "").lower() == "true"],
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
    )
