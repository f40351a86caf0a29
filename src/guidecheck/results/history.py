"""Answer questions about each page and item over time, from a folder of records.

Live runs and rehearsals never mix. Where `target` is left out, it is "live" if any live run gave a verdict on that
page, and "rehearsal" if none did. A `path` is from the project's root, and dates are in UTC.
"""

from collections import Counter
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import cached_property
from itertools import islice, pairwise
from pathlib import Path
from typing import Any, NamedTuple

from guidecheck.errors import InputError
from guidecheck.results.baseline import as_found
from guidecheck.results.dating import SKEW, claimed_date, corrected
from guidecheck.results.index import LETTERS, Index, read_index
from guidecheck.results.machines import behind_aliases, has_moved, named_today
from guidecheck.results.nodes.summary import as_whole
from guidecheck.results.page_records import PageRecord, item_names, newest
from guidecheck.results.record import Record
from guidecheck.results.result import Result, Status, Target
from guidecheck.sites import Project

_TARGETS: tuple[Target, Target] = ("live", "rehearsal")


@dataclass(frozen=True)
class Latest:
    """Hold the newest conclusive result of each item of a page."""

    results: tuple[Result, ...]
    #: The date of the oldest result, since a page is only as fresh as that.
    date: datetime
    target: Target
    #: Each result's date, by item name.
    dates: dict[str, datetime]
    #: Whether every run that they come from is known to have left items out.
    is_partial: bool = False


@dataclass(frozen=True)
class RunSummary:
    """Summarise one run on one site."""

    id: str
    date: datetime
    site: str
    target: Target
    counts: Counter[Status]
    file: Path


class Point(NamedTuple):
    date: datetime
    value: float
    status: Status


@dataclass(frozen=True)
class Flakiness:
    """Count the signs of flakiness in an item's last 30 verdicts since it was edited."""

    runs: int = 0
    #: Changes between passing and failing.
    flips: int = 0
    #: Passes that needed a retry.
    retried: int = 0

    @property
    def is_flaky(self) -> bool:
        """Return whether the item needed a retry, or flipped more than twice. To break and be fixed is not flaky."""
        return self.retried > 0 or self.flips > 2


