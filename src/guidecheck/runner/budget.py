"""Keeps the account of `limits.budget`, which all the workers of a run share. Amounts are in node seconds."""

import json
import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Literal

from guidecheck.files import file_lock, write_whole
from guidecheck.results.scratch import is_running

Grant = Literal["reserved", "wait", "refused"]


@dataclass
class Share:
    """Holds one page's part in the budget, over all the sessions in which it is followed."""

    page: str = ""
    #: What an earlier run found that it needs at least. That much is set aside for it before it spends any.
    claim: float = 0
    #: Set once one of its jobs has been refused: the least budget with which it would have got further.
    needs: float = 0
    #: How many of its jobs have been refused.
    refusals: int = 0


@dataclass
class _Page:
    used: float = 0
    #: What is reserved for each of its open jobs.
    held: dict[str, float] = field(default_factory=dict)
    claim: float = 0
    #: While it waits: its number in the line, and how much of `held` cannot come back until it goes on.
    ticket: int = 0
    pinned: float = 0
    pid: int = 0

    @property
    def taken(self) -> float:
        return max(self.used + sum(self.held.values()), self.claim)

    @property
    def is_alive(self) -> bool:
        return is_running(str(self.pid))

    @property
    def kept(self) -> float:
        """Return what no waiting will bring back. The jobs of a worker that died count in full."""
        return self.used + (self.pinned if not self.held or self.is_alive else sum(self.held.values()))


class Budget:
    """Reserves and charges node time for one page. The account lies in the file `path`."""

    def __init__(self, path: Path, total: float, share: Share) -> None:
        self._path, self.total, self.share = path, total, share

    @property
    def used(self) -> float:
        """Return what the run's jobs have used, or still hold."""
        with self._pages() as (own, others):
            return sum(page.used + sum(page.held.values()) for page in (own, *others))

    def enter(self) -> None:
        """Set the page's claim aside if there is room, so that pages which are quicker to submit do not take it."""
        with self._pages() as (own, others):
            if self.share.claim + sum(page.taken for page in others) <= self.total:
                own.claim = self.share.claim

    def leave(self) -> None:
        """Give back what the page has claimed and not used."""
        with self._pages() as (own, _):
            own.claim = own.ticket = 0

    def reserve(self, key: str, cost: float, pinned: float = 0, may_wait: bool = True) -> Grant:
        """Try to reserve `cost` for a job. "wait" means that it may fit once open jobs have given back their rest.

        `pinned` is what the page holds for jobs that will not end while it waits, such as its own session.
        """
        with self._pages() as (own, others):
            wanted = max(own.used + sum(own.held.values()) + cost, self.share.claim)
            least = max(own.used + pinned + cost, self.share.claim)
            # A page that holds nothing lets earlier ones go first, or small jobs would keep a large one out.
            is_behind = not (own.held or own.claim) and any(
                0 < page.ticket < (own.ticket or float("inf")) and page.is_alive for page in others
            )
            ticket, own.ticket, own.pinned = own.ticket, 0, 0
            if wanted + sum(page.taken for page in others) <= self.total and not (is_behind and may_wait):
                own.held[key], own.claim = cost, self.share.claim
                return "reserved"
            if may_wait and least + sum(page.kept for page in others) <= self.total:
                own.ticket, own.pinned = ticket or 1 + max((page.ticket for page in others), default=0), pinned
                return "wait"
            own.claim, self.share.needs = 0, max(self.share.needs, least)
            self.share.refusals += 1
            return "refused"

    def settle(self, key: str, used: float) -> None:
        """Charge what a job has used, in place of what was reserved for it."""
        with self._pages() as (own, _):
            own.held.pop(key, None)
            own.used += used

    @contextmanager
    def _pages(self) -> Iterator[tuple[_Page, list[_Page]]]:
        with file_lock(f"{self._path}.lock"):
            before = self._path.read_text() if self._path.exists() else "{}"
            pages = {name: _Page(**page) for name, page in json.loads(before).items()}
            own = pages.setdefault(self.share.page, _Page())
            own.pid = os.getpid()
            others = [page for page in pages.values() if page is not own]
            for page in others:
                page.claim = page.claim if page.claim and page.is_alive else 0
            yield own, others
            if (after := json.dumps({name: asdict(page) for name, page in pages.items()})) != before:
                write_whole(self._path, after)
