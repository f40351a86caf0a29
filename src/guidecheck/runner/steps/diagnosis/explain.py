"""Gives the result of a step that failed its cause and its cure."""

from dataclasses import replace

from guidecheck.plan import Step
from guidecheck.results import Result, Status
from guidecheck.results.diagnosis.explanation import Explanation
from guidecheck.runner.access import Access
from guidecheck.runner.failure import FailedCommand, Failure, MissingProgram, MissingScript, RefusedRequest, failure_in
from guidecheck.runner.module_advice import explain_load
from guidecheck.runner.steps.context import PageContext
from guidecheck.runner.steps.diagnosis import commands, paths, requests
from guidecheck.runner.steps.diagnosis.hints import hint


def explained(result: Result, failure: Failure, step: Step, page: PageContext, access: Access) -> Result:
    """Return the result with the failure's cause and cure, in its details and at the end of its message.

    Where something else was found to be to blame, such as a wrong guess, the result stays as it is.
    """
    if "diagnosis" in result.details:
        return result
    is_kept = result.status in (failure.status, Status.KNOWN) or result.reason == failure.reason == "output"
    if not is_kept:
        return result
    found = [Explanation()]
    # If the site does not answer now, the failure stands, without a cause.
    failure_in(lambda: found.append(_explain(failure, step, page, access, result.status) or found[0]), access.run.root)
    explanation = found[-1]
    if cure := hint(failure, step, page.plan, access.site.is_rehearsal, has_cure=bool(explanation.cure)):
        explanation = replace(explanation, cure=cure)
    if not (explanation.command or result.command or step.is_lone_job) and failure.line:
        explanation = replace(explanation, command=(page.typed_at(failure.line) or "").strip())
    if explanation == Explanation():
        return result
    details = result.details | explanation.as_details(result.message)
    return replace(result, message=explanation.added_to(result.message), details=details)


def _explain(failure: Failure, step: Step, page: PageContext, access: Access, status: Status) -> Explanation | None:
    match facts := failure.facts:
        case FailedCommand() if failure.modules.wanted:
            return explain_load(failure.modules, facts.printed, page.session.capture)
        case FailedCommand():
            return commands.explain(facts, page)
        case MissingProgram():
            return commands.no_program(facts.name, page)
        case MissingScript():
            return paths.missing(facts.path, facts.folder, page.session)
        case RefusedRequest() if status is Status.KNOWN:
            return requests.as_said(facts)
        case RefusedRequest():
            return requests.narrowed(facts, step.block, access) or requests.as_said(facts)
    return facts
