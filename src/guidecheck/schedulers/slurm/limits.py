"""Reads the limits that Slurm sets on a job: those of its partition, its QoS and its association.

Times are in minutes and memory is in MiB. None, or a missing key, is no limit.
"""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from guidecheck.done import Ask
from guidecheck.schedulers.inventory import count_gres, whole_minutes
from guidecheck.schedulers.slurm.options import parse_time

#: Counts of trackable resources, by Slurm's names: `cpu`, `node`, `mem`, `gres/gpu`, `gres/gpu:a100`.
Tres = Mapping[str, int]

#: The fields of `Limits` that hold resources, each with sacctmgr's name for it, by which it is both shown and set.
TRES_LIMITS = {
    "per_job": "MaxTRESPerJob",
    "per_node": "MaxTRESPerNode",
    "minutes_per_job": "MaxTRESMinsPerJob",
    "group": "GrpTRES",
    "group_minutes": "GrpTRESMins",
}
#: Those that only a QoS has.
QOS_TRES_LIMITS = {"per_user": "MaxTRESPerUser", "per_account": "MaxTRESPerAccount", "least": "MinTRESPerJob"}
#: A rehearsal's own submit plugin changes no request. It says so in a setting that Slurm only passes on.
ONLY_REFUSES = {"PriorityParameters": "submit_plugin_only_refuses"}


@dataclass(frozen=True)
class Limits:
    """Hold the limits of a QoS or of an association."""

    max_wall: int | None = None
    per_job: Tres = field(default_factory=dict)
    per_node: Tres = field(default_factory=dict)
    minutes_per_job: Tres = field(default_factory=dict)
    group: Tres = field(default_factory=dict)
    group_minutes: Tres = field(default_factory=dict)
    per_user: Tres = field(default_factory=dict)
    per_account: Tres = field(default_factory=dict)
    least: Tres = field(default_factory=dict)
    #: How many jobs one user may have queued or running.
    max_submit: int | None = None


@dataclass(frozen=True)
class Qos:
    """Hold a quality of service."""

    name: str
    limits: Limits = field(default_factory=Limits)
    #: As sacctmgr spells them, such as DenyOnLimit and OverPartQOS.
    flags: frozenset[str] = frozenset()
    #: What it multiplies an association's limits on resources by.
    limit_factor: float = 1
    #: What it multiplies the minutes that a job is charged by.
    usage_factor: float = 1


@dataclass(frozen=True)
class Association:
    """Hold a user's right to an account. It has its parents' limits on one job, but not those on the group."""

    account: str
    #: Empty if it holds in every partition that has no association of its own.
    partition: str = ""
    limits: Limits = field(default_factory=Limits)
    qos: tuple[str, ...] = ()
    default_qos: str = ""


@dataclass(frozen=True)
class Accounting:
    """Hold what the accounting database tells one user. It is empty if there is none, or it is closed to users."""

    qos: Mapping[str, Qos] = field(default_factory=dict)
    associations: Sequence[Association] = ()
    default_account: str = ""


@dataclass(frozen=True)
class PartitionLimits:
    """Hold what a partition allows. An empty `allow_accounts` or `allow_qos` allows all that are not denied."""

    name: str
    is_default: bool = False
    max_time: int | None = None
    default_time: int | None = None
    min_nodes: int | None = None
    max_nodes: int | None = None
    max_cpus_per_node: int | None = None
    max_memory_per_node: int | None = None
    max_memory_per_cpu: int | None = None
    qos: str = ""
    allow_qos: tuple[str, ...] = ()
    deny_qos: tuple[str, ...] = ()
    allow_accounts: tuple[str, ...] = ()
    deny_accounts: tuple[str, ...] = ()
    allow_groups: tuple[str, ...] = ()
    #: Whether each job is given whole nodes.
    is_exclusive: bool = False


@dataclass(frozen=True)
class NodeGroup:
    """Hold nodes of one partition that are configured alike, whether they are up or not."""

    partition: str
    count: int
    cpus: int
    memory: int
    #: By name and type, as in `gpu:a100`.
    gres: Mapping[str, int]
    features: frozenset[str]


def read_config(ask: Ask) -> dict[str, str]:
    """Return the controller's settings, without those that are unset."""
    found = re.findall(r"(?m)^(\w+) *= *(\S.*)$", ask(["scontrol", "show", "config"]).stdout)
    return {name: value.strip() for name, value in found if value.strip() not in ("(null)", "none")}


def may_rewrite(config: Mapping[str, str]) -> bool:
    """Return whether a plugin may change a request on its way in."""
    return "CliFilterPlugins" in config or ("JobSubmitPlugins" in config and not config.items() >= ONLY_REFUSES.items())


def read_partitions(ask: Ask) -> dict[str, PartitionLimits]:
    """Return the partitions that the user may see, by name."""
    lines = ask(["scontrol", "-a", "-o", "show", "partition"]).stdout.splitlines()
    rows = (dict(re.findall(r"(\w+)=(\S*)", line)) for line in lines)
    return {row["PartitionName"]: _partition(row) for row in rows if "PartitionName" in row}


