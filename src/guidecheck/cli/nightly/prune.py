"""Remove old records, except those that a page's current status depends on."""

import sys
from datetime import datetime
from pathlib import Path

from guidecheck.results import Status
from guidecheck.results.history import History


def prune(folder: Path, before: datetime) -> None:
    """Remove the unneeded records from before this date. A file that is not a readable record is left alone."""
    history = History(folder)
    runs = history.runs(sys.maxsize)
    if not any(run.date < before for run in runs):
        return
    needed: set[datetime | None] = set()
    for site, path in history.pages():
        for target in {run.target for run in runs if run.site == site}:
            if latest := history.latest(site, path, target):
                needed.update(latest.dates.values())
                for item in (each.id for each in latest.results if each.status is Status.FAILED):
                    needed |= {history.last_passed(site, item, target), history.failing_since(site, item, target)}
            needed |= {history.last_passed(site, path, target), history.failing_since(site, path, target)}
    for run in runs:
        if run.date < before and run.date not in needed:
            history.snapshot_file(run.site, run.file.name).unlink(missing_ok=True)
            run.file.unlink(missing_ok=True)
