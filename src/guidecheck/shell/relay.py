"""Holds one connection to a site, and runs commands there outside the login shell."""

import copy
import time
from collections.abc import Callable
from dataclasses import dataclass, field

from guidecheck.done import Done
from guidecheck.errors import SiteError
from guidecheck.files import script
from guidecheck.shell.link import RELAY, Link, LinkLost, Mark
from guidecheck.shell.output import Output
from guidecheck.shell.quoting import quote
from guidecheck.shell.route import Route

_WHOLE = 50_000_000
_RENEWAL = 10


@dataclass
class SentCommand:
    """Collects the output and status of a command that was sent. Only text between its marks is its output."""

    number: int
    output: Output
    errors: Output = field(default_factory=lambda: Output(keep=_WHOLE))
    target: Output | None = None
    status: int | None = None
    has_begun: bool = False

    def take(self, mark: Mark) -> bool:
        """Apply the mark if it is about this command, and return whether it was."""
        number, status, *_ = [*mark.fields(3), ""]
        if number != str(self.number):
            return False
        if mark.kind in ("begin", "errors", "end"):
            self.target = {"begin": self.output, "errors": self.errors}.get(mark.kind)
        self.has_begun |= mark.kind == "begin"
        if mark.kind == "end":
            self.status = int(status)
        return True

    def done(self) -> Done:
        assert self.status is not None
        cut = tuple(name for name, each in (("stdout", self.output), ("stderr", self.errors)) if not each.is_whole)
        return Done(self.status, bytes(self.output), bytes(self.errors), cut)


def whole_output() -> Output:
    """Return an Output large enough for an answer that is parsed, and so must not be cut."""
    return Output(keep=_WHOLE)


def relay_source(token: str) -> str:
    return f"token={token}; eval {quote(script('shell', 'relay.sh'))}"


class Relay:
    """Connects to a site and starts relay.sh there. Raises LoginRefused if the connection cannot be made."""

    def __init__(self, route: Route) -> None:
        self.route = route
        #: Receives the login shell's output and marks.
        self.listener: Callable[[bytes | Mark], None] = lambda event: None
        #: Whether the connection ended or fell silent, as opposed to being closed by us.
        self.was_lost = False
        self._command = self._last = SentCommand(0, Output())
        #: The texts that the relay holds, with their places in its array.
        self._texts: dict[str, int] = {}
        #: What the relay has said to `hand_over`.
        self._answers: list[str] = []
        try:
            self.link = Link(route.argv, route.environment)
        except OSError as error:
            raise route.refusal(f"{route.argv[0]}: {error.strerror}") from None
        self.token = self.link.new_token()
        self.link.write(f"{relay_source(self.token)}\n".encode())
        try:
            self.parent, self.user, self.home = self._greeting().fields(3)
        except BaseException:
            self.link.close(grace=0)
            raise

    def _greeting(self) -> Mark:
        deadline = time.monotonic() + 90
        try:
            while time.monotonic() < deadline:
                event = self.link.receive(1)
                if event and isinstance(event[1], Mark):
                    return event[1]
        except LinkLost as error:
            raise self.route.refusal(error.stderr) from None
        raise self.route.refusal("no answer")

    def send(self, request: str) -> None:
        """Send a request to the relay. It must be ASCII, as the result of `quote` is."""
        self.link.write(b"#= %d\n%s" % (len(request), request.encode("ascii")))

    def pump(self, timeout: float) -> None:
        """Dispatch one piece of output or one mark, waiting up to `timeout` seconds for it."""
        try:
            received = self.link.receive(timeout)
        except LinkLost:
            self.was_lost = True
            raise
        if received:
            channel, event = received
            if channel != RELAY:
                self.listener(event)
            elif isinstance(event, Mark):
                if not self._command.take(event):
                    self._last.take(event)
            elif self._command.target:
                self._command.target.write(event)

    def wait(self, until: Callable[[], object], timeout: float) -> bool:
        deadline = time.monotonic() + timeout
        while not until() and (left := deadline - time.monotonic()) > 0:
            self.pump(left)
        return bool(until())

    def run(self, command: str, output: Output | None = None, timeout: float = 120) -> Done:
        """Run a command in the account's plain environment, whatever the login shell is doing."""
        self._command = sent = SentCommand(self._command.number + 1, output or whole_output())
        self.send(f"#! aside {sent.number} {quote(command)}")
        return self._finish(sent, timeout)

    def _finish(self, sent: SentCommand, timeout: float) -> Done:
        if not self.wait(lambda: sent.status is not None, timeout):
            self.was_lost = True
            self.link.close(grace=0)
            raise LinkLost(f"The site did not answer for {timeout:.0f} s. Check the login node and the network.")
        return sent.done()

    def check(self, command: str, purpose: str) -> str:
        """Return a command's output. If it fails, raise SiteError with "Cannot `purpose`" and the cause."""
        done = self.run(command)
        if done.status:
            raise SiteError(f"Cannot {purpose}: {done.stderr.strip().rpartition(': line ')[2].lstrip('0123456789: ')}")
        return done.stdout

    def kept(self, text: str) -> str:
        """Return a word that stands for this text in a command for the relay, on this connection only.

        The text is sent once, however many sessions need it. It must hold no NUL.
        """
        if text not in self._texts:
            self.send(f"#! texts[{self._texts.setdefault(text, len(self._texts))}]={quote(text)}")
        return f'"${{texts[{self._texts[text]}]}}"'

    def hand_over(self, last: str = ":") -> "Relay":
        """Start a `last` command, and return this connection for another session. Here it counts as closed.

        The new owner must ask `is_renewed` before it uses the connection, and `last_status` before it starts a shell.
        """
        heir = copy.copy(self)
        heir.link = self.link.hand_over()
        heir.token = heir.link.new_token()
        heir._answers = answers = []

        def listen(event: bytes | Mark) -> None:
            if isinstance(event, Mark) and event.token == heir.token:
                answers.append(event.kind)

        heir.listener = listen
        heir._command = heir._last = SentCommand(self._command.number + 1, Output(), status=0 if last == ":" else None)
        heir.send(f"#! renew {heir.token}" + f"; behind {heir._last.number} {quote(last)}" * (last != ":"))
        return heir

    def last_status(self, timeout: float) -> int | None:
        """Wait for the `last` command of `hand_over`. Return its status, or None if the connection was lost."""
        try:
            return self._finish(self._last, timeout).status
        except LinkLost:
            return None

    def is_renewed(self) -> bool:
        """Return whether the relay is ready after `hand_over`. Drop whatever the last session has left unread."""
        try:
            # The connection may have died since the relay answered, so it is asked once more.
            self.run(":", timeout=_RENEWAL)
            self.wait(lambda: self._answers, _RENEWAL)
        except LinkLost:
            return False
        return self._answers == ["ready"]

    def hang_up(self) -> None:
        """End the login shell and all that it started. The connection stays."""
        self.send("#! hang_up")

    def close(self) -> None:
        self.link.close()
