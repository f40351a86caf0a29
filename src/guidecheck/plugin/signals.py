"""Every signal that asks a run to end does so as Ctrl-C does, so that jobs are cancelled on the way out."""

import os
import signal
import threading
import time
from contextlib import suppress
from functools import partial
from pathlib import Path

import pytest

#: For this many seconds a second signal is passed over: `timeout` sends two, and so does an impatient finger.
_GRACE = 10
_GIVEN_UP = b"\nStopped before clearing up. Jobs may be left: run `guidecheck clean --site NAME`.\n"


class Interrupted(KeyboardInterrupt):
    """By a signal, not by -x or a bad page. For KeyboardInterrupt itself, pytest would show a line of our code."""

    __module__ = "builtins"  # So that it is shown by its name alone.


class Signals:
    def __init__(self, config: pytest.Config) -> None:
        self._config = config
        self._ending_since: float | None = None
        self._handled: list[int] = []
        if threading.current_thread() is threading.main_thread():
            for number in (signal.SIGTERM, signal.SIGINT, signal.SIGHUP):
                # One that is ignored, as under nohup, stays so.
                if signal.getsignal(number) in (signal.SIG_DFL, signal.default_int_handler):
                    config.add_cleanup(partial(self._restore, number, signal.signal(number, self._receive)))
                    self._handled.append(number)

    def follow(self, stop_file: Path) -> None:
        """In a worker: stop as soon as the controller makes this file, or dies. xdist would let the page go on."""
        controller, main = os.getppid(), threading.get_ident()

        def watch() -> None:
            while os.getppid() == controller and not stop_file.exists():
                time.sleep(0.2)
            if self._handled and self._ending_since is None:
                signal.pthread_kill(main, self._handled[0])

        threading.Thread(target=watch, daemon=True).start()

    def _receive(self, number: int, _frame: object) -> None:
        if self._ending_since is None:
            self._ending_since = time.monotonic()
            raise Interrupted(f"by {signal.Signals(number).name}")
        if time.monotonic() - self._ending_since > _GRACE:
            if capture := self._config.pluginmanager.get_plugin("capturemanager"):
                capture.suspend_global_capture()
            with suppress(OSError):
                os.write(2, _GIVEN_UP)
            os._exit(pytest.ExitCode.INTERRUPTED)

    @pytest.hookimpl(tryfirst=True)
    def pytest_sessionfinish(self) -> None:
        self._ending_since = self._ending_since or time.monotonic()

    @staticmethod
    def _restore(number: int, handler: "signal._HANDLER") -> None:
        signal.signal(number, handler)
