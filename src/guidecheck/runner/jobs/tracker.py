"""Follows a page's jobs through the queue, asking rarely."""

import itertools
import time
from collections.abc import Callable, Collection, Iterable, Mapping
from contextlib import suppress
from dataclasses import replace
from typing import TYPE_CHECKING

from guidecheck.errors import SiteError
from guidecheck.results import Status
from guidecheck.results.diagnosis.explanation import Explanation
from guidecheck.runner.access import Access, ControlConnection
from guidecheck.runner.failure import Failure, Kind, with_cure
from guidecheck.runner.jobs.ends import Ends
from guidecheck.runner.jobs.job import Cap, Job
from guidecheck.runner.jobs.queue import Listing, Queue
from guidecheck.runner.jobs.reservation import Reservation
from guidecheck.runner.jobs.slots import are_all_stuck, stuck, take_slot
from guidecheck.runner.ledger import Entry, Ledger
from guidecheck.runner.workspace.guard import is_within
from guidecheck.schedulers.base import Answer, DryRun, Obstacle, Phase, Task
from guidecheck.shell import LinkLost, LoginRefused
from guidecheck.syntax.durations import format_duration

if TYPE_CHECKING:
    from filelock import BaseFileLock

_FIRST_GAP = 2.0
# Accounting lags behind the queue, and a controller that is restarted is away for minutes.
_MISSES = 3
_MAX_OUTAGE = 600


