"""Suggests a cure for a failure that comes from how a page is marked up, and not from the site."""

from guidecheck.blocks.prompts import split_prompts
from guidecheck.plan import Plan, Step
from guidecheck.runner.failure import FailedCommand, Failure, Kind
from guidecheck.schedulers import Role, commands_for
from guidecheck.syntax.statements import calls


def hint(failure: Failure, step: Step, plan: Plan, is_rehearsal: bool, has_cure: bool) -> str:
    """Return a sentence, or "". `has_cure` says that another is known, which only a likelier one should replace."""
    # Only what the site printed is read here: it follows the first line.
    block, message = step.block, failure.message.partition("\n")[2]
    nameless = [row.line for row in plan.rows if row.cause == "not-inferred" and row.line < block.line]
    later = [command for other in plan.steps if other.block.line > block.line for command in other.commands]
    if nameless and ("Unable to open file" in message or "No such file" in message):
        return f'The job script on line {nameless[-1]} is never saved. Give its fence a name: `title="job.sh"`.'
    is_typed = isinstance(failure.facts, FailedCommand) and not failure.facts.script
    if is_typed and failure.code == 127 and block.label == "console" and split_prompts(block.text, block.label) is None:
        return "If this block only shows output, label it `text`."
    if failure.reason == "output":
        return (
            "Correct the output, write `...` for a part that varies, or say `output=ignore` if it is an illustration."
        )
    if not has_cure and failure.kind is Kind.HIDDEN and failure.code not in (None, 126, 127):
        return "If the script allows for that, guard the command (`|| true`, `|| rc=$?`), or say `strict=false`."
    if failure.kind is Kind.TIMED_OUT and any(
        call.name in commands_for(Role.CANCEL) for each in later for call in calls(each.text)
    ):
        return "If a later step is to cancel the job, say `wait=false`."
    if is_rehearsal and "accounting storage is disabled" in message:
        return "A rehearsal has accounting only with `rehearsal: {accounting: true}` in the site file."
    return ""
