"""From each node's outcome to one."""

from statistics import median

from guidecheck.results import Status
from guidecheck.runner.actions import Outcome
from guidecheck.runner.actions.dispatch import OnlyDryRun

_SLOW = 0.6
_SPEED = "matmul_gflops"


def summed_up(nodes: dict[str, Outcome]) -> Outcome:
    """A wrong answer fails it. A node that gave none is listed, and is never counted as good."""
    unseen = {name: each for name, each in nodes.items() if each.unseen}
    wrong = {name: each for name, each in nodes.items() if each.failure and name not in unseen}
    lines = [f"{len(nodes) - len(unseen) - len(wrong)} of {len(nodes)} nodes passed."]
    lines[0] += f" Failed: {', '.join(wrong)}." * bool(wrong) + f" Not checked: {', '.join(unseen)}." * bool(unseen)
    slow = _slow(nodes)
    lines[0] += f" Slow: {', '.join(slow)}." * bool(slow)
    lines += [f"{name}: {each.failure}" for name, each in wrong.items()]
    lines += [f"{name} was not checked: {each.failure}" for name, each in unseen.items()]
    lines += slow.values()
    outcome = Outcome(jobs=[job for each in nodes.values() for job in each.jobs])
    outcome.metrics = {f"{key}.{name}": value for name, each in nodes.items() for key, value in each.metrics.items()}
    outcome.values = {"nodes": {name: {**each.values, "status": _status(each)} for name, each in nodes.items()}}
    outcome.details = {
        "nodes": {
            name: {**each.details, "status": _status(each), "message": each.failure or slow.get(name, each.remark)}
            for name, each in nodes.items()
        }
    }
    outcome.output = "\n".join(f"{name}: {_status(each)}" for name, each in nodes.items())
    if len(unseen) == len(nodes):
        is_withheld = all(isinstance(each, OnlyDryRun) for each in nodes.values())
        outcome.unseen = Status.UNCHECKED if is_withheld else Status.ERROR
    elif not wrong and any(each.unseen is Status.ERROR for each in unseen.values()):
        # A node that took its job and hung, or lost it, is neither down nor busy. It may be the bad one.
        outcome.unseen = Status.ERROR
    if wrong or outcome.unseen:
        outcome.failure = "\n".join(lines)
    else:
        outcome.remark = "\n".join(lines)
    return outcome


def _status(outcome: Outcome) -> str:
    return str(outcome.unseen or (Status.FAILED if outcome.failure else Status.PASSED))


def _slow(nodes: dict[str, Outcome]) -> dict[str, str]:
    """A node's peers are those with the same devices."""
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
