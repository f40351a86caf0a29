"""Holds what came of a task on one host, and makes from it the value that `register` keeps."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from guidecheck.plan.tasks import TaskItem
from guidecheck.results import Result, Status
from guidecheck.results.nodes.summary import NARROWED, headline
from guidecheck.results.result import node_verdicts
from guidecheck.runner.failure import last_lines
from guidecheck.sites.checks import Task

_WORST_FIRST = (Status.FAILED, Status.ERROR, Status.BLOCKED, Status.KNOWN, Status.PASSED, Status.UNCHECKED)
_HIDDEN = "The task has `no_log`, so its messages and output are not kept."


@dataclass(frozen=True)
class Turn:
    """Holds one run of a task: the only one, or that for one item of its loop."""

    result: Result
    #: What its action registers.
    values: Mapping[str, Any] = field(default_factory=dict)
    #: Whether Ansible would call it failed, or skipped, whatever its status is here.
    has_failed: bool = False
    is_skipped: bool = False
    #: Whether it failed because a template could not be evaluated, and so checked nothing.
    is_unjudged: bool = False
    #: The variables of its loop, and the text that stands for its item.
    variables: Mapping[str, object] = field(default_factory=dict)
    label: str = ""
    #: With `delegate_facts`, the host that gets its facts.
    facts_for: str = ""
    #: Whether a condition of the task's own, such as its `when`, said that it need not be run.
    is_ruled_out: bool = False

    @property
    def is_missed(self) -> bool:
        """Return whether it was due, and yet checked nothing."""
        return self.result.status is Status.UNCHECKED and not self.is_ruled_out


@dataclass(frozen=True)
class Finished:
    """Holds an item's result on one host, before any `rescue` has had its say."""

    result: Result
    #: Empty if the task was never reached, or its loop was empty.
    turns: Sequence[Turn] = ()
    is_reached: bool = True
    #: The earlier task whose failure kept this one from being run.
    stopped_by: TaskItem | None = None
    #: The name of a task that was not run, if this one's outcome rests on its result.
    unmade: str = ""
    #: For an include that was read during the run: its items.
    included: Sequence[TaskItem] = ()


def registered_turn(task: Task, turn: Turn) -> dict[str, Any]:
    """Return what one turn registers. In a play with `hosts` it has Ansible's keys, for files that ask `is defined`."""
    values = {"ansible_facts": turn.values} if task.action == "set_fact" and task.play.hosts else turn.values
    found = {"changed": False, **values, "failed": turn.has_failed, "skipped": turn.is_skipped, **turn.variables}
    if turn.has_failed:
        found.setdefault("msg", turn.result.message)
    if turn.is_skipped:
        found["skip_reason"] = "Conditional result was False"
    if task.play.hosts:
        del found["failed" if turn.is_skipped else "skipped"]
        if not (task.keywords.until or task.keywords.retries or "retries" in task.late):
            found.pop("attempts", None)
    return found


def registered(task: Task, turns: Sequence[Turn]) -> dict[str, Any]:
    """Return what a task registers: its one turn's values, or all turns' under `results`."""
    runs = [registered_turn(task, turn) for turn in turns]
    is_one = runs and (task.keywords.loop is None or (task.play.hosts and not turns[0].variables))
    if is_one and not task.keywords.matrix:
        return runs[0]
    has_failed, is_skipped = any(turn.has_failed for turn in turns), all(turn.is_skipped for turn in turns)
    whole: dict[str, Any] = {
        "changed": any(run["changed"] for run in runs),
        "failed": has_failed,
        "skipped": is_skipped,
    }
    whole["msg"] = "One or more items failed" if has_failed else f"All items {'skipped' if is_skipped else 'completed'}"
    if task.play.hosts and not has_failed:
        del whole["failed"]
    return {**whole, "results": runs}


def combined(parts: Sequence[tuple[str, Result]], blank: Result, must_all_run: bool = False) -> Result:
    """Return one result for the labelled turns of a loop, or tasks of an include, that only the run made known."""
    results = [result for _, result in parts]
    status = min((result.status for result in results), key=_WORST_FIRST.index)
    if must_all_run and status is Status.PASSED and any(result.status is Status.UNCHECKED for result in results):
        status = Status.UNCHECKED
    nodes = _worst_of_each_node(parts)
    lines = [f"{label}: {result.message}" for label, result in parts if result.status is not Status.PASSED]
    return replace(
        blank,
        status=status,
        message="\n".join([headline(nodes), *lines] if nodes else lines),
        details={"nodes": nodes} if nodes else blank.details,
        reason=NARROWED if status is Status.PASSED and any(each.reason == NARROWED for each in results) else "",
        output="\n".join(f"{label}: {result.status}{last_lines(result.output, 3)}" for label, result in parts),
        adaptations=tuple(dict.fromkeys(each for result in results for each in result.adaptations)),
        jobs=tuple(job for result in results for job in result.jobs),
        flaky=any(result.flaky for result in results),
        metrics={f"{name}.{label}": value for label, result in parts for name, value in result.metrics.items()},
        bounds={f"{name}.{label}": value for label, result in parts for name, value in result.bounds.items()},
    )


def _worst_of_each_node(parts: Sequence[tuple[str, Result]]) -> dict[str, dict[str, Any]]:
    """Return each node's worst verdict among the sweeps. It has passed only if it did so in all that it is in."""
    order, nodes = (Status.FAILED, Status.ERROR, Status.UNCHECKED), dict[str, dict[str, Any]]()
    verdicts = [(label, name, node) for label, result in parts for name, node in node_verdicts(result).items()]
    for _, name, _ in verdicts:
        nodes[name] = {"status": str(Status.PASSED), "message": ""}
    for status in reversed(order):
        for label, name, node in (each for each in verdicts if each[2]["status"] == status):
            nodes[name] = {**node, "message": f"{label}: {node.get('message', '')}"}
    return nodes


def hidden(result: Result, blank: Result) -> Result:
    """Return a result with nothing in it that the task printed or was given."""
    jobs = tuple(replace(job, log="") for job in result.jobs)
    nodes = {name: {"status": each["status"], "message": _HIDDEN} for name, each in node_verdicts(result).items()}
    details = {"nodes": nodes} if nodes else {}
    return replace(
        blank,
        status=result.status,
        message=_HIDDEN,
        jobs=jobs,
        flaky=result.flaky,
        details=details,
        reason=result.reason,
    )
