"""Judges a task by what other nodes and earlier runs have shown, and keeps a sweep's verdicts as they come."""

import hashlib
import time
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import replace
from datetime import UTC, datetime, timedelta

from guidecheck.plan.tasks import TaskItem
from guidecheck.results import Status
from guidecheck.results.nodes.earlier import Earlier, earlier_verdicts, last_passes
from guidecheck.results.nodes.ranges import in_ranges
from guidecheck.results.nodes.summary import NARROWED, listed
from guidecheck.runner.actions import Outcome
from guidecheck.runner.actions.referee import Choice, K, Referee
from guidecheck.runner.tasks.figures import Peers, drifted
from guidecheck.runner.tasks.finished import hidden
from guidecheck.runner.tasks.fleet import Fleet
from guidecheck.runner.tasks.nodes import combine_nodes, status_of
from guidecheck.secrecy import masked
from guidecheck.sites.checks import Keywords

#: With passes that are older than this, a run with --lf is not published as a pass of the whole.
_FRESH = timedelta(days=1)
#: To write the record may take this share of a sweep's time, however many nodes it holds.
_SAVING = 0.05
_NOT_REACHED = "the run ended before it had a verdict"


class TaskReferee(Referee):
    """Serve one try of one task. `conclude` gives its outcome."""

    def __init__(
        self,
        fleet: Fleet,
        item: TaskItem,
        keywords: Keywords,
        judge: Callable[[Outcome], Outcome] = lambda outcome: outcome,
        label: str = "",
        setting: str = "",
    ) -> None:
        """Take the function that applies the task's keywords to one node.

        `label` names the turn of a loop that only the run knows. `setting` is what else decides what a job does.
        """
        self._sweeps, self._run, self._setting = fleet.access.sweeps, fleet.access.run.id, setting
        self._keywords, self._figures, self._judge = keywords, keywords.figures, judge
        #: What ends the names of its metrics in the record, where one item holds several turns or tasks.
        self._turn, self._is_hidden = f".{label}" if label else "", item.task.is_hidden
        while item.reader:
            self._turn, item = f"{self._turn}.{item.name}", item.reader
        self._blank = fleet.blank(item)
        self.has_own_timeout = bool(keywords.timeout)
        self._inputs = ""
        #: The nodes that are wanted, or whose earlier pass stands.
        self._verdicts: dict[str, Outcome] = {}
        self._carried: set[str] = set()
        self._left_out: list[str] = []
        self._earlier: dict[str, Earlier] = {}
        self._passes: dict[str, list[float]] = {}
        self._is_compared = self._has_news = False
        self._next_save = 0.0

    def choose(self, nodes: Collection[str], inputs: str) -> Choice:
        self._inputs = hashlib.sha256(masked(inputs + self._turn + self._setting).encode(errors="replace")).hexdigest()[
            :16
        ]
        named = self._sweeps.nodes
        chosen = [name for name in nodes if named is None or name in named]
        self._read_earlier(chosen, [name for name in nodes if named is not None and name not in named])
        proven = {name for name in chosen if name in self._earlier and self._earlier[name].is_proven}
        # As in pytest, if nothing has failed then all is run.
        self._carried = proven if self._sweeps.is_last_failed and len(proven) < len(chosen) else set()
        self._verdicts = {
            name: _carried(self._earlier[name])
            if name in self._carried
            else Outcome(_NOT_REACHED, unseen=Status.UNCHECKED)
            for name in chosen
        }
        wanted = [name for name in chosen if name not in self._carried]
        self._read_passes(wanted)
        self._has_news = bool(wanted)
        return Choice(wanted, self._carried)

    def judge(self, outcome: Outcome, nodes: Sequence[str]) -> Outcome:
        return self._held_to_passes(self._judge(outcome), nodes)

    def compare(self, outcomes: Mapping[K, Outcome], peers: Collection[Outcome]) -> dict[K, Outcome]:
        self._is_compared = True
        return self._among(outcomes, [*peers, *(self._verdicts[name] for name in self._carried)])

    def note(self, node: str, outcome: Outcome) -> None:
        self._verdicts[node], self._has_news = outcome, True

    def save(self, is_urgent: bool = False) -> None:
        started = time.monotonic()
        if not self._has_news or (started < self._next_save and not is_urgent):
            return
        outcome = self._combined(self._verdicts)
        bad = Status.KNOWN if self._keywords.ignore_errors else Status.FAILED
        result = replace(
            self._blank,
            status=bad if status_of(outcome) is Status.FAILED else Status.ERROR,
            message=f"The sweep did not finish. {outcome.failure or outcome.remark}",
            jobs=tuple(dict.fromkeys(outcome.jobs)),
            metrics={name + self._turn: value for name, value in outcome.metrics.items()},
            details=outcome.details,
        )
        self._sweeps.keep(hidden(result, self._blank) if self._is_hidden else result)
        self._has_news, self._next_save = False, started + (time.monotonic() - started) / _SAVING

    def conclude(self, outcome: Outcome) -> Outcome:
        """Return the task's outcome, given its action's: of several nodes, or of none and already judged."""
        if not outcome.nodes:
            lonely = next((each for each in self._figures if each.peers), None)
            if lonely and not outcome.failure:
                cure = "Give the task `nodes: each` or `nodes: pairs`, or take `peers` out."
                return replace(outcome, failure=f"{lonely.name} has no peers to be compared with. {cure}")
            self._read_passes([""])
            return self._held_to_passes(outcome, [""])
        if self._inputs:
            return self._combined(self._verdicts | outcome.nodes)
        return self.across(outcome.nodes)

    def across(self, nodes: Mapping[str, Outcome], left_out: Sequence[str] = ()) -> Outcome:
        """Return one outcome for nodes that were tried in some other way than by asking `choose`."""
        self._read_earlier(nodes, left_out)
        self._read_passes(nodes)
        return self._combined({name: self.judge(each, [name]) for name, each in nodes.items()})

    def _combined(self, nodes: Mapping[str, Outcome]) -> Outcome:
        if not self._is_compared:
            nodes = self._among(nodes, nodes.values())
        nodes = {name: self._remembered(name, each) for name, each in nodes.items()}
        carried = [name for name in self._carried if not nodes[name].failure]
        for name in carried:
            nodes[name] = replace(nodes[name], details={**nodes[name].details, "since": _since(self._earlier[name])})
        note = listed("With no peer to compare", [name for name, each in nodes.items() if "alone" in each.details])
        note += listed("Passed in an earlier run", carried) + listed("Left out", self._left_out)
        outcome = combine_nodes(nodes, note, self._carried)
        outcome.details |= {"inputs": self._inputs} if self._inputs else {}
        outcome.details |= {"left_out": in_ranges(self._left_out)} if self._left_out else {}
        is_stale = any(datetime.now(UTC) - self._earlier[name].date > _FRESH for name in carried)
        is_all_old = len(carried) == sum(not each.failure for each in nodes.values())
        outcome.reason = NARROWED if not outcome.failure and (self._left_out or is_stale or is_all_old) else ""
        return outcome

    def _among(self, outcomes: Mapping[K, Outcome], others: Collection[Outcome]) -> dict[K, Outcome]:
        """Return the outcomes as they compare with `others`, and with the last figures of the nodes left out."""
        absent = (self._earlier[name] for name in self._left_out if name in self._earlier)
        peers = Peers(self._figures, [*others, *(_carried(each) for each in absent if each.is_current)])

        def judged(outcome: Outcome) -> Outcome:
            if outcome.failure or not (name := peers.lacks(outcome)):
                return peers.judge(outcome)
            if self._left_out:
                message = f"no peer has a figure for {name} to compare it with. Sweep more nodes"
                return replace(outcome, failure=message, unseen=Status.UNCHECKED)
            return replace(peers.judge(outcome), details={**outcome.details, "alone": name})

        return {key: judged(each) for key, each in outcomes.items()}

    def _remembered(self, name: str, outcome: Outcome) -> Outcome:
        """Return a node's outcome or, with --lf, its last failure if it cannot be checked now."""
        last = self._earlier.get(name)
        if not (self._sweeps.is_last_failed and outcome.unseen is Status.UNCHECKED and last and last.status.is_bad):
            return outcome
        now = outcome.failure.partition("\n")[0]
        message = f"Not checked again ({now}) since it did not pass: {last.details.get('message', '')}"
        unseen = None if last.status is Status.FAILED else last.status
        return Outcome(message, unseen=unseen, details={"since": _since(last)})

    def _read_earlier(self, chosen: Collection[str], left_out: Sequence[str]) -> None:
        self._left_out = list(left_out)
        needs_peers = left_out and any(figure.peers for figure in self._figures)
        if self._sweeps.history and (self._sweeps.is_last_failed or needs_peers):
            nodes = {*chosen, *left_out}
            self._earlier = earlier_verdicts(self._sweeps.history(), self._blank, self._run, nodes, self._inputs)

    def _read_passes(self, nodes: Collection[str]) -> None:
        names = [figure.name for figure in self._figures if figure.drift]
        if names and self._sweeps.history:
            metrics = {self._metric(name, node): node for name in names for node in nodes}
            self._passes = last_passes(self._sweeps.history(), self._blank, self._run, metrics)

    def _held_to_passes(self, outcome: Outcome, nodes: Sequence[str]) -> Outcome:
        for figure in self._figures:
            outcome = drifted(
                figure, outcome, [self._passes.get(self._metric(figure.name, each), ()) for each in nodes]
            )
        return outcome

    def _metric(self, figure: str, node: str) -> str:
        """Return the name under which the record keeps a node's figure."""
        return ".".join(filter(None, [figure, node])) + self._turn


def _carried(earlier: Earlier) -> Outcome:
    details = {key: value for key, value in earlier.details.items() if key not in ("alone", "job")}
    return Outcome(
        remark=f"It passed on {earlier.date:%Y-%m-%d at %H:%M} UTC.", metrics=earlier.metrics, details=details
    )


def _since(earlier: Earlier) -> str:
    return f"{earlier.date:%Y-%m-%dT%H:%M:%SZ}"
