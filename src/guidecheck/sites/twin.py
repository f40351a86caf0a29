"""Build a twin: a rehearsal made from a site's snapshot, with the site file's `rehearsal:` section laid over it."""

from collections.abc import Collection
from typing import Any

from pydantic import ValidationError

from guidecheck.errors import SiteError
from guidecheck.schedulers import SUPPORTED
from guidecheck.sites.base import Model
from guidecheck.sites.rehearsal import GridEngine, Module, Partition, Rehearsal
from guidecheck.sites.snapshot import NodeGroup, SavedAssociation, SavedModule, Snapshot, read_snapshot

_OF_NODES = {"nodes", "cpus", "memory", "gpus"}


class Twin(Rehearsal):
    """Describe a twin. It is not validated as a site file is, since a real site is larger and has odder names."""

    #: They take the place of each partition's own nodes.
    groups: list[NodeGroup]
    #: The user's own limits. Those in `accounts` are the section's, and hold for the whole account.
    associations: list[SavedAssociation]
    submit_plugin: bool
    #: What the site's modulefiles do, beyond what `modules` says.
    saved: dict[str, SavedModule]
    aliases: dict[str, str]
    #: For every report.
    notes: list[str]


def as_built(section: Rehearsal) -> Rehearsal:
    """Return the twin if the section's site has a snapshot, and the section itself if not."""
    path = section.snapshot_file
    return twin(read_snapshot(path), section, f"checks/snapshots/{path.name}") if path else section


def twin(snapshot: Snapshot, section: Rehearsal, source: str) -> Twin:
    of = "the site as it was saved" if snapshot.target == "live" else "another rehearsal"
    notes = [f"a twin of {of}, built from {source}"]
    own = section.partitions if "partitions" in section.model_fields_set or not snapshot.partitions else {}
    partitions, groups = _partitions(snapshot, own)
    has_default = any(partition.default for partition in partitions.values()) or snapshot.scheduler == "grid_engine"
    if snapshot.partitions and not has_default:
        notes.append(f"the site has no default partition: here a job that names none goes to {next(iter(partitions))}")
    if snapshot.hides_accounts:
        notes.append("the site enforces accounts, but showed none, so its accounts and QoS are missing here")
    if snapshot.submit_plugin:
        notes.append("the site has a submit plugin, whose changes to requests and refusals are missing here")
    overlaid: dict[str, tuple[Collection[str], Collection[str]]] = {
        "partitions": (own, snapshot.partitions),
        "modules": (section.modules, snapshot.modules),
        "QoS": (section.qos, snapshot.qos),
        "accounts": (section.accounts, [each.account for each in snapshot.associations]),
    }
    for kind, (mine, saved) in overlaid.items():
        if added := [name for name in mine if name not in saved]:
            notes.append(f"`rehearsal:` adds {kind} that the snapshot lacks: {_some(added)}")
    if changed := [name for name in own if name in snapshot.partitions and own[name].model_fields_set]:
        notes.append(f"`rehearsal:` changes the snapshot's partitions: {_some(changed)}")
    limited = [name for name, limits in section.qos.items() if limits and name in snapshot.qos]
    limited += [name for name, limits in section.accounts.items() if limits and name in overlaid["accounts"][1]]
    if limited:
        notes.append(f"`rehearsal:` changes the snapshot's QoS or accounts: {_some(limited)}")
    values: dict[str, Any] = {"default_modules": list(snapshot.default_modules)}
    if snapshot.module_system != "none":
        values["module_system"] = snapshot.module_system
    values = dict(section) | values | _given(section)
    values |= {"partitions": partitions, "modules": _modules(snapshot, section), **_policy(snapshot, section)}
    if snapshot.scheduler == "grid_engine":
        values["grid_engine"] = _grid_engine(snapshot, section)
    saved_modules = dict(snapshot.modules)
    for name, module in section.modules.items():
        if name in saved_modules and "loads" in module.model_fields_set:
            saved_modules[name] = saved_modules[name].model_copy(update={"loads": ()})
    return Twin.model_construct(**values, groups=groups, saved=saved_modules, aliases=snapshot.aliases, notes=notes)


def group_of(name: str, partition: Partition) -> NodeGroup:
    """Return the group of nodes that a partition in the site file describes."""
    gres = {f"gpu:{kind}": count for kind, count in partition.gpus.items()}
    return NodeGroup.model_construct(
        partitions=(name,), count=partition.nodes, cpus=partition.cpus, memory=partition.memory, gres=gres
    )


