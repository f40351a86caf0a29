"""Defines the action `partition`."""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import Annotated, ClassVar, Literal

from pydantic import BeforeValidator, Field, NonNegativeInt

from guidecheck.results.nodes.ranges import in_ranges
from guidecheck.runner.actions.action import Action, Outcome
from guidecheck.runner.actions.before import queue_after
from guidecheck.runner.actions.context import Context
from guidecheck.runner.jobs.queue import Queue
from guidecheck.schedulers.inventory import Node, Partition
from guidecheck.schedulers.slurm.options import parse_time
from guidecheck.sites.fields import Many, Text
from guidecheck.syntax.durations import format_duration, parse_duration


def _time_limit(value: object) -> object:
    """Return the seconds in a time limit, written as for Slurm or with a unit. A bare number is minutes."""
    return parse_time(str(value)) or parse_duration(str(value), bare_unit="m")


TimeLimit = Annotated[float, BeforeValidator(_time_limit, json_schema_input_type=str | int)]


def no_such(name: str | None, partitions: list[Partition]) -> Outcome:
    what = f"no partition {name}" if name else "no default partition"
    return Outcome(f"There is {what}. These exist: {', '.join(each.name for each in partitions)}.", is_final=True)


def reservation_of(context: Context, queue: Queue, args: Sequence[str] = (), script: str = "") -> str:
    """Return the reservation that a job with these options runs in, by them or by the site's `submit`."""
    scheduler = queue.scheduler
    return scheduler.reservation_of([*args, *scheduler.spec.options_for(context.session.forced)], script)


def opened(partitions: Sequence[Partition], reserved: Sequence[str], closed_as: str = "") -> list[Partition]:
    """Return the partitions, with the nodes up that are `reserved` for us. `closed_as` is a state for all others."""
    ours = set(reserved)

    def seen(node: Node) -> Node:
        if node.name in ours:
            return replace(node, is_up=node.is_up or node.is_reserved)
        return replace(node, is_up=False, state=closed_as) if closed_as and (node.is_up or node.is_reserved) else node

    return [replace(each, nodes=tuple(map(seen, each.nodes))) for each in partitions]


class PartitionCheck(Action):
    """A partition that must exist, with these properties."""

    short_for: ClassVar[str] = "name"
    name: Text = Field(description="The partition's name.")
    state: (
        Annotated[Literal["up", "down", "drain", "inactive"], BeforeValidator(lambda word: str(word).lower())] | None
    ) = Field(default="up", description="The state that it must be in.")
    min_nodes: NonNegativeInt | None = Field(default=None, description="How many nodes must be up, at least.")
    max_time: TimeLimit | None = Field(default=None, description="The time limit that it must have, such as 12h.")
    gres: Many[Text] = Field(default=(), description="What some node must offer, such as gpu:a100:4.")
    before: str = Field(default="", description="Commands that choose the cluster, such as module swap cluster/NAME.")

    def run(self, context: Context) -> Outcome:
        queue = queue_after(context, self.before)
        partitions = queue.scheduler.partitions(queue.ask)
        if not (found := next((each for each in partitions if each.name == self.name), None)):
            return no_such(self.name, partitions)
        if any(node.is_reserved for node in found.nodes) and (reservation := reservation_of(context, queue)):
            (found,) = opened([found], queue.scheduler.reserved_nodes(queue.ask, reservation))
        up = [node for node in found.nodes if node.is_up]
        gres = sorted({entry for node in up for entry in node.gres})
        wrong = []
        if self.state not in (None, found.state):
            wrong.append(f"it is {found.state}, not {self.state}")
        if len(up) < (self.min_nodes or 0):
            states: dict[str, list[str]] = {}
            for node in (each for each in found.nodes if not each.is_up):
                states.setdefault(node.state, []).append(node.name)
            down = "".join(f", {in_ranges(own)} {'are' if own[1:] else 'is'} {state}" for state, own in states.items())
            wrong.append(f"{len(up)} nodes are up, and {self.min_nodes} should be{down[:500]}")
        if self.max_time not in (None, found.max_time):
            wrong.append(f"its time limit is {_limit(found.max_time)}, not {_limit(self.max_time or 0)}")
        for wanted in self.gres:
            if not any(_offers(entry, wanted) for entry in gres):
                wrong.append(f"no node that is up has {wanted} ({', '.join(gres) or 'none has any gres'})")
        values = {"name": found.name, "state": found.state, "min_nodes": len(up), "nodes": [node.name for node in up]}
        values |= {"max_time": found.max_time, "gres": gres}
        output = f"{found.name}: {found.state}, {len(up)} of {len(found.nodes)} nodes up, {_limit(found.max_time)}"
        return Outcome(f"Partition {self.name}: {'; '.join(wrong)}." if wrong else "", values, output)


def _limit(seconds: float) -> str:
    return "unlimited" if seconds == math.inf else format_duration(seconds)


def _offers(entry: str, wanted: str) -> bool:
    """Return whether a node's entry meets a request. `gpu:a100:4` meets `gpu`, `gpu:a100`, `gpu:2` and itself."""
    *names, count = entry.split(":")
    parts = wanted.split(":")
    least = int(parts.pop()) if parts[-1].isdecimal() else 1
    return names[: len(parts)] == parts and int(count) >= least
