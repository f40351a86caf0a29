"""Look up what earlier runs of a task found on each node, and the figures with which it passed."""

from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, field
from datetime import datetime
from itertools import islice
from typing import Any

from guidecheck.results.history import History
from guidecheck.results.result import Result, Status, node_verdicts

#: How many runs are searched for a node or a figure that the newer ones do not have.
_RUNS = 30
_PASSES = 5


@dataclass(frozen=True)
class Earlier:
    """Hold the last verdict of a node that was really tried."""

    status: Status
    date: datetime
    #: As the record has them, with its `message`.
    details: Mapping[str, Any]
    #: Whether its job ran what a job would run today.
    is_current: bool
    #: Whether a later run has wanted the node, and could not check it.
    was_missed: bool
    metrics: dict[str, float] = field(default_factory=dict)

    @property
    def is_proven(self) -> bool:
        return self.status is Status.PASSED and self.is_current and not self.was_missed


def earlier_verdicts(
    history: History, item: Result, run: str, nodes: Collection[str], inputs: str
) -> dict[str, Earlier]:
    """Return the last verdict of each node that has one, before this `run`. `inputs` is as in a sweep's details."""
    found: dict[str, Earlier] = {}
    missed: set[str] = set()
    for date, result in islice(_results(history, item, run), _RUNS):
        is_current = (result.digest, result.details.get("inputs", "")) == (item.digest, inputs)
        figures = result.details.get("figures", ())
        for name, node in node_verdicts(result).items():
            # A verdict with `since` was only carried over.
            if name in found or name not in nodes or "since" in node:
                continue
            if node["status"] == Status.UNCHECKED:
                missed.add(name)
                continue
            own = {each: result.metrics[key] for each in figures if (key := f"{each}.{name}") in result.metrics}
            found[name] = Earlier(Status(node["status"]), date, node, is_current, name in missed, own)
        if len(found) == len(nodes):
            break
    return found


def last_passes(history: History, item: Result, run: str, metrics: Mapping[str, str]) -> dict[str, list[float]]:
    """Return the values of each metric in its last passes. `metrics` gives each one's node, or "" if it has none."""
    found: dict[str, list[float]] = {}
    wanted = dict(metrics)
    for count, (_, result) in enumerate(_results(history, item, run), 1):
        verdicts = node_verdicts(result)
        for name in wanted.keys() & result.metrics.keys():
            values = found.setdefault(name, [])
            if verdicts.get(wanted[name], {"status": result.status})["status"] == Status.PASSED:
                values.append(result.metrics[name])
            if len(values) == _PASSES:
                del wanted[name]
        # A figure that has long been failing must not lose what it is compared with.
        if not wanted or (count >= _RUNS and all(found.get(name, True) for name in wanted)):
            break
    return {name: values for name, values in found.items() if values}


def _results(history: History, item: Result, run: str) -> Iterator[tuple[datetime, Result]]:
    """Yield the item's results with their dates, newest first."""
    for record in history.page_records(item.site, item.path, item.target):
        if record.file != f"{run}.json" and any(each[1] == item.id for each in record.items):
            results = history.results_of(record, item.site, item.path)
            yield from ((record.date, each) for each in results if each.id == item.id)
