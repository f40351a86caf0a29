"""Judges the steps of a page on which a job was shrunk: a pass is one in part, and a failure may be our doing."""

import re
from dataclasses import replace

from guidecheck.plan import Step
from guidecheck.regex import lazy_regex
from guidecheck.results import Result, Status
from guidecheck.runner.failure import Failure, Kind
from guidecheck.runner.jobs.job import Job
from guidecheck.runner.session import SiteSession
from guidecheck.runner.steps import allocations
from guidecheck.schedulers import PATTERNS
from guidecheck.syntax.statements import ShellCall, calls

# These do the same in an allocation of any size, unless a variable or a sourced file tells them of it.
_BLIND = lazy_regex(
    r"module|ml|cd|pwd|ls|cat|cp|mv|ln|mkdir|touch|chmod|echo|printf|date|export|unset|set|true|false|exit"
)
_SETS_UP = lazy_regex(r"(.*/)?(activate|conda\.sh|\.bashrc)|/etc/profile.*")
_TELLS_SIZE = lazy_regex(
    rf"\$\{{?[#!]?(?!{PATTERNS.sizeless_variable})({PATTERNS.job_variable}|CUDA|ROCR|GPU|OMP|NCPUS)"
)


class SizeDoubt:
    """Judges the results of one page in one session. It changes nothing until a job has been shrunk."""

    def __init__(self) -> None:
        #: Why the step that is being taken did not pass, if it was run.
        self.failure: Failure | None = None
        #: Whether the page must stop, because its next step would run at another prompt than the reader's.
        self.is_astray = False
        self._left: set[Job] = set()
        #: Whether the end of a block was left out, with whatever it would have loaded or set.
        self._has_gap = False

    def judge(self, step: Step, result: Result, session: SiteSession | None) -> Result:
        """Return the step's result, given the jobs that have been shrunk so far."""
        failure, self.failure, self.is_astray = self.failure, None, False
        if not session or not session.shrunk:
            return result
        owner = step.parent or step.name
        own = [job for job in session.shrunk if job.step == owner or (job.depth is not None and job not in self._left)]
        self._left |= {job for job in own if job.is_judged}
        job = (own or session.shrunk)[-1]
        cause = f"{'The job' if job.step == owner else f'The job of {job.step}'} ran with only {job.shrunk}"
        if result.status is Status.PASSED and step.annotation.exit:
            message = f"{cause}, which may be why the step failed as it is meant to."
            return replace(result, status=Status.UNCHECKED, reason="shrunk", message=message)
        if result.status is Status.PASSED and own:
            within = [f"it ran in an allocation with {each.shrunk}" for each in own if each.step != owner]
            return replace(result, reason="shrunk", adaptations=(*result.adaptations, *within))
        if result.status is not Status.FAILED:
            return result
        if own and step.annotation.known is not None:
            message = f"{cause}, where the failure that is marked as known did not show."
        elif (
            failure
            and failure.kind not in (Kind.OWN_FAULT, Kind.REFUSED)
            and (self._has_gap or not _is_own_fault(failure, result, session.shrunk))
        ):
            message = f"{cause}, which may be why this did not pass. {result.message}"
            self.is_astray = _is_astray(step, failure, session)
            self._has_gap |= len(step.commands) > 1 and failure.line != step.commands[-1].line
        else:
            return result
        return replace(result, status=Status.UNCHECKED, reason="shrunk", message=message)


def _is_own_fault(failure: Failure, result: Result, shrunk: list[Job]) -> bool:
    """Return whether the step would have failed so at any size."""
    if failure.code is None or not failure.command or _TELLS_SIZE.search(failure.command):
        return False
    printed = "\n".join([result.output, *(job.log for job in result.jobs)])
    typed = calls(failure.command)
    if failure.modules.wanted:
        return True
    missing = re.findall(r"(?m)([^\s:]+): command not found$|execve\(\): ([^\s/]+): No such file", printed)
    if {"".join(names) for names in missing} & {word for call in typed for word in call.words}:
        return True
    # Any other job that was shrunk may have left out what this one needs.
    is_alone = len(shrunk) == 1 and [job.id for job in result.jobs] == [shrunk[0].id]
    return is_alone and _fails_before_size_matters(shrunk[0].script, failure.command, printed)


def _fails_before_size_matters(script: str, command: str, printed: str) -> bool:
    """Return whether a job script has done nothing that depends on its size, up to and with this line."""
    lines = [line.strip() for line in script.encode(errors="replace").decode().split("\n")]
    if command not in lines:
        return False
    end = len(lines) - lines[::-1].index(command)
    code = "\n".join(line for line in lines[:end] if not line.startswith("#"))
    # In a loop or a function, later lines may have run before it.
    if _TELLS_SIZE.search(code) or re.search(r"\b(do|function)\b|\(\s*\)", code):
        return False
    return all(_is_blind(call, printed) for call in calls(code))


def _is_blind(call: ShellCall, printed: str) -> bool:
    if call.name in ("source", ".") and call.args:
        return bool(_SETS_UP.fullmatch(call.args[0])) or f"{call.args[0]}: No such file" in printed
    return bool(_BLIND.fullmatch(call.name)) or (call.name, *call.args[:1]) == ("conda", "activate")


def _is_astray(step: Step, failure: Failure, session: SiteSession) -> bool:
    """Return whether the step has lost its session, failed to open it, or failed to leave it."""
    if failure.kind is Kind.ALLOCATION_LOST:
        return True
    leaves = any(re.match(r"\s*(exit|logout)\b", command.text) for command in step.commands)
    if allocations.held(session):
        return leaves
    return not leaves and any(command.opens_session for command in step.commands)
