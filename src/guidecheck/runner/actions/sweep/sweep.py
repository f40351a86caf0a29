"""Sweeps the nodes of some partitions: chooses those to try, and gives each its outcome."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import Literal, NamedTuple

from guidecheck.files import file_lock
from guidecheck.results import Status
from guidecheck.results.nodes.summary import NARROWED
from guidecheck.runner.actions.action import Outcome
from guidecheck.runner.actions.context import Context
from guidecheck.runner.actions.script import JobScript
from guidecheck.runner.actions.sweep.files import SweepFiles
from guidecheck.runner.actions.sweep.pairs import Pair, in_pairs, with_partner
from guidecheck.runner.actions.sweep.run import SweepRun
from guidecheck.runner.jobs.queue import Queue
from guidecheck.schedulers.inventory import JobSpec, Node, Partition

_ALONE = "no partner: a pair needs two nodes of one partition that are free, and among those chosen"


@dataclass(frozen=True)
class Sweep:
    context: Context
    queue: Queue
    partitions: Sequence[Partition]
    #: What all of its jobs ask for.
    spec: JobSpec
    gpus: int | Literal["all"]
    at_once: int
    #: Gives the action's own verdict on a job's outcome, before the task's keywords apply.
    judge: Callable[[Outcome], Outcome]

    def run(self, script: JobScript, is_paired: bool) -> Outcome:
        """Return an outcome that holds each chosen node's own."""
        referee = self.context.referee
        homes = {node.name: each.name for each in self.partitions for node in each.nodes}
        nodes = {node.name: node for each in self.partitions for node in each.nodes}
        wanted, proven = map(set, referee.choose(nodes, repr((script.digest, self.spec.args, self.gpus, is_paired))))
        if not wanted:
            return Outcome(
                "None of its nodes is among those of --site-nodes.", unseen=Status.UNCHECKED, reason=NARROWED
            )
        free = [name for name, node in nodes.items() if node.is_up and not node.is_full]
        free = [name for name in free if name in wanted or (is_paired and name in proven)]
        pools = list(_pools(free, homes, nodes)) if is_paired else [free]
        outcomes, pooled = dict[str, Outcome](), {name for pool in pools for name in pool}
        for name, node in nodes.items():
            if name in wanted and name not in pooled:
                reason = _ALONE if node.is_up and not node.is_full else node.state
                referee.note(name, outcomes.setdefault(name, Outcome(reason, unseen=Status.UNCHECKED)))
        with self._turn():
            self._hold_gpus_by_node(nodes.values(), is_paired)
            files = SweepFiles(self.context.session, self.queue.scheduler, script)
            # A pair is compared with the others of its pool, even if one of its nodes is of another kind.
            kinds = {name: nodes[pool[0] if is_paired else name].hardware for pool in pools for name in pool}
            run = SweepRun(self.context, self.queue, files, nodes, self.at_once)
            jobs = _Jobs(
                self, run, {name: _Place(homes[name], nodes[name].gpus, kinds[name]) for name in kinds}, wanted
            )
            if is_paired:
                outcomes |= in_pairs(pools, proven, jobs.pairs)
            else:
                outcomes |= {hosts[0]: each for hosts, each in jobs.run((name,) for name in free).items()}
        return Outcome(nodes={name: outcomes[name] for name in nodes if name in outcomes}, is_final=True)

    @contextmanager
    def _turn(self) -> Iterator[None]:
        """Let only one sweep at a time go beyond `limits.jobs`, across workers."""
        access = self.context.session.access
        if self.at_once <= access.site.limits.jobs:
            yield
            return
        access.tell("waiting for another sweep to end")
        with file_lock(access.shared("sweep.lock")):
            yield

    def _hold_gpus_by_node(self, nodes: Iterable[Node], is_paired: bool) -> None:
        """Apply `limits.gpus` to each node of a job, and lift it for `gpus: all` unless it allows none."""
        limits = self.context.site.limits
        most = max(limits.gpus, *(node.gpus for node in nodes)) if self.gpus == "all" and limits.gpus else limits.gpus
        if self.gpus == "all" or self.gpus <= most:
            self.context.monitor.submitter.limits = limits.model_copy(update={"gpus": most * (1 + is_paired)})


class _Place(NamedTuple):
    partition: str
    gpus: int
    hardware: str


class _Jobs:
    """Run a sweep's jobs on nodes that are given by name, and pass on each verdict."""

    def __init__(self, sweep: Sweep, run: SweepRun, nodes: Mapping[str, _Place], wanted: set[str]) -> None:
        self._sweep, self._run, self._nodes = sweep, run, nodes
        self._referee = sweep.context.referee
        #: The nodes on which no job has failed. The others stay failed until all pairs have been tried.
        self._unblamed = set(wanted)
        self._peers: list[Outcome] = []

    def run(self, groups: Iterable[tuple[str, ...]]) -> dict[tuple[str, ...], Outcome]:
        outcomes = {}

        def report(spec: JobSpec, outcome: Outcome) -> None:
            outcome = self._sweep.judge(outcome)
            hardware = f"{self._nodes[spec.hosts[0]].hardware} {outcome.values.get('cpu_model', '')}".strip()
            outcome.details = {**outcome.details, "hardware": hardware}
            outcome = outcomes[spec.hosts] = self._referee.judge(outcome, spec.hosts)
            self._note(spec.hosts, outcome)

        self._run.run(list(map(self._spec, groups)), report)
        return outcomes

    def pairs(self, pairs: Sequence[Pair]) -> dict[Pair, Outcome]:
        found = self.run(pairs)
        # Later rounds are of suspects, who would drag the median down.
        self._peers = self._peers or [each for each in found.values() if each.metrics]
        outcomes = self._referee.compare({pair: found[pair] for pair in pairs}, self._peers)
        for pair, outcome in outcomes.items():
            self._note(pair, outcome)
        return outcomes

    def _note(self, hosts: tuple[str, ...], outcome: Outcome) -> None:
        for name, partner in zip(hosts, reversed(hosts), strict=True):
            if name in self._unblamed:
                self._referee.note(name, outcome if partner == name else with_partner(outcome, partner))
        self._unblamed.difference_update(hosts if outcome.failure else ())

    def _spec(self, hosts: tuple[str, ...]) -> JobSpec:
        sweep, (node, *partner) = self._sweep, hosts
        # A node that should have GPUs and reports none is asked for one, and refuses.
        gpus = min(self._nodes[name].gpus or 1 for name in hosts) if sweep.gpus == "all" else sweep.gpus
        place = replace(sweep.spec, partition=self._nodes[node].partition, node=node, partner=next(iter(partner), None))
        return replace(place, nodes=len(hosts), gpus=gpus)


def _pools(names: Sequence[str], homes: Mapping[str, str], nodes: Mapping[str, Node]) -> Iterator[list[str]]:
    """Yield the groups within which nodes are paired: by partition and hardware. One of a kind joins the commonest."""
    members: dict[str, list[str]] = {}
    for name in names:
        members.setdefault(homes[name], []).append(name)
    for own in members.values():
        counts = Counter(nodes[name].hardware for name in own)
        commonest = counts.most_common(1)[0][0]
        pools: dict[str, list[str]] = {}
        for name in sorted(own, key=lambda name: counts[nodes[name].hardware] == 1):
            pools.setdefault(nodes[name].hardware if counts[nodes[name].hardware] > 1 else commonest, []).append(name)
        yield from (pool for pool in pools.values() if len(pool) > 1)
