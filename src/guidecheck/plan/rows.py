"""Says what becomes of each block of a page, and why."""

from collections.abc import Iterable
from dataclasses import replace

from guidecheck.errors import counted
from guidecheck.pages import Block
from guidecheck.plan.roles import NoStep
from guidecheck.plan.step import Row, Step
from guidecheck.results import Status


def rows_of(steps: Iterable[Step], others: Iterable[tuple[Block, NoStep]]) -> list[tuple[Block, Row]]:
    """Return each block with its row. A script that is saved and then submitted has one row."""
    rows = {id(block): (block, Row(block.line, "none", why.words, cause=why.cause)) for block, why in others}
    for step in steps:
        if not step.parent:
            row, earlier = _row(step), rows.get(id(step.block))
            if earlier and earlier[1].action not in ("none", "unchecked"):
                first = earlier[1]
                row = replace(first, reason=f"{first.reason}; {row.reason}", inferred=first.inferred or row.inferred)
            rows[id(step.block)] = step.block, row
    return list(rows.values())


def _row(step: Step) -> Row:
    line, note = step.block.line, step.annotation
    if step.refusal:
        is_unchecked = step.refusal.status is Status.UNCHECKED
        return Row(line, "unchecked" if is_unchecked else "fail", step.refusal.message, step.inferred)
    if step.is_lone_job:
        cut = [f"only in part: {step.cut.message}"] if step.cut else []
        parts = [f"step {step.name} submits it", *step.adaptations[1:], *cut]
    elif step.file:
        parts = [f"step {step.name} writes {step.file.name}", *step.adaptations]
    else:
        compared = ["its output is compared"] if any(command.shown for command in step.commands) else []
        gpu = [f"{note.gpu} must use a GPU"] if note.gpu else []
        parts = [f"step {step.name} runs {counted(len(step.commands), 'command')}", *compared, *gpu, *step.adaptations]
    return Row(line, "write" if step.file and not step.is_lone_job else "run", "; ".join(parts), step.inferred)
