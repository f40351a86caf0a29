"""Keeps a sweep's jobs going, so many at a time, and reports each as it ends.

A job leaves a mark in the workspace when its script ends. That frees its place, so the scheduler is asked no more
often for many nodes than for few. The verdict waits for the scheduler's word, which may still be that of a fault.
"""

import time
from collections import deque
from collections.abc import Callable, Collection, Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass

from guidecheck.errors import SiteError
from guidecheck.results import Status
from guidecheck.runner.actions.action import Outcome
from guidecheck.runner.actions.context import Context
from guidecheck.runner.actions.sweep.files import SweepFiles, folder_of
from guidecheck.runner.actions.sweep.launcher import BATCH, Launcher, kind_of
from guidecheck.runner.actions.sweep.verdict import RanElsewhere, outcome_of
from guidecheck.runner.failure import Failure
from guidecheck.runner.jobs.job import Job
from guidecheck.runner.jobs.queue import Queue
from guidecheck.schedulers.base import Phase, Task
from guidecheck.schedulers.inventory import JobSpec, Node
from guidecheck.syntax.durations import format_duration

# A node that another user's job fills must not hold a place for the whole of limits.queue_wait.
_BUSY_AFTER = 300
#: How long after its mark a job is taken to have left the queue.
_LEAVING = 1.0
#: How long a verdict may wait for a query, if the script has ended well, and if it has not.
_WAIT, _WAIT_IF_BAD = 10.0, 2.0
#: The least and the most time between two looks at the marks.
_QUICK, _SLOW = 0.2, 3.0
# A higher status may be that of a signal, and only the scheduler knows who sent it.
_SIGNALLED = 128

Report = Callable[[JobSpec, Outcome], None]


@dataclass
class _Flight:
    spec: JobSpec
    placed: JobSpec
    job: Job
    #: When its mark was seen.
    marked: float | None = None
    status: int = 0
    has_place: bool = True


