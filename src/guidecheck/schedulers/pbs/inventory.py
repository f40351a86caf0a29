"""Lists PBS's queues and nodes. Behind a wrapper they are Slurm's."""

import math
import re
from collections.abc import Mapping

from guidecheck.errors import SiteError
from guidecheck.schedulers.base import Ask
from guidecheck.schedulers.inventory import Capacity, Inventory, JobSpec, Node, Partition
from guidecheck.schedulers.pbs import options as pbs
from guidecheck.schedulers.pbs.detection import Detecting
from guidecheck.schedulers.pbs.native import OPENPBS, Native
from guidecheck.schedulers.pbs.wrappers import SlurmsWrapper, Wrapper
from guidecheck.schedulers.slurm.inventory import SlurmInventory

Attributes = Mapping[str, str]

# A node may be in several states at once, as in `job-exclusive,offline`.
_FULL = {"busy", "job-busy", "job-exclusive", "reserve", "resv-exclusive"}
_UP = {"free", "job-sharing", "provisioning", "sleep", "time-shared", "wait-provisioning", *_FULL}
# By whether the queue takes jobs, and whether it starts them.
_STATES = {(True, True): "up", (True, False): "down", (False, True): "drain", (False, False): "inactive"}


class PbsInventory(Detecting, Inventory):
    """Ask qstat and pbsnodes for the queues and nodes."""

    def partitions(self, ask: Ask) -> list[Partition]:
        if isinstance(self._dialect(ask), Wrapper):
            return SlurmInventory().partitions(ask)
        server = next(iter(pbs.records(_printed(ask, "qstat", "-B", "-f")).values()), {})
        queues = pbs.records(_printed(ask, "qstat", "-Q", "-f"))
        # pbsnodes heads each record with a bare name.
        nodes = pbs.records(re.sub(r"(?m)^(?=\S+$)", "Server: ", _printed(ask, "pbsnodes", "-a")))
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

    def capacity(self, ask: Ask) -> Capacity:
        return SlurmInventory().capacity(ask) if isinstance(self._dialect(ask), Wrapper) else super().capacity(ask)

    def submission(self, ask: Ask, order: JobSpec) -> list[str]:
        dialect = self._dialect(ask)
        if isinstance(dialect, Native) and dialect.flavour is OPENPBS:
            chunk = f"select={order.nodes}" + f":vnode={order.node}" * bool(order.node)
            resources = [chunk + f":ngpus={order.gpus}" * bool(order.gpus)]
            # Or several chunks may share one node.
            resources += ["place=scatter"] if order.nodes > 1 else []
        elif isinstance(dialect, SlurmsWrapper):
            resources = [f"nodes={order.node or order.nodes}", *[f"naccelerators={order.gpus}"] * bool(order.gpus)]
        else:
            resources = [f"nodes={order.node or order.nodes}" + f":gpus={order.gpus}" * bool(order.gpus)]
        resources += [f"walltime={pbs.format_time(order.time)}"] if order.time and order.time < math.inf else []
        queue = ["-q", order.partition] if order.partition else []
        # One -l, since Slurm's wrapper heeds only its last. -V carries the task's `environment`.
        words = ["-V", *queue, "-l", ",".join(resources), *order.args, "-o", order.stdout, "-e", order.stderr]
        return ["qsub", *words, order.script]


def _printed(ask: Ask, *argv: str) -> str:
    done = ask(argv)
    if done.status:
        raise SiteError(f"{argv[0]} failed: {done.stderr.strip()}")
    return done.stdout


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
