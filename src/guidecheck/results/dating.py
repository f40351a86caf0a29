"""Put records in order though a clock was wrong, or a record cannot be read.

A run notes the records that were already there with a later date than its own. It follows them whatever they say,
and that stays known when the folder is copied, or when their date has come.
"""

from bisect import insort
from collections import Counter
from collections.abc import Iterable, Mapping
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from pathlib import Path

from guidecheck.regex import lazy_regex

#: Clocks may differ by this much before a record counts as dated in the future.
SKEW = timedelta(minutes=5)
_STARTED = lazy_regex(rb'"started": ?"([^"]+)"')
_HEAD = 400


def parse_date(text: str) -> datetime:
    """Return a record's date in UTC. Raises ValueError or OverflowError."""
    date = datetime.fromisoformat(text)
    return date.replace(tzinfo=date.tzinfo or UTC).astimezone(UTC)


def claimed_date(path: Path) -> datetime:
    """Return when a record's run began, without reading it all: by its first lines, its name, or the file's time."""
    with suppress(OSError, ValueError, OverflowError), path.open("rb") as file:
        if found := _STARTED.search(file.read(_HEAD)):
            return parse_date(found[1].decode())
    with suppress(ValueError):
        return datetime.strptime(path.name[:15], "%Y%m%d-%H%M%S").replace(tzinfo=UTC)
    with suppress(OSError, ValueError, OverflowError):
        return datetime.fromtimestamp(int(path.stat().st_mtime), UTC)
    return datetime.min.replace(tzinfo=UTC)  # It was removed just now.


def dated_from(folder: Path, started: str) -> tuple[str, ...]:
    """Return the names of the folder's records whose date is not before that of a run which begins now."""
    date = parse_date(started)
    return tuple(sorted(path.stem for path in folder.glob("[!.]*.json") if claimed_date(path) >= date))


def corrected(dates: Mapping[str, datetime], follows: Mapping[str, Iterable[str]]) -> dict[str, datetime]:
    """Return the dates, with each record put just before the runs that follow it. Keys are the records' names."""
    earlier = {name: {each for each in others if each in dates} - {name} for name, others in follows.items()}
    followers = Counter(other for others in earlier.values() for other in others)
    found, limit = dict(dates), datetime.max.replace(tzinfo=UTC)
    # The newest record is the latest of those that no other follows. Edited files that name each other are never it.
    free = sorted((date, name) for name, date in dates.items() if name not in followers)
    while free:
        date, name = free.pop()
        if date > limit or (date == limit and name in followers):
            found[name] = limit - timedelta(microseconds=1)
        limit = found[name]
        for other in earlier.get(name, ()):
            followers[other] -= 1
            if not followers[other]:
                insort(free, (dates[other], other))
    return found