class History:
    """Query a folder of records, which need not exist. It is read once, at the first query.

    Given the `project`, it leaves out the live runs of a site whose `connect` has since been pointed elsewhere.
    """

    def __init__(self, folder: Path, project: Project | None = None) -> None:
        self.folder = Path(folder)
        self._project = project
        self._machines: dict[str, dict[str, str]] = {}
        self._read: dict[str, dict[tuple[str, str, str], Result]] = {}

    @property
    def skipped(self) -> list[InputError]:
        """Return an error for each file that could not be read, as when it is cut off or from a newer release."""
        return self._index.skipped

    def is_in_doubt(self, date: datetime) -> bool:
        """Return whether a record that cannot be read is as new as this date. It may hold a failure of any page."""
        return any(self._dates[error.path.stem] >= date for error in self.skipped)

    def pages(self) -> list[tuple[str, str]]:
        """Return the site and path of every page and checks file in any record."""
        return sorted({(site, path) for site, _, path in self._page_records})

    def targets(self, site: str, path: str) -> list[Target]:
        """Return which of "live" and "rehearsal" the page has records for."""
        return [each for each in _TARGETS if (site, each, path) in self._page_records]

    def target(self, site: str, path: str) -> Target:
        """Return the target that is meant where none is given."""
        seen = self.targets(site, path)
        conclusive = (each for each in seen if not all(run.is_silent for run in self.page_records(site, path, each)))
        return next(conclusive, seen[0] if seen else "live")

    def latest(
        self, site: str, path: str, target: Target | None = None, names: Collection[str] | None = None
    ) -> Latest | None:
        """Return the page's newest results, or None if no run was conclusive. `names` defaults to the recorded items.

        An item keeps its earlier result through a run that ended in an error or left the item out.
        """
        target = target or self.target(site, path)
        runs = self.page_records(site, path, target)
        chosen = newest(runs, item_names(runs) if names is None else names)
        found = {name: self._results(run.file).get((site, path, name)) for name, (run, _) in chosen.items()}
        results = tuple(result for result in found.values() if result)
        if all(result.status in (Status.ERROR, Status.BLOCKED) for result in results):
            return None
        dates = {name: run.date for name, (run, _) in chosen.items()}
        conclusive = [run.date for run, letter in chosen.values() if letter in "prfk"] or list(dates.values())
        return Latest(results, min(conclusive), target, dates, all(run.whole is False for run, _ in chosen.values()))

    def results(self, site: str, path: str, target: Target, runs: int) -> Iterator[Result]:
        """Yield every result of the page's last `runs` runs, the newest run's first."""
        for run in self.page_records(site, path, target)[:runs]:
            found = (self._results(run.file).get((site, path, name)) for name, _ in run.letters_by_name())
            yield from filter(None, found)

    def failing_since(
        self, site: str, path: str, target: Target | None = None, names: Collection[str] | None = None
    ) -> datetime | None:
        """Return the date of the first failure since the page or item last worked, or None if it is not failing."""
        runs, names = self._subject(site, path, target, names)
        if not any(letter == "f" for _, letter in newest(runs, names).values()):
            return None
        since, broken = None, set[str]()
        for run in reversed(runs):
            if broken or "f" in run.letters:
                since = since if broken else run.date
                letters = dict(run.letters_by_name())
                broken -= {name for name, letter in letters.items() if letter not in "bd" and run.is_conclusive(letter)}
                broken |= {name for name in names if letters.get(name) == "f"}
        return since

    def page_records(self, site: str, path: str, target: Target | None) -> list[PageRecord]:
        """Return the page's runs, newest first."""
        return self._page_records.get((site, target or self.target(site, path), path), [])

    def results_of(self, run: PageRecord, site: str, path: str) -> list[Result]:
        """Return the page's results in one of its runs."""
        return [each for each in self._results(run.file).values() if (each.site, each.path) == (site, path)]

    def results_in(self, file: str, site: str) -> list[Result]:
        """Return all of the site's results in the record with that file name."""
        return [each for each in self._results(file).values() if each.site == site]

    def snapshot_file(self, site: str, file: str) -> Path:
        """Return where the snapshot is, or would be, that was taken with the record of that file name."""
        return self.folder / "snapshots" / site / file

    def ever_failed(self, site: str, path: str, target: Target) -> set[str]:
        """Return the names of the page's items that failed in any run."""
        runs = (run for run in self.page_records(site, path, target) if "f" in run.letters)
        return {name for run in runs for name, letter in run.letters_by_name() if letter == "f"}

    def last_passed(self, site: str, path: str, target: Target | None = None) -> datetime | None:
        """Return the date of the newest run in which the whole page, or the item with that id, was seen to work."""
        runs, names = self._subject(site, path, target, None)
        for place, run in enumerate(runs):
            letters = dict(run.letters_by_name())
            if "::" in path:
                is_pass = any(letters.get(name) in ("p", "r") for name in names)
            else:
                is_pass = not set(run.letters) & set("febdw") and bool(set(run.letters) & set("pr"))
                is_pass = is_pass and run.whole is not False and letters.keys() >= set(item_names(runs[place:]))
            if is_pass:
                return run.date
        return None

    def runs(self, n: int, site: str | None = None) -> list[RunSummary]:
        """Return the last `n` runs, oldest first. A record of several sites counts as a run for each."""
        return list(islice(self._runs(site), n))[::-1]

    def metrics(self, item: str) -> list[str]:
        """Return the names of all the metrics that the item with that id has reported."""
        return sorted({name for entry in self._index.entries.values() for name in entry["metrics"].get(item, ())})

    def series(self, item: str, metric: str, target: Target | None = None) -> list[Point]:
        """Return the values of one metric of the item with that id, oldest first."""
        points = []
        for run, letter, _ in self._verdicts(item, target):
            if (value := self._index.entries[run.file]["metrics"].get(item, {}).get(metric)) is not None:
                points.append(Point(run.date, value, LETTERS[letter]))
        return points[::-1]

    def measurements(self, item: str, target: Target | None = None) -> Iterator[tuple[datetime, dict[str, float]]]:
        """Yield the date and all the metrics of each run of the item with that id, newest first."""
        for run, _, _ in self._verdicts(item, target):
            yield run.date, self._index.entries[run.file]["metrics"].get(item, {})

    def flakiness(self, item: str, target: Target | None = None) -> Flakiness:
        """Count how often the item with that id flipped or needed a retry since it was last edited."""
        verdicts = list(islice((each for each in self._verdicts(item, target) if each[1] in "prf"), 30))
        letters = [letter for _, letter, digest in verdicts if digest == verdicts[0][2]]
        flips = sum((one == "f") != (other == "f") for one, other in pairwise(letters))
        return Flakiness(len(letters), flips, letters.count("r"))

    def _runs(self, only: str | None) -> Iterator[RunSummary]:
        for file, date in self._files:
            entry, letters = self._index.entries[file], dict[tuple[str, Target], str]()
            for (site, target, _, _), word in self._pages_in(entry):
                if only in (None, site):
                    letters[site, target] = letters.get((site, target), "") + word
            for (site, target), word in letters.items():
                counts = Counter(LETTERS[letter] for letter in word)
                yield RunSummary(entry["run"], date, site, target, counts, self.folder / file)

    def _pages_in(self, entry: dict[str, Any]) -> list[tuple[Any, str]]:
        """Return the layout and the status letters of each page in a record, unless its site has since moved."""
        moved = {site for site, noted in entry["machines"].items() if has_moved(noted, self._named_today(site))}
        pages = zip(map(self._index.layouts.__getitem__, entry["pages"]), entry["letters"].split(), strict=True)
        return [page for page in pages if page[0][0] not in moved]

    def _named_today(self, site: str) -> dict[str, str]:
        if site not in self._machines:
            noted = (self._index.entries[file]["machines"].get(site, {}) for file, _ in self._files)
            self._machines[site] = named_today(self._project, site) | behind_aliases(noted) if self._project else {}
        return self._machines[site]

    def _verdicts(self, item: str, target: Target | None) -> Iterator[tuple[PageRecord, str, str]]:
        """Yield each run that holds the item, newest first, with the item's status letter and digest."""
        if item in self._items:
            site, path, _ = self._items[item]
            layout, place = None, None
            for run in self.page_records(site, path, target):
                if run.items is not layout:
                    layout = run.items
                    place = next((place for place, each in enumerate(layout) if each[1] == item), None)
                if place is not None:
                    yield run, run.letters[place], run.items[place][2]

    def _subject(
        self, site: str, subject: str, target: Target | None, names: Collection[str] | None
    ) -> tuple[list[PageRecord], Collection[str]]:
        """Return the runs and the item names to look at, for a page's path or an item's id."""
        if "::" in subject and subject in self._items:
            _, subject, name = self._items[subject]
            names = [name]
        runs = self.page_records(site, subject, target)
        return runs, item_names(runs) if names is None else names

    def _results(self, file: str) -> dict[tuple[str, str, str], Result]:
        if file not in self._read:
            try:
                results = Record.read(self.folder / file).results
            except InputError as error:  # It was pruned since the folder was listed, or is wrong beyond its outline.
                self.skipped.append(error)
                results = ()
            self._read[file] = {(each.site, each.path, each.name): as_whole(as_found(each)) for each in results}
        return self._read[file]

    @cached_property
    def _index(self) -> Index:
        return read_index(self.folder)

    @cached_property
    def _dates(self) -> dict[str, datetime]:
        """Return each record's date, by its file's name without the ending. Those that cannot be read have one too."""
        entries = {file.removesuffix(".json"): entry for file, entry in self._index.entries.items()}
        dates = {error.path.stem: claimed_date(error.path) for error in self.skipped}
        dates |= {name: datetime.fromisoformat(entry["started"]) for name, entry in entries.items()}
        return corrected(dates, {name: entry["follows"] for name, entry in entries.items() if entry["follows"]})

    @cached_property
    def _files(self) -> list[tuple[str, datetime]]:
        """Return each record's file and date, newest first. One that was copied in under two names counts once."""
        runs = {(each["started"], each["run"]): file for file, each in self._index.entries.items()}
        dated = ((self._dates[file.removesuffix(".json")], key, file) for key, file in runs.items())
        return [(file, date) for date, _, file in sorted(dated, reverse=True)]

    @cached_property
    def _page_records(self) -> dict[tuple[str, str, str], list[PageRecord]]:
        """Return each page's runs, newest first, by site, target and path."""
        runs: dict[tuple[str, str, str], list[PageRecord]] = {}
        for file, date in self._files:
            entry = self._index.entries[file]
            for (site, target, path, items), letters in self._pages_in(entry):
                runs.setdefault((site, target, path), []).append(PageRecord(file, date, entry["whole"], items, letters))
        # Of a run that is dated in the future, nothing says how new it is. It may show a failure, but hide none.
        if self._files and self._files[0][1] > (limit := datetime.now(UTC) + SKEW):
            for own in runs.values():
                own.sort(key=lambda run: run.date > limit and "f" not in run.letters)
        return runs

    @cached_property
    def _items(self) -> dict[str, tuple[str, str, str]]:
        return {item: (site, path, name) for site, _, path, items in self._index.layouts for name, item, _ in items}
