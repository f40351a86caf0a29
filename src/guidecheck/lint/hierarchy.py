"""Tells whether a page has made a module visible before it loads it, by the hierarchy in a snapshot."""

import re
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from guidecheck.plan.probes.model import ModuleProbe, PageCall
from guidecheck.sites.snapshot import Snapshot
from guidecheck.syntax.catalogue import advise


class Invisible(NamedTuple):
    """Says what must be loaded first. `doubt` is a module that may have done so in a way that a snapshot misses."""

    message: str
    doubt: str


def invisible(name: str, load: PageCall, probe: ModuleProbe, snapshot: Snapshot) -> Invisible | None:
    """Return why a module of the snapshot cannot be loaded at this call, or None if it may be visible by then."""
    meant = snapshot.meanings(name)
    chains = [chain for each in meant if each in snapshot.modules for chain in snapshot.modules[each].requires]
    if not chains or () in chains:
        return None
    before = probe.calls[: probe.calls.index(load)]
    ahead = load.call.loads[: load.call.loads.index(name)]
    named = [*(each for call in (*probe.history, *before) for each in call.call.loads), *ahead]
    if not all(map(snapshot.meanings, named)):  # What was meant by that one is not known.
        return None
    held, purged = _held(probe.history, before, snapshot)
    held |= _with_own_loads(ahead, snapshot)
    if any(held.issuperset(chain) for chain in chains):
        return None
    catalogue = snapshot.catalogue
    if not (advice := advise(name if catalogue.named(name) else meant[-1], catalogue, held)):
        return None
    # A sticky module outlasts a purge, and any modulefile may compute the names that it loads.
    sticky = [link for chain in chains if (held | purged).issuperset(chain) for link in chain if link not in held]
    links = {_package(link) for chain in chains for link in chain}
    others = [each for each in named if _package(each) not in links | {_package(name)}]
    return Invisible(advice.text, next(iter(sticky or others[::-1]), ""))


def unmentioned_needs(name: str, text: str, snapshot: Snapshot) -> str:
    """Return what must be loaded before a module, if no login has that and the text names nothing that brings it."""
    chains = [
        chain
        for each in snapshot.meanings(name)
        if each in snapshot.modules
        for chain in snapshot.modules[each].requires
    ]
    if not chains or () in chains or "spider" in text:
        return ""
    words = {word.strip("./") for word in re.findall(r"[\w.+/-]+", text)} - {name, _package(name)}
    held = _with_own_loads([*snapshot.default_modules, *words], snapshot)
    return "" if any(map(held.issuperset, chains)) else " ".join(link for link in chains[0] if link not in held)


def _held(history: Sequence[PageCall], own: Sequence[PageCall], snapshot: Snapshot) -> tuple[set[str], set[str]]:
    """Return all that may be loaded after a block's own calls, and what those have purged.

    A reader may come to the block from a new login, or with any of the page's earlier loads.
    """
    at_login = _with_own_loads(snapshot.default_modules, snapshot)
    held = at_login | _with_own_loads((name for each in history for name in each.call.loads), snapshot)
    purged: set[str] = set()
    for each in own:
        if each.call.clears and not each.may_fail:
            purged |= held
            held = set() if "purge" in each.words else set(at_login)
        for name in () if each.may_fail else (*each.call.unloads, *each.call.loads):
            held = {module for module in held if not _is_version_of(module, name, snapshot)}
        held |= _with_own_loads(each.call.loads, snapshot)
    return held, purged


def _with_own_loads(names: Iterable[str], snapshot: Snapshot) -> set[str]:
    """Return every module that the names may mean, and all that those load."""
    found, waiting = set[str](), list(names)
    while waiting:
        fresh = {*snapshot.meanings(waiting.pop())} - found
        found |= fresh
        waiting += [name for each in fresh if each in snapshot.modules for name in snapshot.modules[each].loads]
    return found


def _is_version_of(module: str, name: str, snapshot: Snapshot) -> bool:
    return any(_package(module) == _package(each) for each in snapshot.meanings(name))


def _package(name: str) -> str:
    return name.rpartition("/")[0] or name
