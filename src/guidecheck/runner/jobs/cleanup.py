"""Cancels the jobs and removes the folders that a ledger entry names, and nothing else."""

import time
from typing import Any

from guidecheck.errors import SiteError
from guidecheck.runner.access import Access, ControlConnection
from guidecheck.runner.jobs.queue import Queue
from guidecheck.runner.ledger import Entry, Ledger
from guidecheck.runner.workspace.folders import removal
from guidecheck.runner.workspace.guard import is_within
from guidecheck.schedulers.base import Task


def cancel_jobs(access: Access, connection: ControlConnection, entry: Entry) -> list[str]:
    """Cancel the entry's open jobs, and return their ids. Raises SiteError if they cannot be listed or cancelled."""
    cancelled = []
    noted: Any
    for noted in entry.queues:
        queue = Queue(access, connection, noted["scheduler"], noted["environment"])
        queue.patient = False
        # A job that is dying may still write to its folder, or submit another.
        for pause in (0.3, 0.7, 1, 2, 0):
            tasks = queue.listing(time.time(), noted["jobs"]).tasks
            queued = (task for task in tasks if task.lingers or not task.phase.is_over)
            jobs = sorted({task.job for task in queued if _is_ours(task, entry, noted["jobs"])})
            if not jobs:
                break
            done = queue.cancel(jobs)
            if done.status and not pause:
                raise SiteError(f"Cannot cancel job {', '.join(jobs)}: {done.stderr.strip()}")
            cancelled += jobs
            time.sleep(pause)
    return sorted(set(cancelled))


def _is_ours(task: Task, entry: Entry, jobs: list[str]) -> bool:
    """Return whether the task is the entry's. Ids are reused, so one counts only if no tag or folder is shown."""
    if task.tag.startswith(f"{entry.tag}:") or is_within(task.folder, entry.folders):
        return True
    return task.job in jobs and not task.tag and not task.folder


def clear(access: Access, entry: Entry) -> list[str]:
    """Clean up after a page whose process is gone, and return the ids of the jobs that were cancelled."""
    connection = ControlConnection(access)
    try:
        cancelled = cancel_jobs(access, connection, entry)
        remove_folders(connection, entry)
        Ledger(access.run.root).strike(entry)
        return cancelled
    finally:
        connection.close()


def own_folders(entry: Entry) -> list[str]:
    """Return the entry's folders that bear the run's name, since a ledger is a file that anyone may have edited."""
    name = entry.tag.removeprefix("guidecheck-")
    return [folder for folder in entry.folders if name and name in folder.rpartition("/")[2]]


def remove_folders(connection: ControlConnection, entry: Entry) -> None:
    folders = own_folders(entry)
    if folders and (done := connection.relay.run(removal(folders), timeout=900)).status:
        raise SiteError(f"Cannot remove {folders[0]}: {done.stderr.strip()}")