class SweepRun:
    """Run jobs on given nodes, never two on one node at a time."""

    def __init__(self, context: Context, queue: Queue, files: SweepFiles, nodes: Mapping[str, Node], at_once: int):
        self._context, self._tracker, self._files, self._nodes = context, context.session.tracker, files, nodes
        self._launcher = Launcher(context, queue, files, takes_slots=at_once <= context.site.limits.jobs)
        self._at_once = at_once
        self._waiting: deque[JobSpec] = deque()
        #: The jobs that wait for one of ours to leave a node, by that node.
        self._parked: dict[str, list[JobSpec]] = {}
        #: By their folders.
        self._flights: dict[str, _Flight] = {}
        self._busy: set[str] = set()
        #: Why no more jobs are submitted.
        self._stop = ""
        self._report: Report = lambda spec, outcome: None
        self._asked = self._moved = 0.0

    def run(self, specs: Collection[JobSpec], report: Report) -> None:
        """Run the jobs, and report each once. If the site fails, those without a verdict are errors."""
        unreported = dict.fromkeys(specs)

        def reported(spec: JobSpec, outcome: Outcome) -> None:
            del unreported[spec]
            report(spec, outcome)

        self._waiting, self._report = deque(unreported), reported
        self._asked = self._moved = time.monotonic()
        try:
            while self._flights or (self._waiting and not self._stop):
                self._turn()
                self._context.session.access.tell(
                    f"{len(specs) - len(unreported)} of {len(specs)} jobs done, {len(self._flights)} submitted"
                )
        except (SiteError, Failure) as error:
            self._stop = str(error)
        finally:
            self._context.referee.save(is_urgent=True)
            self._cancel()
        for spec in unreported:
            report(spec, Outcome(f"The sweep had stopped. {self._stop}", unseen=Status.ERROR))

    def _turn(self) -> None:
        has_launched = not self._stop and self._launch()
        self._read_marks()
        self._poll()
        for flight in list(self._flights.values()):
            self._hold_to_limits(flight.job)
            if not flight.job.is_open or (flight.marked and time.monotonic() - flight.marked >= _LEAVING):
                self._free_place(flight)
        self._finish([flight for flight in self._flights.values() if not flight.job.is_open])
        self._context.referee.save()
        if not has_launched and (self._flights or self._waiting):
            still = time.monotonic() - self._moved
            limits = self._context.site.limits
            if not self._flights and still > limits.queue_wait:
                raise SiteError(f"None of the {limits.jobs} places in `limits.jobs` became free.")
            self._tracker.pause(min(max(still / 10, _QUICK), _SLOW, limits.poll))

    def _launch(self) -> bool:
        """Submit one batch if there is room, and return whether anything came of that."""
        taken = sum(flight.has_place for flight in self._flights.values())
        batch: list[JobSpec] = []
        while self._waiting and len(batch) < min(self._at_once - taken, BATCH):
            if batch and kind_of(self._waiting[0]) != kind_of(batch[0]):
                break
            spec = self._waiting.popleft()
            if held := next((name for name in spec.hosts if name in self._busy), None):
                self._parked.setdefault(held, []).append(spec)
            else:
                batch.append(spec)
                self._busy.update(spec.hosts)
        launches = self._launcher.launch(batch) if batch else []
        taken += sum(isinstance(each.result, Job) for each in launches)
        again = []
        for each in launches:
            if isinstance(each.result, Job):
                self._flights[folder_of(each.placed)] = _Flight(each.spec, each.placed, each.result)
                continue
            self._leave(each.spec)
            if each.result is None or (each.is_turned_away and self._flights):
                again.append(each.spec)
                if each.is_turned_away:
                    self._narrow(taken)
            else:
                self._stop = each.result.failure if each.is_turned_away else self._stop
                self._report(each.spec, each.result)
        self._waiting.extendleft(reversed(again))
        if has_moved := len(again) < len(launches):
            self._moved = time.monotonic()
        return has_moved

    def _narrow(self, taken: int) -> None:
        """Go on with as many jobs at once as the scheduler has taken."""
        self._at_once = max(taken, 1)
        self._context.adaptations.append("fewer jobs ran at once than were asked for: the scheduler took no more")
        self._tracker.pause(_LEAVING)

    def _read_marks(self) -> None:
        for folder, (status, seconds) in self._files.ended().items() if self._flights else ():
            if (flight := self._flights.get(folder)) and not flight.marked:
                flight.marked = self._moved = time.monotonic()
                flight.status = status
                if status < _SIGNALLED:
                    phase = Phase.FAILED if status else Phase.COMPLETED
                    flight.job.own_end = Task(flight.job.id, phase, phase.name, elapsed=seconds, exit_code=status)

    def _poll(self) -> None:
        now, polls = time.monotonic(), self._tracker.polls
        marks = [flight.marked for flight in self._flights.values() if flight.marked and flight.job.is_open]
        if not marks:
            due = float("inf")
        elif len(marks) == len(self._flights) and (self._stop or not self._waiting):
            # Nothing else is left. If the jobs are slow to leave the queue, each gap is twice the last.
            due = max(marks) + max(2 * _QUICK, 2 * (self._asked - max(marks)))
        else:
            is_bad = any(each.status and (each.marked or 0) > self._asked - _LEAVING for each in self._flights.values())
            due = max(min(marks), self._asked) + (_WAIT_IF_BAD if is_bad else _WAIT)
        unmarked = (flight.job for flight in self._flights.values() if flight.job.is_open and not flight.marked)
        if any(job.elapsed <= self._context.timer.limit < job.likely_elapsed - 1 for job in unmarked):
            due = min(due, self._asked + _WAIT_IF_BAD)
        if now >= due:
            self._tracker.poll(fresh=True)
        else:
            self._tracker.poll_if_due()
        if self._tracker.polls != polls:
            self._asked = time.monotonic()

    def _hold_to_limits(self, job: Job) -> None:
        limit, is_own = self._context.timer.limit, self._context.referee.has_own_timeout
        if job.failure:
            return
        if job.elapsed > limit:
            whose = "the task's timeout" if is_own else "the site's `limits.step`. Give the task a timeout"
            message = f"Job {job.id} was still running after {format_duration(limit)}, {whose}."
            failure = Failure(Status.FAILED if is_own else Status.ERROR, message)
            if job.is_open:
                self._tracker.give_up(job, failure)
            job.failure = failure
        elif not job.is_open or job.own_end:
            return
        elif job.is_held:
            self._tracker.give_up(job, Failure(Status.FAILED, f"Job {job.id} is held, and would never start."))
        elif not job.is_running and job.tasks and job.seen - job.waiting_since > _BUSY_AFTER and not job.misses:
            self._tracker.give_up(job, Failure(Status.UNCHECKED, f"busy: its job did not start in {_BUSY_AFTER} s"))

    def _free_place(self, flight: _Flight) -> None:
        if flight.has_place:
            flight.has_place = False
            self._leave(flight.spec)
            if flight.job.slot:
                flight.job.slot.release()
                flight.job.slot = None

    def _leave(self, spec: JobSpec) -> None:
        for name in spec.hosts:
            self._busy.discard(name)
            self._waiting.extend(self._parked.pop(name, ()))

    def _finish(self, flights: Iterable[_Flight]) -> None:
        for flight in flights:
            aliases = [host for name in flight.spec.hosts if (host := self._nodes[name].host)]
            outcome = outcome_of(self._context, self._files, flight.placed, flight.job, aliases)
            del self._flights[folder_of(flight.placed)]
            self._moved = time.monotonic()
            others = set(outcome.values["hosts"]) - {*flight.spec.hosts} if isinstance(outcome, RanElsewhere) else ()
            if any(host in self._nodes for host in others):
                self._stop = "Its jobs do not run on the nodes that they are sent to."
            self._report(flight.spec, outcome)
        self._tracker.forget_judged()

    def _cancel(self) -> None:
        """Cancel all jobs that are left, with one command. The session's end makes sure that they are gone."""
        jobs = [job for job in self._context.unjudged() if job.is_open]
        for job in jobs:
            job.failure, job.is_judged = Failure(Status.BLOCKED, "Its sweep has ended."), True
            job.free_slot()
        self._flights.clear()
        if ids := [job.id for job in jobs if job.id]:
            with suppress(SiteError):
                jobs[0].queue.cancel(ids)
