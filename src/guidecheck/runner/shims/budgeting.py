"""Holds a page to the run's budget: reserves each job's share, and puts off the steps after one that does not fit."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace

from guidecheck.plan import Step
from guidecheck.results import Result, Status
from guidecheck.runner.budget import Budget
from guidecheck.runner.failure import Failure, Kind
from guidecheck.runner.jobs.reservation import Reservation
from guidecheck.runner.session import SiteSession
from guidecheck.schedulers.sizes import Size
from guidecheck.syntax.durations import format_duration


@contextmanager
def reserved(session: SiteSession, size: Size, seconds: float) -> Iterator[Reservation | None]:
    """Hold a job's node time while it waits for its place, and give it back if it gets none. Raises Failure."""
    if not (reservation := _reserve(session, size, seconds)):
        yield None
        return
    try:
        yield reservation
    except BaseException:
        reservation.budget.settle(reservation.key, 0)
        raise
    reservation.since = time.time()


def _reserve(session: SiteSession, size: Size, seconds: float) -> Reservation | None:
    """Reserve a job's node time, waiting for as long as other jobs may give enough back."""
    if not (budget := session.access.budget):
        return None
    tracker, wanted = session.tracker, Reservation(budget, size.nodes, max(size.array, 1), seconds)
    deadline = time.monotonic() + session.site.limits.queue_wait
    while True:
        # These end only once the page goes on.
        pinned = sum(
            job.reservation.cost
            for job in tracker.jobs
            if job.reservation and (job.is_session or job.depth is not None or job.is_held or job.step != tracker.step)
        )
        grant = budget.reserve(wanted.key, wanted.cost, pinned, may_wait=time.monotonic() < deadline)
        if grant == "reserved":
            return wanted
        if grant == "refused":
            raise Failure(Status.UNCHECKED, _why_not(budget, wanted.cost), reason="budget", kind=Kind.OVER_LIMIT)
        session.access.tell("waiting for other jobs to give back their share of the budget")
        tracker.pause(min(tracker.poll_if_due(), 0.5))


def within_budget(step: Step, initial: Result, stop: Result | None, take: Callable[[Step, Result], Result]) -> Result:
    """Take a step, unless an earlier one, `stop`, did not fit. Then only a step that cleans up is tried."""
    if not stop:
        return take(step, initial)
    if step.annotation.always and (result := take(step, initial)).status in (Status.PASSED, Status.ERROR):
        return result
    message = f"It comes after {stop.name}, which did not fit in `limits.budget`."
    return replace(initial, status=Status.UNCHECKED, reason="budget", message=message)


def _why_not(budget: Budget, cost: float) -> str:
    total, needs = format_duration(budget.total), format_duration(budget.share.needs)
    if budget.share.needs > budget.total:
        return (
            f"It can never be checked with a `limits.budget` of {total}: its jobs need at least {needs} of node time. "
            "Raise the budget, or lower `limits.walltime`, since each job's whole time limit must fit."
        )
    return (
        f"The job was only dry-run: it may take {format_duration(cost)} of node time, and too little is left of the "
        f"`limits.budget` of {total}. It waits for a later run."
    )
