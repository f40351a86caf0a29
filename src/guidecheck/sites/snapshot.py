"""Read and format a snapshot, checks/snapshots/SITE.json, which lists a site's partitions, limits and modules."""

import json
import re
from collections import defaultdict
from functools import cached_property
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import Field, NonNegativeInt, PositiveInt, StringConstraints, ValidationError

from guidecheck.errors import InputError
from guidecheck.garbage import without_collection
from guidecheck.sites.accounting import Account, Qos
from guidecheck.sites.base import Model
from guidecheck.sites.fields import SchedulerName
from guidecheck.syntax.catalogue import Catalogue, Chain

#: Format 2 adds settings, QoS, associations and look-ups, 3 a scheduler's flavour with its queues' own limits,
#: and 4 the folders in modules' variables. A snapshot is written in the oldest that holds it.
FORMAT = 4

# Anyone who can open a pull request can edit the file, and its names end up in slurm.conf and in paths.
_FIRST, _LATER, _LONGEST_WORD = r"[\w+]", r"[\w.+@:-]", 100
WORD = f"{_FIRST}{_LATER}{{0,{_LONGEST_WORD - 1}}}"
_PART = r"(?:[^\x00-\x20/.]|\.[^\x00-\x20/.])[^\x00-\x20/]{0,199}"
MODULE_NAME = rf"{_PART}(?:/{_PART}){{0,9}}"
PROGRAM = r"[A-Za-z][A-Za-z0-9_.+-]*"
Program = Annotated[str, StringConstraints(pattern=f"^{PROGRAM}$")]
# pydantic's own engine would take a tenth of a second to compile the bounded repeats of WORD and MODULE_NAME.
Word = Annotated[str, StringConstraints(pattern=f"^{_FIRST}{_LATER}*$", max_length=_LONGEST_WORD)]
ModuleName = Annotated[str, StringConstraints(pattern=re.compile(rf"\A{MODULE_NAME}\Z"))]
_Loaded = Annotated[str, StringConstraints(pattern=r"^[^\x00-\x1f]+$")]
_Folder = Annotated[str, StringConstraints(pattern=r"^(?:/[^\x00-\x20]*)?$")]
_Setting = Literal[
    "AccountingStorageEnforce", "EnforcePartLimits", "MaxArraySize", "MaxMemPerCPU", "MaxMemPerNode", "MaxTasksPerNode"
]

#: "creatable" is missing from a folder that the account may write in. "restricted" is open to some group.
PathState = Literal["found", "missing", "creatable", "unreadable", "restricted", "unknown"]

_AGAIN = "Restore it from git, or remove it and run `guidecheck snapshot` again."


class SavedPartition(Model):
    """Hold a partition's limits. Times are in minutes and memory is in megabytes. None is no limit."""

    default: bool = False
    state: Literal["up", "down", "drain", "inactive"] = "up"
    max_time: NonNegativeInt | None = None
    min_nodes: NonNegativeInt | None = None
    max_nodes: NonNegativeInt | None = None
    max_cpus_per_node: NonNegativeInt | None = None
    max_memory_per_node: NonNegativeInt | None = None
    max_memory_per_cpu: NonNegativeInt | None = None
    default_time: NonNegativeInt | None = None
    exclusive: bool = False
    qos: Word | None = None
    #: These lists hold only the names that the snapshot has. One that would be left empty holds `_others`.
    allow_accounts: tuple[Word, ...] = ()
    deny_accounts: tuple[Word, ...] = ()
    allow_qos: tuple[Word, ...] = ()
    deny_qos: tuple[Word, ...] = ()
    #: Those that have no key above, in the scheduler's own words.
    limits: dict[Word, Annotated[str, StringConstraints(pattern=r"^[A-Za-z0-9_.,:@-]+$", max_length=2000)]] = Field(
        default_factory=dict
    )


class SavedAssociation(Model):
    """Hold the user's right to an account, in one partition or in all, with its limits."""

    account: Word
    partition: Word | None = None
    default: bool = False
    limits: Account = Field(default_factory=dict)


class NodeGroup(Model):
    """Describe nodes that are all alike. Their names and states change too often to be kept."""

    partitions: tuple[Word, ...]
    count: int = Field(ge=1, le=1_000_000)
    #: None where the scheduler does not say.
    cpus: PositiveInt | None = None
    memory: PositiveInt | None = None
    #: Sockets, cores in a socket, threads in a core.
    layout: tuple[PositiveInt, PositiveInt, PositiveInt] | None = None
    #: `gpu:a100`, `gpu` or `lscratch`, and how many each node has.
    gres: dict[Word, PositiveInt] = Field(default_factory=dict)
    features: tuple[Word, ...] = ()


class SavedModule(Model):
    #: Its places in the hierarchy. The empty chain is the top.
    requires: tuple[tuple[ModuleName, ...], ...] = ((),)
    default: bool = False
    hidden: bool = False
    family: Word | None = None
    loads: tuple[ModuleName, ...] = ()
    #: Of each group, one must be loaded.
    prereqs: tuple[tuple[ModuleName, ...], ...] = ()
    conflicts: tuple[ModuleName, ...] = ()


