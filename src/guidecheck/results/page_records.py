"""A page's runs as the index holds them, and which of them has the last word on each item. Newest come first."""

from collections.abc import Collection, Iterator
from datetime import datetime
from typing import NamedTuple


class PageRecord(NamedTuple):
    """One page in one run."""

    file: str
    date: datetime
    whole: bool | None
    items: list[list[str]]  # name, id, digest
    letters: str

    def each(self) -> Iterator[tuple[str, str]]:
        return zip((item[0] for item in self.items), self.letters, strict=True)

    def is_conclusive(self, letter: str) -> bool:
        """An error says nothing of the page. Nor does what it blocked, or what a shallow run left unchecked."""
        if letter == "b":
            return "f" in self.letters or "d" in self.letters
        return letter in "prfkd" or (letter == "u" and bool(self.whole))

    @property
    def is_silent(self) -> bool:
        return not self.letters.strip("ebuw") and bool(self.letters.strip("u"))


def item_names(page_records: list[PageRecord]) -> list[str]:
    """A page's items as the records show them: back to the last whole run, or to an edit."""
    digests: dict[str, str] = {}
    layout = None
    for page_record in page_records:
        if page_record.is_silent:
            continue
        if page_record.items is not layout:
            layout = page_record.items
            if any(digests.get(name, digest) != digest for name, _, digest in layout):
                break
            digests = {name: digest for name, _, digest in layout} | digests
        if page_record.whole:
            break
    return list(digests)


def newest(page_records: list[PageRecord], names: Collection[str]) -> dict[str, tuple[PageRecord, str]]:
    """For each name, the newest run that said something of it; or else the newest that held it."""
    chosen: dict[str, tuple[PageRecord, str]] = {}
    wanted = set(names)
    for page_record in page_records:
        for name, letter in page_record.each():
            if name in wanted and page_record.is_conclusive(letter):
                wanted.remove(name)
                chosen[name] = (page_record, letter)
            elif name in wanted:
                chosen.setdefault(name, (page_record, letter))
        if not wanted:
            break
    return {name: chosen[name] for name in names if name in chosen}
