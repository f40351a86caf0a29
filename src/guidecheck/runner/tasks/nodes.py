"""Combines the outcomes of a task that ran on several nodes."""

import re
from collections.abc import Collection, Mapping
from typing import Any

from guidecheck.results import Status
from guidecheck.results.nodes.summary import groups, headline, listed
from guidecheck.runner.actions import Outcome
from guidecheck.runner.actions.dispatch import OnlyDryRun
from guidecheck.runner.tasks.figures import slow_nodes

_CAUSES = 20


def combine_nodes(nodes: Mapping[str, Outcome], note: str = "", unmeasured: Collection[str] = ()) -> Outcome:
    """Return one outcome, which fails if any node failed. A node with no answer is listed, and never passes.

    `note` ends the message's first line. The figures of the `unmeasured` are of an earlier run, and are not kept again.
    """
    slow = slow_nodes(nodes)
    verdicts = {name: _verdict(name, each, slow.get(name, "")) for name, each in nodes.items()}
    found = groups(verdicts)
    lines = [headline(verdicts) + listed("Slow", list(slow)) + note, *map(str, found[:_CAUSES])]
    lines += [f"{len(found) - _CAUSES} more causes are in the record."] * (len(found) > _CAUSES)
    lines += list(slow.values())[:_CAUSES]
    outcome = Outcome(jobs=[job for each in nodes.values() for job in each.jobs])
    measured = {name: each.metrics for name, each in nodes.items() if name not in unmeasured}
    outcome.metrics = {f"{key}.{name}": value for name, own in measured.items() for key, value in own.items()}
    outcome.values = {"nodes": {name: {**each.values, "status": str(status_of(each))} for name, each in nodes.items()}}
    outcome.details = {"nodes": verdicts, "figures": sorted({key for own in measured.values() for key in own})}
    statuses = {status_of(each) for each in nodes.values()}
    if not statuses & {Status.PASSED, Status.FAILED}:
        is_our_doing = all(isinstance(each, OnlyDryRun) or each.metrics for each in nodes.values())
        outcome.unseen = Status.UNCHECKED if is_our_doing and Status.ERROR not in statuses else Status.ERROR
    elif Status.FAILED not in statuses and Status.ERROR in statuses:
        # A node that took its job and hung, or lost it, is neither down nor busy. It may be the bad one.
        outcome.unseen = Status.ERROR
    if Status.FAILED in statuses or outcome.unseen:
        outcome.failure = "\n".join(lines)
    else:
        outcome.remark = "\n".join(lines)
    return outcome


def status_of(outcome: Outcome) -> Status:
    return outcome.unseen or (Status.FAILED if outcome.failure else Status.PASSED)


def _verdict(name: str, outcome: Outcome, remark: str) -> dict[str, Any]:
    """Return what the record keeps of a node."""
    verdict = {
        **outcome.details,
        "status": str(status_of(outcome)),
        "message": outcome.failure or remark or outcome.remark,
    }
    if outcome.jobs:
        verdict["job"] = outcome.jobs[-1].id
    if outcome.failure:
        own = {name, verdict.get("job"), verdict.get("partner")}
        first, *rest = outcome.failure.split("\n")
        # One `exit 1` may end a script for several faults. Its last words tell them apart, but for their numbers.
        first += "".join(f" {re.sub(r'[0-9]+', '_', last)}" for last in rest[-1:])
        verdict["cause"] = outcome.cause or re.sub(r"[\w.-]*\w", lambda word: "_" if word[0] in own else word[0], first)
    return verdict
