"""Holds a request against the limits that `--test-only` passes over, and for which a real job would wait for ever.

The rules are those of `job_limits_check` and `acct_policy_job_runnable_*` in Slurm's controller.
"""

import math
import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

from guidecheck.done import Ask, Done, Lasting
from guidecheck.schedulers.base import Obstacle
from guidecheck.schedulers.forms import count_range
from guidecheck.schedulers.slurm import limits
from guidecheck.schedulers.slurm.demand import Demand, options_for, read_demand
from guidecheck.schedulers.slurm.limits import Accounting, Association, Limits, NodeGroup, PartitionLimits, Qos, Tres
from guidecheck.syntax.durations import format_duration

Values = Mapping[str, str]
_TIME = ("time", "time-min")
#: The limits on all the jobs of a user or a group together, which a heterogeneous job meets with all its components.
_SHARED = ("group", "per_user", "per_account")
_NAMES = limits.TRES_LIMITS | limits.QOS_TRES_LIMITS


class _Owner(NamedTuple):
    """Hold the limits of one QoS or account, with its name for a message and the option that chooses it."""

    title: str
    option: str
    limits: Limits
    factor: float = 1


@dataclass(frozen=True)
class _Place:
    """Hold one way in which a request may run."""

    partition: PartitionLimits
    association: Association | None
    qos: Qos | None

    def has_flag(self, flag: str) -> bool:
        return self.qos is not None and flag in self.qos.flags


