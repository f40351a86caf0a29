"""Define the `rehearsal:` section of a site file.

Names from here end up in slurm.conf, in Lua and in file names, so each kind has a narrow alphabet.
"""

import re
from graphlib import CycleError, TopologicalSorter
from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import (
    AfterValidator,
    BeforeValidator,
    Field,
    PositiveInt,
    ValidationInfo,
    WithJsonSchema,
    field_validator,
    model_validator,
)

from guidecheck.errors import suggest
from guidecheck.regex import lazy_regex
from guidecheck.sites.accounting import Account, Qos, minutes
from guidecheck.sites.base import Model
from guidecheck.sites.fields import T, listed

MAX_NODES = 64  # each is a process and a port
MAX_CLUSTERS = 8  # besides the first

# Folders that hold the rehearsal's own system.
_SYSTEM = lazy_regex(r"/(bin|dev|etc|lib(32|64|x32)?|proc|rehearsal|run|sbin|sys|usr|var)(/|$)")
# Settings that keep Slurm on loopback and within its own folder, or that `partitions` writes.
_MANAGED = lazy_regex(
    r"include|nodename|partitionname|frontendname|communicationparameters|topologyparam|auth.*|slurmd?user"
    r"|(control|backup).*|.*(port|portrange|host|addr|pidfile|spooldir)|statesavelocation",
    re.IGNORECASE,
)
_EXCLUSIVE = (
    ("max_memory_per_node", "max_memory_per_cpu"),
    ("allow_accounts", "deny_accounts"),
    ("allow_qos", "deny_qos"),
)


def _matching(pattern: str, what: str, rule: str) -> AfterValidator:
    def check(text: str) -> str:
        if not re.fullmatch(pattern, text, re.ASCII):
            raise ValueError(f"{text!r} is not {what}: {rule}")
        return text

    return AfterValidator(check)


def _megabytes(value: object) -> int:
    found = re.fullmatch(r"([1-9]\d{0,7}) ?(?:([MGT])I?B?)?", str(value).strip().upper())
    if not found:
        raise ValueError(f"{value!r} is not an amount of memory: write 4000M, 256G or 1T")
    return int(found[1]) << 10 * "MGT".index(found[2] or "M")


def _folder(text: str) -> str:
    if _SYSTEM.match(text):
        raise ValueError(f"{text!r} lies in the rehearsal's own system: choose a folder such as /scratch/$USER")
    return text.rstrip("/")


def _alternatives(value: object) -> object:
    value = listed(value)
    return [value] if isinstance(value, list) and value and not isinstance(value[0], list | tuple) else value


def _defaults_if_empty(model: type[Model]) -> BeforeValidator:
    """Return a validator that reads a key with nothing after it as the model with all its defaults."""
    return BeforeValidator(lambda value: {} if value is None else value, json_schema_input_type=model | None)


