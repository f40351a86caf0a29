"""Stores, between nightly runs, what has been reported and what is still to be sent."""

import hashlib
import json
from collections.abc import Collection
from functools import cache
from pathlib import Path
from typing import Annotated, Any

from pydantic import AfterValidator, AwareDatetime, BaseModel

from guidecheck.errors import InputError
from guidecheck.files import write_whole
from guidecheck.results.stored import read_stored
from guidecheck.secrecy import masked
from guidecheck.sites.snapshot import Snapshot, read_snapshot

FORMAT = 1


class Notice(BaseModel):
    title: Annotated[str, AfterValidator(masked)]
    body: Annotated[str, AfterValidator(masked)]
    #: The owner as the page names it. It is only ever looked up, never used as an address.
    owner: str | None = None
    #: Digests of the addresses that have it already. The addresses themselves hold passwords.
    reached: list[str] = []


class PageState(BaseModel):
    #: Items whose failure has been announced.
    failing: list[str] = []
    #: The digests of all its items, from the last run in which one failed.
    digests: dict[str, str] = {}
    #: For how many runs in a row an error has left each item unchecked, and which of those were announced.
    unchecked: dict[str, int] = {}
    stuck: list[str] = []
    #: When the page last passed, with that run's snapshot and what its GPU items saw.
    passed: AwareDatetime | None = None
    snapshot: str = ""
    facts: dict[str, str] = {}


class SiteState(BaseModel):
    #: When the site last answered, or else when it was first tried.
    checked: AwareDatetime
    #: Whether it has been announced that the site does not answer.
    is_silent: bool = False
    pages: dict[str, PageState] = {}


class NotifyState(BaseModel):
    #: By "NAME live" or "NAME rehearsal", since a rehearsal fixes nothing on the live site.
    sites: dict[str, SiteState] = {}
    unsent: list[Notice] = []
    #: The titles under which it was announced that a site cannot be run, or the guide built.
    faults: list[str] = []

    @classmethod
    def read(cls, path: Path) -> "NotifyState":
        """Return the stored state, or an empty one if there is none. Raises InputError."""

        def parse(data: dict[str, Any]) -> "NotifyState":
            return cls(sites=data["sites"], unsent=data["unsent"], faults=data.get("faults", []))

        return read_stored(path, FORMAT, parse) or cls()

    def write(self, path: Path) -> None:
        write_whole(path, json.dumps({"format": FORMAT, **self.model_dump(mode="json")}, indent=1) + "\n")


class Snapshots:
    """Stores site snapshots by their digest, so that runs between which a site did not change share one."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self.get = cache(self._read)

    def add(self, text: str) -> str:
        name = hashlib.sha256(text.encode()).hexdigest()[:16]
        write_whole(self._folder / f"{name}.json", text)
        return name

    def _read(self, name: str) -> Snapshot | None:
        try:
            return read_snapshot(self._folder / f"{name}.json") if name else None
        except InputError:
            return None

    def keep_only(self, names: Collection[str]) -> None:
        for path in self._folder.glob("*.json"):
            if path.stem not in names:
                path.unlink()
