"""Lists the nodes of a rehearsal: those that run, and those of a twin that Slurm only counts."""

from collections.abc import Sequence
from typing import NamedTuple

from guidecheck.sites.rehearsal import MAX_NODES, Rehearsal
from guidecheck.sites.snapshot import NodeGroup
from guidecheck.sites.twin import Twin, group_of

_MOST_RUNNING = 24  # of a twin; each is a process to start
_MOST_COUNTED = 30_000  # Slurm holds 65,536
# Where a site's scheduler does not say, no request should fail for want of them.
_AMPLE = {"cpus": 1024, "memory": 32 << 20}


class Node(NamedTuple):
    number: int  # from 1, across all clusters
    cluster: str | None
    group: NodeGroup

    @property
    def name(self) -> str:
        return f"node{self.number:02}"


def nodes(spec: Rehearsal) -> list[Node]:
    """Return the nodes that run, of every cluster."""
    places = [
        (cluster, group_of(name, partition))
        for cluster, scheduler in [*([] if isinstance(spec, Twin) else [(None, spec)]), *spec.clusters.items()]
        for name, partition in scheduler.partitions.items()
        for _ in range(partition.nodes)
    ]
    if isinstance(spec, Twin):
        places[:0] = [(None, group) for group, running, _ in shares(spec) for _ in range(running)]
    return [Node(number, *place) for number, place in enumerate(places, 1)]


def shares(spec: Rehearsal) -> list[tuple[NodeGroup, int, int]]:
    """Return each group of a twin, with how many of its nodes run, and how many more are counted in a dry run."""
    if not isinstance(spec, Twin):
        return []
    groups = [
        group.model_copy(update={key: ample for key, ample in _AMPLE.items() if getattr(group, key) is None})
        for group in spec.groups
    ]
    others = sum(each.nodes for cluster in spec.clusters.values() for each in cluster.partitions.values())
    running = _running(spec, groups, max(1, MAX_NODES - others))
    most = max((group.count for group in groups), default=0)
    while most > 1 and sum(min(group.count, most) for group in groups) > _MOST_COUNTED:
        most = most * 9 // 10
    return [(group, own, max(0, min(group.count, most) - own)) for group, own in zip(groups, running, strict=True)]


def _running(spec: Twin, groups: Sequence[NodeGroup], room: int) -> list[int]:
    """Return how many nodes of each group run: first one for each partition, then one of each kind, then more."""
    running = [0] * len(groups)
    largest = sorted(range(len(groups)), key=lambda index: -groups[index].count)
    for name in sorted(spec.partitions, key=lambda name: not spec.partitions[name].default):
        own = [index for index in largest if name in groups[index].partitions]
        if own and not any(running[index] for index in own) and sum(running) < room:
            running[own[0]] = 1
    for wanted in (1, 2, 3, 4):
        for index in largest:
            if running[index] < wanted <= groups[index].count and sum(running) < min(room, _MOST_RUNNING):
                running[index] += 1
    return running


def scaling(spec: Rehearsal) -> list[str]:
    """Return what was scaled down, for reports."""
    parts = shares(spec)
    total, running = sum(group.count for group, _, _ in parts), sum(own for _, own, _ in parts)
    if total == running:
        return []
    counted = running + sum(more for _, _, more in parts)
    said = f"{running} of the site's {total} nodes run jobs; dry runs count {'all' if counted == total else counted}"
    idle = sum(not own for _, own, _ in parts)
    return [said + (f"; a job that needs one of the {idle} rarest kinds of node never starts" if idle else "")]
