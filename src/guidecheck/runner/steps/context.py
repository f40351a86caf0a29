"""Holds what the steps of one page share while it is followed."""

import posixpath
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from itertools import islice

from guidecheck.blocks.writes import PredictedWrites, here_scripts
from guidecheck.pages import Block
from guidecheck.plan import JOB_ID, Command, Plan, Step
from guidecheck.regex import lazy_regex
from guidecheck.results import Status
from guidecheck.runner.failure import Failure
from guidecheck.runner.session import SiteSession
from guidecheck.runner.steps.containers import Containers
from guidecheck.runner.steps.faults.syntax_check import PageSyntax
from guidecheck.runner.steps.job_ids import JobIds
from guidecheck.schedulers import Role, command_pattern
from guidecheck.syntax.instrument import Instrumented

_BYPASSES = lazy_regex(rf"/{command_pattern(Role.BATCH, supported=True)}\b|\bPATH=|env -")


@dataclass
class PageContext:
    session: SiteSession
    plan: Plan
    containers: Containers = field(default_factory=Containers)
    syntax: PageSyntax = field(default_factory=PageSyntax)
    #: The paths of the files that its blocks have written.
    written: list[str] = field(default_factory=list)
    #: Whether anything has run since the queue was last searched for jobs that got past the shims.
    is_queue_checked: bool = True
    #: Whether a statement has put a command in the background.
    has_background: bool = False
    #: Whether a step has run that is allowed to fail.
    has_meant_failure: bool = False
    #: What the statements that list the queue printed when they were typed ahead, by their step's name and line.
    typed_ahead: dict[tuple[str, int], bytes] = field(default_factory=dict)
    #: What has been prepared for the next step while this one ran.
    predicted: dict[str, PredictedWrites] = field(default_factory=dict)
    instrumented: dict[tuple[str, Command, str], Instrumented] = field(default_factory=dict)
    _texts: list[tuple[list[int], str]] = field(default_factory=list)

    def __post_init__(self) -> None:
        self.ids = JobIds(self.session.tracker.jobs)
        self._places = {step.name: place for place, step in enumerate(self.plan.steps)}
        self.scripts = list(self._scripts())
        commands = [command.text for step in self.plan.steps for command in step.commands if not command.python]
        saved = [(step.file.name, step.file.data.decode(errors="replace")) for step in self.plan.steps if step.file]
        files = [text for _, text in saved]
        self.session.scripts.learn(commands, saved)
        #: Whether a job might be submitted in a way that no shim sees.
        self.may_bypass = any(map(_BYPASSES.search, (*commands, *files)))
        #: Whether a command might be run without the variables that lead a shim to us.
        self.may_lose_link = any(re.search(r"\benv(?: +-|\s*=)|\bexec -c", text) for text in (*commands, *files))

    @cached_property
    def is_sound(self) -> bool:
        """Return whether the whole page is well formed, so that no step need be checked by itself."""
        return self.syntax.is_sound(self.plan, self.session.connection.relay)

    def saved_before(self, step: Step) -> dict[str, str]:
        """Return the texts of the files that the steps before this one save, by their base names."""
        texts: dict[str, str] = {}
        for other, saved in self._savers:
            if self._places[other.name] >= self._places[step.name] + step.is_lone_job:
                break
            texts |= saved
        return texts

    @cached_property
    def _savers(self) -> list[tuple[Step, dict[str, str]]]:
        return [(step, saved) for step in self.plan.steps if (saved := _saved_by(step))]

    def _scripts(self) -> Iterator[tuple[str, str]]:
        """Yield the name and text of each file, here-document and function in which the page keeps commands."""
        for step in self.plan.steps:
            yield from _saved_by(step).items()
            for command in step.commands:
                if function := re.match(r"\s*(?:function\s+([\w-]+)|([\w-]+)\s*\(\s*\))", command.text):
                    yield function[1] or function[2], command.text

    def bind(self, text: str, line: int, adaptations: list[str]) -> str:
        """Return the text with real job ids. Raises Failure."""
        text = self.ids.bind(text, adaptations)
        if JOB_ID in text:
            message = "This needs the id of the page's latest job, but none has been submitted."
            raise Failure(Status.FAILED, message, line, reason="placeholder")
        return text

    def after(self, step: Step) -> Iterator[Step]:
        """Return the steps that come after this one, without the items that only check an earlier step."""
        steps = self.plan.steps
        return (steps[at] for at in range(self._places[step.name] + 1, len(steps)) if steps[at].kind == "step")

    def typed_after(self, step: Step, command: Command) -> list[Command]:
        """Return the next few statements, in which the page may look at this one's status."""
        own = (each for each in step.commands if each.line > command.line)
        later = (each for other in islice(self.after(step), 2) for each in other.commands)
        return [each for each in (*own, *later) if not each.python]

    def typed_at(self, line: int) -> str | None:
        """Return what the page has on a line of any statement, as in a function that it defined earlier."""
        for step in reversed(self.plan.steps):
            for command in step.commands:
                if 0 <= line - command.line <= command.source.count("\n"):
                    return command.source.split("\n")[line - command.line]
        return None

    def remember(self, block: Block, text: str, line: int | None = None) -> None:
        """Keep a block, or its statement on `line`, as it went to the site.

        A job script may turn out to be in it.
        """
        lines = [block.line_at(offset) for offset in range(block.text.count("\n") + 1)]
        self._texts.append((lines[lines.index(line) :] if line in lines else lines, text))

    def locate(self, script: str, number: int) -> int | None:
        """Return the page's line for a line of a job script. Of those that read the same, the best match wins."""
        lines = _plain_lines(script)
        best: tuple[int, int] | None = None
        for numbers, text in self._texts:
            own = _plain_lines(text)
            for index in range(len(own)):
                start = index - (number - 1)
                same = sum(
                    0 <= start + at < len(own) and own[start + at] == line for at, line in enumerate(lines) if line
                )
                # A here-document may have expanded the line itself.
                is_it = own[index] == lines[number - 1] or (
                    start >= 0 and own[start] == lines[0] and same * 2 >= len(lines)
                )
                if is_it and (best is None or same >= best[0]):
                    best = (same, numbers[min(index, len(numbers) - 1)])
        return best[1] if best else None


def _saved_by(step: Step) -> dict[str, str]:
    """Return the texts that a step saves, as a file block or in here-documents, by their base names."""
    saved = {posixpath.basename(step.file.name): step.file.data.decode(errors="replace")} if step.file else {}
    for command in step.commands:
        saved |= here_scripts(command.text)
    return saved


def _plain_lines(text: str) -> list[str]:
    """Return the lines without their margins, and without the backslashes that a here-document would take."""
    return [line.strip().replace("\\$", "$") for line in text.split("\n")]
