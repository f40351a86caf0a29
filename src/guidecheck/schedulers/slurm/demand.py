"""Works out the least that a request needs, wherever Slurm places it. Times are in minutes, and memory in MiB."""

import math
import re
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from guidecheck.schedulers.inventory import count_gres
from guidecheck.schedulers.slurm.limits import NodeGroup, Tres
from guidecheck.schedulers.slurm.options import parse_time
from guidecheck.schedulers.slurm.request import number

_TASKS = ("ntasks", "cpus-per-task", "ntasks-per-node", "tasks-per-node", "cpus-per-gpu", "mincpus", "exclusive")
_GRES = ("gres", "gpus", "gpus-per-node", "gpus-per-task")
_OPTIONS = {
    "cpu": (*_TASKS, "nodes"),
    "node": ("nodes", "ntasks", "ntasks-per-node"),
    "mem": ("mem", "mem-per-cpu", "mem-per-gpu", "nodes", *_TASKS),
    "gres": (*_GRES, "nodes", "ntasks"),
    "license": ("licenses",),
}


@dataclass(frozen=True)
class Demand:
    """Hold lower bounds on what a job is given, so that one which is over a limit is certainly over it."""

    total: Tres
    per_node: Tres
    #: None if Slurm may use as many as it likes.
    most_nodes: int | None
    #: Its time limit, or None if it names none.
    minutes: float | None
    #: The shortest that it would accept in its place.
    least_minutes: float | None
    constraint: str = ""

    def fits(self, groups: Sequence[NodeGroup]) -> bool:
        """Return whether these nodes could hold the job, were they all up and free."""
        usable = [
            (group.count, has)
            for group in groups
            if _has_features(group.features, self.constraint)
            and all((has := _resources(group))[name] >= count for name, count in self.per_node.items())
        ]
        for name, wanted in self.total.items():
            left, found = self.most_nodes or sum(count for count, _ in usable), 0
            for each, count in sorted(((has[name], count) for count, has in usable), reverse=True):
                found, left = found + each * min(count, left), max(left - count, 0)
            if found < wanted and not name.startswith("license/"):
                return False
        return True


def read_demand(values: Mapping[str, str], node_cpus: int = 0) -> Demand:
    """Return what a request's options need. `node_cpus` is how many CPUs each node gives a job that takes all of it."""
    tasks_each = number(values, "ntasks-per-node") or number(values, "tasks-per-node")
    tasks, most = number(values, "ntasks"), number(values, "nodes") or None
    first = {"nodes": re.split("[-,]", values.get("nodes", ""))[0]}
    nodes = number(first, "nodes") or (-(-tasks // tasks_each) if tasks and tasks_each else 1)
    if tasks:
        # Slurm lowers the nodes to the tasks, and takes the tasks for each node as an upper bound.
        nodes, tasks_each = min(nodes, tasks), tasks // most if most else 1
    tasks_each = 1 if "overcommit" in values else max(tasks_each, 1)
    tasks = nodes if "overcommit" in values else tasks or nodes * tasks_each

    each = _gres(values.get("gres", "")) | _gres(values.get("gpus-per-node", ""), "gpu")
    per_task = _gres(values.get("gpus-per-task", ""), "gpu")
    whole = _gres(values.get("gpus", ""), "gpu") | _times(per_task, tasks) | _times(each, nodes)
    each |= _times(per_task, tasks_each) | Counter({name: count // (most or count) for name, count in whole.items()})

    for counts, task_count, node_count in ((each, tasks_each, 1), (whole, tasks, nodes)):
        gpus = counts["gres/gpu"]
        counts["cpu"] = max(
            task_count * number(values, "cpus-per-task", 1),
            gpus * number(values, "cpus-per-gpu"),
            node_count * max(number(values, "mincpus"), node_cpus),
        )
        counts["mem"] = (
            node_count * _mebibytes(values.get("mem", ""))
            or counts["cpu"] * _mebibytes(values.get("mem-per-cpu", ""))
            or gpus * _mebibytes(values.get("mem-per-gpu", ""))
        )
    whole["node"] = nodes
    if "|" not in (licenses := values.get("licenses", "")):
        whole.update({f"license/{name}": count for name, count in count_gres(licenses.split(",")).items()})
    minutes, least = (_minutes(values.get(name, "")) for name in ("time", "time-min"))
    return Demand(dict(+whole), dict(+each), most, minutes, least, values.get("constraint", ""))


def _minutes(text: str) -> float | None:
    """Return a time limit in whole minutes, as Slurm rounds it, or None if it is none. To Slurm, 0 is no limit."""
    seconds = parse_time(text)
    return None if seconds is None else math.ceil(seconds / 60) if 0 < seconds < math.inf else math.inf


def options_for(resource: str) -> tuple[str, ...]:
    """Return the options that decide how much of a resource a job asks for."""
    return _OPTIONS.get(resource.partition("/")[0], ())


def _times(counts: Tres, factor: int) -> Counter[str]:
    return Counter({name: count * factor for name, count in counts.items()})


def _gres(text: str, name: str = "") -> Counter[str]:
    """Return the counts in `gpu:a100:2`, or in `a100:2` if `name` is gpu."""
    entries = (re.sub("^gres[/:]", "", entry) for entry in text.split(",") if entry not in ("", "none"))
    return _trackable(count_gres(f"{name}:{entry}" if name else entry for entry in entries))


def _trackable(gres: Mapping[str, int]) -> Counter[str]:
    """Return the counts by their names in accounting, where one with a type also counts without it."""
    counts: Counter[str] = Counter()
    for name, count in gres.items():
        counts.update(dict.fromkeys((f"gres/{name}", f"gres/{name.partition(':')[0]}"), count))
    return counts


def _resources(group: NodeGroup) -> Counter[str]:
    return _trackable(group.gres) + Counter(cpu=group.cpus, mem=group.memory, node=1)


def _mebibytes(text: str) -> int:
    found = re.fullmatch(r"(?i)(\d{1,30})(?:([KMGT])B?)?", text)
    return math.ceil(int(found[1]) * 1024.0 ** ("KMGT".index((found[2] or "M").upper()) - 1)) if found else 0


def _has_features(features: frozenset[str], constraint: str) -> bool:
    """Return False if a node's features certainly do not meet a constraint. Counts and brackets are left to Slurm."""
    if not constraint or re.search(r"[][()*]|[&,].*\||\|.*[&,]", constraint):
        return True
    return any(features >= set(re.split("[&,]", choice)) for choice in constraint.split("|"))
