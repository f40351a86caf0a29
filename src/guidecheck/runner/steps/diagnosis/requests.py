"""Finds the option for which a step's request was refused, as a probe of that request would."""

from contextlib import ExitStack, closing, suppress
from dataclasses import replace

from guidecheck.errors import SiteError
from guidecheck.pages import Block
from guidecheck.plan.probes.model import RequestProbe
from guidecheck.plan.probes.requests import HeaderRequest, add_directive
from guidecheck.results import Status
from guidecheck.results.diagnosis.explanation import Explanation
from guidecheck.runner.access import Access
from guidecheck.runner.failure import RefusedRequest
from guidecheck.runner.probes.lasting import lasting_prober
from guidecheck.runner.probes.prober import Prober
from guidecheck.runner.probes.refusals import reason_in
from guidecheck.runner.probes.requests import is_of_account, probe_request
from guidecheck.schedulers import dialect_of
from guidecheck.schedulers.headers import directives


def as_said(refused: RefusedRequest) -> Explanation:
    """Return the scheduler's own reason, where no one option is known to be at fault."""
    reason = reason_in(refused.trial.message).rstrip(".")
    cure = ""
    if is_of_account(refused.trial):
        cure = "Name an account that you belong to, and that may run this job."
    return Explanation(f"`{refused.request.command}` refuses the request: {reason}." if reason else "", cure)


def narrowed(refused: RefusedRequest, block: Block, access: Access) -> Explanation | None:
    """Return what a probe says of the request, if the probe's dry run is refused in the same words."""
    request = refused.request
    if request.components:
        return None
    dialect = dialect_of(request.command, preferred=refused.scheduler)
    asked, header = HeaderRequest(dialect, 0), list(directives(refused.script, dialect))
    for directive in header:
        add_directive(asked, directive.arguments(), directive.line + 1)
    in_header = len(asked.options)
    for option in request.options:
        asked.add(replace(option, line=None))
    probe = RequestProbe(
        block=block,
        line=block.line,
        command=request.command,
        options=tuple(asked.options),
        directives=in_header,
        left_out=tuple(asked.left_out),
        scheduler=refused.scheduler,
    )
    with ExitStack() as stack, suppress(SiteError):
        verdict = probe_request(lasting_prober(access) or stack.enter_context(closing(Prober(access))), probe)
        is_same = reason_in(verdict.output) == reason_in(refused.trial.message)
        if verdict.status is Status.FAILED and verdict.explanation and verdict.command and is_same:
            written = [each.text.strip() for each in header if each.line + 1 == verdict.line]
            return replace(verdict.explanation, command="".join(written))
    return None
