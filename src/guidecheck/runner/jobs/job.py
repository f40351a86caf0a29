"""Holds the state of one job of a page, from just before it is submitted."""

import time
from contextlib import suppress
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from guidecheck.runner.failure import Failure
from guidecheck.runner.jobs.queue import Queue
from guidecheck.runner.jobs.reservation import Reservation
from guidecheck.schedulers.base import Phase, Request, Task, Terms

if TYPE_CHECKING:
    from filelock import BaseFileLock


@dataclass(frozen=True)
class Cap:
    """Hold a time limit of ours that is lower than the job's own."""

    seconds: float
    is_the_pages: bool  # `walltime=` on the step, as opposed to the site's


@dataclass(eq=False)
class Job:
    tag: str
    queue: Queue
    #: The name of the step that it belongs to.
    step: str
    #: None for a job that got past the shims, and was found in the queue.
    request: Request | None = None
    folder: str = ""
    id: str = ""
    #: The id as qsub printed it, which may bear the server's name.
    full_id: str = ""
    line: int | None = None
    script: str = ""
    #: How many lines we put before the script that the user wrote.
    lines_added: int = 0
    #: Where its script logs the commands that fail; "" if it is not watched.
    trace: str = ""
    #: The file to which each of its tasks adds a line as its script ends, and when all were seen to have.
    end_mark: str = ""
    marked: float | None = None
    cap: Cap | None = None
    #: How much of the page's request it has, as "2 of its 16 nodes". Empty if it has all.
    shrunk: str = ""
    slot: "BaseFileLock | None" = None
    reservation: Reservation | None = None
    tasks: dict[str, Task] = field(default_factory=dict)
    #: What was forced on its request.
    terms: Terms | None = None
    #: How it has ended by its own word, which stands if the scheduler no longer lists it.
    own_end: Task | None = None
    #: Its submit command is still running, and may not have made the job yet.
    is_submitting: bool = False
    #: The tag that the scheduler shows, where that is the page's own text and not `tag`.
    own_tag: str = ""
    #: The keys of the site's `submit` that have changed its request.
    forced: frozenset[str] = frozenset()
    #: The reasons for its wait that were looked into, and are not final.
    passing_reasons: set[str] = field(default_factory=set)
    #: For a session that has begun: how deep it is nested in the page's shell.
    depth: int | None = None
    cancelled_by_page: bool = False
    #: The page has failed by, or guarded against, its attached command's status. A pipe or a script may hide that.
    status_was_seen: bool = False
    #: Why we gave it up.
    failure: Failure | None = None
    #: Only a listing taken after this says anything new of it.
    seen: float = field(default_factory=time.time)
    made: float = field(default_factory=time.time)
    waiting_since: float = field(default_factory=time.time)
    misses: int = 0
    #: When the first of those was.
    missed_since: float = 0
    charged: float = 0
    is_judged: bool = False

    @property
    def has_ended(self) -> bool:
        expected = self.request.array if self.request else 0
        return len(self.tasks) >= max(expected, 1) and all(task.phase.is_over for task in self.tasks.values())

    @property
    def is_open(self) -> bool:
        return not self.has_ended and self.failure is None

    @property
    def is_running(self) -> bool:
        return any(task.phase in (Phase.RUNNING, Phase.ENDING) for task in self.tasks.values())

    @property
    def is_ending(self) -> bool:
        return not self.is_open or any(task.phase is Phase.ENDING for task in self.tasks.values())

    @property
    def is_stopping(self) -> bool:
        return any(task.phase in (Phase.ENDING, Phase.CANCELLED) for task in self.tasks.values())

    @property
    def is_held(self) -> bool:
        """Return whether all that is left of it waits to be released."""
        return {task.phase for task in self.tasks.values() if not task.phase.is_over} == {Phase.HELD}

    @property
    def waits_for_page(self) -> bool:
        """Return whether it goes on until the page does something: it is held, or the page's shell is in it."""
        return self.is_held or (self.depth is not None and self.is_submitting and not self.is_ending)

    @property
    def is_starting(self) -> bool:
        """Return whether it has not yet run for a second, and no reason is known why it should not at once."""
        may_start = [
            task.phase is Phase.RUNNING or (task.phase is Phase.QUEUED and task.reason in ("", "None"))
            for task in self.tasks.values()
        ]
        return self.is_open and self.depth is None and not self.elapsed and any(may_start or [True])

    @property
    def was_cancelled_unrun(self) -> bool:
        """Return whether it was cancelled before any of it had run for a second. A session that began has run."""
        is_unrun = all(task.phase is Phase.CANCELLED and not task.elapsed for task in self.tasks.values())
        return bool(self.tasks) and is_unrun and self.depth is None

    @property
    def is_array(self) -> bool:
        return self.request is not None and self.request.array > 0

    @property
    def is_attached(self) -> bool:
        return self.request is not None and self.request.is_attached

    @property
    def is_session(self) -> bool:
        return self.request is not None and self.request.shell is not None

    @property
    def elapsed(self) -> float:
        """Return how long it had run when it was last seen."""
        return max((task.elapsed for task in self.tasks.values()), default=0)

    @property
    def likely_elapsed(self) -> float:
        return self.elapsed + (time.time() - self.seen if self.is_running else 0)

    @property
    def state(self) -> str:
        """Return the scheduler's word for its state. Of an array, that is the state of the task that did worst."""
        return self.worst_first[0].state if self.tasks else "UNKNOWN"

    @property
    def worst_first(self) -> list[Task]:
        """Return its tasks, the worst first, so that one which the page cancelled does not hide one that failed."""
        ranks = {Phase.FAILED: 0, Phase.CANCELLED: 2, Phase.COMPLETED: 3}
        return sorted(self.tasks.values(), key=lambda task: ranks.get(task.phase, 1))

    def free_slot(self) -> None:
        """Give back its place in `limits.jobs`, and what it has not used of `limits.budget`."""
        if reservation := self.reservation:
            self.reservation = None
            # With this machine's disk full, jobs must still be cancelled. The reservation then stays spent.
            with suppress(OSError):
                reservation.settle(self.tasks.values(), self.seen, is_queued=bool(self.id) or self.is_attached)
        if self.slot:
            self.slot.release()
            self.slot = None
