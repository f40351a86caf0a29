"""Makes every signal that asks a run to end act as Ctrl-C does, so that jobs are cancelled on the way out."""

import os
import signal
import threading
import time
from contextlib import ExitStack, suppress
from pathlib import Path

import pytest

#: For this many seconds a second signal is ignored: `timeout` sends two, and so does an impatient user.
_GRACE = 10
_GIVEN_UP = b"\nStopped before clearing up. Jobs may be left: run `guidecheck clean --site NAME`.\n"


class Interrupted(KeyboardInterrupt):
    """Raised on a signal, unlike -x or a bad page. For a plain KeyboardInterrupt pytest would quote our code."""

    __module__ = "builtins"  # So that it is shown by its name alone.


class Signals:
    def __init__(self, config: pytest.Config) -> None:
        self._config = config
        self._ending_since: float | None = None
        self._handled: list[int] = []
        handlers = ExitStack()
        config.add_cleanup(handlers.close)
        if threading.current_thread() is threading.main_thread():
            for number in (signal.SIGTERM, signal.SIGINT, signal.SIGHUP):
                # One that is ignored, as under nohup, stays so.
                if signal.getsignal(number) in (signal.SIG_DFL, signal.default_int_handler):
                    handlers.callback(signal.signal, number, signal.signal(number, self._receive))
                    self._handled.append(number)

    def watch_controller(self, stop_file: Path) -> None:
        """Stop this xdist worker once the controller creates `stop_file` or dies. xdist would let its page go on."""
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
