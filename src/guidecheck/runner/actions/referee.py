"""Defines what a sweep asks of its task: which nodes to try, and how each has done."""

from collections.abc import Collection, Mapping, Sequence
from typing import TYPE_CHECKING, NamedTuple, TypeVar

if TYPE_CHECKING:
    from guidecheck.runner.actions.action import Outcome

K = TypeVar("K")


class Choice(NamedTuple):
    #: The nodes that need a verdict.
    wanted: Collection[str]
    #: Others, which have passed before and may serve as partners.
    proven: Collection[str] = ()


class Referee:
    """Judge a sweep's nodes as their jobs end. This one wants every node, and leaves each outcome as it is."""

    #: Whether the task has a `timeout`, so that to run past it is a failure.
    has_own_timeout = False

    def choose(self, nodes: Collection[str], inputs: str) -> Choice:
        """Return which of the sweep's nodes to try. `inputs` stands for what their jobs will run."""
        return Choice(nodes)

    def judge(self, outcome: "Outcome", nodes: Sequence[str]) -> "Outcome":
        """Return the outcome of one job on these nodes, under the task's keywords."""
        return outcome

    def compare(self, outcomes: Mapping[K, "Outcome"], peers: Collection["Outcome"]) -> dict[K, "Outcome"]:
        """Return the outcomes of pairs, with those failed that are much worse than their peers."""
        return dict(outcomes)

    def note(self, node: str, outcome: "Outcome") -> None:
        """Take a node's verdict so far."""

    def save(self, is_urgent: bool = False) -> None:
        """Put the verdicts so far in the record. Unless that is urgent, it may be left to a later call."""
