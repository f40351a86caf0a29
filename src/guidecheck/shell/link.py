"""The pipes to a relay (see relay.sh), as a stream of output and marks."""

import os
import re
import secrets
import selectors
import signal
import subprocess
from collections import deque
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass

from guidecheck.errors import SiteError

SHELL, RELAY = 1, 2
_ENDING = (signal.SIGHUP, signal.SIGINT, signal.SIGQUIT, signal.SIGTERM)


class LinkLost(SiteError):
    """The connection ended or stopped answering."""


@dataclass(frozen=True)
class Mark:
    token: str
    kind: str
    rest: str

    def fields(self, count: int) -> list[str]:
        """The last one takes what is left, spaces and all."""
        return self.rest.split(" ", count - 1)


def _heed_signals() -> None:
    """What nohup or a script's `&` has us ignore, a reader's login heeds. bash itself cannot undo that."""
    for number in _ENDING:
        signal.signal(number, signal.SIG_DFL)


class Link:
    """Each of its two channels, SHELL and RELAY, has its own queue. Neither holds more than one read."""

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
            preexec_fn=_heed_signals if signal.SIG_IGN in map(signal.getsignal, _ENDING) else None,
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
        self._last_words = b""

    @property
    def is_open(self) -> bool:
        return self._channels > 0 and self._process.poll() is None

    def new_token(self) -> str:
        self._tokens += 1
        return f"{self._secret}{self._tokens}"

    def send(self, line: str) -> None:
        self.write(line.encode() + b"\n")

    def write(self, data: bytes) -> None:
        self._unsent += data
        self._flush()

    def receive(self, timeout: float) -> tuple[int, bytes | Mark] | None:
        """The next piece of output or mark, with its channel; None if nothing has come yet."""
        if not self._events:
            if not self._channels:
                said = self._last_words.decode(errors="replace").strip()
                raise LinkLost("The connection was lost" + (f": {said}" if said else "."))
            self._read(min(timeout, 0.005) if self._unsent else timeout)
        return self._events.popleft() if self._events else None

    def _flush(self) -> None:
        try:
            del self._unsent[: os.write(self._input, self._unsent)]
        except BlockingIOError:
            pass
        except OSError:
            self._unsent.clear()  # The reading side reports it, with ssh's own words.

    def _read(self, timeout: float) -> None:
        if self._unsent:
            self._flush()
        for key, _ in self._selector.select(max(timeout, 0)):
            if data := os.read(key.fd, 1 << 16):
                self._split(key.data, self._partial[key.data] + data)
            else:
                self._selector.unregister(key.fileobj)
                self._channels -= 1

    def _split(self, channel: int, data: bytes) -> None:
        position = 0
        if self._prefix in data:
            for match in self._mark.finditer(data):
                self._add(channel, data[position : match.start()])
                self._events.append((channel, Mark(*(os.fsdecode(group) for group in match.groups()))))
                position = match.end()
                if channel == RELAY:
                    self._last_words = b""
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
                self._last_words = (self._last_words + data)[-2000:]

    def close(self, patience: float = 3) -> None:
        """The relay sees the end of its input, and ends everything that it started."""
        assert self._process.stdin and self._process.stdout and self._process.stderr
        self._events.clear()
        self._channels = 0
        self._input = -1
        for pipe in (self._process.stdin, self._process.stdout, self._process.stderr):
            pipe.close()
        with suppress(subprocess.TimeoutExpired):
            self._process.wait(patience)
        self._process.kill()
        self._process.wait()