def read_nodes(ask: Ask) -> list[NodeGroup]:
    """Return what the nodes of every partition are configured to have."""
    lines = ask(["sinfo", "-a", "-h", "-e", "-o", "%R|%D|%c|%m|%G|%f"]).stdout.splitlines()
    rows = (re.fullmatch(r"([^|]+)\|(\d+)\|(\d+)\|(\d+)\|([^|]*)\|(.*)", re.sub(r"\([^)]*\)", "", x)) for x in lines)
    return [
        NodeGroup(row[1], int(row[2]), int(row[3]), int(row[4]), count_gres(_list(row[5])), frozenset(_list(row[6])))
        for row in rows
        if row
    ]


def read_accounting(ask: Ask, cluster: str, user: str) -> Accounting:
    """Return every QoS, and the user's associations on a cluster."""
    shared = ["MaxWall", *TRES_LIMITS.values()]
    columns = [
        "Name",
        "Flags",
        "LimitFactor",
        "UsageFactor",
        "MaxSubmitJobsPerUser",
        *shared,
        *QOS_TRES_LIMITS.values(),
    ]
    qos = {row["Name"]: _qos(row) for row in _table(ask, ["qos"], columns)}
    if not qos:
        return Accounting()
    columns = ["Account", "Partition", "QOS", "DefaultQOS", "MaxSubmitJobs", *shared]
    associations = [
        Association(row["Account"], row["Partition"], _limits(row), _list(row["QOS"]), row["DefaultQOS"])
        for row in _table(ask, ["assoc", "where", f"cluster={cluster}", f"user={user}"], columns)
    ]
    users = _table(ask, ["user", "where", f"cluster={cluster}", f"name={user}"], ["User", "DefaultAccount"])
    return Accounting(qos, associations, users[0]["DefaultAccount"] if users else "")


def read_ancestors(ask: Ask, cluster: str, account: str) -> dict[str, Limits]:
    """Return an account and those above it, as far as the user may see them, each with its limits on the group."""
    found: dict[str, Limits] = {}
    while account and account not in found:
        where = ["assoc", "where", f"cluster={cluster}", f"account={account}"]
        rows = [row for row in _table(ask, where, ["User", "ParentName", "GrpTRES"]) if not row["User"]]
        if not rows:
            break
        found[account], account = Limits(group=parse_tres(rows[0]["GrpTRES"])), rows[0]["ParentName"]
    return found


def parse_tres(text: str) -> dict[str, int]:
    """Return the counts in a list such as `cpu=4,mem=1.50G,gres/gpu=2`."""
    counts = {}
    for name, number, unit in re.findall(r"([^=,\s]+)=(\d{1,30}(?:\.\d+)?)([KMGTP]?)(?![^,])", text):
        power = " KMGTP".index(unit) - 2 * (name == "mem") if unit else 0
        counts[name] = round(float(number) * 1024.0**power)
    return counts


def _table(ask: Ask, what: Sequence[str], columns: Sequence[str]) -> list[dict[str, str]]:
    done = ask(["sacctmgr", "-n", "-P", "show", *what, f"format={','.join(columns)}"])
    rows = (line.split("|") for line in done.stdout.splitlines() if not done.status)
    return [dict(zip(columns, row, strict=True)) for row in rows if len(row) == len(columns)]


def _limits(row: Mapping[str, str]) -> Limits:
    submit = row.get("MaxSubmitJobsPerUser") or row.get("MaxSubmitJobs", "")
    return Limits(
        max_wall=_minutes(row["MaxWall"]),
        max_submit=int(submit) if submit.isdecimal() else None,
        **{key: parse_tres(row.get(column, "")) for key, column in (TRES_LIMITS | QOS_TRES_LIMITS).items()},
    )


def _qos(row: Mapping[str, str]) -> Qos:
    limit, usage = (
        float(row[key]) if re.fullmatch(r"\d+(\.\d+)?", row[key]) else 1 for key in ("LimitFactor", "UsageFactor")
    )
    return Qos(row["Name"], _limits(row), frozenset(_list(row["Flags"])), limit or 1, usage)


def _partition(row: Mapping[str, str]) -> PartitionLimits:
    def count(key: str) -> int | None:
        return int(row[key]) or None if row.get(key, "").isdecimal() else None

    return PartitionLimits(
        name=row["PartitionName"],
        is_default=row.get("Default") == "YES",
        max_time=_minutes(row.get("MaxTime", "")),
        default_time=_minutes(row.get("DefaultTime", "")),
        min_nodes=count("MinNodes"),
        max_nodes=count("MaxNodes"),
        max_cpus_per_node=count("MaxCPUsPerNode"),
        max_memory_per_node=count("MaxMemPerNode"),
        max_memory_per_cpu=count("MaxMemPerCPU"),
        qos="".join(_list(row.get("QoS", ""))),
        allow_qos=_list(row.get("AllowQos", "")),
        deny_qos=_list(row.get("DenyQos", "")),
        allow_accounts=_list(row.get("AllowAccounts", "")),
        deny_accounts=_list(row.get("DenyAccounts", "")),
        allow_groups=_list(row.get("AllowGroups", "")),
        is_exclusive=row.get("OverSubscribe") == "EXCLUSIVE",
    )


def _minutes(text: str) -> int | None:
    return whole_minutes(parse_time(text))


def _list(text: str) -> tuple[str, ...]:
    return tuple(word for word in text.split(",") if word not in ("", "ALL", "N/A", "(null)"))
