"""Lists the queues and hosts of a Grid Engine cluster, and writes the command for a check's job."""

import math
from collections import defaultdict
from collections.abc import Mapping
from xml.etree.ElementTree import Element

from guidecheck.done import Ask, output_of
from guidecheck.errors import SiteError
from guidecheck.schedulers.grid_engine import options as sge
from guidecheck.schedulers.grid_engine.listing import parse_xml
from guidecheck.schedulers.grid_engine.saved import limits_of
from guidecheck.schedulers.grid_engine.settings import (
    Settings,
    environments_of,
    longest_time,
    most_slots,
)
from guidecheck.schedulers.grid_engine.start import BY_FIRST_LINE
from guidecheck.schedulers.inventory import Capacity, Inventory, JobSpec, Node, Partition, kind_of_node

# The states of a queue on one host in which it starts no job, however long one waits. The others pass with its load.
_DOWN = {"u": "unreachable", "E": "in error", "d": "disabled", "D": "disabled by its calendar", "s": "suspended"}
_DOWN |= {"C": "suspended by its calendar", "c": "configured ambiguously", "o": "being removed"}


class GridEngineInventory(Inventory):
    """Answer what checks and snapshots ask."""

    def partitions(self, ask: Ask) -> list[Partition]:
        settings, members = Settings(ask), defaultdict(list)
        if not settings.queues:
            output_of(ask, "qconf", "-sq", "*")
        for name, host, instance in _instances(ask, settings):
            members[name].append(_node(settings, name, host, instance))
        return [
            # A job that names no queue goes to any that fits.
            Partition(name, _state(members[name]), longest_time(queue), tuple(members[name]), len(settings.queues) == 1)
            for name, queue in settings.queues.items()
        ]

    def capacity(self, ask: Ask) -> Capacity:
        settings, capacity = Settings(ask), super().capacity(ask)
        for name, partition in capacity.partitions.items():
            partition["limits"] = limits_of(settings, settings.queues[name])
        for _, host, instance in _instances(ask, settings):
            node, memory = capacity.nodes.get(host, {}), sge.parse_amount(_values(instance).get("mem_total", ""))
            node["cpus"] = max(node.get("cpus") or 0, int(instance.findtext("slots_total") or 0)) or None
            # To the gigabyte, or hosts that are alike would differ.
            node["memory"] = max(round(memory / 2**30), 1) << 10 if memory else None
        return capacity

    def submission(self, ask: Ask, job: JobSpec) -> list[str]:
        settings = Settings(ask)
        # -V carries the task's `environment`.
        words = ["qsub", "-V", "-cwd", "-j", "n", "-S", BY_FIRST_LINE]
        if job.partition or job.node:
            words += ["-q", ",".join(f"{job.partition or '*'}@{host}" for host in job.hosts) or job.partition or ""]
        if job.nodes > 1:
            words += ["-pe", *_spread(settings, job)]
        if job.gpus:
            name = settings.gpu_resource or "gpu"
            is_for_job = name in settings.resources and settings.resources[name].consumable == "JOB"
            words += ["-l", f"{name}={job.gpus * (job.nodes if is_for_job else 1)}"]
        if job.time and job.time < math.inf:
            words += ["-l", f"h_rt={sge.format_time(job.time)}"]
        return [*words, *job.args, "-o", job.stdout, "-e", job.stderr, job.script]


def _instances(ask: Ask, settings: Settings) -> list[tuple[str, str, Element]]:
    """Return each queue's name with each of its hosts, and what qstat says of the queue there."""
    shown = ",".join(filter(None, ["mem_total", settings.gpu_resource]))
    # No job is listed for this user.
    tree = parse_xml(output_of(ask, "qstat", "-f", "-xml", "-F", shown, "-u", "guidecheck-nobody"))
    named = ((*(each.findtext("name") or "").partition("@"), each) for each in tree.iter("Queue-List"))
    return [(queue, host, instance) for queue, _, host, instance in named]


def _values(instance: Element) -> Mapping[str, str]:
    return {each.get("name", ""): each.text or "" for each in instance.iter("resource")}


def _node(settings: Settings, queue: str, host: str, instance: Element) -> Node:
    letters = instance.findtext("state") or ""
    down = [word for letter, word in _DOWN.items() if letter in letters]
    used, total = (int(instance.findtext(key) or 0) for key in ("slots_used", "slots_total"))
    is_full, gpus = used >= total or bool(letters), 0
    if (name := settings.gpu_resource) in _values(instance):
        # qstat shows only those that are free.
        offers = [each.get("complex_values", "") for each in (settings.instance(queue, host), settings.host(host))]
        counts = (sge.pairs(each).get(name, "").partition("(")[0] for each in offers)
        gpus = min((int(count) for count in counts if count.isdecimal()), default=0)
    state = ", ".join(down) or ("full" if is_full else "free")
    kind = kind_of_node(total, (sge.parse_amount(_values(instance).get("mem_total", "")) or 0) / 2**20)
    return Node(host, state, not down, is_full and not down, (f"gpu:{gpus}",) if gpus else (), kind=kind)


def _state(nodes: list[Node]) -> str:
    """Return a queue's state. Grid Engine has one only for each of its hosts."""
    return "down" if nodes and all("disabled" in node.state or "suspended" in node.state for node in nodes) else "up"


def _spread(settings: Settings, job: JobSpec) -> tuple[str, str]:
    """Return a parallel environment, and the slots in it, that give a job its number of hosts. Raises SiteError."""
    offers = [
        (name, settings.environment(name).get("allocation_rule", ""), most_slots(queue))
        for queue in settings.chosen(job.partition or "")
        for name in environments_of(queue)
    ]
    # Under the first rule each host gives that many slots. Under the second, no fewer hosts could hold them.
    fixed = [(int(rule), name) for name, rule, _ in offers if rule.isdecimal()]
    filled = [(slots, name) for name, rule, slots in offers if rule == "$fill_up"]
    if not (fitting := sorted(fixed) or sorted(filled)):
        raise SiteError(
            f"No parallel environment is sure to give a job {job.nodes} hosts. "
            "Leave out `nodes`, and name one in `args`, as in `-pe mpi 64`."
        )
    return fitting[0][1], str(fitting[0][0] * job.nodes)
