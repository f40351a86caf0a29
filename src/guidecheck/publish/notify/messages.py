"""The lines of a notice: where something went wrong, and what has changed on the site since it worked."""

from collections.abc import Sequence
from datetime import datetime

from guidecheck.publish.notify.state import PageState, Snapshots
from guidecheck.results import Result, Status
from guidecheck.sites.snapshot_changes import changes

_FACTS = ("torch", "build", "driver", "devices")
_MOST_LINES = 12


def dated(now: datetime, lines: Sequence[str]) -> str:
    return "\n".join([f"On {now:%Y-%m-%d}:", *lines])


def is_unread(result: Result) -> bool:
    """A page that cannot be read has one result, with no item's name."""
    return result.id == f"{result.path}::{result.site}"


def cause(result: Result) -> str:
    """Its message, less the place with which that of an unread page begins."""
    return result.message.strip().removeprefix(f"{result.path}:{result.line}: ").removeprefix(f"{result.path}: ")


def troubles(results: Sequence[Result]) -> list[str]:
    """The place, the command and the cause of each."""
    lines = []
    for each in results[:_MOST_LINES]:
        what = "" if is_unread(each) else f"{cut(each.command or each.name)}\n"
        lines.append(f"{each.path}:{each.line}: {what}{cut(cause(each))}")
    return lines + _more(len(results))


def since_last_pass(page: PageState, results: Sequence[Result], snapshots: Snapshots, snapshot: str) -> list[str]:
    if not page.passed:
        return ["It has not passed on any night so far."]
    found = [
        f"{name}: was {page.facts[name]}, is {value}"
        for name, value in facts(results).items()
        if page.facts.get(name, value) != value
    ]
    old, new = snapshots.get(page.snapshot), snapshots.get(snapshot)
    if old and new:
        said = " ".join(f"{each.command} {each.message}" for each in results if each.status is Status.FAILED)
        # An upgrade changes hundreds of modules. Those of the packages that the failure names come first.
        found += map(
            str, sorted(changes(old, new), key=lambda each: (each.name.split("/")[0] not in said, each.what == "new"))
        )
    head = f"Since it last passed, on {page.passed:%Y-%m-%d}:"
    lines = found[:_MOST_LINES] + _more(len(found))
    if not (old and new):
        lines.append("the site's modules and partitions could not be compared")
    return [head, *(f"  {line}" for line in lines or ["the site's modules and partitions are the same"])]


def facts(results: Sequence[Result]) -> dict[str, str]:
    """What the GPU items saw, on each node of a sweep too."""
    found = {}
    for result in results:
        nodes = result.details.get("nodes")
        for node, details in [("", result.details), *(nodes.items() if isinstance(nodes, dict) else ())]:
            for key in _FACTS:
                if isinstance(details, dict) and (value := details.get(key)):
                    text = ", ".join(sorted(set(map(str, value)))) if isinstance(value, list) else str(value)
                    found[f"{key} ({node or result.name})"] = text
    return found


def cut(text: str) -> str:
    text = text.strip().encode(errors="replace").decode()
    return text if len(text) <= 800 else f"{text[:800]} ..."


def _more(count: int) -> list[str]:
    return [f"and {count - _MOST_LINES} more"] * (count > _MOST_LINES)
