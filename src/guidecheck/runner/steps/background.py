"""Sees through what a step has put in the background, as with `sbatch job.sh &`."""

import time
from collections.abc import Iterator
from contextlib import contextmanager

from guidecheck.plan import Command, Step
from guidecheck.regex import lazy_regex
from guidecheck.runner.failure import Failure
from guidecheck.runner.shims.monitor import StepMonitor
from guidecheck.runner.steps.context import PageContext
from guidecheck.runner.steps.faults.statement import statement_failure
from guidecheck.schedulers import Role, command_pattern
from guidecheck.shell import Output
from guidecheck.syntax.statements import understood, walk

# What a subshell or a script leaves behind is not among the shell's jobs, so it is given this long to call.
_GRACE = 0.5
_AMPERSAND = lazy_regex(r"(?<![&|>])&(?![&>])")
_SUBMITS = lazy_regex(rf"\b{command_pattern(Role.SUBMIT | Role.SESSION)}\b")


class Background:
    def __init__(self, page: PageContext, monitor: StepMonitor) -> None:
        self._page, self._session, self._monitor = page, page.session, monitor
        self._processes: set[str] = set()
        self._is_used = False

    @contextmanager
    def watching(self, text: str) -> Iterator[None]:
        """Note the processes that a statement starts in order to submit. Others, such as servers, are not awaited."""
        if self._session.shell.in_python or not self._submits_in_background(text):
            yield
            return
        self._is_used = True
        before = self._running()
        yield
        self._processes |= self._running() - before

    def settle(self, wait: bool) -> None:
        """Wait until those processes have ended or, with wait=false, until they are only waiting for their jobs."""
        if not self._is_used:
            return
        shell, tracker = self._session.shell, self._session.tracker
        quiet_since = time.monotonic()
        while shell.is_open:
            if shell.calls:
                quiet_since = time.monotonic()
            self._monitor()
            if time.monotonic() - quiet_since > _GRACE and not shell.calls:
                waiting = sum(job.is_submitting and job.step == tracker.step for job in tracker.jobs)
                if len(self._processes & self._running()) <= (0 if wait else waiting):
                    break
                quiet_since = time.monotonic()
            shell.relay.wait(lambda: bool(shell.calls), 0.1)

    def failure(self, step: Step, is_last: bool, output: Output) -> Failure | None:
        """Return the failure of a command in the background that fails at once. A later one falls to a later step."""
        page, shell = self._page, self._session.shell
        is_new = any(_AMPERSAND.search(command.text) for command in step.commands if not command.python)
        page.has_background |= is_new
        is_due = step.annotation.strict and (is_new or (is_last and page.has_background))
        if not is_due or not shell.is_open or shell.in_python:
            return None
        outcome = shell.linger(output, self._monitor)
        whole = Command("", step.block.line, "")
        return statement_failure(page, step, whole, outcome, str(output)) if outcome.failed else None

    def _running(self) -> set[str]:
        shell = self._session.shell
        if not shell.is_open or shell.in_python:
            return set()
        return set(shell.capture('for p in $(jobs -p); do kill -0 "$p" && echo "$p"; done').stdout.split())

    def _submits_in_background(self, text: str) -> bool:
        texts = [text, *(script for name, script in self._page.scripts if name in text)]
        if not any("&" in each for each in texts):
            return False
        if not any(map(_SUBMITS.search, texts)):
            return False
        tops = (top for each in texts if "&" in each for top in understood(each))
        return any(node.next_sibling and node.next_sibling.type == "&" for top in tops for node in walk(top))