class Policy:
    """Judge requests by one cluster's limits. Each is read when it is first needed, by a `Lasting` question."""

    def __init__(self, ask: Ask, cluster: str = "") -> None:
        self._ask_site, self._cluster = ask, cluster

    def obstacle(self, values: Values, cpus: int = 0, whole: Tres | None = None) -> Obstacle | None:
        """Return the limit that keeps a request out of every partition and QoS that it names, or None.

        `cpus` is how many the dry run would give it. `whole` is the size of the heterogeneous job that it is part of.
        """
        found = [next(self._obstacles(values, place, cpus, whole), None) for place in self._places(values)]
        if not found or not all(found) or not found[0]:
            return None
        # A site's plugin may choose the QoS by the job's size or time, and no dry run shows what it chose.
        if "qos" not in values and limits.may_rewrite(self.config):
            names = {name for place in self._places(values) if place.association for name in place.association.qos}
            if names and not self.obstacle({**values, "qos": ",".join(names)}, cpus, whole):
                return replace(found[0], is_guess=True)
        return replace(found[0], message=" ".join(dict.fromkeys(each.message for each in found if each)))

    def too_large(self, values: Values) -> Obstacle | None:
        """Return an obstacle if the request's partitions could not hold it even with all their nodes up."""
        names = [place.partition.name for place in self._places(values)]
        demand = read_demand(values)
        if not names or any(not self._nodes_of(name) or demand.fits(self._nodes_of(name)) for name in names):
            return None
        return Obstacle(f"No nodes of {', '.join(dict.fromkeys(names))}, up or down, have what it asks for.")

    def default_minutes(self, values: Values) -> float | None:
        """Return the time limit that a request gets if it names none, or None if that is not known."""
        times = (place.partition.default_time or self._longest(place) for place in self._places(values))
        return min(times, default=None)

    def most_minutes(self, values: Values) -> float:
        """Return the longest time limit with which a request can start."""
        return max(map(self._longest, self._places(values)), default=math.inf)

    def unread(self, values: Values) -> str:
        """Return which limits the site did not show, or ""."""
        if not self.config or not self._places(values):
            return "its partition's"
        return "its QoS's and account's" if self._is_enforced and not self._accounting.associations else ""

    @cached_property
    def config(self) -> dict[str, str]:
        return limits.read_config(self._ask)

    def _ask(self, argv: Sequence[str]) -> Done:
        # sacctmgr takes the cluster as a condition, and a site may close its database to users for good.
        is_of_controller = argv[0] in ("scontrol", "sinfo")
        where = [f"--clusters={self._cluster}"] if self._cluster and is_of_controller else []
        return self._ask_site(Lasting([argv[0], *where, *argv[1:]], may_fail=argv[0] == "sacctmgr"))

    @cached_property
    def _partitions(self) -> dict[str, PartitionLimits]:
        return limits.read_partitions(self._ask)

    @cached_property
    def _nodes(self) -> list[NodeGroup]:
        return limits.read_nodes(self._ask)

    @cached_property
    def _accounting(self) -> Accounting:
        if "slurmdbd" not in self.config.get("AccountingStorageType", ""):
            return Accounting()
        user = self._ask(["id", "-un"]).stdout.strip()
        return limits.read_accounting(self._ask, self.config.get("ClusterName", ""), user)

    @property
    def _is_enforced(self) -> bool:
        return bool(re.search("limits|safe|all", self.config.get("AccountingStorageEnforce", "")))

    def _nodes_of(self, partition: str) -> list[NodeGroup]:
        return [group for group in self._nodes if group.partition == partition]

    def _accounts_above(self, association: Association) -> dict[str, Limits]:
        return limits.read_ancestors(self._ask, self.config.get("ClusterName", ""), association.account)

    def _places(self, values: Values) -> list[_Place]:
        """Return each partition and QoS that a request may run in. There is none if one of them is not known."""
        names = [name for name in values.get("partition", "").split(",") if name]
        if not set(names) <= self._partitions.keys():
            return []
        chosen = [self._partitions[name] for name in names] or [p for p in self._partitions.values() if p.is_default]
        known, places = self._accounting, []
        account = values.get("account", "").lower() or known.default_account
        own = {each.partition: each for each in known.associations if each.account == account}
        for partition in chosen:
            association = own.get(partition.name) or own.get("")
            wanted = values.get("qos", "").lower() or _default_qos(association)
            places += [_Place(partition, association, known.qos.get(name)) for name in wanted.split(",")]
        return places

    def _owners(self, place: _Place) -> list[_Owner]:
        """Return whose limits hold in a place. Of each limit, only the first that is set counts."""
        if not self._is_enforced:
            return []
        own, partitions = place.qos, self._accounting.qos.get(place.partition.qos)
        owners = []
        if partitions:
            title = f"the QoS {partitions.name} of the partition {place.partition.name}"
            owners.append(_Owner(title, "partition", partitions.limits))
        if own:
            owners.insert(0 if place.has_flag("OverPartQOS") else 1, _Owner(f"the QoS {own.name}", "qos", own.limits))
        if association := place.association:
            factor = next((each.limit_factor for each in (own, partitions) if each and each.limit_factor != 1), 1)
            accounts = [(association.account, association.limits), *self._accounts_above(association).items()]
            owners += [_Owner(f"the account {name}", "account", each, factor) for name, each in accounts]
        return owners

    def _max_time(self, place: _Place) -> float:
        return math.inf if place.has_flag("PartitionTimeLimit") else place.partition.max_time or math.inf

    def _longest(self, place: _Place) -> float:
        max_wall = next((each.limits.max_wall for each in self._owners(place) if each.limits.max_wall), math.inf)
        return min(self._max_time(place), max_wall)

    def _obstacles(self, values: Values, place: _Place, cpus: int, whole: Tres | None) -> Iterator[Obstacle]:
        partition = place.partition
        is_exclusive = values.get("exclusive") in ("", "exclusive", "allocation") or partition.is_exclusive
        # Some of a node's CPUs may be kept for the system, so the dry run's count is an upper bound.
        sizes = [min(group.cpus, cpus) for group in self._nodes_of(partition.name)] if is_exclusive else []
        demand = read_demand(values)
        minutes = demand.minutes or partition.default_time
        yield from self._of_time(place, demand, minutes or 0)
        yield from self._of_partition(values, place, demand)
        if sizes:
            nodes = demand.total["node"]
            given = read_demand(values, min(*sizes, cpus // nodes)).total["cpu"]
            demand = replace(
                demand, total={**demand.total, "cpu": given}, per_node={**demand.per_node, "cpu": given // nodes}
            )
        yield from self._of_owners(place, demand, minutes, whole)
        yield from self._of_minimum(values, place, demand, cpus, is_exclusive)
        yield from self._of_array(values, place)
        yield from self._of_access(place)

    def _of_time(self, place: _Place, demand: Demand, minutes: float) -> Iterator[Obstacle]:
        asked = f"Its {'' if demand.minutes else 'default '}time limit, {_time(minutes)}, is above"
        # The backfill scheduler lowers a time to the partition's, down to --time-min. It does so for no other limit.
        if (demand.least_minutes or minutes) > (limit := self._max_time(place)):
            message = f"{asked} {_time(limit)}, the MaxTime of the partition {place.partition.name}."
            yield Obstacle(message, (*_TIME, "partition"))
        owner = next((each for each in self._owners(place) if each.limits.max_wall), None)
        if owner and minutes > (limit := owner.limits.max_wall or math.inf):
            yield Obstacle(f"{asked} {_time(limit)}, the MaxWall of {owner.title}.", ("time", owner.option))

    def _of_partition(self, values: Values, place: _Place, demand: Demand) -> Iterator[Obstacle]:
        partition, least = place.partition, demand.total["node"]
        most, of = demand.most_nodes or least, f"of the partition {partition.name}"
        if partition.max_nodes and most > partition.max_nodes and not place.has_flag("PartitionMaxNodes"):
            message = (
                f"It asks for {'up to ' * (most > least)}{most} nodes, above {partition.max_nodes}, the MaxNodes {of}."
            )
            yield Obstacle(message, (*options_for("node"), "partition"))
        if "nodes" in values and least < (partition.min_nodes or 0) and not place.has_flag("PartitionMinNodes"):
            message = f"It asks for node={least}, below {partition.min_nodes}, the MinNodes {of}."
            yield Obstacle(message, ("nodes", "partition"))
        memory, everywhere = partition.max_memory_per_node, self.config.get("MaxMemPerNode", "")
        if not memory and not partition.max_memory_per_cpu and everywhere.isdecimal():
            memory = int(everywhere)
        # Slurm does not hold --mem-per-gpu to this limit.
        per_node = [("cpu", partition.max_cpus_per_node, "MaxCPUsPerNode")]
        per_node += [("mem", memory, "MaxMemPerNode")] * ("mem-per-gpu" not in values)
        for resource, limit, name in per_node:
            if limit and (count := demand.per_node.get(resource, 0)) > limit:
                yield _over(resource, count, limit, f"{name} {of}", "partition")

    def _of_owners(
        self, place: _Place, demand: Demand, minutes: float | None, whole: Tres | None
    ) -> Iterator[Obstacle]:
        charged = (minutes or 0) * (place.qos.usage_factor if place.qos else 1)
        used = {name: int(count * charged) for name, count in demand.total.items() if charged < math.inf}
        asked = {"per_job": demand.total, "per_node": demand.per_node, "minutes_per_job": used}
        for kind, counts in (asked | dict.fromkeys(_SHARED, whole or demand.total)).items():
            settled: set[str] = set()
            for owner in self._owners(place):
                for resource, limit in getattr(owner.limits, kind).items():
                    limit = int(limit * owner.factor)
                    if resource not in settled and counts.get(resource, 0) > limit:
                        found = _over(
                            resource, counts[resource], limit, f"{_NAMES[kind]} of {owner.title}", owner.option
                        )
                        times = ("time",) if kind == "minutes_per_job" else ()
                        # Sites close an account by giving it no CPUs or nodes.
                        is_spent = (owner.option, kind, limit) == ("account", "group", 0) and resource in (
                            "cpu",
                            "node",
                        )
                        yield replace(found, options=(*times, *found.options), is_spent=is_spent)
                # An account's limit on the group holds beside those of the accounts above it.
                if (owner.option, kind) != ("account", "group"):
                    settled |= getattr(owner.limits, kind).keys()

    def _of_minimum(
        self, values: Values, place: _Place, demand: Demand, cpus: int, is_exclusive: bool
    ) -> Iterator[Obstacle]:
        """Yield the minimums that the job falls short of. Only what it certainly does not exceed can tell."""
        nodes = demand.most_nodes or (demand.total["node"] if not {"ntasks", "gpus", "nodelist"} & values.keys() else 0)
        is_exact = nodes == demand.total["node"] and not is_exclusive
        has_gres = any(re.match("gres|gpus|tres-per|ntasks-per-gpu", name) for name in values)
        is_plain = not {"gpus-per-socket", "tres-per-task", "ntasks-per-gpu"} & values.keys()
        settled: set[str] = set()
        for owner in self._owners(place):
            for resource, limit in owner.limits.least.items():
                most = {"cpu": max(cpus, demand.total["cpu"]) if cpus else None, "node": nodes or None}.get(resource)
                if resource.startswith("gres/") and not is_exclusive and not has_gres:
                    most = 0
                elif is_exact and (("mem" in values and resource == "mem") or (is_plain and resource == "gres/gpu")):
                    most = demand.total.get(resource)
                if resource not in settled and most is not None and most < limit:
                    message = f"It asks for {_amount(resource, most)}, below {_amount(resource, limit)},"
                    yield Obstacle(
                        f"{message} the MinTRESPerJob of {owner.title}.", (*options_for(resource), owner.option)
                    )
            settled |= owner.limits.least.keys()

    def _of_array(self, values: Values, place: _Place) -> Iterator[Obstacle]:
        tasks = count_range(values.get("array", ""))
        owner = next((each for each in self._owners(place) if each.limits.max_submit is not None), None)
        if owner and (limit := owner.limits.max_submit) and tasks > limit:
            message = f"Its array has {tasks} tasks, above {limit}, the MaxSubmitJobs of {owner.title}."
            yield Obstacle(message, ("array", owner.option))

    def _of_access(self, place: _Place) -> Iterator[Obstacle]:
        partition = place.partition
        lead = f"The partition {partition.name} does not admit"
        if place.qos and _is_barred({place.qos.name}, partition.allow_qos, partition.deny_qos):
            allowed = f" It admits {', '.join(partition.allow_qos)}." if partition.allow_qos else ""
            yield Obstacle(f"{lead} the QoS {place.qos.name}.{allowed}", ("qos", "partition"))
        if association := place.association:
            accounts, is_whole = {association.account}, True
            # Since 23.02, an account stands for those below it. A site may hide from users which those are.
            if self.config.get("SLURM_VERSION", "99") >= "23":
                accounts |= self._accounts_above(association).keys()
                is_whole = "root" in accounts or not partition.allow_accounts
            if is_whole and _is_barred(accounts, partition.allow_accounts, partition.deny_accounts):
                yield Obstacle(f"{lead} the account {association.account}.", ("account", "partition"))
        if partition.allow_groups:
            groups = self._ask(["id", "-Gn"]).stdout.split()
            if groups and _is_barred(set(groups), partition.allow_groups, ()):
                yield Obstacle(f"{lead} any group of this login.", ("account", "partition"))


def total_of(components: Sequence[Values]) -> Tres:
    """Return what the components of a heterogeneous job need together."""
    return sum((Counter(read_demand(values).total) for values in components), Counter())


def _default_qos(association: Association | None) -> str:
    if association is None:
        return ""
    return association.default_qos or (association.qos[0] if len(association.qos) == 1 else "normal")


def _is_barred(names: set[str], allowed: Sequence[str], denied: Sequence[str]) -> bool:
    return names.isdisjoint(allowed) if allowed else not names.isdisjoint(denied)


def _over(resource: str, count: int, limit: int, name: str, option: str) -> Obstacle:
    message = f"It asks for {_amount(resource, count)}, above {_amount(resource, limit)}, the {name}."
    return Obstacle(message, (*options_for(resource), option))


def _amount(resource: str, count: int) -> str:
    return f"{resource}={count}{'M' * (resource == 'mem')}"


def _time(minutes: float) -> str:
    return "unlimited" if minutes == math.inf else format_duration(minutes * 60)
