"""Opens a shell at the first step that fails, and then stops the run. This is --site-debug."""

import pdb
import posixpath
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace

import pytest

from guidecheck.plugin.reports import describe
from guidecheck.plugin.worker import Worker
from guidecheck.runner.debug.keyboard import Keyboard
from guidecheck.runner.debug.shell import DebugShell
from guidecheck.runner.failure import failure_in
from guidecheck.runner.steps.stop import Stop


def check_options(config: pytest.Config) -> None:
    """Raise UsageError if another option leaves no way to open the shell."""
    if config.getoption("dist", "no") != "no" and config.getoption("tx", None):
        raise pytest.UsageError("--site-debug does not go with -n: a worker has no terminal. Leave -n out, or add -n0.")
    if config.option.site_depth == "probe":
        raise pytest.UsageError("--site-debug needs pages that are followed. Leave out --site-depth probe.")


class Debugging:
    def __init__(self, config: pytest.Config, worker: Worker) -> None:
        self._config, self._worker = config, worker
        self._session: pytest.Session | None = None
        self._stop: Stop | None = None
        self._has_opened = False
        worker.on_failure = self._remember

    def _remember(self, stop: Stop) -> None:
        self._stop = stop

    def pytest_sessionstart(self, session: pytest.Session) -> None:
        self._session = session

    @pytest.hookimpl(trylast=True)
    def pytest_runtest_logreport(self) -> None:
        """Open the shell after the item's result is recorded, and before its page is cleaned up."""
        if not self._stop or self._has_opened or not self._session:
            return
        self._has_opened = True
        if not self._session.shouldfail:
            self._session.shouldfail = f"--site-debug: stopping after {self._stop.step.name}"
        with self._terminal() as keyboard:
            self._open(self._stop, keyboard)

    def pytest_terminal_summary(self, terminalreporter: pytest.TerminalReporter) -> None:
        if self._session and self._session.testsfailed and not self._has_opened:
            terminalreporter.write_line("--site-debug opened no shell: no step of a page failed on a reachable site.")

    @contextmanager
    def _terminal(self) -> Iterator[Keyboard]:
        """Take the standard streams from pytest and the live display, and stop other plugins' timeouts."""
        plugins = self._config.pluginmanager
        if display := plugins.get_plugin("guidecheck-display"):
            display.stop()
        if capture := plugins.get_plugin("capturemanager"):
            capture.suspend_global_capture(in_=True)
        if reporter := plugins.get_plugin("terminalreporter"):
            with suppress(OSError):
                reporter.ensure_newline()
                reporter.flush()
        # By this hook, `faulthandler_timeout` and pytest-timeout learn that a person has taken over.
        self._config.hook.pytest_enter_pdb(config=self._config, pdb=pdb.Pdb(readrc=False))
        keyboard = Keyboard(self._worker.secrets.text)
        with keyboard.catching_ctrl_c():
            yield keyboard

    def _open(self, stop: Stop, keyboard: Keyboard) -> None:
        result = replace(stop.result, workspace="")
        if stop.earlier_page:
            result = replace(result, path=posixpath.normpath(f"{result.path}/../{stop.earlier_page}"))
        name = stop.step.name.removeprefix(f"{stop.earlier_page}::")
        keyboard.say(f"\n--site-debug: the step {name} of {result.path} did not pass ({result.status}).\n")
        keyboard.say(f"{describe(result)}\n")

        def run() -> None:
            shell = DebugShell(stop, keyboard)
            self._worker.listener = shell.show_activity
            try:
                shell.run()
            finally:
                self._worker.listener = None

        if failure := failure_in(run, self._worker.selection.project.root):
            keyboard.say(f"guidecheck: The debug shell cannot go on. {failure.message}")
