"""Works out when a failure began, and what changed between the last pass and then. It names no cause."""

from collections.abc import Iterable, Iterator
from datetime import datetime
from functools import cache
from typing import NamedTuple

from guidecheck.errors import InputError
from guidecheck.publish.notify.messages import gpu_readings, related_first
from guidecheck.publish.status_markup import day
from guidecheck.results import Result
from guidecheck.results.history import History
from guidecheck.results.nodes.ranges import in_ranges
from guidecheck.results.page_records import PageRecord
from guidecheck.sites.snapshot import read_snapshot
from guidecheck.sites.snapshot_changes import Change, changes

_MOST = 8


class Onset(NamedTuple):
    """Holds plain sentences on how a failure began."""

    when: str
    #: What was seen to differ.
    differences: tuple[str, ...] = ()
    #: What was compared, and what could not be.
    scope: str = ""


def last_try(date: datetime) -> Onset:
    """Return what stands for the onset of an error, which is no evidence of when anything broke."""
    return Onset(f"In its last try, on {day(date)}.")


class Onsets:
    """Finds the onsets of failures. Those that began in the same run share one comparison."""

    def __init__(self, history: History) -> None:
        self._history = history
        self._site_changes = cache(self._compare_snapshots)
        self._gpu_changes = cache(self._compare_gpus)

    def of(self, result: Result) -> Onset:
        site, history = result.site, self._history
        runs = history.page_records(site, result.path, result.target)
        since = history.failing_since(site, result.path, result.target, [result.name])
        # A step that was run only on the way to a chosen one has no result of its own in that run.
        since = since or history.failing_since(site, result.path, result.target)
        first = next((place for place, run in enumerate(runs) if run.date == since), None)
        if first is None:
            return Onset("The records do not say since when.")
        passes = (place for place in range(first + 1, len(runs)) if _has_passed(runs[place], result.name))
        if (last := next(passes, None)) is None:
            return Onset(f"Since {day(since)}. No pass is recorded, so there is nothing to compare with.")

        found = ["the step, or something that it rests on, was edited"] * (
            _digest(runs[last], result.name) != (_digest(runs[first], result.name) or result.digest)
        )
        old, new = self._with_snapshot(site, runs[last:]), self._with_snapshot(site, reversed(runs[: first + 1]))
        of_site = self._site_changes(site, old.file, new.file) if old and new else None
        of_gpus = self._gpu_changes(site, runs[last].file, runs[first].file)
        found += [*(of_gpus or ()), *map(str, related_first(of_site or (), [result]))]
        if len(found) > _MOST + 1:
            found[_MOST:] = [f"and {len(found) - _MOST:,} more"]

        scope, unknown = ["These are differences, not known causes."] * bool(found), ["the scheduler's version"]
        if old and new and of_site is not None:
            verb = "were compared" if of_site else "were the same"
            scope.append(f"Modules, partitions and limits {verb} on {day(old.date)} and {day(new.date)}.")
        else:
            unknown[:0] = ["modules", "partitions"]
        if of_gpus is None:
            unknown.append("the GPU driver")
        elif not of_gpus:
            scope.append("The GPU checks of both runs saw the same versions and devices.")
        if len(unknown) > 3 and not found:
            scope.append("Nothing is known of what changed on the site.")
        else:
            scope.append(f"Not known: {', '.join(unknown)}.")
        return Onset(f"Since {day(since)}. It last passed on {day(runs[last].date)}.", tuple(found), " ".join(scope))

    def _with_snapshot(self, site: str, runs: Iterable[PageRecord]) -> PageRecord | None:
        """Return the first run with a snapshot. A run by hand has none, so a nightly run further off stands in."""
        return next((run for run in runs if self._history.snapshot_file(site, run.file).is_file()), None)

    def _compare_snapshots(self, site: str, old: str, new: str) -> list[Change] | None:
        try:
            return changes(*(read_snapshot(self._history.snapshot_file(site, file)) for file in (old, new)))
        except InputError:
            return None

    def _compare_gpus(self, site: str, old: str, new: str) -> list[str] | None:
        """Return how the readings of the GPU items in both runs differ, or None if there is no such item."""
        before, after = (dict(self._readings(site, file)) for file in (old, new))
        places: dict[tuple[str, str, str], list[str]] = {}
        for key in (shared := [key for key in after if key in before]):
            if before[key] != after[key]:
                _, fact, place = key
                places.setdefault((fact, before[key], after[key]), []).append(place)
        lines = [f"{fact} ({in_ranges(own)}): was {was}, is {now}" for (fact, was, now), own in places.items()]
        return lines if shared else None

    def _readings(self, site: str, file: str) -> Iterator[tuple[tuple[str, str, str], str]]:
        for result in self._history.results_in(file, site):
            yield from (((result.id, *key), value) for key, value in gpu_readings([result]).items())


def _has_passed(run: PageRecord, name: str) -> bool:
    return dict(run.letters_by_name()).get(name) in ("p", "r")


def _digest(run: PageRecord, name: str) -> str:
    return next((digest for own, _, digest in run.items if own == name), "")