class Tracker:
    def __init__(self, access: Access, connection: ControlConnection, entry: Entry) -> None:
        self._access, self._connection, self._entry = access, connection, entry
        self._limits = access.site.limits
        self.jobs: list[Job] = []
        #: The step that a job belongs to if nothing else tells.
        self.step = ""
        #: How often the queue has been polled.
        self.polls = 0
        self.ends = Ends(access, connection)
        self._queues: dict[str, Queue] = {}
        #: The tags of the held jobs of dry runs. Another worker's listing may still show one.
        self._dry_runs: set[str] = set()
        #: The ids of the jobs that were judged and dropped from `jobs`.
        self._forgotten: set[str] = set()
        self._numbers = itertools.count(1)
        self._gap = self._next_poll = 0.0
        self._outage_since: float | None = None

    @property
    def open(self) -> list[Job]:
        return [job for job in self.jobs if job.is_open]

    def queue(self, scheduler: str, environment: Mapping[str, str]) -> Queue:
        # The shims, and whatever the page has installed, have no part in our own questions.
        path = [folder for folder in environment.get("PATH", "").split(":") if not self._is_ours(folder)]
        queue = Queue(self._access, self._connection, scheduler, {**environment, "PATH": ":".join(path)})
        return self._queues.setdefault(queue.key, queue)

    def announce(self, queue: Queue) -> Job:
        """Wait for a free slot, and return a new job that is in the ledger. Only then may it be submitted."""
        deadline = time.monotonic() + self._limits.queue_wait
        while not (slot := take_slot(self._access)):
            if time.monotonic() > deadline:
                raise SiteError(f"None of the {self._limits.jobs} places in `limits.jobs` became free.")
            with stuck(job.slot for job in self.open if job.slot and job.waits_for_page):
                if are_all_stuck(self._access):
                    raise SiteError(
                        f"Open sessions and held jobs fill all {self._limits.jobs} places, and none would end while "
                        "this job waited. Raise `limits.jobs`."
                    )
                self.ends.expect(0)
                self._access.tell(f"waiting for one of {self._limits.jobs} job places")
                self.pause(min(self.poll_if_due(), 0.2))
        self.ends.expect()
        job = self.enter(queue, slot)
        self.note()
        return job

    def enter(self, queue: Queue, slot: "BaseFileLock | None") -> Job:
        """Return a new job. It may be submitted once its queue is in the ledger, since it can be found by its tag."""
        job = Job(f"{self._entry.tag}:{next(self._numbers)}", queue, self.step, slot=slot, is_submitting=True)
        self.jobs.append(job)
        return job

    def forget_judged(self) -> None:
        """Drop the jobs that have ended and been judged, but the latest, so that thousands cost no more than a few."""
        done = {job for job in self.jobs[:-1] if job.is_judged and job.has_ended}
        self._forgotten.update(_ids(done))
        self.jobs[:] = [job for job in self.jobs if job not in done]

    def dry_run_held(self, queue: Queue, attempt: Callable[[str], DryRun]) -> DryRun:
        """Call `attempt` with the tag for a held job, which is in the ledger until it is known to be gone."""
        job = self.announce(queue)
        job.step, job.is_judged = "", True
        self._dry_runs.add(job.tag)
        left = Failure(Status.ERROR, "The held job of a dry run may have been left.")
        try:
            trial = attempt(job.tag)
        except (LinkLost, LoginRefused):
            raise
        except SiteError:
            self.give_up(job, left)
            raise
        if trial.answer is Answer.UNAVAILABLE:
            # The answer may have been lost, and the job queued all the same.
            self.give_up(job, left)
        else:
            job.free_slot()
            self.jobs.remove(job)
        return trial

    def note(self, polls_soon: bool = True) -> None:
        """Bring the ledger up to date."""
        self._entry.queues = [
            {"scheduler": queue.scheduler.name, "environment": queue.environment, "jobs": _ids(self._in(queue))}
            for queue in self._queues.values()
        ]
        Ledger(self._access.run.root).write(self._entry)
        if polls_soon:
            self.reset_backoff()

    def reset_backoff(self) -> None:
        self._gap = min(_FIRST_GAP, self._limits.poll)
        self._next_poll = time.monotonic() + self._gap

    def poll_if_due(self) -> float:
        """Poll if it is time to, and return the seconds until the next poll."""
        if not self.open:
            return 3600
        if time.monotonic() >= self._next_poll:
            self.poll()
        return max(self._next_poll - time.monotonic(), 0)

    def await_ends(self, jobs: list[Job]) -> float:
        """Poll if it is time to, or if these jobs' scripts have ended. Return the seconds until the next call."""
        polls = self.polls
        if not self._outage_since and (since := self.ends.since(jobs)) is not None:
            self.poll(since=since)
        rest = self.poll_if_due()
        if self.polls != polls:
            self.ends.learn(jobs)
        return rest if self._outage_since else min(rest, self.ends.rest([job for job in jobs if job.is_open]))

    def pause(self, seconds: float, until: Callable[[], bool] = lambda: False) -> None:
        """Wait, while reading the shell's output so that its pipe does not fill. The next poll restores a lost link."""
        try:
            self._connection.relay.wait(until, seconds)
        except LinkLost:
            self._connection.relay.close()
            time.sleep(min(seconds, 1))

    def poll(self, fresh: bool = False, since: float | None = None) -> None:
        """Update the open jobs from a listing that is new, or was taken after `since`, or else is recent."""
        self.polls += 1
        try:
            for queue in {job.queue for job in self.open}:
                self.find_untracked(queue, fresh, since)
            self._outage_since = None
        except (LinkLost, LoginRefused):
            raise
        except SiteError:
            self._outage_since = self._outage_since or time.monotonic()
            if time.monotonic() - self._outage_since > min(_MAX_OUTAGE, self._limits.queue_wait):
                raise
        # Polls that need not catch a job's end can be rarer.
        self._gap = min(self._gap * (2 if all(job.end_mark for job in self.open) else 1.5), self._limits.poll)
        self._next_poll = time.monotonic() + min([self._gap, *map(self._until_limit, self.open)])
        self._access.tell(", ".join(map(_describe, self.open)))

    def find_untracked(self, queue: Queue, fresh: bool = True, since: float | None = None) -> None:
        """Update the jobs in one queue, and adopt any that got past the shims."""
        jobs = [job for job in self._in(queue) if job.is_open]
        since = time.time() if fresh else since or time.time() - self._gap / 2
        listing = queue.listing(max([since, *(job.seen for job in jobs)]), _ids(jobs))
        tasks: dict[str, list[Task]] = {}
        for task in listing.tasks:
            tasks.setdefault(task.job, []).append(task)
        for job in jobs + self._adopt(queue, listing):
            self._update(job, Listing(listing.taken, tasks.get(job.id, [])))
            if job.has_ended and any(task.lingers for task in job.tasks.values()):
                queue.cancel([job.id])
            if not job.is_open:
                job.free_slot()

    def note_cancelled_tasks(self, job: Job) -> None:
        """Mark a job's waiting tasks as cancelled if they are no longer listed, since they may leave no record."""
        listed = {task.index for task in job.queue.listing(time.time(), [job.id]).tasks if task.job == job.id}
        for index, task in job.tasks.items():
            if index not in listed and task.phase in (Phase.QUEUED, Phase.HELD, Phase.HOPELESS):
                job.tasks[index] = replace(task, phase=Phase.CANCELLED, state="CANCELLED")
        if not job.is_open:
            job.free_slot()

    def seek(self, job: Job) -> None:
        """Wait for a scheduler that may have queued a job without saying so. A busy one deals with requests late."""
        deadline = time.monotonic() + min(_MAX_OUTAGE, self._limits.queue_wait)
        answers, gap = 0, min(_FIRST_GAP, self._limits.poll)
        while not job.id and answers < _MISSES and time.monotonic() < deadline:
            self._access.tell("asking whether the job was queued")
            self.pause(gap)
            try:
                self._find(job, job.queue.listing(time.time(), ()))
                answers += 1
            except (LinkLost, LoginRefused):
                raise
            except SiteError:
                gap = min(gap * 1.5, self._limits.poll)

    def give_up(self, job: Job, failure: Failure) -> None:
        job.failure = failure
        with suppress(SiteError):
            if not job.id:
                self._find(job, job.queue.listing(time.time(), ()))
            if job.id and job.queue.cancel([job.id]).status == 0:
                job.tasks = {
                    index: task if task.phase.is_over else replace(task, state="CANCELLED")
                    for index, task in job.tasks.items()
                }
        job.free_slot()

    def _in(self, queue: Queue) -> list[Job]:
        return [job for job in self.jobs if job.queue is queue]

    def _is_ours(self, folder: str) -> bool:
        return is_within(folder, self._entry.folders)

    def _find(self, job: Job, listing: Listing) -> None:
        def is_it(task: Task) -> bool:
            if not job.own_tag:
                return task.tag == job.tag
            return task.tag == job.own_tag and self._is_ours(task.folder) and task.job not in _ids(self._in(job.queue))

        job.id = job.id or next((task.job for task in listing.tasks if is_it(task)), "")

    def _adopt(self, queue: Queue, listing: Listing) -> list[Job]:
        unnamed = [job for job in self._in(queue) if not job.id]
        for job in unnamed:
            self._find(job, listing)
        adopted = []
        known = set(_ids(self.jobs))
        for task in (each for each in listing.tasks if each.job not in self._forgotten):
            is_tagged = task.tag.startswith(f"{self._entry.tag}:")
            if task.job not in known and task.tag not in self._dry_runs and (is_tagged or self._is_ours(task.folder)):
                known.add(task.job)
                # shim.sh tags a job's own job with its parent's tag, and the folder of its script's copy.
                tag, _, copy = task.tag.partition("+")
                # Jobs that got past the shims have no tag of ours, and sharing another tag does not make one a parent.
                parent = next((job for job in self.jobs if is_tagged and job.tag == tag), None)
                cap = Cap(self._limits.walltime, is_the_pages=False)
                job = Job(task.tag, queue, self.step, folder=task.folder, id=task.job, cap=cap)
                if parent:
                    job.step, job.line, job.cap = parent.step, parent.line, parent.cap or cap
                    job.trace = f"{self._entry.folders[0]}/state/calls/{copy}" if copy.isalnum() else ""
                job.reservation = Reservation(budget) if (budget := self._access.budget) else None
                adopted.append(job)
        if adopted or any(job.id for job in unnamed):
            self.jobs += adopted
            self.note()
        return adopted

    def _update(self, job: Job, listing: Listing) -> None:
        listed = _by_index(task for task in listing.tasks if task.job == job.id)
        if job.own_end and not listed:
            listed = {"": replace(job.own_end, node=job.tasks.get("", job.own_end).node)}
        job.tasks |= listed
        gone = [index for index, task in job.tasks.items() if index not in listed and not task.phase.is_over]
        job.seen = listing.taken
        if not job.is_submitting and (gone or (all(task.phase.is_over for task in listed.values()) and job.is_open)):
            self._recall(job, listed)
        elif job.is_open:
            job.misses = 0
            self._hold_to_limits(job)

    def _recall(self, job: Job, listed: Collection[str]) -> None:
        recalled = _by_index(job.queue.scheduler.recall(job.queue.ask, job.id)) if job.id else {}
        if job.is_array:
            # For a moment, accounting shows an array's last task without its index.
            recalled.pop("", None)
        ended = {index: task for index, task in recalled.items() if task.phase.is_over}
        lag = job.queue.scheduler.history_lag
        has_news = any(index not in job.tasks or not job.tasks[index].phase.is_over for index in ended)
        if not job.misses or (lag and has_news):
            job.misses, job.missed_since = 0, time.time()
        # What is still listed says more than the record of an earlier run.
        job.tasks |= {index: task for index, task in ended.items() if not (lag and index in listed)}
        job.misses += 1
        if ended and job.is_open and any(not task.phase.is_over for task in recalled.values()) and len(recalled) > 1:
            job.misses = 0
        if job.misses <= _MISSES:
            self._gap = min(_FIRST_GAP, self._limits.poll)
        if job.is_open and job.misses >= _MISSES and time.time() - job.missed_since >= lag:
            message = (
                f"Job {job.id or job.tag} has vanished: the scheduler no longer lists it, and no accounting says how "
                "it ended. If the site forgets jobs quickly, lower `limits.poll`."
            )
            self.give_up(job, Failure(Status.ERROR, message, job.line))

    def _hold_to_limits(self, job: Job) -> None:
        waiting = [task for task in job.tasks.values() if not task.phase.is_over]
        reason = waiting[0].reason if waiting else "not listed"
        if job.is_running:
            job.waiting_since = time.time()
            if job.cap and job.elapsed > job.cap.seconds:
                self.give_up(job, over_cap(job))
        elif obstacle := _obstacle(job, waiting):
            self.give_up(job, _never_starts(job, obstacle))
        elif time.time() - job.waiting_since >= self._limits.queue_wait:
            message = (
                f"Job {job.id} did not start within {format_duration(self._limits.queue_wait)} ({reason}), and was "
                "cancelled. That says nothing of the page. `limits.queue_wait` sets how long to wait."
            )
            self.give_up(job, Failure(Status.ERROR, message, job.line, kind=Kind.NOT_STARTED))

    def _until_limit(self, job: Job) -> float:
        if job.is_running:
            return max(job.cap.seconds + 1 - job.likely_elapsed, 1) if job.cap else self._gap
        return max(job.waiting_since + self._limits.queue_wait - time.time(), 1)


