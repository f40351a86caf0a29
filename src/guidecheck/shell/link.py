"""Reads and writes the pipes to a relay (relay.sh), and splits what arrives into output and marks."""

import copy
import os
import re
import secrets
import selectors
import signal
import subprocess
import time
from collections import deque
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass

from guidecheck.errors import SiteError

SHELL, RELAY = 1, 2
#: For how many seconds we poll for a statement's answer before we sleep. Waking up costs as much as a short statement.
_SPIN = 0.002
_STOP_SIGNALS = (signal.SIGHUP, signal.SIGINT, signal.SIGQUIT, signal.SIGTERM)


class LinkLost(SiteError):
    """Raised when the connection ends or stops answering."""

    #: What ssh printed last.
    stderr = ""


@dataclass(frozen=True)
class Mark:
    """Holds a control line from the site, such as the start or end of a command. `token` names its sender."""

    token: str
    kind: str
    rest: str

    def fields(self, count: int) -> list[str]:
        """Split the mark's text into `count` fields. The last takes what is left, spaces and all."""
        return self.rest.split(" ", count - 1)


def _restore_signals() -> None:
    """Restore the signals that nohup or `&` has us ignore, as a real login has them. bash itself cannot."""
    for number in _STOP_SIGNALS:
        signal.signal(number, signal.SIG_DFL)


class Link:
    """Owns the relay's process. Its standard output is the SHELL channel, and its standard error the RELAY one."""

    def __init__(self, argv: Sequence[str], environment: Mapping[str, str] | None) -> None:
        # Its own session: Ctrl-C must leave the link up, since the jobs are cancelled through it.
        self._process = subprocess.Popen(
            argv,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            env=environment,
            bufsize=0,
            start_new_session=True,
            # Only where it is needed, since it makes a process slower to start.
            preexec_fn=_restore_signals if signal.SIG_IGN in map(signal.getsignal, _STOP_SIGNALS) else None,
        )
        assert self._process.stdin and self._process.stdout and self._process.stderr
        self._input = self._process.stdin.fileno()
        os.set_blocking(self._input, False)
        self._selector = selectors.PollSelector()
        self._selector.register(self._process.stdout, selectors.EVENT_READ, SHELL)
        self._selector.register(self._process.stderr, selectors.EVENT_READ, RELAY)
        self._secret = secrets.token_hex(8)
        self._tokens = 0
        self._prefix = b"\036" + self._secret.encode()
        self._mark = re.compile(rb"\036(" + self._secret.encode() + rb"\d+) (\w+) ?([^\n]*?)\r?\n")
        self._unsent = bytearray()
        self._partial = {SHELL: b"", RELAY: b""}
        self._events: deque[tuple[int, bytes | Mark]] = deque()
        self._channels = 2
        self._stderr_tail = b""
        self._is_owner = True
        self._polls_until = 0.0

    @property
    def is_open(self) -> bool:
        return self._channels > 0 and self._process.poll() is None

    def new_token(self) -> str:
        self._tokens += 1
        return f"{self._secret}{self._tokens}"

    def write(self, data: bytes) -> None:
        self._unsent += data
        self._flush()

    def expect_answer(self) -> None:
        """Have `receive` poll for a moment before it sleeps."""
        self._polls_until = time.monotonic() + _SPIN

    def receive(self, timeout: float) -> tuple[int, bytes | Mark] | None:
        """Return the next piece of output or mark with its channel, or None if nothing has come yet."""
        if not self._events:
            if not self._channels:
                stderr = self._stderr_tail.decode(errors="replace").strip()
                error = LinkLost("The connection was lost" + (f": {stderr}" if stderr else "."))
                error.stderr = stderr
                raise error
            self._read(min(timeout, 0.005) if self._unsent else timeout)
        return self._events.popleft() if self._events else None

    def _flush(self) -> None:
        try:
            del self._unsent[: os.write(self._input, self._unsent)]
        except BlockingIOError:
            pass
        except OSError:
            self._unsent.clear()  # The reading side reports it, with ssh's own message.

    def _read(self, timeout: float) -> None:
        if self._unsent:
            self._flush()
        for key, _ in self._spin(timeout) or self._selector.select(max(timeout, 0)):
            if data := os.read(key.fd, 1 << 16):
                self._split(key.data, self._partial[key.data] + data)
            else:
                self._selector.unregister(key.fileobj)
                self._channels -= 1

    def _spin(self, timeout: float) -> list[tuple[selectors.SelectorKey, int]]:
        """Return the pipes that become readable while an answer is expected. Others may have the core meanwhile."""
        while timeout > 0 and time.monotonic() < self._polls_until:
            if ready := self._selector.select(0):
                return ready
            os.sched_yield()
        return []

    def _split(self, channel: int, data: bytes) -> None:
        position = 0
        if self._prefix in data:
            for match in self._mark.finditer(data):
                self._add(channel, data[position : match.start()])
                self._events.append((channel, Mark(*(os.fsdecode(group) for group in match.groups()))))
                position = match.end()
                if channel == RELAY:
                    self._stderr_tail = b""
        # What may be the start of a mark waits for the next read.
        start = data.rfind(b"\036", position)
        if start < 0 or not self._prefix.startswith(data[start : start + len(self._prefix)]):
            start = len(data)
        self._add(channel, data[position:start])
        self._partial[channel] = data[start:]

    def _add(self, channel: int, data: bytes) -> None:
        if data:
            self._events.append((channel, data))
            if channel == RELAY:
                self._stderr_tail = (self._stderr_tail + data)[-2000:]

    def hand_over(self) -> "Link":
        """Return a new owner of the process. This one counts as closed from now on."""
        heir = copy.copy(self)
        self._events, self._unsent, self._channels, self._input, self._is_owner = deque(), bytearray(), 0, -1, False
        return heir

    def close(self, grace: float = 3) -> None:
        """Close the pipes, which makes the relay end all that it started, and kill it after `grace` seconds."""
        if not self._is_owner:
            return
        assert self._process.stdin and self._process.stdout and self._process.stderr
        self._events.clear()
        self._channels = 0
        self._input = -1
        for pipe in (self._process.stdin, self._process.stdout, self._process.stderr):
            pipe.close()
        with suppress(subprocess.TimeoutExpired):
            self._process.wait(grace)
        self._process.kill()
        self._process.wait()
