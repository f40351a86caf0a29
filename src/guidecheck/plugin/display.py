"""Prints a line for each result and, on a terminal, a live list of what is running or queued."""

import json
import os
import sys
import time
from collections.abc import Generator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

import pytest

from guidecheck.plugin.recap import COLOURS
from guidecheck.plugin.signals import Interrupted
from guidecheck.results import Result
from guidecheck.secrecy import masked

if TYPE_CHECKING:
    from rich.live import Live
    from rich.text import Text


class Display:
    """Replaces pytest's progress output, except with -v or -q."""

    def __init__(self, config: pytest.Config, scratch: Path) -> None:
        self._config, self._scratch = config, scratch
        self._is_on = config.get_verbosity() == 0
        self.is_live = self._is_on and sys.stdout.isatty() and os.environ.get("TERM") != "dumb"
        self._live: Live | None = None
        self._total = self._done = 0

    @property
    def _reporter(self) -> pytest.TerminalReporter | None:
        return self._config.pluginmanager.get_plugin("terminalreporter")

    @pytest.hookimpl(optionalhook=True)
    def pytest_xdist_node_collection_finished(self, ids: Sequence[str]) -> None:
        self._total = len(ids)

    def pytest_collection_finish(self, session: pytest.Session) -> None:
        self._total = len(session.items)

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_logstart(self) -> None:
        if self._is_on and self._reporter:
            self._reporter.showfspath = False
            self._reporter._show_progress_info = False
        if self._is_on and self.is_live and not self._live:
            from rich.console import Console
            from rich.live import Live

            print(flush=True)
            # pytest points descriptor 1 elsewhere while an item runs.
            stdout = os.fdopen(os.dup(1), "w", errors="replace")
            console = Console(file=stdout, width=os.get_terminal_size(1).columns or 80)
            self._live = Live(
                console=console,
                get_renderable=self._render,
                transient=True,
                redirect_stdout=False,
                redirect_stderr=False,
            )
            self._live.start()

    @pytest.hookimpl(wrapper=True)
    def pytest_report_teststatus(self) -> Generator[None, tuple[str, str, str], tuple[str, str, str]]:
        status = yield
        return (status[0], "", "") if self._is_on else status

    def add(self, result: Result) -> None:
        self._done += 1
        if not self._is_on:
            return
        word, colour = f"{result.status:<9}", COLOURS.get(result.status, "yellow")
        duration = f"  ({result.seconds:.0f} s)" if result.seconds >= 1 else ""
        rest = f" {masked(result.id)}{duration}" + "  flaky" * result.flaky
        if self._live:
            from rich.text import Text

            self._live.console.print(Text.assemble((word, colour), rest), soft_wrap=True)
        elif self._reporter:
            self._reporter.write_line(self._config.get_terminal_writer().markup(word, **{colour: True}) + rest)
            self._reporter.flush()

    def stop(self) -> None:
        self._is_on = False
        live, self._live = self._live, None
        if live:
            # The terminal may be gone, and that must not keep jobs from being cancelled.
            with suppress(OSError), live.console.file:
                live.stop()

    @pytest.hookimpl(tryfirst=True)
    def pytest_keyboard_interrupt(self, excinfo: pytest.ExceptionInfo[BaseException]) -> None:
        self.stop()
        if self._reporter and isinstance(excinfo.value, Interrupted):
            with suppress(OSError):
                self._reporter.write_line("Stopping, and cancelling any open jobs.")

    def _render(self) -> "Text":
        from rich.text import Text

        text, running = Text(no_wrap=True, overflow="ellipsis"), 0
        for path in sorted(self._scratch.glob("activity-*")):
            with suppress(OSError, ValueError):
                nodeid, since, activity = json.loads(path.read_bytes())
                if nodeid:
                    running += 1
                    nodeid, activity = masked(nodeid), masked(activity)
                    word = "queued" if "queued" in activity or "waiting" in activity else "running"
                    text.append(f"{word:<9}", "cyan").append(f" {nodeid}  ({time.time() - since:.0f} s)\n")
                    text.append(f"{'':<9} {activity}\n" * bool(activity), "dim")
        pending = max(self._total - self._done - running, 0)
        return text.append(f"{self._done} of {self._total} done, {pending} to come", "dim")
