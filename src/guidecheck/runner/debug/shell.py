"""Reads a user's commands and runs them in the page's own shell, in the state in which the step failed."""

import itertools
import re
import time
from contextlib import suppress

from guidecheck.errors import SiteError
from guidecheck.plan import Command
from guidecheck.plan.by_hand import adapt
from guidecheck.regex import lazy_regex
from guidecheck.runner.debug.briefing import briefing, prompt
from guidecheck.runner.debug.job_monitor import DebugJobs
from guidecheck.runner.debug.keyboard import CtrlC, Keyboard
from guidecheck.runner.debug.screen import needs_screen, run_on_screen
from guidecheck.runner.failure import Failure
from guidecheck.runner.steps import allocations
from guidecheck.runner.steps.faults.syntax_check import checked
from guidecheck.runner.steps.stop import Stop
from guidecheck.schedulers import announces_a_job
from guidecheck.shell import Output, SessionLost, Timer, quote
from guidecheck.shell.output import Echo
from guidecheck.syntax.lexer import CommandReader
from guidecheck.syntax.python import is_unfinished_python

_EXIT = lazy_regex(r"\s*(exit|logout)(\s+\d+)?\s*;?\s*(#.*)?")
#: How many seconds may pass before Ctrl-C is noticed.
_POLL_INTERVAL = 0.1


