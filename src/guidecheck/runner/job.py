"""One job of a page, from just before it is submitted."""

import time
from dataclasses import dataclass, field

from filelock import BaseFileLock

from guidecheck.cluster import Phase, Request, Task
from guidecheck.runner.queue import Queue
from guidecheck.runner.trouble import Trouble


@dataclass(frozen=True)
class Cap:
    """A time limit of ours, lower than the job's own."""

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
    line: int | None = None
    script: str = ""
    #: Where its script logs the commands that fail; "" if it is not watched.
    trace: str = ""
    cap: Cap | None = None
    slot: BaseFileLock | None = None
    tasks: dict[str, Task] = field(default_factory=dict)
    #: Its submit command is still running, and may not have made the job yet.
    is_submitting: bool = False
    #: For a session that has begun: how deep it is nested in the page's shell.
    depth: int | None = None
    cancelled_by_page: bool = False
    #: Why we gave it up.
    trouble: Trouble | None = None
    #: Only a listing taken after this says anything new of it.
    seen: float = field(default_factory=time.time)
    waiting_since: float = field(default_factory=time.time)
    misses: int = 0
    charged: float = 0
    is_judged: bool = False

    @property
    def has_ended(self) -> bool:
        expected = self.request.array if self.request else 0
        return len(self.tasks) >= max(expected, 1) and all(task.phase.is_over for task in self.tasks.values())

    @property
    def is_open(self) -> bool:
        return not self.has_ended and self.trouble is None

    @property
    def is_running(self) -> bool:
        return any(task.phase in (Phase.RUNNING, Phase.ENDING) for task in self.tasks.values())

    @property
    def is_ending(self) -> bool:
        return not self.is_open or any(task.phase is Phase.ENDING for task in self.tasks.values())

    @property
    def is_attached(self) -> bool:
        return self.request is not None and self.request.is_attached

    @property
    def is_session(self) -> bool:
        return self.request is not None and self.request.shell is not None

    @property
    def elapsed(self) -> float:
        """How long it had run when it was last seen."""
        return max((task.elapsed for task in self.tasks.values()), default=0)

    @property
    def likely_elapsed(self) -> float:
        return self.elapsed + (time.time() - self.seen if self.is_running else 0)

    @property
    def state(self) -> str:
        """The scheduler's word for it; of an array, for the task that did worst."""
        tasks = sorted(self.tasks.values(), key=lambda task: task.phase is Phase.COMPLETED)
        return tasks[0].state if tasks else "UNKNOWN"

    def free_slot(self) -> None:
        if self.slot:
            self.slot.release()
            self.slot = None
