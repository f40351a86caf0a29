"""Combines the outcomes of a task that ran on several nodes."""

from statistics import median

from guidecheck.results import Status
from guidecheck.runner.actions import Outcome
from guidecheck.runner.actions.dispatch import OnlyDryRun

_SLOW = 0.6
_SPEED = "matmul_gflops"


def combine_nodes(nodes: dict[str, Outcome]) -> Outcome:
    """Return one outcome, which fails if any node failed. A node with no answer is listed, and never passes."""
    unseen = {name: each for name, each in nodes.items() if each.unseen}
    failed = {name: each for name, each in nodes.items() if each.failure and name not in unseen}
    lines = [f"{len(nodes) - len(unseen) - len(failed)} of {len(nodes)} nodes passed."]
    lines[0] += f" Failed: {', '.join(failed)}." * bool(failed) + f" Not checked: {', '.join(unseen)}." * bool(unseen)
    slow = _slow(nodes)
    lines[0] += f" Slow: {', '.join(slow)}." * bool(slow)
    lines += [f"{name}: {each.failure}" for name, each in failed.items()]
    lines += [f"{name} was not checked: {each.failure}" for name, each in unseen.items()]
    lines += slow.values()
    statuses = {name: str(status_of(each)) for name, each in nodes.items()}
    outcome = Outcome(jobs=[job for each in nodes.values() for job in each.jobs])
    outcome.metrics = {f"{key}.{name}": value for name, each in nodes.items() for key, value in each.metrics.items()}
    outcome.values = {"nodes": {name: {**each.values, "status": statuses[name]} for name, each in nodes.items()}}
    outcome.details = {
        "nodes": {
            name: {**each.details, "status": statuses[name], "message": each.failure or slow.get(name, each.remark)}
            for name, each in nodes.items()
        }
    }
    outcome.output = "\n".join(f"{name}: {status}" for name, status in statuses.items())
    if len(unseen) == len(nodes):
        is_dry_run = all(isinstance(each, OnlyDryRun) for each in nodes.values())
        outcome.unseen = Status.UNCHECKED if is_dry_run else Status.ERROR
    elif not failed and any(each.unseen is Status.ERROR for each in unseen.values()):
        # A node that took its job and hung, or lost it, is neither down nor busy. It may be the bad one.
        outcome.unseen = Status.ERROR
    if failed or outcome.unseen:
        outcome.failure = "\n".join(lines)
    else:
        outcome.remark = "\n".join(lines)
    return outcome


def status_of(outcome: Outcome) -> Status:
    return outcome.unseen or (Status.FAILED if outcome.failure else Status.PASSED)


def _slow(nodes: dict[str, Outcome]) -> dict[str, str]:
    """Return a message for each node that is much slower than the others with the same devices."""
    timed = {name: each for name, each in nodes.items() if _SPEED in each.metrics}
    found = {}
    for name, each in timed.items():
        kind = each.details.get("devices")
        peers = [
            other.metrics[_SPEED]
            for other in timed.values()
            if other is not each and other.details.get("devices") == kind
        ]
        if len(peers) >= 2 and (speed := each.metrics[_SPEED]) < _SLOW * median(peers):
            found[name] = f"{name} is much slower than its peers: {speed:.4g} GFLOPS, against {median(peers):.4g}."
    return found