_List = Annotated[list[T], BeforeValidator(listed)]
Name = Annotated[str, _matching(r"\w[\w.-]{0,63}", "a name", "use up to 64 letters, digits, '_', '.' and '-'")]
ModuleName = Annotated[
    str,
    _matching(
        r"(?=.{1,120}$)\w[\w.+-]*(/\w[\w.+-]*)*", "a module's name", "write it like python/3.11.10, with no spaces"
    ),
]
EnvironmentName = Annotated[str, _matching(r"[A-Za-z_]\w*", "a variable's name", "use letters, digits and '_'")]
Family = Annotated[str, _matching(r"[A-Za-z]\w*", "a family's name", "use letters, digits and '_'")]
OneLine = Annotated[str, _matching(r"[^\x00-\x1f\ud800-\udfff]*", "one line of text", "remove its control characters")]
Folder = Annotated[
    str,
    _matching(r"(/(\w|\$USER\b)([\w.+@ -]|\$USER\b){0,99})+/?", "a folder", "write a full path like /scratch/$USER"),
    AfterValidator(_folder),
]
Image = Annotated[
    str,
    _matching(r"(/\w[\w.+@-]{0,99}){2,}", "an image's path", "write a full path like /apps/images/python.sif"),
    AfterValidator(_folder),
]
Constraint = Annotated[
    str,
    _matching(r"\w[\w.-]*( *(==|<=|>=|!=|~=|<|>) *\d[\w.+!*]*,?)+", "a pip constraint", "write it like torch==2.13.0"),
]
Package = Annotated[
    str,
    _matching(
        r"\w[\w.-]*( *(==|<=|>=|!=|~=|<|>) *\d[\w.+!*]*,?)*", "a package", "write it like numpy or torch==2.13.0"
    ),
]
ClusterName = Annotated[
    str, _matching(r"[a-z][a-z0-9_]{0,31}", "a cluster's name", "use small letters, digits and '_'")
]
LowerName = Annotated[
    str, _matching(r"[a-z0-9_][a-z0-9_.-]{0,63}", "a name", "use up to 64 small letters, digits, '_', '.' and '-'")
]
SlurmKey = Annotated[str, _matching(r"[A-Za-z][A-Za-z0-9]*", "a key of slurm.conf", "write it like MinJobAge")]
SlurmValue = Annotated[str, _matching(r"[\w.,:=/%@+-]+", "a value for slurm.conf", "use no spaces, quotes or '#'")]
_WithUnit = Annotated[str, WithJsonSchema({"type": ["string", "number"]})]
_Limit = Annotated[int | None, "None is no limit"]
Megabytes = Annotated[int, BeforeValidator(_megabytes, json_schema_input_type=int | _WithUnit)]
Minutes = Annotated[_Limit, BeforeValidator(minutes, json_schema_input_type=_Limit | _WithUnit)]


class Partition(Model):
    """A Slurm partition, with nodes of its own that are all alike."""

    nodes: int = Field(default=1, ge=1, le=MAX_NODES, description="How many nodes. Default: 1.")
    cpus: int = Field(default=64, ge=1, le=1024, description="CPUs in each node. Default: 64.")
    memory: Megabytes = Field(default=256 * 1024, description="Memory in each node. Default: 256G.")
    gpus: dict[Name, Annotated[int, Field(ge=1, le=16)]] = Field(
        default_factory=dict,
        description="GPUs in each node, by type, such as {a100: 4}. They can be requested, and compute nothing.",
    )
    max_time: Minutes = Field(default=None, description="The time limit, such as 12h. Default: unlimited.")
    default_time: Minutes = Field(default=None, description="The time of a job that names none. Default: max_time.")
    state: Literal["up", "down", "drain", "inactive"] = Field(default="up", description="Default: up.")
    default: bool = Field(default=False, description="Whether jobs that name no partition go here.")
    drained: int = Field(default=0, ge=0, description="How many of its nodes are drained. Default: 0.")
    min_nodes: PositiveInt | None = Field(default=None, description="The fewest nodes that a job may have.")
    max_nodes: PositiveInt | None = Field(default=None, description="The most nodes that a job may have.")
    max_cpus_per_node: PositiveInt | None = Field(default=None, description="The most CPUs that it uses of a node.")
    max_memory_per_node: Megabytes | None = Field(default=None, description="The most memory a job has on a node.")
    max_memory_per_cpu: Megabytes | None = Field(default=None, description="The most memory a job has for a CPU.")
    exclusive: bool = Field(default=False, description="Whether each job gets whole nodes.")
    qos: LowerName | None = Field(default=None, description="The QoS whose limits hold for every job here.")
    allow_accounts: _List[LowerName] = Field(default_factory=list, description="The only accounts that may use it.")
    deny_accounts: _List[LowerName] = Field(default_factory=list, description="Accounts that may not use it.")
    allow_qos: _List[LowerName] = Field(default_factory=list, description="The only QoS that may use it.")
    deny_qos: _List[LowerName] = Field(default_factory=list, description="QoS that may not use it.")

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.drained > self.nodes:
            raise ValueError(f"{self.drained} nodes are drained, of {self.nodes}: raise `nodes`")
        for one, other in _EXCLUSIVE:
            if getattr(self, one) and getattr(self, other):
                raise ValueError(f"Slurm heeds only one of {one} and {other}: remove the other")
        return self


