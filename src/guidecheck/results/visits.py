"""A page's runs as the index holds them, and which of them has the last word on each item. Newest come first."""

from collections.abc import Collection, Iterator
from datetime import datetime
from typing import NamedTuple


class Visit(NamedTuple):
    """One page in one run."""

    file: str
    date: datetime
    whole: bool | None
    items: list[list[str]]  # name, id, digest
    letters: str

    def each(self) -> Iterator[tuple[str, str]]:
        return zip((item[0] for item in self.items), self.letters, strict=True)

    def tells(self, letter: str) -> bool:
        """An error says nothing of the page. Nor does what it blocked, or what a shallow run left unchecked."""
        if letter == "b":
            return "f" in self.letters or "d" in self.letters
        return letter in "prfkd" or (letter == "u" and bool(self.whole))

    @property
    def is_silent(self) -> bool:
        return not self.letters.strip("ebuw") and bool(self.letters.strip("u"))


def item_names(visits: list[Visit]) -> list[str]:
    """A page's items as the records show them: back to the last whole run, or to an edit."""
    digests: dict[str, str] = {}
    layout = None
    for visit in visits:
        if visit.is_silent:
            continue
        if visit.items is not layout:
            layout = visit.items
            if any(digests.get(name, digest) != digest for name, _, digest in layout):
                break
            digests = {name: digest for name, _, digest in layout} | digests
        if visit.whole:
            break
    return list(digests)


def newest(visits: list[Visit], names: Collection[str]) -> dict[str, tuple[Visit, str]]:
    """For each name, the newest run that said something of it; or else the newest that held it."""
    chosen: dict[str, tuple[Visit, str]] = {}
    wanted = set(names)
    for visit in visits:
        for name, letter in visit.each():
            if name in wanted and visit.tells(letter):
                wanted.remove(name)
                chosen[name] = (visit, letter)
            elif name in wanted:
                chosen.setdefault(name, (visit, letter))
        if not wanted:
            break
    return {name: chosen[name] for name in names if name in chosen}
