"""List how a snapshot of a site differs from the one before."""

import json
from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from guidecheck.sites.snapshot import Snapshot
from guidecheck.syntax.durations import format_duration


@dataclass(frozen=True)
class Change:
    kind: str  # site, setting, partition, qos, account, module, alias, path or command
    name: str
    what: str

    def __str__(self) -> str:
        return f"{self.kind} {self.name}: {self.what}"


_Facts = Mapping[str, Mapping[str, object]]
_PATH_WORDS = {"creatable": "missing"}
_SINCE_FORMAT_2 = ("default_time", "exclusive", "qos", "allow_accounts", "deny_accounts", "allow_qos", "deny_qos")


def changes(old: Snapshot, new: Snapshot) -> list[Change]:
    # What only one of the two formats holds has not changed on the site.
    if bool(old.flavour) != bool(new.flavour):
        old, new = _as_format_2(old), _as_format_2(new)
    has_policy = old.has_policy and new.has_policy
    before, after = _facts(old, has_policy), _facts(new, has_policy)
    return [*(change for kind in before for change in _compared(kind, before[kind], after[kind])), *_lookups(old, new)]


def _as_format_2(snapshot: Snapshot) -> Snapshot:
    """Return the snapshot without what is saved only together with a scheduler's flavour."""
    partitions = {name: each.model_copy(update={"limits": {}}) for name, each in snapshot.partitions.items()}
    nodes = tuple(each.model_copy(update={"cpus": None, "memory": None}) for each in snapshot.nodes)
    return snapshot.model_copy(update={"partitions": partitions, "nodes": nodes}) if snapshot.flavour else snapshot


def _lookups(old: Snapshot, new: Snapshot) -> Iterator[Change]:
    """Yield the answers that differ. What only one of the two was asked has not changed on the site."""
    for path in sorted({*old.paths, *new.paths}):
        was, now = old.path_state(path), new.path_state(path)
        if was and now and _PATH_WORDS.get(was[0], was[0]) != _PATH_WORDS.get(now[0], now[0]):
            yield Change("path", path, f"was {_PATH_WORDS.get(was[0], was[0])}, is {_PATH_WORDS.get(now[0], now[0])}")
    for module in sorted(old.programs.keys() & new.programs.keys()):
        for name in sorted({*old.programs[module]} - {*new.programs[module]}):
            if name in new.commands:
                yield Change("command", name, f"gone from {module}")


def loss(old: Snapshot, new: Snapshot) -> str:
    """Describe a loss so large that a file system or a daemon was probably down. Return "" if there is none."""
    counts = {
        "modules": (len(old.modules), len(new.modules)),
        "partitions": (len(old.partitions), len(new.partitions)),
        "associations": (len(old.associations), len(new.associations) if new.hides_accounts else len(old.associations)),
        "nodes": (sum(group.count for group in old.nodes), sum(group.count for group in new.nodes)),
    }
    # A small site may well retire most of a handful.
    lost = (f"{now} of {was} {kind}" for kind, (was, now) in counts.items() if now < was / 2 and (was >= 10 or not now))
    return " and ".join(lost)


def _facts(snapshot: Snapshot, has_policy: bool) -> dict[str, _Facts]:
    keys = ("target", "scheduler", "module_system", "default_modules")
    facts: dict[str, _Facts] = {
        "site": {key: {"": getattr(snapshot, key)} for key in keys},
        "partition": {name: _partition(snapshot, name, has_policy) for name in snapshot.partitions},
        "module": {name: dict(module) for name, module in snapshot.modules.items()},
        "alias": {name: {"": target} for name, target in snapshot.aliases.items()},
    }
    if has_policy:
        facts["setting"] = {name: {"": value} for name, value in snapshot.settings.items()}
        facts["site"] = {**facts["site"], "submit_plugin": {"": snapshot.submit_plugin}}
        facts["qos"] = {name: _limits(limits) for name, limits in snapshot.qos.items()}
        facts["account"] = {
            " in ".join(filter(None, (each.account, each.partition))): {"default": each.default} | _limits(each.limits)
            for each in snapshot.associations
        }
    return facts


def _limits(limits: Mapping[str, str]) -> dict[str, object]:
    return {key: _duration(int(value)) if key.endswith("Wall") else value for key, value in limits.items()}


def _duration(minutes: int | None) -> str | None:
    return format_duration(minutes * 60) if minutes and minutes > 0 else None


def _partition(snapshot: Snapshot, name: str, has_policy: bool) -> dict[str, object]:
    partition = snapshot.partitions[name]
    kinds: Counter[str] = Counter()
    for group in snapshot.nodes:
        if name in group.partitions:
            words = [f"{group.cpus} CPUs"] * bool(group.cpus) + [f"{group.memory} MB"] * bool(group.memory)
            words += [":".join(map(str, group.layout))] if group.layout and group.layout[1:] != (1, 1) else []
            words += [*(f"{kind}:{count}" for kind, count in group.gres.items()), *group.features]
            kinds[", ".join(words)] += group.count
    facts = (
        partition.model_dump(exclude={"limits"})
        | partition.limits
        | {
            "max_time": _duration(partition.max_time),
            "default_time": _duration(partition.default_time),
            "nodes": " + ".join(f"{count} x ({kind})" for kind, count in sorted(kinds.items())),
        }
    )
    return {key: value for key, value in facts.items() if has_policy or key not in _SINCE_FORMAT_2}


def _compared(kind: str, before: _Facts, after: _Facts) -> Iterator[Change]:
    for name in sorted({*before, *after}):
        if name not in before or name not in after:
            yield Change(kind, name, "new" if name in after else "gone")
        elif before[name] != after[name]:
            said = (
                f"{key} was {_shown(before[name].get(key))}, is {_shown(after[name].get(key))}".lstrip()
                for key in {**before[name], **after[name]}
                if before[name].get(key) != after[name].get(key)
            )
            yield Change(kind, name, "; ".join(said))


def _shown(value: object) -> str:
    return "none" if value in (None, "", ()) else value if isinstance(value, str) else json.dumps(value)
