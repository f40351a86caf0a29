"""Holds a request against the limits of a queue, its server and its nodes, from a live site or from a snapshot."""

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from guidecheck.schedulers.pbs import options as pbs
from guidecheck.schedulers.pbs.resources import Chunk, amount, chunks, placement, totals

Attributes = Mapping[str, str]
_ON_EVERY_NODE = ("ncpus", "mem", "ngpus")


class Hosts(NamedTuple):
    """Hold some nodes that have the same resources."""

    number: int
    resources: Attributes
    #: The queues that seem to use them.
    queues: frozenset[str]


class Barrier(NamedTuple):
    """Hold why a job cannot run."""

    message: str
    #: qsub says so itself. Otherwise it takes the job, which then waits for ever or is dropped.
    is_refusal: bool = False
    #: It rests on something that PBS does not show, so only a real job can tell.
    is_guess: bool = False


@dataclass(frozen=True)
class Limits:
    """Judge requests by what a server shows of itself."""

    #: Gives a queue's settings laid over the server's, or None if there is no such queue. "" is the default one.
    queue: Callable[[str], Attributes | None]
    hosts: Callable[[], Sequence[Hosts]]

    def refusal(self, name: str, resources: Attributes) -> Barrier | None:
        """Return why qsub would refuse these resources in this queue, if it would."""
        if (queue := self.queue(name)) is None:
            return Barrier(f"There is no queue {name}.", is_refusal=True)
        if is_true(queue, "from_route_only"):
            return Barrier(f"The queue {queue['name']} takes jobs only from a routing queue.", is_refusal=True)
        return Barrier(message, is_refusal=True) if (message := _outside(queue, resources)) else None

    def dead_end(self, name: str, resources: Attributes) -> Barrier | None:
        """Return why a job that qsub has taken could not run, if that is so or may be."""
        if not (ends := list(self.destinations(name, resources))):
            names = (self.queue(name) or {}).get("route_destinations", "").split(",")
            reasons = (_outside(self.queue(each) or {}, resources) for each in names)
            return Barrier(
                f"No destination of the routing queue takes it, so PBS drops it. {' '.join(reasons)}".strip()
            )
        if "name" not in (queue := ends[0]):
            return None
        if queue["name"] != (self.queue(name) or {}).get("name") and all(map(_has_access_list, ends)):
            found = Barrier(f"It is routed to {queue['name']}, which admits only some users.", is_guess=True)
            return self._lack(queue["name"], resources) or found
        return self._lack(queue["name"], resources)

    def destinations(self, name: str, resources: Attributes, seen: Sequence[str] = ()) -> Iterator[Attributes]:
        """Yield the queues in which the job could run, in the order of routing. One that is not shown is empty."""
        queue = {} if "@" in name else self.queue(name) or {}
        if queue.get("queue_type", "").lower() != "route" or not queue.get("route_destinations"):
            yield queue
            return
        for each in map(str.strip, queue["route_destinations"].split(",")):
            if each not in seen and ("@" in each or not _outside(self.queue(each) or {}, resources)):
                yield from self.destinations(each, resources, (*seen, each))

    def _lack(self, name: str, resources: Attributes) -> Barrier | None:
        """Return what no node has for the job's chunks."""
        if not (parts := chunks(resources)) or not (everywhere := self.hosts()):
            return None
        place, own = placement(resources), [each for each in everywhere if name in each.queues]
        if "pack" in place:
            added = totals(resources)
            parts = [Chunk(1, {key: str(int(added[key])) for key in _ON_EVERY_NODE if key in added})]
        for hosts, keys in ((everywhere, _ON_EVERY_NODE), (own or everywhere, None)):
            for chunk in parts:
                needs = {
                    key: value for key, value in chunk.needs.items() if not keys or (key in keys and amount(key, value))
                }
                room = sum(
                    each.number * min(_room(each, needs, hosts), 1 if "scatter" in place else math.inf)
                    for each in hosts
                )
                if room < chunk.number:
                    spelt = ":".join([str(chunk.number), *map("=".join, needs.items())])
                    nodes = "nodes" if keys else f"nodes of the queue {name}"
                    return Barrier(f"The {nodes} have room for {room:.0f} of the chunks {spelt}.", is_guess=not keys)
        return None


def is_true(attributes: Attributes, key: str) -> bool:
    return attributes.get(key, "").lower() == "true"


def is_limit(key: str) -> bool:
    """Return whether this setting of a queue or a server is among those that `Limits` goes by."""
    is_amount = key.startswith(("resources_max.", "resources_min."))
    return is_amount or key in ("queue_type", "route_destinations", "from_route_only")


def saved_limits(snapshot: Mapping[str, Any]) -> Limits:
    """Return the limits that a snapshot holds. A queue that it lacks has none, since another rule reports it."""
    queues: dict[str, Attributes] = {}
    for name, saved in snapshot["partitions"].items():
        longest = {"resources_max.walltime": pbs.format_time(saved["max_time"] * 60)} if saved["max_time"] else {}
        queues[name] = {"name": name, **longest, **saved["limits"]}
        queues |= {"": queues[name]} if saved["default"] else {}
    hosts = [Hosts(each["count"], _saved_resources(each), frozenset(each["partitions"])) for each in snapshot["nodes"]]
    return Limits(lambda name: queues.get(name, {}), lambda: hosts if snapshot["flavour"] == "openpbs" else ())


def _saved_resources(group: Mapping[str, Any]) -> Attributes:
    known = {
        "ncpus": group["cpus"],
        "mem": group["memory"] and f"{group['memory']}mb",
        "ngpus": group["gres"].get("gpu"),
    }
    return {name: str(value) for name, value in known.items() if value}


def _has_access_list(queue: Attributes) -> bool:
    return any(is_true(queue, f"acl_{kind}_enable") for kind in ("user", "group", "host"))


def _outside(queue: Attributes, resources: Attributes) -> str:
    """Return which of the queue's least and greatest amounts the request misses, or ""."""
    for name, asked in totals(resources).items():
        spelt = f"{name}={resources[name]}" if name in resources else f"{name}={asked:.0f} in all"
        for end, word, sign in (("max", "above", 1), ("min", "below", -1)):
            text = queue.get(f"resources_{end}.{name.lower()}", "")
            if (limit := amount(name, text)) is not None and sign * (asked - limit) > 0:
                return f"{spelt} is {word} the limit of {text} in the queue {queue.get('name') or 'that it gets'}."
    return ""


def _room(hosts: Hosts, needs: Attributes, among: Sequence[Hosts]) -> float:
    """Return how many chunks fit on one of these nodes. A resource that no node shows is taken to be no limit."""
    room = math.inf
    for name, value in needs.items():
        if not any(name.lower() in each.resources for each in among):
            continue
        text = hosts.resources.get(name.lower(), "")
        if (need := amount(name, value)) is None:
            room = room if value.lower() in text.lower().split(",") else 0
        elif need and (has := amount(name, text or "0")) is not None:
            room = min(room, has // need)
    return room
