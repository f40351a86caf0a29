"""Tries nodes in pairs, and tries those of a bad pair again with other partners, to name the node at fault."""

from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import cycle, islice

from guidecheck.results import Status
from guidecheck.runner.actions.action import Outcome

Pair = tuple[str, str]
#: Runs a job on each pair, and returns their outcomes.
Round = Callable[[Sequence[Pair]], Mapping[Pair, Outcome]]
_WORST_FIRST = (None, Status.ERROR, Status.UNCHECKED)


def in_pairs(pools: Sequence[Sequence[str]], proven: Collection[str], run: Round) -> dict[str, Outcome]:
    """Return the verdict of each node but the `proven`, which only serve as partners. No pair spans two pools."""
    tried: dict[Pair, Outcome] = {}
    good = set(proven)

    def attempt(pairs: Iterator[Pair]) -> None:
        ordered = ((min(pair), max(pair)) for pair in pairs if not all(name in good for name in pair))
        if fresh := [pair for pair in dict.fromkeys(ordered) if pair not in tried]:
            tried.update(outcomes := run(fresh))
            good.update(name for pair in fresh if not outcomes[pair].failure for name in pair)

    attempt(pair for pool in pools for pair in _across(pool, 0))
    # Only a partner that is known to be good tells which of two nodes is bad.
    for way in (1, 2):
        attempt(pair for pool in pools if good.isdisjoint(pool) for pair in _across(pool, way))
    attempt(pair for pool in pools for pair in _with_good(pool, good, tried))
    history: dict[str, list[tuple[str, Outcome]]] = {}
    for (one, other), outcome in tried.items():
        history.setdefault(one, []).append((other, outcome))
        history.setdefault(other, []).append((one, outcome))
    return {name: _verdict(name, history[name], good) for pool in pools for name in pool if name not in proven}


def with_partner(outcome: Outcome, partner: str, lead: str = "") -> Outcome:
    """Return a pair's outcome as one node's. `lead` takes the place of the words that name the partner."""
    failure = f"{lead or f'With {partner}'}: {outcome.failure}" if outcome.failure else ""
    return replace(outcome, failure=failure, details={**outcome.details, "partner": partner})


def _across(pool: Sequence[str], way: int) -> Iterator[Pair]:
    """Yield pairs that cover the pool. The three ways together pair each node with all in its block of four."""
    for place, name in enumerate(pool):
        other = place ^ (way + 1)
        if other > place:
            yield name, pool[other if other < len(pool) else place - 1 - way % (len(pool) - 1)]


def _with_good(pool: Sequence[str], good: Collection[str], tried: Collection[Pair]) -> Iterator[Pair]:
    """Yield a pair for each node that has not passed, with a good one that it has not met."""
    partners = [name for name in pool if name in good]
    turns = cycle(partners)
    for name in (each for each in pool if each not in good):
        pairs = ((min(name, other), max(name, other)) for other in islice(turns, len(partners)))
        yield from islice((pair for pair in pairs if pair not in tried), 1)


def _verdict(name: str, history: Sequence[tuple[str, Outcome]], good: Collection[str]) -> Outcome:
    # The latest comes first among equals.
    faults = sorted(
        (each for each in reversed(history) if each[1].failure),
        key=lambda each: (_WORST_FIRST.index(each[1].unseen), each[0] not in good),
    )
    if name not in good:
        partner, outcome = faults[0]
        if outcome.unseen or partner in good:
            return with_partner(outcome, partner)
        return with_partner(
            outcome, partner, f"With {partner}, and no good partner was found to tell which is at fault"
        )
    for partner, outcome in faults:
        if partner in good and outcome.unseen is not Status.UNCHECKED:
            return with_partner(
                outcome, partner, f"Only with {partner}, so their link is bad or the fault comes and goes"
            )
    partner, outcome = next(each for each in history if not each[1].failure)
    return with_partner(outcome, partner)
