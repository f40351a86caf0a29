"""Turns a sweep's job that has ended into an outcome, which counts only for the nodes that it really ran on."""

from collections.abc import Collection
from dataclasses import replace

from guidecheck.results import JobResult, Status
from guidecheck.runner.actions.action import Outcome
from guidecheck.runner.actions.context import Context
from guidecheck.runner.actions.dispatch import outcome_of_job
from guidecheck.runner.actions.sweep.files import Left, SweepFiles
from guidecheck.runner.failure import Failure, Kind
from guidecheck.runner.jobs.job import Job
from guidecheck.schedulers.base import Phase
from guidecheck.schedulers.inventory import JobSpec

# A record may hold thousands of these.
_LOG_OF_A_PASS = 2000


class RanElsewhere(Outcome):
    """Mark the outcome of a job that ran on other nodes than it was sent to. `values["hosts"]` names them."""


def outcome_of(context: Context, files: SweepFiles, spec: JobSpec, job: Job, aliases: Collection[str]) -> Outcome:
    """Return what a job has shown. `aliases` are other names of the hosts that it was sent to."""
    left = files.read(spec, job)
    result, failure = _examine(context, job, left)
    if not job.failure and (left.status is None or left.printed.status):
        left = files.read(spec, job)  # A shared file system may show them late, and `examine` has waited.
    if failure and failure.kind is Kind.NOT_STARTED:
        return Outcome("busy: its job did not start in time", unseen=Status.UNCHECKED, jobs=[result])
    # The scheduler names only the first node of a job. Its word counts for more than a host's own name.
    hosts = left.hosts if spec.partner or not result.node else (result.node,)
    names = [*spec.hosts, *aliases]
    is_there = len(hosts) == len(spec.hosts) and all(any(_is_same(host, each) for each in names) for host in hosts)
    has_run = left.status is not None or job.elapsed
    if not is_there and (not failure or (hosts and has_run)):
        where = f"ran on {', '.join(hosts)} instead" if hosts else "left no sign of where it ran"
        message = f"Job {job.id} {where}. No option in `args` or `submit` may choose the nodes of a sweep."
        return RanElsewhere(message, {"hosts": hosts}, unseen=Status.ERROR, jobs=[result])
    outcome = outcome_of_job(job, result, failure, left.printed)
    outcome.values |= {"gpus": spec.gpus, "cpu_model": left.cpu_model}
    return outcome


def _examine(context: Context, job: Job, left: Left) -> tuple[JobResult, Failure | None]:
    task = job.tasks.get("")
    is_complete = task and task.phase is Phase.COMPLETED and not task.fault and not job.failure
    if task and is_complete and left.is_clean and left.status == left.printed.status == 0:
        job.is_judged = True
        log = (left.printed.stdout + left.printed.stderr)[-_LOG_OF_A_PASS:]
        context.jobs.append(result := JobResult(job.id, job.state, 0, task.node, log))
        return result, None
    if task and task.exit_code is None and left.status:
        job.tasks[""] = replace(task, exit_code=left.status)
    return context.examine(job)


def _is_same(host: str, name: str) -> bool:
    """Return whether two names are one host's. Either may have a domain, or the index of a part, as in `n1[0]`."""
    short, long = sorted((host.lower(), name.lower()), key=len)
    return short == long or long.startswith((f"{short}.", f"{short}["))