class Module(Model):
    """A module, of Lmod or of Environment Modules."""

    python: bool = Field(default=False, description="Whether it brings a Python.")
    packages: _List[Package] = Field(default_factory=list, description="Python packages that it brings.")
    apptainer: bool = Field(default=False, description="Whether it brings Apptainer.")
    openmpi: bool = Field(default=False, description="Whether it brings Open MPI.")
    cluster: ClusterName | None = Field(default=None, description="The one of `clusters` that it selects.")
    env: dict[EnvironmentName, OneLine] = Field(default_factory=dict, description="Variables that it sets.")
    paths: dict[EnvironmentName, _List[OneLine]] = Field(
        default_factory=dict, description="Folders that it adds to variables such as PATH."
    )
    # Each inner list is one chain of modules that, loaded in order, makes this one visible.
    requires: Annotated[list[list[ModuleName]], BeforeValidator(_alternatives)] = Field(
        default_factory=list, description="The chain of modules that makes it visible, or a list of such chains."
    )
    loads: _List[ModuleName] = Field(default_factory=list, description="Modules that it loads.")
    family: Family | None = Field(default=None, description="Only one module of a family is loaded at a time.")

    @property
    def is_empty(self) -> bool:
        """Return whether it neither brings software nor selects a cluster."""
        return not (self.python or self.packages or self.apptainer or self.openmpi or self.cluster)

    @property
    def chains(self) -> list[list[str]]:
        """Return each list of modules that, once loaded, makes this one visible. An empty list means always."""
        return self.requires or [[]]


class Pip(Model):
    """What pip does differently on the rehearsal."""

    constraints: _List[Constraint] = Field(
        default_factory=list, description="Versions that pip is held to, such as torch==2.13.0."
    )


AllocationRule = Annotated[
    str,
    BeforeValidator(lambda rule: str(rule) if isinstance(rule, int) else rule, json_schema_input_type=str | int),
    _matching(
        r"\$(pe_slots|fill_up|round_robin)|[1-9]\d{0,5}",
        "an allocation rule",
        "write $pe_slots, $fill_up, $round_robin or a number",
    ),
]
ResourceKind = Literal["memory", "number", "time", "boolean", "string"]


class GridEngine(Model):
    """Grid Engine, in place of Slurm. Each of `partitions` is a queue."""

    parallel_environments: dict[Name, AllocationRule] = Field(
        default_factory=lambda: {"smp": "$pe_slots"},
        description="Parallel environments, each with its allocation rule. Default: smp, with $pe_slots.",
    )
    resources: dict[Name, ResourceKind] = Field(
        default_factory=dict, description="The site's own resources, each with its kind. Every queue offers them."
    )
    projects: _List[Name] = Field(default_factory=list, description="The projects that -P may name.")
    shell: Literal["/bin/bash", "/bin/sh"] = Field(
        default="/bin/bash", description="The queues' shell. Default: /bin/bash."
    )
    shell_start_mode: Literal["posix_compliant", "unix_behavior"] = Field(
        default="posix_compliant", description="Under unix_behavior, a script's #! line chooses its shell."
    )
    default_options: OneLine = Field(default="", description="The options that every job gets, such as -cwd.")


def _pythons(modules: dict[str, Module], name: str) -> list[str]:
    module = modules[name]
    if module.python:
        return [name]
    return sorted({python for other in module.loads for python in _pythons(modules, other)})


class Scheduler(Model):
    """One Slurm: a controller and its nodes."""

    partitions: dict[Name, Annotated[Partition, _defaults_if_empty(Partition)]] = Field(
        default_factory=lambda: {"batch": Partition.model_construct()},
        description="Partitions by name. Default: one, called batch.",
    )

    @field_validator("partitions")
    @classmethod
    def _check_partitions(cls, partitions: dict[str, Partition]) -> dict[str, Partition]:
        if not partitions:
            raise ValueError("name at least one partition, or leave this key out")
        if any(name.lower() == "default" for name in partitions):
            raise ValueError("Slurm does not allow a partition named 'default': give it another name")
        if len(defaults := [name for name, partition in partitions.items() if partition.default]) > 1:
            raise ValueError(f"only one partition can be the default, not {' and '.join(defaults)}")
        if (nodes := sum(partition.nodes for partition in partitions.values())) > MAX_NODES:
            raise ValueError(f"the partitions have {nodes} nodes in all, and a rehearsal holds {MAX_NODES}")
        return partitions


