"""Lets testinfra run its commands in the persistent shell."""

from collections.abc import Callable
from typing import Any

from testinfra.backend.base import BaseBackend, CommandResult
from testinfra.host import Host

from guidecheck.done import Done
from guidecheck.shell.quoting import quote


class Backend(BaseBackend):
    """Runs testinfra's commands through `capture`, so that they see the shell's folder and variables."""

    NAME = "guidecheck"

    def __init__(self, name: str, capture: Callable[[str, float], Done], timeout: float) -> None:
        super().__init__(name)
        self._capture = capture
        self._timeout = timeout
        self._encoding = "utf-8"  # Or testinfra would ask a Python on the site.

    def run(self, command: str, *args: str, **kwargs: Any) -> CommandResult:
        timeout = kwargs.pop("timeout", self._timeout)
        if kwargs:
            raise TypeError(f"run() takes a timeout, but not {', '.join(kwargs)}")
        command = self.get_command(command, *args)
        # A shell of its own, because the aliases of a page or a profile would spoil what testinfra parses.
        done = self._capture(f'"$BASH" --norc -c {quote(command)}', timeout)
        return self.result(done.status, self.encode(command), done.stdout_bytes, done.stderr_bytes)

    def decode(self, data: bytes) -> str:
        return data.decode(errors="replace")


def host_for(name: str, capture: Callable[[str, float], Done], timeout: float = 600) -> Host:
    backend = Backend(name, capture, timeout)
    host = Host(backend)
    backend.set_host(host)
    return host