def _obstacle(job: Job, waiting: list[Task]) -> Obstacle | None:
    """Return why the job can never start, if that is so. The scheduler is asked once about each reason."""
    for task in waiting:
        if task.phase is Phase.HOPELESS and task.reason not in job.passing_reasons:
            if found := job.queue.scheduler.obstacle(job.queue.remembering(), task):
                return found
            job.passing_reasons.add(task.reason)
    return None


def _never_starts(job: Job, obstacle: Obstacle) -> Failure:
    if obstacle.is_spent:
        message = f"Job {job.id} cannot start, since the allocation is spent: {obstacle.message}"
        return Failure(Status.ERROR, f"{message} That says nothing of the page. See `submit.account`.", job.line)
    message = f"Job {job.id} can never start: {obstacle.message}"
    if obstacle.options and (ours := job.forced & {*obstacle.options, "args"}):
        keys = " and ".join(f"`submit.{key}`" for key in sorted(ours))
        return Failure(Status.ERROR, f"{message} The site file's {keys} may be the cause.", job.line)
    cure = "Change the request to what the site allows." if obstacle.options else ""
    return Failure(Status.FAILED, message, job.line, facts=Explanation(cure=cure))


def over_cap(job: Job) -> Failure:
    assert job.cap
    limit = format_duration(job.cap.seconds)
    if job.cap.is_the_pages:
        cause = f"Job {job.id} ran past this step's walltime of {limit}."
        return with_cure(Status.FAILED, cause, "If it needs that long, raise the step's `walltime`.", job.line)
    cause = f"Job {job.id} was ended at the site's `limits.walltime` of {limit}."
    return with_cure(Status.ERROR, cause, "Give the step a longer walltime=.", job.line)


def check_were_run(jobs: list[Job]) -> None:
    """Raise Failure if one of these jobs never ran, or not as it asked. Call it last: it must hide no other failure."""
    if job := next((job for job in jobs if job.was_cancelled_unrun), None):
        message = f"Job {job.id} was cancelled before it ran, so nothing shows that it works."
        raise Failure(Status.UNCHECKED, message, job.line, reason="cancelled")
    for job in jobs:
        if job.request and job.request.untested:
            raise Failure(Status.UNCHECKED, job.request.untested, job.line, reason="placeholder")


def _ids(jobs: Iterable[Job]) -> list[str]:
    return [job.id for job in jobs if job.id]


def _by_index(tasks: Iterable[Task]) -> dict[str, Task]:
    return {task.index: task for task in tasks}


def _describe(job: Job) -> str:
    task = next((task for task in job.tasks.values() if not task.phase.is_over), None)
    if job.is_running:
        return f"job {job.id} running"
    return f"job {job.id} queued" + (f" ({task.reason})" if task and task.reason not in ("", "None") else "")
