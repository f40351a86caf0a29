"""Shares the places in a site's `limits.jobs` among all the workers of a run."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from guidecheck.files import file_lock
from guidecheck.runner.access import Access

if TYPE_CHECKING:
    from filelock import BaseFileLock


def take_slot(access: Access) -> "BaseFileLock | None":
    """Take one of the slots, if one is free. `release` frees it, as does this process's end."""
    for path in _paths(access):
        slot = file_lock(path)
        try:
            slot.acquire(blocking=False)
        except TimeoutError:
            continue
        _mark(path).unlink(missing_ok=True)
        return slot
    return None


@contextmanager
def stuck(slots: Iterable["BaseFileLock"]) -> Iterator[None]:
    """Tell the other workers, for as long as this lasts, that these slots stay taken until their page gets another."""
    marks = [_mark(slot.lock_file) for slot in slots]
    try:
        for mark in marks:
            mark.touch()
        yield
    finally:
        for mark in marks:
            mark.unlink(missing_ok=True)


def are_all_stuck(access: Access) -> bool:
    """Return whether no slot can become free, since each belongs to a page that waits for one more."""
    return all(_mark(path).exists() for path in _paths(access))


def _paths(access: Access) -> list[Path]:
    return [access.shared(f"slot{number}.lock") for number in range(access.site.limits.jobs)]


def _mark(slot: str | Path) -> Path:
    return Path(f"{slot}.stuck")
