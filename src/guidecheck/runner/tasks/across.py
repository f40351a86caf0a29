"""Makes one result of a task's results on the nodes that its play is for."""

from collections.abc import Mapping
from dataclasses import replace

from guidecheck.plan.tasks.hosts import LOGIN
from guidecheck.results import Result, Status
from guidecheck.results.nodes.summary import NARROWED
from guidecheck.runner.actions import Outcome
from guidecheck.runner.failure import last_lines
from guidecheck.runner.tasks.finished import combined
from guidecheck.runner.tasks.nodes import status_of
from guidecheck.runner.tasks.referee import TaskReferee
from guidecheck.runner.tasks.remote import Nodes

_SHOWN = 20


def across_nodes(
    results: Mapping[str, Result], nodes: Nodes, referee: TaskReferee, left_out: list[str], blank: Result
) -> Result:
    """Return the task's result. On a node that never ran a job, not even a task without a command has passed."""
    outcomes = {name: _outcome(name, result, nodes) for name, result in results.items()}
    whole = referee.across(outcomes, left_out)
    verdicts = whole.details["nodes"]
    each_own = [(name, replace(each, status=Status(verdicts[name]["status"]))) for name, each in results.items()]
    result = combined(each_own, blank)
    is_unreached = not any(map(nodes.has_answered, results))
    status = status_of(whole) if is_unreached else result.status
    # A sweep's summary gives no cause for these.
    others = [
        f"{name}: {each.failure}" for name, each in outcomes.items() if each.unseen in (Status.KNOWN, Status.BLOCKED)
    ]
    printed = [f"{name}:{last_lines(each.output, 3)}" for name, each in results.items() if each.output]
    return replace(
        result,
        status=status,
        message="\n".join([whole.failure or whole.remark, *others[:_SHOWN]]),
        output="\n".join(printed[:_SHOWN]),
        details=whole.details,
        reason=NARROWED if left_out and status is Status.PASSED else "",
    )


def _outcome(name: str, result: Result, nodes: Nodes) -> Outcome:
    status, message, details = result.status, result.message, {}
    if name != LOGIN:
        node = nodes[name]
        details = {"hardware": node.hardware}
        if node.loss and not node.has_answered:
            status, message = node.loss.status, node.loss.message
    if status is Status.PASSED:
        return Outcome(remark=message, metrics=result.metrics, details=details)
    unseen = None if status is Status.FAILED else status
    return Outcome(message or str(status), unseen=unseen, metrics=result.metrics, details=details)
