"""Probes the blocks of an unedited page that cannot be run, so that to follow a page finds no less than to probe it."""

from dataclasses import replace

from guidecheck.plan import Plan, Step
from guidecheck.plan.infer.stand_ins import is_stand_in
from guidecheck.results import Result, Status
from guidecheck.runner.access import Access
from guidecheck.runner.probes.run import ProbeRun

#: A step that is left for one of these is still meant for this site's reader.
_MEANT = ("placeholder", "account", "template", "ambiguous", "terminal", "unsafe", "outside", "earlier")


def probed(access: Access, plan: Plan, step: Step, result: Result) -> Result:
    """Return a step's `unchecked` result, or a failure if a module or a request of its block is certainly wrong."""
    if result.reason not in _MEANT or result.jobs or step.parent or not step.block.fenced:
        return result
    run = ProbeRun(access, plan.page, result.path)
    try:
        found = (run.result(name) for name in run.names_on(step.block))
        failure = next((each for each in found if each.status is Status.FAILED and not _is_made_up(each)), None)
    finally:
        run.close()
    if not failure:
        return result
    message = f"{failure.message}\nThe block was only probed. {result.message}"
    result = replace(result, details=result.details | {"diagnosis": failure.details.get("diagnosis")})
    return replace(result, status=Status.FAILED, message=message, line=failure.line, command=failure.command, reason="")


def _is_made_up(failure: Result) -> bool:
    words = failure.command.partition("#")[0].removeprefix("module ").split()
    return any(is_stand_in(word.rpartition("=")[2]) for word in words if word[0] != "-" or "=" in word)
