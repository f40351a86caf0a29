"""List how a snapshot of a site differs from the one before."""

import json
from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from guidecheck.sites.snapshot import Snapshot
from guidecheck.syntax.durations import format_duration


@dataclass(frozen=True)
class Change:
    kind: str  # site, partition, module or alias
    name: str
    what: str

    def __str__(self) -> str:
        return f"{self.kind} {self.name}: {self.what}"


_Facts = Mapping[str, Mapping[str, object]]


def changes(old: Snapshot, new: Snapshot) -> list[Change]:
    before, after = _facts(old), _facts(new)
    return [change for kind in before for change in _compared(kind, before[kind], after[kind])]


def loss(old: Snapshot, new: Snapshot) -> str:
    """Describe a loss so large that a file system or a daemon was probably down. Return "" if there is none."""
    counts = {
        "modules": (len(old.modules), len(new.modules)),
        "partitions": (len(old.partitions), len(new.partitions)),
        "nodes": (sum(group.count for group in old.nodes), sum(group.count for group in new.nodes)),
    }
    # A small site may well retire most of a handful.
    lost = (f"{now} of {was} {kind}" for kind, (was, now) in counts.items() if now < was / 2 and (was >= 10 or not now))
    return " and ".join(lost)


def _facts(snapshot: Snapshot) -> dict[str, _Facts]:
    keys = ("target", "scheduler", "module_system", "default_modules")
    return {
        "site": {key: {"": getattr(snapshot, key)} for key in keys},
        "partition": {name: _partition(snapshot, name) for name in snapshot.partitions},
        "module": {name: dict(module) for name, module in snapshot.modules.items()},
        "alias": {name: {"": target} for name, target in snapshot.aliases.items()},
    }


def _partition(snapshot: Snapshot, name: str) -> dict[str, object]:
    partition = snapshot.partitions[name]
    kinds: Counter[str] = Counter()
    for group in snapshot.nodes:
        if name in group.partitions:
            words = [f"{group.cpus} CPUs"] * bool(group.cpus) + [f"{group.memory} MB"] * bool(group.memory)
            words += [":".join(map(str, group.layout))] if group.layout and group.layout[1:] != (1, 1) else []
            words += [*(f"{kind}:{count}" for kind, count in group.gres.items()), *group.features]
            kinds[", ".join(words)] += group.count
    return dict(partition) | {
        "max_time": partition.max_time and format_duration(partition.max_time * 60),
        "nodes": " + ".join(f"{count} x ({kind})" for kind, count in sorted(kinds.items())),
    }


def _compared(kind: str, before: _Facts, after: _Facts) -> Iterator[Change]:
    for name in sorted({*before, *after}):
        if name not in before or name not in after:
            yield Change(kind, name, "new" if name in after else "gone")
        elif before[name] != after[name]:
            said = (
                f"{key} was {_shown(was)}, is {_shown(after[name][key])}".lstrip()
                for key, was in before[name].items()
                if was != after[name][key]
            )
            yield Change(kind, name, "; ".join(said))


def _shown(value: object) -> str:
    return "none" if value in (None, "", ()) else value if isinstance(value, str) else json.dumps(value)
