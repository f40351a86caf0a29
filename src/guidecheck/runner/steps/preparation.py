"""Prepares a page's statements: puts the checks in, and predicts the writes. The next is done while one runs."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

from guidecheck.blocks.writes import PredictedWrites, predict_writes
from guidecheck.plan import Command, Step
from guidecheck.runner.steps.context import PageContext
from guidecheck.syntax.instrument import Instrumented, instrument


def predicted_writes(page: PageContext, step: Step, commands: Sequence[Command]) -> PredictedWrites:
    """Return where these statements of the step would write."""
    if commands is step.commands and (ready := page.predicted.pop(step.name, None)):
        return ready
    writes = PredictedWrites(scripts=page.saved_before(step))
    for command in commands:
        if not command.python:
            predict_writes(command.text, command.line, writes)
    return writes


def instrumented(page: PageContext, step: Step, command: Command, text: str) -> Instrumented:
    """Return the text that is typed for a statement, with its checks. The page's scripts that it runs are copied."""
    if ready := page.instrumented.pop((step.name, command, text), None):
        return ready
    session, note = page.session, step.annotation
    context = session.scripts.context
    if note.strict and not note.exit:
        context = session.scripts.prepare(text, session.capture)
    following = page.typed_after(step, command)
    is_shown = bool(command.shown) or any(each.shown and "$?" in each.text for each in following[:1])
    text_after = "\n".join(each.text for each in following)
    context = replace(context, following=text_after, is_shown=is_shown, is_meant_to_fail=bool(note.exit))
    return instrument(text, command.line, context)


def prepare_next(page: PageContext, step: Step) -> None:
    """Prepare the start of the step after this one, as far as nothing that runs before it can change that."""
    if not (following := next(page.after(step), None)) or not following.commands:
        return
    # A fault here is not this step's. It comes again when its own step is run.
    with suppress(Exception):
        page.predicted = {following.name: predicted_writes(page, following, following.commands)}
        first = following.commands[0]
        if not first.python and not page.session.scripts.may_exist:
            page.instrumented = {(following.name, first, first.text): instrumented(page, following, first, first.text)}
