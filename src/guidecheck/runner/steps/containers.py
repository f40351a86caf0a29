"""Keeps a page's commands on the right side of a container's prompt, and reports what was done to its containers."""

import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass

from guidecheck.errors import SiteError
from guidecheck.plan import Command, Step
from guidecheck.plan.infer.commands import commands_in
from guidecheck.regex import lazy_regex
from guidecheck.results import Status
from guidecheck.runner.failure import Failure
from guidecheck.runner.session import SiteSession
from guidecheck.runner.steps.skipped_session import LOGS_OUT
from guidecheck.schedulers import Role, commands_for
from guidecheck.shell import quote, write_command
from guidecheck.syntax.containers import MENTION, PROGRAMS

_OUTSIDE = {*PROGRAMS, *commands_for(Role.SUBMIT | Role.CANCEL | Role.LOOK)}
_MAKES_AN_IMAGE = lazy_regex(rf"(?:{'|'.join(PROGRAMS)})\b.*\s(?:pull|build)\s")
# By the words that wrapper.sh and enter.sh leave.
_ADAPTATIONS = {
    "home": "the container's home is the page's, not the account's",
    "CACHEDIR": "the cache of images is kept in the workspace",
    "TMPDIR": "the container's temporary files are kept in the workspace",
}
_REFUSALS = {
    "binds": ("The site lets no user bind a folder, so the container would have the account's real home.", "outside"),
    "instances": ("This Singularity would stop the account's own instances too. Name the instance.", "outside"),
    "bash": ("The image has no bash, without which its prompt cannot be followed.", "terminal"),
}


def _mentions_one(step: Step) -> bool:
    saved = step.file.data.decode(errors="replace") if step.file else ""
    return any(map(MENTION.search, [*(command.text for command in step.commands), saved]))


@dataclass
class _Visit:
    """Tracks the reader's stay at one container's prompt."""

    opener: Step
    #: Whether the page has shown that prompt, and so tells it from the site's.
    shows_prompt: bool = False


class Containers:
    """Looks after the containers of one way through a page."""

    def __init__(self, steps: Sequence[Step] = ()) -> None:
        self._steps = steps
        self.are_used = any(map(_mentions_one, steps))
        #: Set while the reader would be in a container, whether or not our shell is.
        self._visit: _Visit | None = None

    def prepare(self, session: SiteSession) -> None:
        """Tell wrapper.sh which folders are the page's."""
        if self.are_used:
            folders = "".join(f"{folder}\n" for folder in session.workspace.writable)
            command = write_command(quote(f"{session.workspace.state}/writable"), folders)
            session.connection.relay.check(command, "write in the workspace")

    def stop_instances(self, session: SiteSession) -> None:
        """Stop the instances that the page has left running on the login node. Those of a job end with it."""
        if self.are_used:
            listed = f'{quote(session.workspace.state)}/instances."$HOSTNAME"'
            with suppress(SiteError):
                session.connection.run(f'[[ ! -e {listed} ]] || "$BASH" {listed}', patient=False)

    def must_leave_for(self, step: Step, command: Command, session: SiteSession) -> bool:
        """Return whether the shell is in a container, and the command is meant for outside it. Pages omit `exit`."""
        return session.shell.in_container and (not self._visit or self._is_outside(step, command))

    def admit(self, step: Step, command: Command, session: SiteSession) -> None:
        """Raise Failure if the command is for a container that is not open, or opens an image of the reader's own."""
        if self._is_outside(step, command):
            self._visit = None
        if not session.shell.in_container and (self._visit or command.prompt == "container"):
            cause = f"{self._visit.opener.name} did not open" if self._visit else "no earlier command has opened"
            message = f"It is typed at the prompt of a container that {cause}."
            raise Failure(Status.UNCHECKED, message, command.line, reason="earlier" if self._visit else "terminal")
        if self._stands_for_any(command) and session.capture(f"test -e {quote(command.image)}").status:
            message = f"There is no {command.image}, and nothing on the page makes it: it is the reader's own image."
            raise Failure(Status.UNCHECKED, message, command.line, reason="template")

    def note_typed(self, step: Step, command: Command, session: SiteSession) -> None:
        """Take note of where a command that has run has left the reader."""
        if not session.shell.in_container:
            self._visit = None
        elif command.opens_container:
            self._visit = _Visit(step)
        elif self._visit:
            self._visit.shows_prompt |= command.prompt == "container"

    def note_unfinished(self, step: Step) -> None:
        """Take note of where a step that did not pass would have left the reader."""
        for command in step.commands:
            if LOGS_OUT.fullmatch(command.text) or self._is_outside(step, command):
                self._visit = None
            if command.opens_container:
                self._visit = _Visit(step)
            elif self._visit:
                self._visit.shows_prompt |= command.prompt == "container"

    def _is_outside(self, step: Step, command: Command) -> bool:
        """Return whether a command shows that the reader is no longer in the container."""
        visit = self._visit
        if not visit or command.prompt == "container" or command.python or LOGS_OUT.fullmatch(command.text):
            return False
        names = {words[0] for words in commands_in(command.source)}
        # A container may have modules of its own.
        is_later = step.block.place.section != visit.opener.block.place.section
        is_the_sites = bool(names & _OUTSIDE or (is_later and names & {"module", "ml"})) or command.opens_container
        return is_the_sites or (command.prompt == "site" and visit.shows_prompt)

    def _stands_for_any(self, command: Command) -> bool:
        """Return whether the command opens an image by a plain relative name that the page cannot have made."""
        if not re.fullmatch(r"[\w.][\w./-]*", command.image):
            return False
        others = (each for step in self._steps for each in step.commands if each.line < command.line)
        name = command.image.rpartition("/")[2]
        return not any(_MAKES_AN_IMAGE.search(each.text) or (name in each.text and not each.image) for each in others)

    def reviewed(self, session: SiteSession, failure: Failure | None, adaptations: list[str]) -> Failure | None:
        """Return a step's failure, or why one of its containers could not be followed. Add to its adaptations."""
        noted = []
        if self.are_used and session.connection.relay.link.is_open:
            log = quote(f"{session.workspace.state}/containers.log")
            with suppress(SiteError):
                noted = session.connection.run(f"[[ -e {log} ]] && sort -u {log} && rm {log}").stdout.split()
        adaptations += [text for word, text in _ADAPTATIONS.items() if word in noted]
        for word, (message, reason) in _REFUSALS.items():
            if word in noted:
                line = failure.line if failure else None
                return Failure(Status.UNCHECKED, message, line, reason=reason)
        return failure
