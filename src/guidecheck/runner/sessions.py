"""Keeps a page's nested sessions and their allocations in step."""

from contextlib import suppress

from guidecheck.results import Status
from guidecheck.runner.attending import Attendant
from guidecheck.runner.job import Job
from guidecheck.runner.trouble import Trouble
from guidecheck.runner.visit import Visit
from guidecheck.shell import Output, SessionLost


class AllocationLost(Trouble):
    """Nothing more may run: it would do so on the login node."""


def allocations(visit: Visit) -> list[Job]:
    return [job for job in visit.tracker.jobs if job.depth is not None and not job.is_judged]


def note_depth(visit: Visit, line: int) -> None:
    """After a statement that has opened a session."""
    for job in visit.tracker.jobs:
        if (job.is_session or (job.is_attached and job.line == line)) and job.is_submitting and job.depth is None:
            job.depth = visit.shell.depth
            visit.tracker.look(fresh=True)  # For its id, which the next command may need.


def check_allocations(visit: Visit, attendant: Attendant, said: str = "") -> None:
    """Raises AllocationLost if one has ended that the page did not give back. `said`: a session has broken off."""
    held = [job for job in allocations(visit) if said or (job.depth or 0) <= visit.shell.depth]
    if not held:
        return
    visit.tracker.look(fresh=True)
    ending = [job for job in held if job.is_ending or job.cancelled_by_page or (job.depth or 0) > visit.shell.depth]
    if not ending:
        return
    job = ending[0]
    if job.cancelled_by_page:
        while visit.shell.depth >= (job.depth or 1):
            with suppress(SessionLost):
                visit.shell.leave(Output(), attendant)
        return
    job.is_submitting = False
    visit.tracker.hasten()
    if job.is_ending:
        attendant.wait_for(lambda: [job])
    job.is_judged = True
    if job.trouble:
        raise AllocationLost(job.trouble.status, job.trouble.message)
    raise AllocationLost(Status.ERROR, f"The allocation, job {job.id}, ended early ({job.state}). {said}".strip())
