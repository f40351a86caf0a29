"""Asks Slurm whether it would take a request, and the site's limits whether the job could then start."""

import re
from collections.abc import Sequence

from guidecheck.done import Ask
from guidecheck.regex import lazy_regex
from guidecheck.schedulers.base import Answer, DryRun, Obstacle, Request
from guidecheck.schedulers.slurm import options as slurm
from guidecheck.schedulers.slurm.policy import Policy, Values, total_of
from guidecheck.schedulers.slurm.reasons import SPENT
from guidecheck.schedulers.slurm.request import split_components
from guidecheck.syntax.options import words_of

_AWAY = lazy_regex(
    r"Unable to contact|Socket timed out|temporarily unavailable|Zero Bytes were transmitted|Connection refused"
    r"|Communication connection failure|backup controller in standby|System submissions disabled"
    r"|Protocol authentication error|Unexpected message received"
)
_AT_LIMIT = lazy_regex(rf"Max\w*Submit|{SPENT.pattern}")
_CLOSED = lazy_regex("Required partition not available")
# --test-only says these of nodes that are only down or drained, for which a real job would wait.
_NO_NODES = lazy_regex(r"Requested node configuration is not available|Required node not available|nodes are busy")


def is_unavailable(message: str) -> bool:
    """Return whether this refusal is the site's fault rather than the request's."""
    return any(each.search(message) for each in (_AWAY, _AT_LIMIT, _CLOSED))


def dry_run(ask: Ask, request: Request, script_path: str | None) -> DryRun:
    """Return what would come of the request as it stands. Nothing is submitted."""
    done = ask(_command(request, script_path))
    said = (done.stderr + done.stdout).strip()
    if done.status and _AWAY.search(said):
        return DryRun(Answer.UNAVAILABLE, said)
    if done.status and not any(each.search(said) for each in (_AT_LIMIT, _CLOSED, _NO_NODES)):
        return DryRun(Answer.REFUSED, said)
    cluster = request.values.get("clusters", "")
    if done.status and "node configuration" in said and _all_nodes_are_up(ask, request, cluster):
        return DryRun(Answer.REFUSED, said)

    # Whatever is down or spent now, a request that could never start is wrong.
    parts = list(request.components or [request.values])
    placed = re.search(r"using (\d+) processors on nodes (\S+) in partition (\S+)", said) if len(parts) == 1 else None
    if placed and placed[3] not in parts[0].get("partition", "").split(","):
        # It is the default, or the choice of a site's plugin.
        parts = [{**parts[0], "partition": placed[3]}]
    policies = [Policy(ask, name) for name in cluster.split(",")]
    found = [_obstacle(each, parts, int(placed[1]) if placed else 0, bool(done.status)) for each in policies]
    nodes = slurm.count_hosts(placed[2]) if placed else None
    if all(found) and (obstacle := found[0]):
        if obstacle.is_spent:
            return DryRun(Answer.UNAVAILABLE, obstacle.message, at_fault=("account",))
        if obstacle.is_guess:
            message = f"{obstacle.message} The site's submit plugin may give it another QoS, in which it fits."
            return DryRun(Answer.UNSURE, message, nodes, at_fault=obstacle.options)
        message = f"The job can never start. {obstacle.message}" + f"\n{said}" * bool(done.status)
        return DryRun(Answer.REFUSED, message, at_fault=obstacle.options)
    if done.status and _AT_LIMIT.search(said):
        return DryRun(Answer.UNAVAILABLE, said, at_fault=("account",))
    if done.status:
        return DryRun(Answer.UNSURE, said)
    unread = next(filter(None, (policy.unread(part) for policy in policies for part in parts)), "")
    note = f"the request was not held to {unread} limits, which the site does not show" if unread else ""
    return DryRun(Answer.ACCEPTED, nodes=nodes, note=note)


def _obstacle(policy: Policy, parts: Sequence[Values], cpus: int, is_refused: bool) -> Obstacle | None:
    whole = total_of(parts) if len(parts) > 1 else None
    too_large = (policy.too_large(part) for part in parts if is_refused)
    return next(filter(None, too_large), None) or next(
        filter(None, (policy.obstacle(part, cpus, whole) for part in parts)), None
    )


def _command(request: Request, script_path: str | None) -> list[str]:
    components, operands = split_components(request.command, [*words_of(request.options), *request.operands])
    if request.command == "sbatch":
        rest = [word for options in components for word in (":", *words_of(options, without=["quiet", "wait"]))]
        return ["sbatch", "--test-only", *rest[1:], *([script_path] if script_path else operands)]
    # salloc has no dry run, so srun is asked in its place.
    dropped = [
        "quiet",
        "pty",
        "x11",
        "immediate",
        "multi-prog",
        *(slurm.SALLOC.values.keys() - slurm.SRUN.values.keys()),
    ]
    rest = [word for options in components for word in (":", *words_of(options, without=dropped), "true")]
    return ["env", "-u", "SLURM_JOB_ID", "-u", "SLURM_JOBID", "srun", "--test-only", *rest[1:]]


def _all_nodes_are_up(ask: Ask, request: Request, cluster: str) -> bool:
    partition = "" if request.components else request.values.get("partition")
    # With both -a and --partition, sinfo prints nothing.
    where = [f"--partition={partition}" if partition else "-a", *[f"--clusters={cluster}"] * bool(cluster)]
    states = re.sub(r"(?m)^CLUSTER: .*", "", ask(["sinfo", "-h", "-o", "%T", *where]).stdout).split()
    return bool(states) and set(states) <= {"idle", "mixed", "allocated", "completing"}