def _partitions(snapshot: Snapshot, own: dict[str, Partition]) -> tuple[dict[str, Partition], list[NodeGroup]]:
    has_default = any(partition.default for partition in own.values())
    partitions = {
        name: Partition().model_copy(update=dict(each) | {"default": each.default > has_default})
        for name, each in sorted(snapshot.partitions.items())
    }
    groups = list(snapshot.nodes)
    for name, partition in own.items():
        given = _given(partition)
        if name not in partitions or given.keys() & _OF_NODES:
            # It gets nodes of its own. What the section leaves unsaid is as in most of the site's.
            group = group_of(name, partition)
            if theirs := [each for each in groups if name in each.partitions]:
                keys = {"count": "nodes", "cpus": "cpus", "memory": "memory", "gres": "gpus"}
                said = {key: getattr(group, key) for key, word in keys.items() if word in given}
                group = max(theirs, key=lambda each: each.count).model_copy(update={**said, "partitions": (name,)})
            groups = [*(_without(each, name) for each in groups), group]
        partitions[name] = partitions.get(name, partition).model_copy(update=given)
    if (spec := SUPPORTED.get(snapshot.scheduler)) and spec.has_routing_queues:
        # A routing queue has no nodes, and hands its jobs to those that have.
        bare = tuple(name for name in partitions if not any(name in each.partitions for each in groups))
        groups = [each.model_copy(update={"partitions": each.partitions + bare}) for each in groups]
    return partitions, [each for each in groups if partitions.keys() & each.partitions]


def _grid_engine(snapshot: Snapshot, section: Rehearsal) -> GridEngine:
    """Return the settings of a twin's Grid Engine. Every queue offers what any of the site's does."""
    limits = {key: value for each in snapshot.partitions.values() for key, value in each.limits.items()}

    def offered(kind: str) -> dict[str, str]:
        return {key.partition(".")[2]: value for key, value in limits.items() if key.startswith(f"{kind}.")}

    rules = {name: rule if rule.isdecimal() else f"${rule}" for name, rule in offered("pe").items()}
    saved = {
        "parallel_environments": rules,
        "resources": offered("resource"),
        "projects": list(offered("project")),
        "shell_start_mode": "unix_behavior" if limits.get("shell_start_mode") == "unix_behavior" else "posix_compliant",
    }
    try:
        return GridEngine.model_validate(saved | (_given(section.grid_engine) if section.grid_engine else {}))
    except ValidationError as error:
        raise SiteError(
            f"The snapshot holds {error.errors()[0]['input']!r}, which Grid Engine has no use for."
        ) from None


def _policy(snapshot: Snapshot, section: Rehearsal) -> dict[str, Any]:
    """Return the twin's settings, QoS, accounts and associations."""
    saved = sorted(snapshot.associations, key=lambda each: not each.default)
    associations = []
    for each in saved:
        # A limit that the section gives is left to be inherited from the account.
        limits = {key: value for key, value in each.limits.items() if key not in section.accounts.get(each.account, ())}
        associations.append(each.model_copy(update={"limits": limits}))
    settings = {key: value for key, value in snapshot.settings.items() if saved or key != "AccountingStorageEnforce"}
    return {
        "slurm": {**settings, **section.slurm},
        "qos": {name: snapshot.qos.get(name, {}) | section.qos.get(name, {}) for name in snapshot.qos | section.qos},
        "accounts": {each.account: {} for each in saved} | section.accounts,
        "associations": associations,
        "submit_plugin": snapshot.submit_plugin,
    }


def _modules(snapshot: Snapshot, section: Rehearsal) -> dict[str, Module]:
    blank = Module()
    # Thousands of modules are of a few kinds.
    kinds = {
        (requires, family): blank.model_copy(update={"requires": list(map(list, requires)), "family": family})
        for requires, family in {(each.requires, each.family) for each in snapshot.modules.values()}
    }
    modules = {name: kinds[each.requires, each.family] for name, each in snapshot.modules.items()}
    for name, module in section.modules.items():
        modules[name] = modules.get(name, module).model_copy(update=_given(module))
    # Each link of a chain must lie where the links before it lead, or the chain's end could not be reached.
    for chain in {tuple(chain) for module in modules.values() for chain in module.requires}:
        for place, link in enumerate(chain):
            known, before = modules[link].chains if link in modules else [], list(chain[:place])
            if before not in known:
                modules[link] = modules.get(link, blank).model_copy(update={"requires": [*known, before]})
    return modules


def _without(group: NodeGroup, name: str) -> NodeGroup:
    return group.model_copy(update={"partitions": tuple(each for each in group.partitions if each != name)})


def _given(model: Model) -> dict[str, Any]:
    return {key: getattr(model, key) for key in model.model_fields_set}


def _some(names: Collection[str]) -> str:
    return ", ".join(list(names)[:8]) + (f" and {len(names) - 8} more" if len(names) > 8 else "")
