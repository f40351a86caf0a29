"""Holds the state of a process that runs items: an xdist worker or, without xdist, the controller itself."""

import json
import os
import re
import time
from collections.abc import Callable, Sequence
from contextlib import ExitStack, suppress
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

import pytest

from guidecheck.errors import GuidecheckError, InputError
from guidecheck.plan.filling import secrets_of
from guidecheck.plugin.selection import Selection
from guidecheck.plugin.signals import Interrupted
from guidecheck.plugin.sweeps.checkpoints import Checkpoints, mark_for_last_failed
from guidecheck.repository.failures import entries_of
from guidecheck.results import Result, Status
from guidecheck.results.baseline import as_known
from guidecheck.results.coverage import Unit
from guidecheck.results.masking import Mask
from guidecheck.results.record import to_json
from guidecheck.runner import Access, Run
from guidecheck.runner.access import Sweeps, lasting_connections
from guidecheck.runner.probes.lasting import lasting_prober, lasting_probers
from guidecheck.shell import Route
from guidecheck.sites import Site

if TYPE_CHECKING:
    from guidecheck.results.history import History
    from guidecheck.runner.steps.stop import Stop

WORKER = pytest.StashKey["Worker"]()


@dataclass(frozen=True)
class Login:
    """Holds the outcome of the controller's login to a site."""

    host: str | None = None
    options: tuple[str, ...] = ()
    error: str = ""
    #: Where a rehearsal's folders are on this machine.
    root: str = ""
    #: The account's name, and the folder of its workspaces.
    user: str = ""
    parent: str = ""
    #: As in `Route`.
    sockets: str = ""