class Rehearsal(Scheduler):
    """The stand-in cluster."""

    # Keys are checked in this order, each against those before it.
    clusters: dict[ClusterName, Annotated[Scheduler, _defaults_if_empty(Scheduler)]] = Field(
        default_factory=dict, description="Further clusters by name, which a module can select."
    )
    module_system: Literal["lmod", "environment-modules"] = Field(default="lmod", description="Default: lmod.")
    modules: dict[ModuleName, Annotated[Module, _defaults_if_empty(Module)]] = Field(
        default_factory=dict, description="Modules by name, such as python/3.11.10."
    )
    default_modules: _List[ModuleName] = Field(
        default_factory=list, description="Modules that are loaded at login, in order."
    )
    folders: _List[Folder] = Field(default_factory=list, description="Folders that exist, such as /scratch/$USER.")
    pip: Pip = Field(default_factory=Pip.model_construct, description="What pip does differently here.")
    conda: bool = Field(default=False, description="Whether there is an installer of conda, /rehearsal/Miniconda3.sh.")
    apptainer: bool = Field(default=False, description="Whether Apptainer is there with no module loaded.")
    images: _List[Image] = Field(default_factory=list, description="Paths at which there is a small container image.")
    openmpi: bool = Field(default=False, description="Whether Open MPI is there with no module loaded.")
    compute_internet: bool = Field(default=True, description="Whether jobs can download. Default: true.")
    replace: dict[Annotated[str, Field(min_length=1)], str] = Field(
        default_factory=dict, description="As the site's `replace`, on a rehearsal only."
    )
    accounting: bool = Field(default=False, description="Whether sacct works. `accounts` and `qos` turn it on too.")
    qos: dict[LowerName, Qos] = Field(
        default_factory=dict, description="QoS by name, each with its limits, such as {debug: {MaxWall: 10m}}."
    )
    accounts: dict[LowerName, Account] = Field(
        default_factory=dict, description="The user's accounts, each with its limits. The first is the default."
    )
    slurm: dict[SlurmKey, SlurmValue] = Field(default_factory=dict, description="More settings for slurm.conf.")
    grid_engine: GridEngine | None = Field(
        default=None, description="Settings of Grid Engine, which runs in place of Slurm with these or its `scheduler`."
    )

    _snapshot_file: Path | None = None

    @property
    def snapshot_file(self) -> Path | None:
        """Return the snapshot that this section is laid over, if any. It is read only when the rehearsal starts."""
        return self._snapshot_file

    @property
    def enforces_accounts(self) -> bool:
        return bool(self.accounts or self.qos)

    @property
    def has_accounting(self) -> bool:
        return self.accounting or self.enforces_accounts

    @property
    def slurm_only(self) -> list[str]:
        """Return those of its keys that are set, and that only Slurm heeds."""
        return [key for key in ("clusters", "qos", "accounts", "slurm") if getattr(self, key)]

    def over(self, snapshot_file: Path | None) -> Self:
        copy = self.model_copy()
        copy._snapshot_file = snapshot_file
        return copy

    def has_software(self, key: Literal["apptainer", "openmpi"]) -> bool:
        """Return whether the system or any module has this key set."""
        return any(getattr(each, key) for each in (self, *self.modules.values()))

    def pythons(self, name: str) -> list[str]:
        """Return the `python: true` modules that are loaded with this one."""
        return _pythons(self.modules, name)

    @model_validator(mode="after")
    def _check_names(self) -> Self:
        clusters: list[Scheduler] = [self, *self.clusters.values()]
        partitions = [each for cluster in clusters for each in cluster.partitions.items()]
        known = {"qos": {"normal", *self.qos}, "partitions": {name for name, _ in partitions}}
        uses = [
            (f"the partition {name}", "qos", [each.qos or "", *each.allow_qos, *each.deny_qos])
            for name, each in partitions
        ]
        for name, account in self.accounts.items():
            for key, kind in (("QOS", "qos"), ("DefaultQOS", "qos"), ("Partitions", "partitions")):
                uses.append((f"the account {name}", kind, account.get(key, "").split(",")))
            if (default := account.get("DefaultQOS")) and default not in account.get("QOS", default).split(","):
                raise ValueError(f"the account {name} may not use its DefaultQOS, {default}: add that to its QOS")
        for user, kind, names in uses:
            for name in filter(None, names):
                if name not in known[kind]:
                    raise ValueError(f"{user} names {name}, which is not among `{kind}`. {suggest(name, known[kind])}")
        return self

    @model_validator(mode="after")
    def _check_software(self) -> Self:
        if self.images and not self.has_software("apptainer"):
            raise ValueError("`images` are built by Apptainer: add `apptainer: true`, here or to a module")
        if self.has_software("openmpi") and not self.compute_internet:
            raise ValueError("`compute_internet: false` would keep Open MPI's ranks apart: remove one of the two")
        return self

    @model_validator(mode="after")
    def _check_one_scheduler(self) -> Self:
        for key in self.slurm_only if self.grid_engine else ():
            raise ValueError(f"`{key}` is for Slurm, and this rehearsal runs Grid Engine: remove one of the two")
        return self

    @field_validator("clusters")
    @classmethod
    def _check_clusters(cls, clusters: dict[str, Scheduler], info: ValidationInfo) -> dict[str, Scheduler]:
        if len(clusters) > MAX_CLUSTERS:
            raise ValueError(f"a rehearsal holds {MAX_CLUSTERS} further clusters, not {len(clusters)}")
        groups = [info.data.get("partitions", {}), *(cluster.partitions for cluster in clusters.values())]
        if (nodes := sum(partition.nodes for group in groups for partition in group.values())) > MAX_NODES:
            raise ValueError(f"the clusters have {nodes} nodes in all, and a rehearsal holds {MAX_NODES}")
        return clusters

    @field_validator("modules")
    @classmethod
    def _check_modules(cls, modules: dict[str, Module], info: ValidationInfo) -> dict[str, Module]:
        for name, module in modules.items():
            for other in (*module.loads, *(link for chain in module.requires for link in chain)):
                if other not in modules:
                    raise ValueError(f"{name} needs {other}, which is not among the modules. {suggest(other, modules)}")
            for *before, last in filter(None, module.requires):
                if before not in modules[last].chains:
                    raise ValueError(
                        f"{name} requires {last} after [{', '.join(before)}], but that is not what {last} requires: "
                        "list the whole chain, in the order of loading"
                    )
        try:
            TopologicalSorter({name: module.loads for name, module in modules.items()}).prepare()
        except CycleError as error:
            raise ValueError(f"modules load each other in a circle: {', '.join(error.args[1])}") from None
        clusters = info.data.get("clusters")  # missing if it has an error of its own
        for name, module in modules.items():
            if module.cluster and clusters is not None and module.cluster not in clusters:
                raise ValueError(
                    f"{name} names the cluster {module.cluster}, which is not among `clusters`. "
                    f"{suggest(module.cluster, clusters)}"
                )
            if module.packages and not _pythons(modules, name):
                raise ValueError(f"{name} has packages but no Python: add `python: true`, or `loads` a module with it")
        return modules

    @field_validator("default_modules")
    @classmethod
    def _check_default_modules(cls, names: list[str], info: ValidationInfo) -> list[str]:
        modules = info.data.get("modules")
        if modules is None:  # it has an error of its own
            return names
        for place, name in enumerate(names):
            if name not in modules:
                raise ValueError(f"{name} is not among the modules. {suggest(name, modules)}")
            if not any(set(chain) <= set(names[:place]) for chain in modules[name].chains):
                raise ValueError(f"{name} requires {', '.join(modules[name].chains[0])}: list that before it")
        return names

    @field_validator("slurm")
    @classmethod
    def _check_slurm_keys(cls, settings: dict[str, str]) -> dict[str, str]:
        for key in filter(_MANAGED.fullmatch, settings):
            raise ValueError(f"the rehearsal sets {key} itself: remove it")
        return settings
