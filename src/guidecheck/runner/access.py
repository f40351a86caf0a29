"""Describes a run, and connects it to one site."""

import secrets
import time
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass, field
from datetime import UTC, datetime
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from guidecheck.files import file_lock
from guidecheck.results import Result
from guidecheck.runner.budget import Budget, Share
from guidecheck.shell import Done, LinkLost, LoginRefused, Output, Relay, Route
from guidecheck.shell.route import revived
from guidecheck.sites import Site

if TYPE_CHECKING:
    from guidecheck.results.history import History
    from guidecheck.runner.steps.stop import Stop

_PAUSES = (0.5, 2, 5, 15, 40)
#: The seconds that a session's last command may take. It may remove millions of files.
_LAST_COMMAND = 900
#: By run and site, the connection that waits for this process's next session.
_spare: dict[str, dict[str, "_Spare"]] = {}


@dataclass(frozen=True)
class Run:
    """Holds what all the workers of a run share. `scratch` is a local folder that is removed when the run ends."""

    id: str
    root: Path
    scratch: Path

    @staticmethod
    def new_id() -> str:
        return f"{datetime.now(UTC):%Y%m%d-%H%M%S}-{secrets.token_hex(2)}"


@dataclass(frozen=True)
class Sweeps:
    """Holds what a run asks of its sweeps, and gives them and their figures the earlier records."""

    #: The nodes of --site-nodes.
    nodes: frozenset[str] | None = None
    #: Whether --lf was given.
    is_last_failed: bool = False
    history: "Callable[[], History] | None" = None
    #: Puts a sweep's result so far in the run's record.
    keep: Callable[[Result], None] = lambda result: None


@dataclass(frozen=True)
class Access:
    run: Run
    site: Site
    route: Route
    #: Is told what goes on, for the live display.
    tell: Callable[[str], None] = lambda activity: None
    #: Whom the jobs that are submitted this way are charged to.
    share: Share = field(default_factory=Share)
    #: If this is set, a page stands still at its first failure, and hands that over.
    on_failure: "Callable[[Stop], None] | None" = None
    sweeps: Sweeps = field(default_factory=Sweeps)

    @property
    def budget(self) -> Budget | None:
        total = self.site.limits.budget
        return Budget(self.shared("budget.json"), total, self.share) if total else None

    def shared(self, name: str) -> Path:
        """Return the path of a file for this site that every worker sees."""
        return self.run.scratch / f"{self.site.name}.{name}"

    def connect(self) -> Relay:
        """Open a connection to the site, through the shared one, which is rebuilt if it has died.

        Once a login has been refused, no worker tries again.
        """
        if self.route.host is None:  # There is no login to share, or to be refused.
            return Relay(self.route)
        refusal = self.shared("refused")
        with file_lock(self.shared("login.lock")):
            if refusal.exists():
                raise LoginRefused(refusal.read_text())
            try:
                return Relay(revived(self.route))
            except LoginRefused as error:
                if not error.is_outage:
                    refusal.write_text(str(error))
                raise


class _Spare(NamedTuple):
    """Holds a connection that was passed on, and what to do once its last command has succeeded."""

    relay: Relay
    then: Callable[[], None]

    def settle(self) -> None:
        if self.relay.last_status(_LAST_COMMAND) == 0:
            with suppress(OSError):
                self.then()


@contextmanager
def lasting_connections(run: Run) -> Iterator[None]:
    """Have each session of the run pass its connection on to the next, for as long as this lasts.

    Only the connection is passed on. Each session has its own workspace and login shell.
    """
    _spare[run.id] = {}
    try:
        yield
    finally:
        for spare in _spare.pop(run.id).values():
            with closing(spare.relay):
                spare.settle()


class ControlConnection:
    """Runs our own commands beside a page's shell. It reconnects if it is lost, so a command may run twice."""

    def __init__(self, access: Access) -> None:
        self._access = access
        self._earlier: _Spare | None = None
        self.relay = self._spare_relay() or access.connect()

    def _spare_relay(self) -> Relay | None:
        spares, site = _spare.get(self._access.run.id, {}), self._access.site.name
        if not (spare := spares.get(site)):
            return None
        if not (is_renewed := spare.relay.is_renewed()):
            with closing(spare.relay):
                spare.settle()
        del spares[site]
        self._earlier = spare if is_renewed else None
        return spare.relay if is_renewed else None

    def await_earlier(self) -> bool:
        """Wait for the last command of the session that had this connection before. Return whether there was one."""
        earlier, self._earlier = self._earlier, None
        if earlier:
            earlier.settle()
        return earlier is not None

    def run(self, command: str, output: Output | None = None, patient: bool = True) -> Done:
        for pause in _PAUSES if patient else (0,):
            try:
                return self._run(command, output)
            except (LinkLost, LoginRefused) as error:
                if isinstance(error, LoginRefused) and not error.is_outage:
                    raise
                self.relay.close()
                self._access.tell("reconnecting")
                time.sleep(pause)
        return self._run(command, output)

    def _run(self, command: str, output: Output | None) -> Done:
        if not self.relay.link.is_open:
            self.relay.close()
            self.relay = self._access.connect()
        return self.relay.run(command, output)

    def pass_on(self, last: str = ":", then: Callable[[], None] = lambda: None) -> None:
        """Run a last command, and call `then` if it succeeds. No shell may be open, and `close` must follow.

        Within `lasting_connections` this does not wait: the next session takes the connection over, and does.
        """
        self.await_earlier()
        spares, site = _spare.get(self._access.run.id), self._access.site.name
        if spares is not None and site not in spares and self.relay.link.is_open:
            spares[site] = _Spare(self.relay.hand_over(last), then)
        elif self.relay.run(last, timeout=_LAST_COMMAND).status == 0:
            then()

    def close(self) -> None:
        with closing(self.relay):
            self.await_earlier()
