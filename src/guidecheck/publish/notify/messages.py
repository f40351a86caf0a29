"""Writes the lines of a notice: where something failed, and what has changed on the site since it worked."""

from collections.abc import Iterable, Sequence
from datetime import datetime

from guidecheck.publish.notify.state import PageState, Snapshots
from guidecheck.results import Result, Status
from guidecheck.sites.snapshot_changes import Change, changes

_FACTS = ("torch", "build", "driver", "devices")
_MAX_LINES = 12


def dated(now: datetime, lines: Sequence[str]) -> str:
    return "\n".join([f"On {now:%Y-%m-%d}:", *lines])


def is_unreadable(result: Result) -> bool:
    """Return whether this is the single result, with no item's name, of a page that could not be read."""
    return result.id == f"{result.path}::{result.site}"


def cause(result: Result) -> str:
    """Return the result's message, without the file and line that an unreadable page's begins with."""
    return result.message.strip().removeprefix(f"{result.path}:{result.line}: ").removeprefix(f"{result.path}: ")


def failure_lines(results: Sequence[Result]) -> list[str]:
    """Return the place, the command and the cause of each result."""
    lines = []
    for each in results[:_MAX_LINES]:
        what = "" if is_unreadable(each) else f"{shorten(each.command or each.name)}\n"
        lines.append(f"{each.path}:{each.line}: {what}{shorten(cause(each))}")
    return lines + _more(len(results))


def since_pass(page: PageState, results: Sequence[Result], snapshots: Snapshots, snapshot: str) -> list[str]:
    if not page.passed:
        return ["It has not passed on any night so far."]
    found = [
        f"{name}: was {page.facts[name]}, is {value}"
        for name, value in gpu_facts(results).items()
        if page.facts.get(name, value) != value
    ]
    old, new = snapshots.get(page.snapshot), snapshots.get(snapshot)
    if old and new:
        found += map(str, related_first(changes(old, new), results))
    head = f"Since it last passed, on {page.passed:%Y-%m-%d}:"
    lines = found[:_MAX_LINES] + _more(len(found))
    if not (old and new):
        lines.append("the site's modules and partitions could not be compared")
    return [head, *(f"  {line}" for line in lines or ["the site's modules and partitions are the same"])]


def related_first(found: Iterable[Change], results: Sequence[Result]) -> list[Change]:
    """Return the changes with those first that a failure names, since an upgrade changes hundreds of modules."""
    failures = " ".join(f"{each.command} {each.message}" for each in results if each.status is Status.FAILED)
    return sorted(found, key=lambda each: (each.name.split("/")[0] not in failures, each.what == "new"))


def gpu_facts(results: Sequence[Result]) -> dict[str, str]:
    """Return `gpu_readings` under the names that the nightly state stores."""
    return {f"{fact} ({place})": value for (fact, place), value in gpu_readings(results).items()}


def gpu_readings(results: Sequence[Result]) -> dict[tuple[str, str], str]:
    """Return the versions and devices that the GPU items saw, by fact and by node, or else by item."""
    found = {}
    for result in results:
        nodes = result.details.get("nodes")
        for node, details in [("", result.details), *(nodes.items() if isinstance(nodes, dict) else ())]:
            for key in _FACTS:
                if isinstance(details, dict) and (value := details.get(key)):
                    text = ", ".join(sorted(set(map(str, value)))) if isinstance(value, list) else str(value)
                    found[key, node or result.name] = text
    return found


def shorten(text: str) -> str:
    text = text.strip().encode(errors="replace").decode()
    return text if len(text) <= 800 else f"{text[:800]} ..."


def _more(count: int) -> list[str]:
    return [f"and {count - _MAX_LINES} more"] * (count > _MAX_LINES)
