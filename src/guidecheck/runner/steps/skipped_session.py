"""Keeps the steps that are meant for an interactive session off the login node, when that session was not opened."""

import shlex
from collections.abc import Iterable

from guidecheck.plan import Command, Step
from guidecheck.plan.by_hand import adapt
from guidecheck.plan.infer.commands import commands_in
from guidecheck.regex import lazy_regex
from guidecheck.results import Status
from guidecheck.runner.failure import Failure
from guidecheck.runner.session import SiteSession

LEAVES = ("exit", "logout")
LOGS_OUT = lazy_regex(r"\s*(exit|logout)\s*(#.*)?")


class SkippedSession:
    """Follows a page that was written to be run, and so says where it leaves each session.

    `PromptKeeper` does the same work for an unedited page.
    """

    def __init__(self) -> None:
        #: The step that should have opened the session in which the reader now is, and why it did not.
        self._opener = self._reason = ""

    def note_refused(self, step: Step, reason: str) -> None:
        """Take note of a step that is not run at all."""
        for text in [command.source for command in step.commands] or [step.block.text]:
            for words in commands_in(text):
                if words[0] in LEAVES:
                    self._opener = ""
                elif adapt(shlex.join(words), ()).opens_session and "python" not in words[-1]:
                    self._opener, self._reason = step.name, reason

    def note_withheld(self, step: Step, opener: Command) -> None:
        """Take note of a step that has stopped at a session which is over the site's limits."""
        if not _leaves(command for command in step.commands if command.line > opener.line):
            self._opener, self._reason = step.name, "limits"

    def admit(self, step: Step) -> None:
        """Raise Failure if the step is meant for a session that is not open."""
        if opener := self._opener:
            self._opener = "" if _leaves(step.commands) else opener
            message = f"It belongs in the session that {opener} did not open."
            raise Failure(Status.UNCHECKED, message, reason=self._reason or "limits")

    def depth_for(self, command: Command, session: SiteSession) -> int:
        """Return the depth of the shell that the command is typed at, which is where the page has left it."""
        return session.shell.depth


def _leaves(commands: Iterable[Command]) -> bool:
    return any(LOGS_OUT.fullmatch(command.text) for command in commands)
