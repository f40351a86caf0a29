"""Decides whether a missing path or command is certainly the page's fault, from a site's answers or its snapshot's."""

import posixpath
from collections.abc import Sequence
from typing import NamedTuple

from guidecheck.plan.probes.commands import like_names
from guidecheck.plan.probes.model import CommandUse, PageCall, PathUse
from guidecheck.plan.probes.paths import may_be_an_example
from guidecheck.results.diagnosis.explanation import in_code
from guidecheck.sites.snapshot import PathState

GUESSED = "The text may not mean a module of this site."
MOVED = "Correct the path, or ask the site's staff where it is now."
# Most machines have these, so to find one says nothing of whose it is.
_ANYWHERE = ("/", "/data", "/mnt", "/opt", "/srv", "/usr", "/usr/local")


class Fault(NamedTuple):
    """Describes what was not found. Only one that is certain has a `cause`, by which the recap groups it."""

    message: str
    cause: str = ""
    cure: str = ""
    #: The cure as a sentence, for a reader.
    advice: str = ""


def path_fault(use: PathUse, state: PathState, place: str) -> Fault | None:
    """Return what is wrong with a path. `place` is the first part of it that is missing or closed."""
    path, folder = use.path, posixpath.dirname(place)
    if state == "found":
        return None
    if may_be_an_example(place):
        return Fault(f"{path} is not checked: {place} may be an example of a user's or a project's folder.")
    if state == "restricted":
        return Fault(f"{path} is not checked: {place} is only for a group that this account is not in.")
    if state == "unreadable":
        which = "it" if place == path else place
        return Fault(
            f"{path} cannot be read: only its owner may open {which}.",
            f"{place} cannot be read",
            advice="Ask the site's staff to open it.",
        )
    if state == "unknown" or folder in _ANYWHERE:
        return Fault(f"{path} is not on the login node, but may be on another machine or in a container.")
    if state == "creatable" and use.may_be_made:
        return Fault(f"{path} does not exist, but the page may make it.")
    detail = f": {folder} has no {posixpath.basename(place)}" if place != path else ""
    return Fault(f"{path} does not exist{detail}.", f"{place} does not exist", advice=MOVED)


def command_fault(use: CommandUse, calls: Sequence[PageCall], brought: Sequence[Sequence[str]]) -> Fault | None:
    """Return what is wrong with a command that is not on the PATH. `brought` holds the commands that each call adds."""
    name, cause = use.name, f"the command {use.name} is not found"
    sources = [place for place, programs in enumerate(brought) if name in programs]
    for place in sources[-1:]:
        modules = calls[place].call.loads
        # A block that does not itself drop the module may be meant to follow the one that loads it.
        later = calls[max(place + 1, use.first_call) :]
        ending = next((each for each in later if _drops(each, modules)), None)
        if not ending:
            return Fault(f"{name} comes with {' '.join(modules)}, which the page loads but may not have kept.")
        message = f"{name} is not found. It comes with {' '.join(modules)}, which line {ending.line} unloads."
        return Fault(message, cause, f"load {' '.join(modules)}", f"Run `module load {' '.join(modules)}` again first.")
    for place in reversed(holding(calls)):
        if others := like_names(name, brought[place]):
            has = f"{' '.join(calls[place].call.loads)} has {', '.join(sorted(others)[:5])}"
            return Fault(
                f"{name} is not found once the modules are loaded. {has}.",
                cause,
                has,
                f"Did you mean {in_code(sorted(others))}?",
            )
    return Fault(f"{name} is not found once the modules are loaded, but may be the reader's own.")


def holding(calls: Sequence[PageCall]) -> list[int]:
    """Return the places of the loads that no later call undoes in full."""
    return [
        place
        for place, each in enumerate(calls)
        if any(not any(_drops(later, [name]) for later in calls[place + 1 :]) for name in each.call.loads)
    ]


def _drops(call: PageCall, modules: Sequence[str]) -> bool:
    return call.call.clears or any(f"{each}/".startswith(f"{name}/") for each in modules for name in call.call.unloads)
