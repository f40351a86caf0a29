"""The part of a run in each process that runs items. Without xdist, that is the controller's own."""

import json
import os
import time
from collections.abc import Callable, Sequence
from contextlib import ExitStack, suppress
from dataclasses import dataclass, replace
from pathlib import Path

import pytest

from guidecheck.errors import GuidecheckError, InputError
from guidecheck.plan.secrets import secrets_of
from guidecheck.plugin.selection import Selection
from guidecheck.plugin.signals import Interrupted
from guidecheck.results import Result, Status
from guidecheck.results.coverage import Unit
from guidecheck.results.masking import Mask
from guidecheck.results.record import to_json
from guidecheck.runner import Access, Run
from guidecheck.runner.probes.prober import Words, lasting_prober, lasting_probers
from guidecheck.runner.steps.stop import Stop
from guidecheck.shell import Route
from guidecheck.sites import Site

WORKER = pytest.StashKey["Worker"]()


@dataclass(frozen=True)
class Opening:
    """What came of the controller's login to a site."""

    host: str | None = None
    options: tuple[str, ...] = ()
    error: str = ""
    #: Where a rehearsal's folders are on this machine.
    root: str = ""
    #: The account's name, and the folder of its workspaces.
    user: str = ""
    parent: str = ""


class Worker:
    def __init__(self, selection: Selection) -> None:
        self.selection = selection
        self.is_interrupted = False
        self.is_one_of_many = False
        self._run: Run | None = None
        self._openings: dict[str, Opening] = {}
        self.secrets = Mask()
        self._is_watched = False
        self._shown = ("", 0.0)
        self._stack = ExitStack()
        #: With --site-debug: who takes the first failure, and who then hears what goes on in place of the display.
        self.on_failure: Callable[[Stop], None] | None = None
        self.listener: Callable[[str], None] | None = None

    def join(self, briefing: str, is_one_of_many: bool = False) -> None:
        """`briefing` is what Controller.briefing gives."""
        data = json.loads(briefing)
        self._run = Run(data["run"], self.selection.project.root, Path(data["scratch"]))
        self._openings = {name: Opening(**opening) for name, opening in data["sites"].items()}
        sites = self.selection.sites
        self.secrets = Mask(
            text for name, each in self._openings.items() for text in secrets_of(sites[name], each.user)
        )
        self._is_watched = data["is_watched"]
        self.is_one_of_many = is_one_of_many
        # A worker outlives the controller's `kill -9` while it cancels its jobs. Its log keeps the folder till then.
        with suppress(OSError):
            (self._run.scratch / f"log-{os.getpid()}").touch()
        self._stack.enter_context(lasting_probers(self._run))

    @property
    def stop_file(self) -> Path:
        assert self._run
        return self._run.scratch / "stop"

    def access(self, site: Site) -> Access:
        assert self._run
        opening = self._openings[site.name]
        route = Route(opening.host, tuple(opening.options))
        return Access(self._run, site, route, self._tell, on_failure=self.on_failure)

    def _tell(self, activity: str) -> None:
        if self.listener:
            self.listener(activity)
        else:
            self.show(self._shown[0], activity)

    def foresee(self, site: Site, load: Words) -> None:
        """One of many workers does not know which items will be its own."""
        if self._run and not self.is_one_of_many and (prober := lasting_prober(self.access(site))):
            prober.foreseen[load] = None

    def unreached(self, blank: Result) -> Result | None:
        """If the site could not be reached, the first item to ask is the error, and all others are blocked by it."""
        assert self._run
        if not (error := self._openings[blank.site].error):
            return None
        try:
            (self._run.scratch / f"{blank.site}.reported").touch(exist_ok=False)
        except FileExistsError:
            return replace(blank, status=Status.BLOCKED, message="The site could not be reached.")
        return replace(blank, status=Status.ERROR, message=error)

    def as_seen_here(self, result: Result) -> Result:
        root, result = self._openings[result.site].root, self.secrets.result(result)
        return replace(result, workspace=root + result.workspace) if root and result.workspace else result

    def show(self, nodeid: str, activity: str = "") -> None:
        """Tell the live display what this process is doing."""
        if self._run and self._is_watched:
            self._shown = (nodeid, self._shown[1] if nodeid == self._shown[0] else time.time())
            (self._run.scratch / f"activity-{os.getpid()}").write_text(
                json.dumps([*self._shown, self.secrets.text(activity)])
            )

    def add_unasked(self, result: Result, index: int) -> None:
        """The result of a step that cleaned up, though pytest had stopped or not selected it."""
        self._log({"result": to_json(self.as_seen_here(result)), "index": index})

    def note_bad_page(self, site: Site, page: str, error: GuidecheckError) -> None:
        """pytest reports it, but as no item. Without this, the record would show only the pages that are sound."""
        line = error.line if isinstance(error, InputError) else None
        result = Result(
            f"{page}::{site.name}", site.name, site.target, "step", page, line or 1, Status.FAILED, str(error)
        )
        self._log({"result": to_json(result), "index": 0, "is_shown": True})

    def note_blocks(self, site: Site, page: str, count: int, units: Sequence[Unit] = ()) -> None:
        if count or units:
            self._log({"site": site.name, "page": page, "blocks": count, "units": units})

    def _log(self, entry: dict[str, object]) -> None:
        if self._run:
            with (self._run.scratch / f"log-{os.getpid()}").open("a") as file:
                file.write(json.dumps(entry) + "\n")

    def pytest_sessionfinish(self) -> None:
        self._stack.close()

    def pytest_keyboard_interrupt(self, excinfo: pytest.ExceptionInfo[BaseException]) -> None:
        self.is_interrupted = isinstance(excinfo.value, Interrupted)
        if self._run and not self.is_one_of_many:
            self.stop_file.touch()