class Worker:
    def __init__(self, config: pytest.Config, selection: Selection) -> None:
        self._config, self.selection = config, selection
        self._sweeps = Sweeps(selection.nodes, bool(config.getoption("lf", False)), lambda: self.history, self.keep)
        self.is_interrupted = False
        self.is_xdist = False
        self._run: Run | None = None
        self._logins: dict[str, Login] = {}
        self.secrets = Mask()
        #: How often the baseline still excuses each failure. A page's items all run in one process.
        self._excuses = selection.baseline.copy()
        self._expected: set[tuple[str, tuple[str, ...]]] = set()
        self._is_watched = False
        self._shown = ("", 0.0)
        self._stack = ExitStack()
        #: With --site-debug: the callbacks for the first failure, and for activity while the debug shell is open.
        self.on_failure: Callable[[Stop], None] | None = None
        self.listener: Callable[[str], None] | None = None

    def join(self, worker_input: str, is_xdist: bool = False) -> None:
        """Join the run that the controller describes in the JSON text `worker_input`."""
        data = json.loads(worker_input)
        self._run = Run(data["run"], self.selection.project.root, Path(data["scratch"]))
        self._logins = {name: Login(**login) for name, login in data["sites"].items()}
        sites = self.selection.sites
        self.secrets = Mask(text for name, each in self._logins.items() for text in secrets_of(sites[name], each.user))
        self._is_watched = data["is_watched"]
        self.is_xdist = is_xdist
        # A worker outlives the controller's `kill -9` while it cancels its jobs. Its log keeps the folder till then.
        with suppress(OSError):
            (self._run.scratch / f"log-{os.getpid()}").touch()
        if is_xdist:
            self.keep_connections(self._run)
        self._stack.enter_context(lasting_probers(self._run, is_alone=not is_xdist))

    def keep_connections(self, run: Run) -> None:
        """Have this process's sessions pass their connection on, until its last item has run."""
        self._stack.enter_context(lasting_connections(run))

    @cached_property
    def history(self) -> "History":
        from guidecheck.results.history import History  # Few runs need it.

        return History(self.selection.results, self.selection.project)

    @property
    def stop_file(self) -> Path:
        assert self._run
        return self._run.scratch / "stop"

    def access(self, site: Site) -> Access:
        assert self._run
        login = self._logins[site.name]
        route = Route(login.host, tuple(login.options), login.sockets)
        return Access(self._run, site, route, self._report_activity, on_failure=self.on_failure, sweeps=self._sweeps)

    def keep(self, result: Result) -> None:
        """Put a sweep's result in the record now, in case the run is killed."""
        assert self._run
        report, here = self._config.option.site_report, self._config.invocation_params.dir
        paths = [self.selection.results / f"{self._run.id}.json", *([here / report] if report else [])]
        Checkpoints(self._run.scratch).keep(self.record_mask(result.site).result(result), paths)
        mark_for_last_failed(self._config, self._run.root, [result])

    def _report_activity(self, activity: str) -> None:
        if self.listener:
            self.listener(activity)
        else:
            self.show(self._shown[0], activity)

    def expect_load(self, site: Site, load: tuple[str, ...], may_begin: bool = False) -> None:
        """Announce a coming load, so that probes can be batched. An xdist worker does not know its items yet."""
        is_reached = self._run and not self.is_xdist and not self._logins[site.name].error
        is_new = (site.name, load) not in self._expected
        self._expected.add((site.name, load))
        if is_reached and is_new and (prober := lasting_prober(self.access(site))):
            prober.expect(load, may_begin)

    def login_failure(self, blank: Result) -> Result | None:
        """Return the item's result if the login failed: an error for the site's first item, and then blocked."""
        assert self._run
        if not (error := self._logins[blank.site].error):
            return None
        try:
            (self._run.scratch / f"{blank.site}.reported").touch(exist_ok=False)
        except FileExistsError:
            return replace(blank, status=Status.BLOCKED, message="The site could not be reached: see its first error.")
        return replace(blank, status=Status.ERROR, message=error)

    def record_mask(self, name: str) -> Mask:
        """Return the mask for a site's record. After a failed login, the user's name comes from the URL or from ssh."""
        assert self._run
        site, login = self.selection.sites[name], self._logins[name]
        parents = [login.parent, login.root + login.parent] if login.parent else []
        users = [login.user, *re.findall(r"//([^@/]+)@", site.connect)]
        users += [] if login.user else re.findall(r"([\w.-]+)@\S+: Permission denied", login.error)
        return Mask(secrets_of(site, login.user), users, parents, self._run.id)

    def excused(self, result: Result) -> Result:
        """Return the result, as `known` if the baseline holds every fault in it."""
        if not self.selection.baseline or result.status is Status.PASSED:
            return result
        # The baseline was made from a record, and so holds masked text.
        entries = entries_of(self.record_mask(result.site).result(result))
        if not entries or any(self._excuses[entry] < count for entry, count in entries.items()):
            return result
        self._excuses.subtract(entries)
        return as_known(result)

    def for_display(self, result: Result) -> Result:
        root, result = self._logins[result.site].root, self.secrets.result(result)
        return replace(result, workspace=root + result.workspace) if root and result.workspace else result

    def show(self, nodeid: str, activity: str = "") -> None:
        """Tell the live display what this process is doing."""
        if self._run and self._is_watched:
            self._shown = (nodeid, self._shown[1] if nodeid == self._shown[0] else time.time())
            text = json.dumps([*self._shown, self.secrets.text(activity)])
            (self._run.scratch / f"activity-{os.getpid()}").write_text(text)

    def log_cleanup(self, result: Result, index: int) -> None:
        """Log the result of a cleanup step that ran although pytest had stopped or not selected it."""
        self._log({"result": to_json(self.for_display(self.excused(result))), "index": index})

    def log_bad_page(self, site: Site, page: str, error: GuidecheckError) -> None:
        """Log a page that cannot be collected. It has no item, and would otherwise be missing from the record."""
        line = (error.line or 1) if isinstance(error, InputError) else 1
        result = Result(f"{page}::{site.name}", site.name, site.target, "step", page, line, Status.FAILED, str(error))
        self._log({"result": to_json(result), "index": 0, "is_shown": True})

    def log_blocks(self, site: Site, page: str, count: int, units: Sequence[Unit]) -> None:
        if count or units:
            self._log({"site": site.name, "page": page, "blocks": count, "units": units})

    def _log(self, entry: dict[str, object]) -> None:
        if self._run:
            with (self._run.scratch / f"log-{os.getpid()}").open("ab") as file:
                file.write(json.dumps(entry).encode() + b"\n")

    def pytest_sessionfinish(self) -> None:
        self._stack.close()

    def pytest_keyboard_interrupt(self, excinfo: pytest.ExceptionInfo[BaseException]) -> None:
        self.is_interrupted = isinstance(excinfo.value, Interrupted)
        if self._run and not self.is_xdist:
            self.stop_file.touch()
