"""Keeps a page's nested sessions and their allocations in step."""

from contextlib import suppress

from guidecheck.results import Status
from guidecheck.runner.failure import Failure, Kind
from guidecheck.runner.jobs.job import Job
from guidecheck.runner.session import SiteSession
from guidecheck.runner.shims.monitor import StepMonitor
from guidecheck.shell import Output, SessionLost


def held(session: SiteSession) -> list[Job]:
    return [job for job in session.tracker.jobs if job.depth is not None and not job.is_judged]


def note_depth(session: SiteSession, line: int) -> None:
    """Note at which depth of the shell an allocation is, after the statement that has opened its session."""
    for job in session.tracker.jobs:
        if (job.is_session or (job.is_attached and job.line == line)) and job.is_submitting and job.depth is None:
            job.depth = session.shell.depth
            session.tracker.poll(fresh=True)  # For its id, which the next command may need.


def check(session: SiteSession, monitor: StepMonitor, said: str = "") -> None:
    """Raise Failure if an allocation has ended that the page did not give back. `said` is why a session broke off."""
    open_now = [job for job in held(session) if said or (job.depth or 0) <= session.shell.depth]
    if not open_now:
        return
    session.tracker.poll(fresh=True)
    ending = [
        job for job in open_now if job.is_ending or job.cancelled_by_page or (job.depth or 0) > session.shell.depth
    ]
    if not ending:
        return
    job = ending[0]
    if job.cancelled_by_page:
        while session.shell.depth >= (job.depth or 1):
            with suppress(SessionLost):
                session.shell.leave(Output(), monitor)
        return
    job.is_submitting = False
    session.tracker.reset_backoff()
    if job.is_ending:
        monitor.wait_for(lambda: [job])
    job.is_judged = True
    if job.failure:
        raise Failure(job.failure.status, job.failure.message, kind=Kind.ALLOCATION_LOST)
    raise Failure(
        Status.ERROR,
        f"The allocation, job {job.id}, ended early ({job.state}). {said}".strip(),
        kind=Kind.ALLOCATION_LOST,
    )
