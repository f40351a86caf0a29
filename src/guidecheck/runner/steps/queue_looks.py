"""Lets a page look at the queue while its job is still in it, as a reader does straight after submitting."""

import re
from collections.abc import Sequence

from guidecheck.plan import Command, Step
from guidecheck.regex import lazy_regex
from guidecheck.results import Status
from guidecheck.runner.expectations import Expectations, Shown
from guidecheck.runner.failure import Failure
from guidecheck.runner.steps.context import PageContext
from guidecheck.schedulers import PATTERNS, Role, commands_for
from guidecheck.shell import Output
from guidecheck.shell.session import Poller
from guidecheck.syntax.statements import calls

_LISTS = set(commands_for(Role.QUEUE))
_CONTROLS_JOBS = set(commands_for(Role.CANCEL | Role.CONTROL))
_NEEDS_NO_RESULT = {*commands_for(Role.BATCH), *_LISTS, "echo", "printf", "sleep", "cd", "awk", "cut", "seq"}
_FILTERS = {
    "grep",
    "egrep",
    "fgrep",
    "awk",
    "cut",
    "sed",
    "head",
    "tail",
    "wc",
    "sort",
    "uniq",
    "tr",
    "column",
    "cat",
    "less",
}
_IS_OVER = lazy_regex(f"{PATTERNS.already_ended}|{PATTERNS.forgotten}")
_ASKS = {"whoami", "id", "echo", "true"}


def needs_results(commands: Sequence[Command]) -> bool:
    """Return whether a reader would wait for the block's jobs before the first of these commands."""
    controls_jobs = any(call.name in _CONTROLS_JOBS for command in commands for call in calls(command.text))
    return not _programs(commands[0].text) <= _NEEDS_NO_RESULT | _ASKS and not controls_jobs


def type_ahead(page: PageContext, step: Step, monitor: Poller) -> None:
    """Run the listings with which the next steps begin, before this step's jobs are waited for.

    What one prints is kept if it satisfies its step. Otherwise it is typed again in its turn, once the jobs have ended.
    """
    for later in page.after(step):
        note = later.annotation
        if later.refusal or later.file or note.exit or note.reject or note.metric or page.session.shell.in_python:
            return
        for command in later.commands:
            if not _only_lists(command):
                return
            try:
                text = page.bind(command.text, command.line, [])
            except Failure:
                return
            done = page.session.shell.capture(f"set -o pipefail\n{text}", attendant=monitor)
            shown, expected = Shown(command.shown, page.ids.bind), Expectations(note, page.ids.bind)
            printed = Output(shown.read, *expected.readers)
            printed.write(done.stdout_bytes)
            printed.flush()
            # Nothing checks its parts here, so at any sign of a fault it is left for its turn.
            is_clean = not done.status and not done.stderr_bytes
            if is_clean and not shown.failure("", 0, "") and not expected.failure(""):
                page.typed_ahead[later.name, command.line] = done.stdout_bytes


def came_too_late(page: PageContext, step: Step, command: Command, printed: str) -> bool:
    """Return whether a listing has failed only because the page's jobs that it names have ended.

    A reader would have typed it sooner. Raises Failure if the step also needs what it would have shown.
    """
    note, lines = step.annotation, printed.strip().splitlines()
    if note.exit or not lines or not _only_lists(command) or not all(map(_IS_OVER.search, lines)):
        return False
    tracker = page.session.tracker
    tracker.poll(fresh=True)
    ended = {job.id.removesuffix("[]") for job in tracker.jobs if job.has_ended}
    if not all(ended & {*re.findall(r"(?<!\S)\d+", line)} for line in lines):
        return False
    if "|" in command.text or Expectations(note, page.ids.bind).readers:
        message = "The job had ended before it could be listed, so what a reader would see of it is not known."
        raise Failure(Status.UNCHECKED, message, command.line, command.source)
    return True


def _programs(text: str) -> set[str]:
    """Return the commands of a statement, without those that only filter a pipe."""
    piped = (
        call
        for call in calls(text)
        if call.name in _FILTERS and re.search(r"(?<!\|)\|&?\s*$", text.encode()[: call.start].decode())
    )
    return {call.name for call in set(calls(text)) - set(piped)}


def _only_lists(command: Command) -> bool:
    programs = _programs(command.text)
    has_effects = re.search(r"(?<!2)>(?!\s*/dev/null)|(?<![\w-])\w+=|&(?![&\d])|\b(?:while|until|for)\b", command.text)
    return not command.python and bool(programs & _LISTS) and programs <= _LISTS | _ASKS and not has_effects
