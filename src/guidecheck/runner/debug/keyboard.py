"""Reads the debug shell's commands from this process's standard input, and shows their output."""

import os
import re
import select
import signal
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

#: Lists the completions for the start of a word, given whether that word is a command's name.
Completer = Callable[[str, bool], list[str]]
#: The seconds between two calls of `idle`.
_IDLE_INTERVAL = 0.2


class CtrlC(BaseException):
    """Raised when the user presses Ctrl-C to drop a line or a command. The run goes on."""


class Keyboard:
    """Reads lines and shows output, with line editing at a terminal. Piped lines are echoed after their prompt."""

    def __init__(self, mask: Callable[[str], str]) -> None:
        self._mask = mask
        #: Whether a person is typing, at a terminal that a program can take over.
        self.is_terminal = os.isatty(0) and os.isatty(1)
        self._unread = b""
        self._is_mid_line = self._is_waiting = self._was_pressed = False

    @contextmanager
    def catching_ctrl_c(self) -> Iterator[None]:
        """Make Ctrl-C end one command instead of the run, if standard input is a terminal."""
        if not os.isatty(0):
            yield
            return
        before = signal.signal(signal.SIGINT, self._on_ctrl_c)
        try:
            yield
        finally:
            signal.signal(signal.SIGINT, before)

    def read(self, prompt: str, idle: Callable[[], None], complete: Completer) -> str | None:
        """Return a line, or None at the end of the input, and call `idle` often meanwhile. Raises CtrlC."""
        self.write("\n" * self._is_mid_line)
        self._was_pressed = False
        try:
            line = (
                self._readline(self._mask(prompt), idle, complete)
                if self.is_terminal
                else self._read_plain(prompt, idle)
            )
        except CtrlC:
            self.write("\n")
            raise
        self._is_mid_line = False
        self.write("\n" * (line is None))
        return line and line.replace("\0", "").encode(errors="replace").decode()

    def check(self) -> None:
        """Raise CtrlC if that has been pressed since the last line was read."""
        if self._was_pressed:
            self._was_pressed, self._is_mid_line = False, True
            raise CtrlC

    def write(self, text: str) -> None:
        """Show a command's output as it is."""
        data = self._mask(text).encode(errors="replace")
        self._is_mid_line = not text.endswith("\n") if text else self._is_mid_line
        # The terminal may be gone, and that must not keep jobs from being cancelled.
        with suppress(OSError):
            while data:
                data = data[os.write(1, data) :]

    def say(self, text: str) -> None:
        """Show a message of ours, on a line of its own."""
        self.write("\n" * self._is_mid_line + text + "\n")

    def _on_ctrl_c(self, _number: int, _frame: object) -> None:
        """Note Ctrl-C, but raise only at the prompt: an exchange with the site must not be cut off."""
        self._was_pressed = True
        if self._is_waiting:
            self._is_waiting = False
            self.check()

    def _read_plain(self, prompt: str, idle: Callable[[], None]) -> str | None:
        self.write(prompt)
        while b"\n" not in self._unread:
            self.check()
            try:
                data = os.read(0, 65536) if select.select([0], [], [], _IDLE_INTERVAL)[0] else None
            except OSError:  # nohup leaves an input that cannot be read.
                data = b""
            if data is None:
                idle()
            elif data or self._unread:
                self._unread += data or b"\n"
            else:
                return None
        data, _, self._unread = self._unread.partition(b"\n")
        line = data.decode(errors="replace").removesuffix("\r")
        self.write(f"{line}\n" * (not os.isatty(0)))
        return line

    def _readline(self, prompt: str, idle: Callable[[], None], complete: Completer) -> str | None:
        """Return a line from readline. That blocks, so a timer's signal is what calls `idle`."""

        def on_alarm(_number: int, _frame: object) -> None:
            if self._is_waiting:
                with self._busy():
                    idle()
                self.check()

        self._enable_completion(complete)
        before = signal.signal(signal.SIGALRM, on_alarm)
        try:
            signal.setitimer(signal.ITIMER_REAL, _IDLE_INTERVAL, _IDLE_INTERVAL)
            self._is_waiting = True
            return input(prompt)
        except UnicodeError:
            self.say("guidecheck: That line is not text in this terminal's encoding.")
            return ""
        except (EOFError, OSError):
            return None
        finally:
            self._is_waiting = False
            signal.setitimer(signal.ITIMER_REAL, 0)
            signal.signal(signal.SIGALRM, before)

    @contextmanager
    def _busy(self) -> Iterator[None]:
        self._is_waiting = False
        yield
        self._is_waiting = True

    def _enable_completion(self, complete: Completer) -> None:
        """Make Tab complete words, if this Python has readline."""
        try:
            import readline
        except ImportError:
            return
        names: list[str] = []

        def completer(start: str, index: int) -> str | None:
            if index == 0:
                before = readline.get_line_buffer()[: readline.get_begidx()]
                with self._busy():
                    names[:] = complete(start, bool(re.search(r"(^|[;|&(])\s*$", before)))
            return names[index] if index < len(names) else None

        readline.set_completer_delims(" \t\n\"'<>=;|&(")
        readline.set_completer(completer)
        readline.parse_and_bind("bind ^I rl_complete" if "libedit" in (readline.__doc__ or "") else "tab: complete")