class DebugShell:
    """Opens the page's session, if no step has, and runs commands in it. Raises SiteError if the site is lost."""

    def __init__(self, stop: Stop, keyboard: Keyboard) -> None:
        self._stop, self._keyboard = stop, keyboard
        self._page = stop.enter()
        self._session = self._page.session
        self._jobs = DebugJobs(self._page, stop.step.annotation.walltime)
        self._numbers = itertools.count(1)
        #: The depth of the page's own shell. `exit` there ends the debugging, and not the page's session.
        self._base_depth = 0
        self._activity = ""
        self._is_running = False

    def run(self) -> None:
        """Run commands until the user leaves, then put the shell back where the cleanup steps expect it."""
        session, stop = self._session, self._stop
        self._page.is_queue_checked, stop.is_astray = False, True
        held, folder = allocations.held(session), session.shell.cwd
        if stop.has_lost_allocation:
            lost = [job.depth for job in session.tracker.jobs if job.depth and job.is_judged]
            self._jobs.leave_to(lost[-1] - 1 if lost else session.shell.depth)
        self._base_depth = session.shell.depth - session.shell.in_python
        self._prepare_prompt()
        for line in briefing(stop, session):
            self._keyboard.say(line)
        while self._read_and_run():
            self._prepare_prompt()
        if stop.is_touched:
            self._jobs.leave_to(self._base_depth)
        self._jobs.close()
        self._show_messages()
        if stop.is_touched and session.shell.is_open and not self._go_to(folder):
            return
        session.shell.cwd = folder
        stop.is_astray = any(job not in allocations.held(session) for job in held)

    def show_activity(self, activity: str) -> None:
        """Show why a command is held up, and let Ctrl-C end the wait."""
        if self._is_running and activity.startswith("waiting"):
            if activity != self._activity:
                self._keyboard.say(f"guidecheck: {activity}")
            self._activity = activity
            self._keyboard.check()

    def _read_and_run(self) -> bool:
        """Read one command and run it. Return whether to read another."""
        shell, depth = self._session.shell, self._session.shell.depth
        try:
            text = self._read()
        except CtrlC:
            return True
        if text is None and not self._keyboard.is_terminal:
            return False
        if text is None or _EXIT.fullmatch(text):
            if shell.depth <= self._base_depth:
                return False
            text = "exit()" if shell.in_python else "exit 0"
        if not text.strip():
            return True
        self._prepare_prompt()
        if shell is not self._session.shell or shell.depth != depth:
            self._keyboard.say("guidecheck: That was not run, since the prompt that it was typed at has gone.")
            return True
        self._stop.is_touched = True
        self._try(text)
        return not shell.was_left

    def _read(self) -> str | None:
        """Return a whole command, which may take several lines, or None at the end of the input."""
        lines: list[str] = []
        reader, in_python, prompt_text = CommandReader(), self._session.shell.in_python, prompt(self._session)
        while (line := self._keyboard.read(prompt_text, self._jobs.idle, self._complete)) is not None:
            lines.append(line)
            if not (is_unfinished_python("\n".join(lines)) if in_python else reader.wants_more(line)):
                break
            prompt_text = "... " if in_python else "> "
        return "\n".join(lines) if lines else None

    def _try(self, text: str) -> None:
        """Run a command. If something stops it, queue a message and keep the shell going."""
        spared, was_in_python = self._jobs.waited_for(), self._session.shell.in_python
        self._is_running, self._activity = True, ""
        try:
            self._run(text)
        except (CtrlC, Failure, SiteError) as error:
            self._is_running = False
            self._jobs.messages += [str(error)] * (not isinstance(error, CtrlC))
            if was_in_python and not self._session.shell.in_python and not isinstance(error, SessionLost):
                self._jobs.messages.append("Python was ended with that statement.")
            self._jobs.abandon(spared)
        finally:
            self._is_running = False

    def _run(self, text: str) -> None:
        session, shell, jobs = self._session, self._session.shell, self._jobs
        if not shell.in_python:
            checked([Command(text, 1, text)], session.connection.relay)
            if needs_screen(text.strip(), self._keyboard.is_terminal):
                if not self._keyboard.is_terminal:
                    raise SiteError("An editor needs a terminal. Use sed, or a here-document.")
                run_on_screen(text.strip(), session, self._idle)
                return
            text = self._adapted(text)
        depth, known, printed = shell.depth, len(jobs.own), Echo(self._keyboard.write)
        jobs.monitor.line = number = -next(self._numbers)
        shell.begin_step()
        shell.drop_errexit()  # Otherwise a typo would end the shell.
        outcome = shell.run(text, printed, self._poll, strict=False)
        if shell.depth > depth:
            allocations.note_depth(session, number)
        elif outcome.status and not shell.in_python:
            self._keyboard.say(f"[status {outcome.status}]")
        if len(jobs.own) == known and announces_a_job(bytes(printed)):
            jobs.adopt()

    def _adapted(self, text: str) -> str:
        """Return the text adapted as for a step, except that `tail -f` is left for the user to watch and end."""
        adapted = adapt(text, self._session.site.hosts)
        if adapted.unchecked or adapted.edits_file:
            why = adapted.unchecked or "Give an editor a line of its own."
            raise SiteError(f"Not run in a page's shell. {why}")
        if adapted.follows and self._keyboard.is_terminal:
            return text
        while adapted.follows and any(job.is_open and job.depth is None for job in self._jobs.own):
            self._keyboard.check()
            self._idle()
        self._jobs.messages += adapted.adaptations
        return adapted.text

    def _poll(self) -> float:
        self._keyboard.check()
        return min(self._jobs.monitor(), _POLL_INTERVAL)

    def _idle(self) -> None:
        self._jobs.idle()
        time.sleep(_POLL_INTERVAL)

    def _prepare_prompt(self) -> None:
        """Make sure that a shell is at its prompt, and show what has happened since the last one."""
        session = self._session
        self._jobs.idle()
        if session.shell.is_open and session.shell.lost_depth is not None:
            with suppress(SessionLost):
                session.shell.run("", Output(), self._jobs.monitor)
        if not session.shell.is_open:
            folder = session.shell.cwd
            session.login()
            self._go_to(folder)
            self._jobs.messages.append(
                "The page's shell has ended, and its variables and modules with it. This is a new login in its home."
            )
        self._jobs.review()
        self._base_depth = min(self._base_depth, session.shell.depth)
        self._show_messages()

    def _show_messages(self) -> None:
        for line in dict.fromkeys(self._jobs.messages):
            self._keyboard.say(f"guidecheck: {line}")
        self._jobs.messages.clear()

    def _go_to(self, folder: str) -> bool:
        return not self._session.shell.run(f"builtin cd {quote(folder)}", Output(), Timer(60).check).failed

    def _complete(self, start: str, is_command: bool) -> list[str]:
        """Return the site's commands, variables or files whose names begin with `start`."""
        shell = self._session.shell
        if shell.in_python or not shell.is_open:
            return []
        if re.fullmatch(r"\$\w*", start):
            listing = f"compgen -v -P '$' -- {quote(start[1:])}"
        elif is_command and "/" not in start:
            listing = f"compgen -c -- {quote(start)}"
        else:
            listing = f"compgen -d -S / -- {quote(start)}; compgen -f -- {quote(start)}"
        try:
            names = set(shell.capture(listing, timeout=10).stdout.splitlines())
        except SiteError:
            return []
        return sorted(name for name in names if f"{name}/" not in names and "__gc_" not in name)
