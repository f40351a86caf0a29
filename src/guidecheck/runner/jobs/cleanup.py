"""Clears what a ledger entry names, and nothing else."""

import time
from typing import Any

from guidecheck.errors import SiteError
from guidecheck.runner.access import Access, ControlConnection
from guidecheck.runner.jobs.queue import Queue
from guidecheck.runner.ledger import Entry, Ledger
from guidecheck.runner.workspace.folders import removal
from guidecheck.runner.workspace.guard import is_within
from guidecheck.schedulers.base import Task


def cancel_jobs(access: Access, line: ControlConnection, entry: Entry) -> list[str]:
    """Cancel the entry's jobs that are still open, and give their ids. Raises SiteError if that cannot be told."""
    cancelled = []
    noted: Any
    for noted in entry.queues:
        queue = Queue(access, line, noted["scheduler"], noted["environment"])
        queue.patient = False
        # A job that is dying may still write to its folder, or submit another.
        for pause in (0.3, 0.7, 1, 2, 0):
            tasks = queue.listing(time.time(), noted["jobs"]).tasks
            jobs = sorted(
                {task.job for task in tasks if not task.phase.is_over and _is_ours(task, entry, noted["jobs"])}
            )
            if not jobs:
                break
            done = queue.cancel(jobs)
            if done.status and not pause:
                raise SiteError(f"Cannot cancel job {', '.join(jobs)}: {done.stderr.strip()}")
            cancelled += jobs
            time.sleep(pause)
    return sorted(set(cancelled))


def _is_ours(task: Task, entry: Entry, jobs: list[str]) -> bool:
    """An id alone counts only where the scheduler shows neither tag nor folder, since ids come round again."""
    if task.tag.startswith(f"{entry.tag}:") or is_within(task.folder, entry.folders):
        return True
    return task.job in jobs and not task.tag and not task.folder


def clear(access: Access, entry: Entry) -> list[str]:
    """For a page whose process is gone. Gives the ids of the jobs that were cancelled."""
    line = ControlConnection(access)
    try:
        cancelled = cancel_jobs(access, line, entry)
        remove_folders(line, entry)
        Ledger(access.run.root).strike(entry)
        return cancelled
    finally:
        line.close()


def remove_folders(line: ControlConnection, entry: Entry) -> None:
    # A ledger is a file that anyone may have edited, so only a folder that bears the run's name goes.
    name = entry.tag.removeprefix("guidecheck-")
    folders = [folder for folder in entry.folders if name and name in folder.rpartition("/")[2]]
    if folders and (done := line.relay.run(removal(folders), timeout=900)).status:
        raise SiteError(f"Cannot remove {folders[0]}: {done.stderr.strip()}")
