"""Sum up a sweep's verdicts: its nodes in ranges, grouped by cause."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any, NamedTuple

from guidecheck.results.nodes.ranges import in_ranges
from guidecheck.results.result import Result, Status

#: The `reason` of a sweep that passed on only some of its nodes, and left out the rest.
NARROWED = "narrowed"
#: The `reason` of a task that passed on the login node for `hosts: all`, at a site that has groups of compute nodes.
LOGIN_ALONE = "login-alone"
_ORDER = (Status.FAILED, Status.ERROR, Status.UNCHECKED)
Verdicts = Mapping[str, Mapping[str, Any]]


class Group(NamedTuple):
    """Hold the nodes that did not pass for one cause, with the first one's message."""

    status: Status
    names: list[str]
    message: str

    @property
    def is_alike(self) -> bool:
        return len(self.names) > 1

    def __str__(self) -> str:
        verb = "" if self.status is Status.FAILED else f" {'were' if self.is_alike else 'was'} not checked"
        example = f" (such as {self.names[0]})" * (self.is_alike and self.status is not Status.UNCHECKED)
        return f"{in_ranges(self.names)}{verb}{example}: {self.message}"


def groups(verdicts: Verdicts) -> list[Group]:
    """Return the nodes that did not pass, by cause. Failures come first, and large groups before small ones."""
    found: dict[tuple[Status, str], Group] = {}
    for name, node in verdicts.items():
        if (status := Status(node["status"])) in _ORDER:
            message = str(node.get("message", ""))
            key = status, str(node.get("cause") or message.partition("\n")[0])
            found.setdefault(key, Group(status, [], message)).names.append(name)
    return sorted(found.values(), key=lambda group: (_ORDER.index(group.status), -len(group.names)))


def headline(verdicts: Verdicts) -> str:
    failed = [name for name, node in verdicts.items() if node["status"] == Status.FAILED]
    known = [name for name, node in verdicts.items() if node["status"] == Status.KNOWN]
    missed = unchecked(verdicts)
    line = f"{len(verdicts) - len(failed) - len(known) - len(missed)} of {len(verdicts)} nodes passed."
    return line + listed("Failed", failed) + listed("Failed, and excused", known) + listed("Not checked", missed)


def listed(label: str, names: list[str]) -> str:
    """Return a sentence, to follow another, that names these nodes. It is empty if there are none."""
    return f" {label}: {in_ranges(names)}." if names else ""


def unchecked(verdicts: Verdicts) -> list[str]:
    """Return the nodes that neither passed nor failed."""
    seen = (Status.PASSED, Status.FAILED, Status.KNOWN)
    return [name for name, node in verdicts.items() if node["status"] not in seen]


def as_whole(result: Result) -> Result:
    """Return what a result says of its whole task. A pass on some nodes says nothing of that."""
    return (
        replace(result, status=Status.UNCHECKED)
        if (result.status, result.reason) == (Status.PASSED, NARROWED)
        else result
    )
