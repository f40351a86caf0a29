"""Compares a task's figures with those of other nodes, and with its own earlier ones."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import replace
from statistics import median, median_high, median_low

from guidecheck.runner.actions import Outcome
from guidecheck.sites.checks import Figure

_SLOW = 0.6
_SPEED = "matmul_gflops"


def drifted(figure: Figure, outcome: Outcome, passes: Sequence[Sequence[float]]) -> Outcome:
    """Return the outcome, failed if the figure has drifted. `passes` has the earlier values of each of its nodes."""
    if outcome.failure or not figure.drift or figure.name not in outcome.metrics or not any(passes):
        return outcome
    usual = (max if figure.better == "lower" else min)(median(values) for values in passes if values)
    return _held_to(figure, outcome, usual, figure.drift, "its last passes")


class Peers:
    """Hold the median of each figure among nodes with the same hardware."""

    def __init__(self, figures: Iterable[Figure], outcomes: Collection[Outcome]) -> None:
        self._figures = [figure for figure in figures if figure.peers]
        self._members = {id(each) for each in outcomes}
        self._medians: dict[tuple[str, str], tuple[float, int]] = {}
        for figure in self._figures:
            # Of two in the middle, the better one counts. Or a bad node would pull its only peer's median its way.
            middle = median_low if figure.better == "lower" else median_high
            for kind, values in _by_hardware(figure.name, outcomes).items():
                self._medians[figure.name, kind] = middle(values), len(values)

    def judge(self, outcome: Outcome) -> Outcome:
        """Return the outcome, failed if one of its figures is much worse than the median."""
        for figure in self._figures:
            if not outcome.failure and figure.peers and figure.name in outcome.metrics:
                usual, _ = self._medians.get((figure.name, _hardware(outcome)), (outcome.metrics[figure.name], 0))
                outcome = _held_to(figure, outcome, usual, figure.peers, "its peers")
        return outcome

    def lacks(self, outcome: Outcome) -> str:
        """Return the name of a figure of the outcome's that no peer has, or "" if there is none."""
        own, kind = int(id(outcome) in self._members), _hardware(outcome)
        names = (figure.name for figure in self._figures if figure.name in outcome.metrics)
        return next((name for name in names if self._medians.get((name, kind), (0, 0))[1] <= own), "")


def slow_nodes(nodes: Mapping[str, Outcome]) -> dict[str, str]:
    """Return a message for each node on which torch is much slower than on two or more with the same devices."""
    usual = {kind: median(values) for kind, values in _by_hardware(_SPEED, nodes.values()).items() if len(values) > 2}
    return {
        name: f"{name} is much slower than its peers: {speed:.4g} GFLOPS, against {middle:.4g}."
        for name, each in nodes.items()
        if _SPEED in each.metrics
        and (speed := each.metrics[_SPEED]) < _SLOW * (middle := usual.get(_hardware(each), 0))
    }


def _held_to(figure: Figure, outcome: Outcome, usual: float, allowed: str, whose: str) -> Outcome:
    value, is_lower = outcome.metrics[figure.name], figure.better == "lower"
    margin = abs(usual) * float(allowed.rstrip("%")) / 100
    if (value - usual if is_lower else usual - value) <= margin * (1 + 1e-9):
        return outcome
    cause = f"over {allowed} {'above' if is_lower else 'below'} the median of {whose}"
    message = f"{figure.name} is {value:.6g}, {cause}, {usual:.6g}."
    return replace(outcome, failure=message, cause=f"{figure.name} is {cause}")


def _hardware(outcome: Outcome) -> str:
    return repr([outcome.details.get("hardware"), outcome.details.get("devices")])


def _by_hardware(name: str, outcomes: Iterable[Outcome]) -> dict[str, list[float]]:
    values: dict[str, list[float]] = {}
    for each in outcomes:
        if name in each.metrics:
            values.setdefault(_hardware(each), []).append(each.metrics[name])
    return values
