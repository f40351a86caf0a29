"""Keeps an unedited page at the reader's prompt, though it goes on after steps that did not pass."""

from collections.abc import Sequence

from guidecheck.plan import Command, Step
from guidecheck.plan.infer import commands
from guidecheck.regex import lazy_regex
from guidecheck.results import Status
from guidecheck.runner.failure import Failure
from guidecheck.runner.session import SiteSession
from guidecheck.runner.steps import allocations
from guidecheck.runner.steps.skipped_session import LEAVES
from guidecheck.schedulers import Role, command_pattern, commands_for

# These do no work to speak of, so they may run on the login node whichever prompt the page meant.
_LIGHT = lazy_regex(
    r"module|ml|cd|mkdir|touch|cp|mv|ln|chmod|export|unset|source|\.|__gc_edit|sleep|"
    + command_pattern(Role.BATCH | Role.CANCEL | Role.MANAGE)
)


class PromptKeeper:
    """Tracks which session the reader would be in, on one way through a page."""

    def __init__(self) -> None:
        #: The step that should have opened the session in which the reader now is.
        self._unopened: Step | None = None
        self._is_in_session = False
        self._must_leave = False

    def note(self, step: Step, session: SiteSession | None, is_whole: bool) -> None:
        """Take note of where a step has left the reader. `is_whole` says that it ran to its end."""
        was_in_session, self._is_in_session = self._is_in_session, bool(session and allocations.held(session))
        if is_whole or (step.refusal and step.refusal.reason == "example"):
            return
        if was_in_session and not self._is_in_session:
            self._unopened = step
        for words in _words(step.commands):
            if words[0] in LEAVES:
                self._unopened, self._must_leave = None, self._is_in_session
            elif commands.opens_session(words):
                self._unopened = None if self._is_in_session and not was_in_session else step

    def note_withheld(self, step: Step, opener: Command) -> None:
        """Do nothing, since `note` sees for itself that the session is not held."""

    def admit(self, step: Step) -> None:
        """Raise Failure if the step is meant for a session that is not open. It must not run on the login node."""
        opener = self._unopened
        if not opener or step.is_lone_job:
            return
        is_later = step.block.place.section > opener.block.place.section
        for words in _words(step.commands):
            if commands.opens_session(words):
                self._unopened = None
                return
            if not (is_later and (_LIGHT.fullmatch(words[0]) or commands.only_looks(words))):
                break
        else:
            if not any(command.python for command in step.commands):
                return
        raise Failure(Status.UNCHECKED, f"It belongs in the session that {opener.name} did not open.", reason="earlier")

    def depth_for(self, command: Command, session: SiteSession) -> int:
        """Return the depth to go back to before the command. Pages show several ways in, and seldom the way out."""
        held, must_leave, self._must_leave = allocations.held(session), self._must_leave, False
        opener = next((words for words in _words([command]) if commands.opens_session(words)), None)
        if opener and opener[0] in commands_for(Role.LAUNCH):
            # srun is how one gets from salloc's shell to its node.
            held = [job for job in held if not (job.request and job.request.command in commands_for(Role.ALLOCATE))]
        return (held[0].depth or 1) - 1 if held and (opener or must_leave) else session.shell.depth


def _words(typed: Sequence[Command]) -> list[list[str]]:
    return [words for command in typed if not command.python for words in commands.commands_in(command.source)]
