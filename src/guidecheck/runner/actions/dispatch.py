"""Submits a check's job as a user would, so that it is dry-run, capped and noted like a page's own."""

import secrets
from dataclasses import replace

from guidecheck.results import JobResult, Status
from guidecheck.runner.actions.action import Outcome
from guidecheck.runner.actions.context import Context
from guidecheck.runner.actions.script import JobScript
from guidecheck.runner.failure import Failure, Kind
from guidecheck.runner.jobs.job import Job
from guidecheck.runner.jobs.queue import Queue
from guidecheck.schedulers.inventory import JobSpec
from guidecheck.shell import Done, quote, write_command


class OnlyDryRun(Outcome):
    """Mark the outcome of a job that is too large for the site's `limits`."""


def run_one(context: Context, queue: Queue, spec: JobSpec, script: JobScript) -> Outcome:
    """Run one job, and return its outcome."""
    folder = f"{context.session.workspace.state}/task-{secrets.token_hex(3)}"
    spec = replace(spec, script=f"{folder}/guidecheck", stdout=f"{folder}/out", stderr=f"{folder}/err")
    write = write_command(quote(spec.script), script.text)
    context.session.connection.relay.check(f"mkdir {quote(folder)} && {write}", "write in the workspace")
    job = submit_one(context, queue, spec, script.prelude)
    if isinstance(job, Outcome):
        return job
    job.lines_added = script.lines_added
    context.monitor.wait_for(lambda: [job])
    result, failure = context.examine(job)
    printed = context.session.connection.run(f"cat {quote(spec.stderr)} >&2 2>/dev/null; cat {quote(spec.stdout)}")
    outcome = outcome_of_job(job, result, failure, printed)
    outcome.values["gpus"] = spec.gpus
    context.timer.restart()
    return outcome


def submit_one(context: Context, queue: Queue, spec: JobSpec, prelude: str) -> Job | Outcome:
    """Submit a job whose script has been written. Return it, or the outcome which says why there is none."""
    earlier = set(context.unjudged())
    try:
        done = context.start(prelude + " ".join(map(quote, queue.scheduler.submission(queue.remembering(), spec))))
    except Failure as failure:
        return outcome_of_failure(failure)
    if new := [job for job in context.unjudged() if job not in earlier and job.request]:
        return new[0]
    refused = Outcome.of_command(done, "The submit command")
    return replace(refused, failure=refused.failure or "No job was submitted.", is_final=True)


def outcome_of_failure(failure: Failure) -> Outcome:
    """Return the outcome of a job that was not submitted."""
    if failure.kind is Kind.OVER_LIMIT:
        return OnlyDryRun(failure.message, unseen=failure.status, is_final=True)
    return Outcome(failure.message, unseen=None if failure.status is Status.FAILED else failure.status, is_final=True)


def outcome_of_job(job: Job, result: JobResult, failure: Failure | None, printed: Done) -> Outcome:
    """Return the outcome of a job that has been examined. `printed` has a status other than 0 if it left no output."""
    if failure and failure.status is not Status.FAILED:
        return Outcome(failure.message, unseen=failure.status, jobs=[result])
    if printed.status and not failure:
        return Outcome(f"Job {job.id} left no output file to read.", unseen=Status.ERROR, jobs=[result])
    status = result.exit_code or (failure.code or 1 if failure else 0)
    outcome = Outcome.of_command(replace(printed, status=status))
    outcome.values |= {"state": result.state, "id": result.id}
    return replace(outcome, failure=failure.message if failure else "", jobs=[result], is_final=bool(job.failure))
