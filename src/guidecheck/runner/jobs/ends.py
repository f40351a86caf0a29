"""Brings a poll of the queue forward once the scripts of the awaited jobs have ended.

A script leaves a mark as it ends (job.sh). That only says when to ask: the verdict rests on the scheduler's word, and a
job that leaves no mark is found by the usual polls. The workers of a run wait a moment for each other's jobs, so that
one query serves them all.
"""

import os
import threading
import time
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from guidecheck.runner.access import Access, ControlConnection
from guidecheck.runner.jobs.job import Job
from guidecheck.shell import LinkLost, quote

#: The longest that one worker's query waits for the others' jobs.
PATIENCE = 2.0
# A scheduler counts a job as ended some time after its script has. This is the first guess at that time.
_LAG = 0.15
_QUICK_LOOK, _LOCAL_LOOK = 0.1, 0.02


class Ends:
    """Watch the marks of one page's jobs."""

    def __init__(self, access: Access, connection: ControlConnection) -> None:
        self._access, self._connection = access, connection
        self._next_look, self._lag = 0.0, _LAG

    def expect(self, seconds: float = PATIENCE) -> None:
        """Tell the other workers that this one is likely to need a query within so many seconds."""
        with suppress(OSError):
            _set_time(self._own, time.time() + seconds)

    def since(self, jobs: Sequence[Job]) -> float | None:
        """Return a time if a listing taken after it is now worth having, and None if none is."""
        self._look([job for job in jobs if job.marked is None])
        if not (ready := self._ready(jobs)):
            return None
        seen, now = max(job.seen for job in jobs), time.time()
        if all(job.queue.was_listed_as_over(job.id, seen) for job in jobs):
            return seen
        return ready if now >= ready and (now >= ready + PATIENCE or not self._is_expected(now)) else None

    def learn(self, jobs: Sequence[Job]) -> None:
        """Take in a poll. If it came too soon after the marks, as where epilogs are slow, the run waits longer."""
        if not (left := [job for job in jobs if job.is_open]):
            self.expect()
        elif (ready := self._ready(left)) and min(job.seen for job in left) >= ready:
            if not any(job.is_running for job in left):
                # They were queued again, so their marks are of an earlier run.
                for job in left:
                    job.end_mark, job.marked = "", None
                return
            self._lag = 3 * (time.time() - max(job.marked or 0 for job in left))
            with suppress(OSError):
                _set_time(self._access.shared("lag"), self._lag)

    def rest(self, jobs: Sequence[Job]) -> float:
        """Return the seconds until `since` may have news."""
        if ready := self._ready(jobs):
            return max(ready - time.time() - _LAG, _LOCAL_LOOK)
        is_looking = all(job.end_mark for job in jobs) and not all(job.marked for job in jobs)
        return max(self._next_look - time.time(), 0) if is_looking else 3600

    @property
    def _own(self) -> Path:
        return self._access.shared("expected") / f"{os.getpid()}-{threading.get_ident()}"

    def _is_expected(self, now: float) -> bool:
        own = self._own
        return any(each != own and each.stat().st_mtime > now for each in own.parent.glob("[0-9]*"))

    def _ready(self, jobs: Sequence[Job]) -> float | None:
        """Return when the scheduler should know that all these jobs have ended, if all their scripts have."""
        # Accounting is not hurried for a job that has left the queue.
        if not jobs or any(job.misses or not job.marked for job in jobs):
            return None
        lag = max(self._lag, *(job.queue.scheduler.history_lag for job in jobs))
        with suppress(FileNotFoundError):
            lag = max(lag, self._access.shared("lag").stat().st_mtime)
        return max(job.marked or 0 for job in jobs) + lag

    def _look(self, jobs: Sequence[Job]) -> None:
        """Count the marks, if that is due. The longer the jobs take, the rarer it is. It starts no program."""
        if not jobs or time.time() < self._next_look or not all(job.end_mark for job in jobs):
            return
        relay, counts = self._connection.relay, []
        files = " ".join(quote(job.end_mark) for job in jobs)
        try:
            if relay.link.is_open:
                counts = relay.run(f'for f in {files}; do a=(); mapfile a <"$f"; echo ${{#a[@]}}; done').stdout.split()
        except LinkLost:
            relay.close()  # The next poll restores it.
        now = time.time()
        for job, count in zip(jobs, counts, strict=False):
            if count.isdecimal() and int(count) >= max(job.request.array if job.request else 0, 1):
                job.marked = now
        if ready := self._ready(jobs):
            self.expect(min(ready - now, PATIENCE))
        age = now - max(job.made for job in jobs)
        self._next_look = now + max(min(age / 10, self._access.site.limits.poll / 4), _QUICK_LOOK)


def _set_time(path: Path, seconds: float) -> None:
    """Keep a number as a file's time, which other workers can never find half written."""
    path.parent.mkdir(exist_ok=True)
    draft = path.with_name(f".{path.name}-{os.getpid()}")
    draft.touch()
    os.utime(draft, (seconds, seconds))
    draft.replace(path)
