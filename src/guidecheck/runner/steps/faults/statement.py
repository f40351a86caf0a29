"""Says which command of a statement failed, and where it stands on the page."""

import re

from guidecheck.plan import Command, Step
from guidecheck.results import Status
from guidecheck.results.diagnosis.explanation import Explanation
from guidecheck.runner.failure import Facts, FailedCommand, Failure, last_lines
from guidecheck.runner.steps.context import PageContext
from guidecheck.shell import Outcome


def statement_failure(page: PageContext, step: Step, command: Command, outcome: Outcome, printed: str) -> Failure:
    """Return the failure of a statement, at the line of the page on which the failing command stands."""
    from guidecheck.runner.module_advice import failed_load  # Most runs meet no failure.

    folder = page.session.shell.cwd
    facts: Facts
    if at := page.session.scripts.line_of(outcome.line or 0):
        message = f"Line {at.number} of {at.name}, `{at.text}`, gave status {outcome.status}.{last_lines(printed)}"
        place = page.locate(at.script, at.number) or command.line
        facts = FailedCommand(at.text, outcome.status, printed, folder, f"{command.text}\n{at.script}")
        modules = failed_load(at.text, printed)
        return Failure(Status.FAILED, message, place, at.text, outcome.status, modules=modules, facts=facts)
    lines = command.source.split("\n")
    line = outcome.line or command.line
    typed = lines[line - command.line] if 0 <= line - command.line < len(lines) else page.typed_at(line)
    if typed is None:
        line, typed = command.line, lines[0]
    what = "raised an exception" if command.python and not outcome.exited else f"exited with status {outcome.status}"
    message = f"`{typed.strip()}` {what}.{last_lines(printed)}"
    facts = FailedCommand(typed.strip(), outcome.status, printed, folder, command.text, is_python=bool(command.python))
    if step.annotation.input is None and (re.match(r"\s*read\s", typed) or "EOFError" in printed):
        facts = Explanation("It waits for a reader to type.", 'Say what, with `input="..."`.')
    return Failure(
        Status.FAILED,
        message,
        line,
        typed.strip(),
        outcome.status or 1,
        modules=failed_load(typed.strip(), printed),
        facts=facts,
    )
