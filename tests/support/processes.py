"""Watching a command that is still running."""

import os
import pty
import select
import subprocess
import termios
import time
from contextlib import contextmanager, suppress
from pathlib import Path

from support.harness import BIN


def until(condition):
    deadline = time.monotonic() + 60
    while not (value := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.1)
    return value


def family(pid):
    """The living descendants of a process."""
    parents = {int(path.name): _parent(path.name) for path in Path("/proc").glob("[0-9]*")}
    found = [pid]
    for member in found:
        found += [child for child, parent in parents.items() if parent == member]
    return found[1:]


def is_alive(pid):
    return _parent(pid) is not None


def _parent(pid):
    with suppress(OSError):
        state, parent, *_ = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
        return None if state == "Z" else int(parent)
    return None


class Terminal:
    def __init__(self, descriptor, process):
        self._descriptor, self.process, self.seen = descriptor, process, ""

    def type(self, text):
        os.write(self._descriptor, text.encode())

    def expect(self, text):
        def has_appeared():
            with suppress(OSError):  # The command has ended.
                while select.select([self._descriptor], [], [], 0)[0]:
                    self.seen += os.read(self._descriptor, 65536).decode(errors="replace")
            return text in self.seen

        try:
            until(has_appeared)
        except AssertionError:
            raise AssertionError(f"{text!r} is not in:\n{self.seen[-3000:]}") from None


@contextmanager
def on_terminal(folder, command, *args):
    ours, theirs = pty.openpty()
    termios.tcsetwinsize(theirs, (40, 120))
    environment = {name: value for name, value in os.environ.items() if not name.startswith("PYTEST_")}
    streams = dict.fromkeys(("stdin", "stdout", "stderr"), theirs)
    argv = ["setsid", "--ctty", BIN / command, *args]
    with subprocess.Popen(argv, cwd=folder, env={**environment, "TERM": "xterm"}, **streams) as process:
        os.close(theirs)
        try:
            yield Terminal(ours, process)
        finally:
            os.close(ours)  # A hang-up ends the command.
