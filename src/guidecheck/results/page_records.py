"""Find which of a page's runs gives the current result of each item. Lists of runs are newest first."""

from collections.abc import Collection, Iterator
from datetime import datetime
from typing import NamedTuple


class PageRecord(NamedTuple):
    """Hold one page's items in one run, with a status letter for each: see `index.LETTERS`."""

    file: str
    date: datetime
    whole: bool | None
    items: list[list[str]]  # name, id, digest
    letters: str

    def letters_by_name(self) -> Iterator[tuple[str, str]]:
        return zip((item[0] for item in self.items), self.letters, strict=True)

    def is_conclusive(self, letter: str) -> bool:
        """Return whether this status is evidence about the page.

        An error is not. Nor is what an error blocked, or what a partial run left unchecked.
        """
        if letter == "b":
            return "f" in self.letters or "d" in self.letters
        return letter in "prfkd" or (letter == "u" and bool(self.whole))

    @property
    def is_silent(self) -> bool:
        """Return whether errors or the budget kept the run from any verdict on the page."""
        return not self.letters.strip("ebuw") and bool(self.letters.strip("u"))


def item_names(runs: list[PageRecord]) -> list[str]:
    """Return the names of a page's items, from its runs back to the last whole run or the last edit."""
    digests: dict[str, str] = {}
    layout = None
    for run in runs:
        if run.is_silent:
            continue
        if run.items is not layout:
            layout = run.items
            if any(digests.get(name, digest) != digest for name, _, digest in layout):
                break
            digests = {name: digest for name, _, digest in layout} | digests
        if run.whole:
            break
    return list(digests)


def newest(runs: list[PageRecord], names: Collection[str]) -> dict[str, tuple[PageRecord, str]]:
    """Return each item's newest conclusive run, or else the newest run that held it, with its status letter."""
    chosen: dict[str, tuple[PageRecord, str]] = {}
    wanted = set(names)
    for run in runs:
        for name, letter in run.letters_by_name():
            if name in wanted and run.is_conclusive(letter):
                wanted.remove(name)
                chosen[name] = (run, letter)
            elif name in wanted:
                chosen.setdefault(name, (run, letter))
        if not wanted:
            break
    return {name: chosen[name] for name in names if name in chosen}
