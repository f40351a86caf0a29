"""Blames the page for a step that ran out of time because one rank had died, and the others waited for it."""

from contextlib import suppress

from guidecheck.errors import SiteError
from guidecheck.results import Status
from guidecheck.runner.failure import Failure, Kind
from guidecheck.runner.jobs.failed_steps import dead_task
from guidecheck.runner.jobs.job import Job
from guidecheck.runner.steps.context import PageContext
from guidecheck.schedulers.base import Phase
from guidecheck.shell import quote

_LARGEST_LOG = 1_000_000


def with_cause(page: PageContext, jobs: list[Job], printed: str, failure: Failure) -> Failure:
    """Return the failure of the rank that held a step up until one of our limits, or else the failure as it is."""
    if failure.status is not Status.ERROR:
        return failure
    for job in jobs:
        is_capped = job.cap and (
            job.elapsed > job.cap.seconds or any(task.phase is Phase.TIMED_OUT for task in job.tasks.values())
        )
        if not (is_capped or (failure.kind is Kind.TIMED_OUT and not job.is_judged)):
            continue
        script = failure.command if job.is_attached else job.script
        if dead := dead_task(script, printed if job.is_attached else _log(page, job)):
            line = failure.line if job.is_attached else dead.line and page.locate(script, dead.line)
            message = f"A task of job {job.id} failed, and the job did not end in time.\n{dead.said}"
            return Failure(Status.FAILED, message, line or job.line, failure.command, code=dead.status)
    return failure


def _log(page: PageContext, job: Job) -> str:
    """Return what a job has printed so far, or "" if that cannot be read."""
    session, queue = page.session, job.queue
    with suppress(SiteError):
        logs = (
            queue.scheduler.logs(queue.ask, job.request, task, job.folder, session.account.user)
            for task in job.tasks.values()
        )
        if paths := " ".join(quote(path) for each in logs for path in each):
            return session.connection.run(f"tail -qc {_LARGEST_LOG} -- {paths}", patient=False).stdout
    return ""
