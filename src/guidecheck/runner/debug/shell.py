"""Reads a person's commands, and types them in the page's own shell, so that they meet the very state that failed."""

import codeop
import itertools
import re
import time
import warnings
from contextlib import suppress

from guidecheck.errors import SiteError
from guidecheck.plan import Command
from guidecheck.plan.by_hand import adapt
from guidecheck.runner.debug.briefing import briefing, prompt
from guidecheck.runner.debug.console import Console, CtrlC
from guidecheck.runner.debug.job_monitor import Minder
from guidecheck.runner.debug.screen import needs_screen, run_on_screen
from guidecheck.runner.failure import Failure
from guidecheck.runner.steps import allocations
from guidecheck.runner.steps.stop import Stop
from guidecheck.runner.steps.syntax_check import checked
from guidecheck.shell import Output, SessionLost, Timer, quote
from guidecheck.shell.output import Echo
from guidecheck.syntax.lexer import CommandReader

_LEAVES = re.compile(r"\s*(exit|logout)(\s+\d+)?\s*;?\s*(#.*)?")
#: How many seconds may pass before Ctrl-C is noticed.
_BEAT = 0.1


class DebugShell:
    """Making one opens the page's session if no step has. That, and `run`, raise SiteError if the site is lost."""

    def __init__(self, stop: Stop, console: Console) -> None:
        self._stop, self._console = stop, console
        self._page = stop.enter()
        self._session = self._page.session
        self._minder = Minder(self._page, stop.step.annotation.walltime)
        self._numbers = itertools.count(1)
        #: The depth of the page's own shell. `exit` there ends the debugging, and not the page's session.
        self._floor = 0
        self._activity = ""
        self._is_running = False

    def run(self) -> None:
        """Take commands until the person leaves. Then put the shell back where the steps that clean up expect it."""
        session, stop = self._session, self._stop
        self._page.is_queue_checked, stop.is_astray = False, True
        held, folder = allocations.held(session), session.shell.cwd
        if stop.has_lost_allocation:
            lost = [job.depth for job in session.tracker.jobs if job.depth and job.is_judged]
            self._minder.leave_to(lost[-1] - 1 if lost else session.shell.depth)
        self._floor = session.shell.depth - session.shell.in_python
        self._settle()
        for line in briefing(stop, session):
            self._console.say(line)
        while self._take_one():
            self._settle()
        if stop.is_touched:
            self._minder.leave_to(self._floor)
        self._minder.close()
        self._tell_news()
        if stop.is_touched and session.shell.is_open and not self._go_to(folder):
            return
        session.shell.cwd = folder
        stop.is_astray = any(job not in allocations.held(session) for job in held)

    def tell(self, activity: str) -> None:
        """Show why a command is held up, and let Ctrl-C end the wait."""
        if self._is_running and activity.startswith("waiting"):
            if activity != self._activity:
                self._console.say(f"guidecheck: {activity}")
            self._activity = activity
            self._console.check()

    def _take_one(self) -> bool:
        """Read one command and run it. Return whether the person stays."""
        shell, depth = self._session.shell, self._session.shell.depth
        try:
            text = self._read()
        except CtrlC:
            return True
        if text is None and not self._console.is_terminal:
            return False
        if text is None or _LEAVES.fullmatch(text):
            if shell.depth <= self._floor:
                return False
            text = "exit()" if shell.in_python else "exit 0"
        if not text.strip():
            return True
        self._settle()
        if shell is not self._session.shell or shell.depth != depth:
            self._console.say("guidecheck: That was not run, since the prompt that it was typed at has gone.")
            return True
        self._stop.is_touched = True
        self._try(text)
        return not shell.was_left

    def _read(self) -> str | None:
        """Return a whole command, which may take several lines, or None at the end of the input."""
        lines: list[str] = []
        reader, in_python, asking = CommandReader(), self._session.shell.in_python, prompt(self._session)
        while (line := self._console.read(asking, self._minder.idle, self._complete)) is not None:
            lines.append(line)
            if not (_is_open_python(lines) if in_python else reader.wants_more(line)):
                break
            asking = "... " if in_python else "> "
        return "\n".join(lines) if lines else None

    def _try(self, text: str) -> None:
        """Run a command. Whatever stops it is told, and the shell goes on."""
        spared, was_in_python = self._minder.waited_for(), self._session.shell.in_python
        self._is_running, self._activity = True, ""
        try:
            self._run(text)
        except (CtrlC, Failure, SiteError) as error:
            self._is_running = False
            self._minder.news += [str(error)] * (not isinstance(error, CtrlC))
            if was_in_python and not self._session.shell.in_python and not isinstance(error, SessionLost):
                self._minder.news.append("Python was ended with that statement.")
            self._minder.abandon(spared)
        finally:
            self._is_running = False

    def _run(self, text: str) -> None:
        session, shell, minder = self._session, self._session.shell, self._minder
        if not shell.in_python:
            checked([Command(text, 1, text)], session.connection.relay)
            if needs_screen(text.strip(), self._console.is_terminal):
                if not self._console.is_terminal:
                    raise SiteError("An editor needs a terminal. Use sed, or a here-document.")
                run_on_screen(text.strip(), session, self._rest)
                return
            text = self._adapted(text)
        depth, known, printed = shell.depth, len(minder.own), Echo(self._console.write)
        minder.monitor.line = number = -next(self._numbers)
        shell.begin_step()
        shell.drop_errexit()  # Or a slip of the finger would end the shell.
        outcome = shell.run(text, printed, self._attend, strict=False)
        if shell.depth > depth:
            allocations.note_depth(session, number)
        elif outcome.status and not shell.in_python:
            self._console.say(f"[status {outcome.status}]")
        if len(minder.own) == known and b"Submitted batch job" in bytes(printed):
            minder.adopt()

    def _adapted(self, text: str) -> str:
        """Return the text as a step would have it, but that a person can watch `tail -f`, and end it."""
        adapted = adapt(text, self._session.site.hosts)
        if adapted.unchecked or adapted.edits_file:
            why = adapted.unchecked or "Give an editor a line of its own."
            raise SiteError(f"Not run in a page's shell. {why}")
        if adapted.follows and self._console.is_terminal:
            return text
        while adapted.follows and any(job.is_open and job.depth is None for job in self._minder.own):
            self._console.check()
            self._rest()
        self._minder.news += adapted.adaptations
        return adapted.text

    def _attend(self) -> float:
        self._console.check()
        return min(self._minder.monitor(), _BEAT)

    def _rest(self) -> None:
        self._minder.idle()
        time.sleep(_BEAT)

    def _settle(self) -> None:
        """Make sure of a prompt to type at, and tell what has happened since the last one."""
        session = self._session
        self._minder.idle()
        if session.shell.is_open and session.shell.lost_depth is not None:
            with suppress(SessionLost):
                session.shell.run("", Output(), self._minder.monitor)
        if not session.shell.is_open:
            folder = session.shell.cwd
            session.login()
            self._go_to(folder)
            self._minder.news.append(
                "The page's shell has ended, and its variables and modules with it. This is a new login in its home."
            )
        self._minder.review()
        self._floor = min(self._floor, session.shell.depth)
        self._tell_news()

    def _tell_news(self) -> None:
        for line in dict.fromkeys(self._minder.news):
            self._console.say(f"guidecheck: {line}")
        self._minder.news.clear()

    def _go_to(self, folder: str) -> bool:
        return not self._session.shell.run(f"builtin cd {quote(folder)}", Output(), Timer(60).check).failed

    def _complete(self, start: str, is_command: bool) -> list[str]:
        """Return the names of the commands, variables or files on the site that begin so."""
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


def _is_open_python(lines: list[str]) -> bool:
    """Return whether Python would ask for another line. The site's own reports any error."""
    try:
        with warnings.catch_warnings(action="ignore"):
            return codeop.compile_command("\n".join(lines)) is None
    except (SyntaxError, ValueError, OverflowError):
        return False