class Snapshot(Model):
    target: Literal["live", "rehearsal"]
    scheduler: SchedulerName
    #: Which of the programs that count as that scheduler it is, where they differ.
    flavour: Word | None = None
    module_system: Literal["lmod", "environment-modules", "none"]
    partitions: dict[Word, SavedPartition]
    nodes: tuple[NodeGroup, ...]
    default_modules: tuple[ModuleName, ...]
    aliases: dict[ModuleName, ModuleName]
    modules: dict[ModuleName, SavedModule]
    #: Those of slurm.conf that decide whether a job is taken.
    settings: dict[_Setting, Annotated[str, StringConstraints(pattern=r"^[A-Za-z0-9,]{1,100}$")]] = Field(
        default_factory=dict
    )
    #: Whether a plugin of the site's may change a request, as by choosing its QoS.
    submit_plugin: bool = False
    #: Those that the user may have, and those of partitions.
    qos: dict[Word, Qos] = Field(default_factory=dict)
    associations: tuple[SavedAssociation, ...] = ()
    #: The rest answers only what the site's pages asked. A path is saved up to its first part that was not found.
    paths: dict[Annotated[str, StringConstraints(pattern=r"^/[^\x00-\x20]*$")], PathState] = Field(default_factory=dict)
    #: Whether a login has each command before any module is loaded.
    commands: dict[Program, bool] = Field(default_factory=dict)
    #: The commands that each module brings, by its name on the pages.
    programs: dict[ModuleName, tuple[Program, ...]] = Field(default_factory=dict)
    #: Whether each QoS that running text names exists.
    named_qos: dict[Word, bool] = Field(default_factory=dict)
    #: For the modules that a page holds at once, the folder in each variable that it uses. "" is one that is not set.
    variables: dict[_Loaded, dict[Word, _Folder]] = Field(default_factory=dict)

    @property
    def format(self) -> int:
        """Return the oldest format that holds all of it."""
        if self.variables:
            return FORMAT
        if self.flavour or any(each.limits for each in self.partitions.values()):
            return 3
        return 2 if self.has_policy or self.paths or self.commands or self.programs or self.named_qos else 1

    @property
    def has_policy(self) -> bool:
        """Return whether it holds any of the scheduler's settings, QoS or accounts."""
        return bool(self.settings or self.submit_plugin or self.qos or self.associations)

    def path_state(self, path: str) -> tuple[PathState, str] | None:
        """Return what was found of a path, and the part of it that this holds for, or None if that is not known."""
        places = (path[: found.start()] for found in re.finditer(r"(?<!^)/|$", path))
        known = ((self.paths[place], place) for place in places if place in self.paths)
        return next(((state, place) for state, place in known if state != "found" or place == path), None)

    @property
    def hides_accounts(self) -> bool:
        """Return whether the site enforces accounts, but showed the user none."""
        return "AccountingStorageEnforce" in self.settings and not self.associations

    @cached_property
    def catalogue(self) -> Catalogue:
        """Return the modules as the site would list them. Hidden ones can be loaded, so they count as aliases."""
        shown: dict[str, tuple[Chain, ...]] = {
            name: module.requires for name, module in self.modules.items() if not module.hidden
        }
        return Catalogue(shown, frozenset(self.aliases.keys() | (self.modules.keys() - shown.keys())))

    @cached_property
    def limits(self) -> dict[str, Any]:
        """Return, as plain data, the keys by which a scheduler judges a request."""
        return self.model_dump(
            exclude={"modules", "aliases", "paths", "commands", "programs", "named_qos", "variables"}
        )

    def meanings(self, name: str) -> list[str]:
        """Return the modules that `module load NAME` may choose from. Both systems take gcc/12 for gcc/12.2."""
        if name not in self.modules and name not in self.aliases:
            # Of Environment Modules' gcc@12:14, only the package is looked up.
            name = re.sub(r"@.*[:,].*|[/@](default|latest)$", "", name).replace("@", "/")
        if name in self.aliases:
            return self._by_start.get(self.aliases[name], [name])
        return [name] if name in self.modules else self._by_start.get(name, [])

    @cached_property
    def _by_start(self) -> dict[str, list[str]]:
        starts = defaultdict(list)
        for name in self.modules:
            for found in re.finditer(r"/|$|[.-](?=[^/]*$)" if "/" in name else "$", name):
                starts[name[: found.start()]].append(name)
        return dict(starts)

    def text(self) -> str:
        """Return JSON with a line for each partition, group of nodes and module, so that a diff reads well."""
        parts = [f'"format": {self.format}']
        for key, value in self.model_dump(mode="json", exclude_defaults=True).items():
            if value and isinstance(value, dict):
                rows = ",\n".join(f"  {json.dumps(name)}: {json.dumps(value[name])}" for name in sorted(value))
                parts.append(f'"{key}": {{\n{rows}\n }}')
            elif value and isinstance(value, list):
                rows = ",\n".join(f"  {json.dumps(each)}" for each in value)
                parts.append(f'"{key}": [\n{rows}\n ]')
            else:
                parts.append(f'"{key}": {json.dumps(value)}')
        return "{\n " + ",\n ".join(parts) + "\n}\n"


def read_snapshot(path: Path) -> Snapshot:
    try:
        data = json.loads(path.read_bytes())
    except OSError as error:
        raise InputError(path, None, f"cannot be read ({error.strerror})", "Check its permissions.") from None
    except (ValueError, RecursionError) as error:
        raise InputError(path, getattr(error, "lineno", None), "is cut off, or is not JSON", _AGAIN) from None
    version = data.pop("format", None) if isinstance(data, dict) else None
    if type(version) is not int or version < 1:
        raise InputError(path, 1, "is not a snapshot: it names no format", _AGAIN)
    if version > FORMAT:
        raise InputError(path, 1, f"has format {version}, and this release reads {FORMAT}", "Upgrade guidecheck.")
    try:
        with without_collection():
            return Snapshot.model_validate(data)
    except ValidationError as error:
        fault = error.errors()[0]
        place = " > ".join(map(str, fault["loc"]))
        cause = "not a usable name" if fault["type"] == "string_pattern_mismatch" else fault["msg"].lower()
        cause = str(fault["ctx"]["error"]).rstrip(".") if fault["type"] == "value_error" else cause
        raise InputError(path, None, f"is damaged at {place!r}: {cause}", _AGAIN) from None
