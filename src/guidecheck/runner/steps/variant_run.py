"""Follows one way through a page, in one shell and home, and gives each of its steps a result.

What only a failure or inference needs is imported when it is needed, so that a run starts sooner.
"""

import time
from collections.abc import Callable
from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING

from guidecheck.errors import SiteError
from guidecheck.plan import Plan, Step, plan_again
from guidecheck.results import Result, Status
from guidecheck.results.misprint import as_details
from guidecheck.results.page_order import is_put_off
from guidecheck.runner.access import Access
from guidecheck.runner.failure import Failure, Kind, failure_in
from guidecheck.runner.session import SiteSession
from guidecheck.runner.shims.budgeting import within_budget
from guidecheck.runner.steps.attempt import Attempt
from guidecheck.runner.steps.claims import gpu_result, with_known
from guidecheck.runner.steps.confined.review import reviewed
from guidecheck.runner.steps.containers import Containers
from guidecheck.runner.steps.context import PageContext
from guidecheck.runner.steps.faults.dead_ranks import with_cause
from guidecheck.runner.steps.faults.syntax_check import PageSyntax
from guidecheck.runner.steps.inferred.prompt_keeper import PromptKeeper
from guidecheck.runner.steps.size_doubt import SizeDoubt
from guidecheck.runner.steps.skipped_session import SkippedSession
from guidecheck.runner.steps.stop import Stop, is_failure
from guidecheck.runner.workspace.clean_environment import is_cleared_in, keep_home
from guidecheck.shell import Output, Timer, quote
from guidecheck.sites import Site

if TYPE_CHECKING:
    from guidecheck.runner.steps.inferred.blame import Blame


def blank_result(site: Site, path: str, step: Step) -> Result:
    """Return a step's result before anything is known of it."""
    return Result(
        id=f"{path}::{site.name}::{step.name}",
        site=site.name,
        target=site.target,
        kind=step.kind,
        path=path,
        line=step.block.line,
        status=Status.BLOCKED,
        digest=step.digest,
        inferred=step.inferred,
    )


class VariantRun:
    """Runs the steps of the pages that it comes after, and then its own. `close` must follow."""

    def __init__(self, access: Access, plan: Plan, path: str) -> None:
        self._access, self._as_planned, self._path = access, plan, path
        self._own = {step.name for step in plan.steps}
        self._plan = plan = _in_order(plan)
        self._index = {step.name: index for index, step in enumerate(plan.steps)}
        self._results: list[Result] = []
        self._asked: set[str] = set()
        self._session: SiteSession | None = None
        self._page: PageContext | None = None
        self._attempts: dict[str, Attempt] = {}
        #: The first result that stops the steps after it.
        self._blocker: Result | None = None
        #: Whether a step has failed, even if a new section has lifted its block.
        self._has_failed = False
        self._withheld = ""
        self._failure: Failure | None = None
        #: The first result that did not fit in the budget.
        self._put_off: Result | None = None
        self._prompt, self._skipped = PromptKeeper(), SkippedSession()
        self._containers = Containers(plan.steps)
        self._doubt = SizeDoubt()
        #: Set once not even the steps that clean up may run.
        self._is_halted = False
        self._stop: Stop | None = None
        self._last = max(
            (index for index, step in enumerate(plan.steps) if step.kind == "step" and not step.refusal), default=0
        )

    def result(self, name: str) -> Result:
        """Run the steps up to this one. If one fails that nobody asked for, this one fails in its place."""
        index = self._index[name]
        self._asked.add(name)
        while len(self._results) <= index and not self._stop:
            self._results.append(self._take(step := self._plan.steps[len(self._results)]))
            if not self._put_off and is_put_off(self._results[-1]):
                self._put_off = self._results[-1]
            self._stop_if_failed(step, self._results[-1])
        if self._stop and len(self._results) <= index:
            result = self._stop.unreached(blank_result(self._access.site, self._path, self._plan.steps[index]))
        else:
            result = self._results[index]
        blocker = self._blocker
        if result.reason == "earlier" and blocker and (cause := blocker.name) not in self._asked:
            self._asked.add(cause)
            message = f"The earlier step {cause} did not pass. {blocker.message}"
            details = {**blocker.details, "earlier": {"name": cause, "digest": blocker.digest}}
            return replace(
                blocker, id=result.id, kind=result.kind, digest=result.digest, message=message, details=details
            )
        return result

    def close(self, clean_up: bool = True) -> list[Result]:
        """Run the `always` steps that were not reached, and leave the site. Gives their results."""
        results, stop = [], self._stop
        self._is_halted |= bool(stop and stop.is_astray)
        try:
            if clean_up and self._page:
                results = [self._take(step) for step in self._plan.steps[len(self._results) :] if _is_always(step)]
            if stop:
                results = [stop.discounted(result) for result in results if result.name not in self._asked]
        finally:
            if self._session:
                self._containers.stop_instances(self._session)
                is_bad = any(result.status.is_bad for result in (*self._results, *results))
                keep = is_bad and self._access.site.limits.keep > 0
                self._session.close(keep, is_queue_checked=self._page is not None and self._page.is_queue_checked)
                self._session = self._page = None
        return [result for result in results if result.name in self._own]

    def _stop_if_failed(self, step: Step, result: Result) -> None:
        """Hand the page over at a failure if the run asks for that, unless its session could not be opened."""
        if self._access.on_failure and is_failure(result) and (self._page or not self._is_halted):
            earlier_page = "" if step.name in self._own else step.name.partition("::")[0]
            is_lost = bool(self._failure and self._failure.kind is Kind.ALLOCATION_LOST)
            self._stop = Stop(step, result, earlier_page, lambda: self._page or self._arrive(), is_lost)
            self._blocker = self._blocker or result
            self._access.on_failure(self._stop)

    def _take(self, step: Step) -> Result:
        started, self._failure = time.monotonic(), None
        self._lift_block(step)
        result = within_budget(step, blank_result(self._access.site, self._path, step), self._put_off, self._decide)
        if step.kind == "step" and result.status is not Status.PASSED:
            self._containers.note_unfinished(step)
        if step.annotation.known is not None:
            result = with_known(step, result, self._plan.steps, self._results)
        plain, result = result, self._doubt.judge(step, result, self._session)
        if self._plan.infer:
            result = self._by_inference(step, result, plain)
        elif result.status is Status.FAILED and self._withheld and not self._is_plain_fault():
            message = f"It may need the job that {self._withheld} did not run. {result.message}"
            result = replace(result, status=Status.BLOCKED, message=message, reason="doubt")
        if self._failure and self._page:
            from guidecheck.runner.steps.diagnosis.explain import explained

            owner = self._plan.steps[self._index[step.parent or step.name]]
            result = explained(result, self._failure, owner, self._page, self._access)
        if (
            result.status.is_bad
            and self._session
            and self._session.workspace.real_root
            and self._access.site.limits.keep
        ):
            result = replace(result, workspace=self._session.workspace.home)
        is_stop = result.status.is_bad or result.reason == "doubt"
        self._has_failed |= is_stop
        # Nothing on a page depends on a job that only we submit.
        blocks_others = step.name not in self._own or (step.kind == "step" and not step.is_lone_job)
        if (is_stop and blocks_others) or (self._doubt.is_astray and not self._plan.infer):
            self._blocker = self._blocker or result
        self._asked |= {step.name} if result.reason == "doubt" else set()
        return replace(result, seconds=round(time.monotonic() - started, 3))

    def _is_plain_fault(self) -> bool:
        """Return whether the step that has just failed would have done so even if an earlier job had run."""
        failure = self._failure
        if failure and failure.modules.wanted and self._page:
            from guidecheck.runner.steps.inferred.blame import EXTENDS_MODULES

            texts = [text for _, text in self._page.scripts]
            texts += [command.text for step in self._plan.steps for command in step.commands]
            return not any(map(EXTENDS_MODULES.search, texts))
        return failure is not None and failure.kind in (Kind.REFUSED, Kind.OWN_FAULT)

    def _lift_block(self, step: Step) -> None:
        """Let a step be tried that stands under another heading than the one which did not pass."""
        blocker = self._blocker
        if blocker and blocker.name in self._own and "sections" in self._plan.infer and not self._is_halted:
            section = self._plan.steps[self._index[blocker.name]].block.place.section
            if step.kind == "step" and step.block.place.section > section:
                self._blocker = None

    @cached_property
    def _blame(self) -> "Blame":
        from guidecheck.runner.steps.inferred.blame import Blame

        return Blame(self._plan, self._access.site)

    def _by_inference(self, step: Step, result: Result, plain: Result) -> Result:
        """Return the result once the blame is settled. `plain` is what it would be if no job had been shrunk."""
        judged = [result]
        owner = self._plan.steps[self._index[step.parent or step.name]]
        if failure := self._failure_in(
            lambda: judged.append(self._blame.judge(owner, result, self._failure, self._page, plain))
        ):
            judged.append(replace(result, status=Status.ERROR, message=f"{failure.message} {result.message}"))
        if self._failure and self._page:
            self._has_failed, self._is_halted = True, self._is_halted and judged[-1].status.is_bad
        if judged[-1].status is Status.UNCHECKED and step.name in self._own:
            from guidecheck.runner.steps.inferred.probed_steps import probed

            judged.append(probed(self._access, self._plan, step, judged[-1]))
        if step.is_lone_job and self._session:
            # Nothing depends on it, so its size casts no doubt on what follows.
            self._session.shrunk[:] = [job for job in self._session.shrunk if job.step != step.name]
        if step.kind == "step":
            self._prompt.note(step, self._session, is_whole=result.status is Status.PASSED)
        return judged[-1]

    def _decide(self, step: Step, blank: Result) -> Result:
        parent = self._results[self._index[step.parent]] if step.parent else None
        blocker = self._blocker
        if step.refusal and step.refusal.status is Status.UNCHECKED:
            if step.kind == "step":
                self._skipped.note_refused(step, step.refusal.reason)
            line = (step.refusal.line if self._plan.infer else None) or blank.line
            return replace(
                blank, status=Status.UNCHECKED, message=step.refusal.message, reason=step.refusal.reason, line=line
            )
        if parent and parent.status is Status.UNCHECKED:
            return replace(blank, status=Status.UNCHECKED, message=parent.message, reason=parent.reason)
        if blocker and blocker.name not in self._own and (self._is_halted or not _is_always(step)):
            page = blocker.name.partition("::")[0]
            message = f"It comes after {page}, which did not pass at line {blocker.line}. {blocker.message}"
            return replace(blank, message=message, reason="after")
        if blocker and (self._is_halted or not _is_always(step)):
            return replace(blank, message=f"The step {blocker.name} did not pass.", reason="earlier")
        if parent and parent.status is not Status.PASSED:
            return replace(blank, message=f"The step {step.parent} did not pass.", reason="earlier")
        if refusal := step.refusal:
            line = refusal.line or blank.line
            typed = [text for at, text in enumerate(step.block.text.split("\n")) if step.block.line_at(at) == line][:1]
            return replace(
                blank,
                status=refusal.status,
                message=refusal.message,
                line=line,
                command="".join(typed),
                reason=refusal.reason,
            )
        if step.kind == "gpu":
            return gpu_result(step, blank, self._attempts[step.parent].proof, self._access.run.root)
        if step.kind == "job":
            return self._conclude(blank, step.parent, lambda: self._attempts[step.parent].finish())
        return self._with_retries(step, blank)

    def _with_retries(self, step: Step, blank: Result) -> Result:
        folder = self._session.shell.cwd if self._session else ""
        result = self._conclude(blank, step.name, lambda: self._attempt(step))
        for number in range(2, step.annotation.retries + 2):
            if (
                not result.status.is_bad
                or self._is_halted
                or not self._session
                or not self._session.connection.relay.link.is_open
            ):
                break
            first = result.message.partition("\n")[0]
            result = self._conclude(blank, step.name, lambda: self._attempt(step, folder or None, is_retry=True))
            if result.status is Status.PASSED:
                return replace(result, flaky=True, message=f"Passed on try {number}. Before that: {first}")
        return result

    def _attempt(self, planned: Step, folder: str | None = None, is_retry: bool = False) -> None:
        self._attempts.pop(planned.name, None)
        page = self._page or self._arrive()
        session, index = page.session, self._index[planned.name]
        is_recovery = self._has_failed or is_retry
        if session.shell.relay is not session.connection.relay or not session.connection.relay.link.is_open:
            if not is_recovery:
                raise SiteError("The connection was lost, and the shell's state with it, so the page cannot go on.")
            folder = folder or session.shell.cwd
            session.login()
        elif is_recovery and not session.shell.is_open:
            folder = folder or session.shell.cwd
            session.login()
        if is_retry or folder:
            session.shell.run(f"builtin cd {quote(folder or session.workspace.home)}", Output(), Timer(60).check)
        self._attempts[planned.name] = attempt = Attempt(
            page, page.plan.steps[index], self._prompt if self._plan.infer else self._skipped
        )
        if refusal := page.plan.steps[index].refusal:
            raise Failure(refusal.status, refusal.message, refusal.line, reason=refusal.reason)
        attempt.run(is_last=index == self._last)
        if planned.annotation.exit and (full := session.workspace.lack_of_room(session.connection)):
            raise SiteError(f"{full} So the step's failure shows nothing.")

    def _arrive(self) -> PageContext:
        self._is_halted = True
        self._session = SiteSession(self._access, self._plan.page.path.stem)
        self._session.mounts = self._containers.are_used
        syntax, connection = PageSyntax(), self._session.connection
        self._session.open(meanwhile=lambda: syntax.is_sound(self._plan, connection.relay))
        self._containers.prepare(self._session)
        if any(map(is_cleared_in, self._plan.steps)):
            keep_home(self._session.shell, self._session.workspace)
        self._page = PageContext(
            self._session,
            _in_order(plan_again(self._as_planned, self._access.site, self._session.account)),
            self._containers,
            syntax,
        )
        self._is_halted = False
        return self._page

    def _conclude(self, blank: Result, name: str, action: Callable[[], None]) -> Result:
        result = blank
        failure = self._failure_in(action)
        if self._page and name in self._attempts:
            tried = self._attempts[name]
            failure = failure and with_cause(self._page, tried.jobs.own(True), str(tried.output), failure)
            failure = self._containers.reviewed(self._page.session, failure, self._attempts[name].adaptations)
            failure = reviewed(self._page, self._page.plan.steps[self._index[name]], self._attempts[name], failure)
        if failure:
            self._failure_in(lambda: self._blame_disk(failure))
            self._doubt.failure = self._failure = failure
            self._is_halted |= failure.kind is Kind.ALLOCATION_LOST
            self._withheld = self._withheld or (name if failure.kind is Kind.OVER_LIMIT else "")
            line = failure.line or blank.line
            result = replace(
                blank,
                status=failure.status,
                message=failure.message,
                line=line,
                command=failure.command,
                reason=failure.reason,
            )
        if not (attempt := self._attempts.get(name)):
            return result if failure else replace(blank, status=Status.PASSED)
        if failure:
            self._failure_in(attempt.jobs.abandon)
        metric = self._plan.steps[self._index[name]].annotation.metric
        return replace(
            result,
            status=failure.status if failure else Status.PASSED,
            output=str(attempt.output),
            adaptations=tuple(dict.fromkeys(attempt.adaptations)),
            jobs=tuple(attempt.jobs.results),
            metrics=attempt.expectations.metrics,
            details=as_details(attempt.misprints),
            bounds={metric.name: metric.limits} if metric and metric.limits else {},
        )

    def _blame_disk(self, failure: Failure) -> None:
        """Make the failure an error if the disk is full. Then anything may fail, and a job cannot even say why."""
        session = self._session
        if session and failure.status is Status.FAILED and (full := session.workspace.lack_of_room(session.connection)):
            failure.status, failure.message = Status.ERROR, f"{full} That may be the cause. {failure.message}"
            failure.facts = None

    def _failure_in(self, action: Callable[[], object]) -> Failure | None:
        return failure_in(action, self._access.run.root)


def _is_always(step: Step) -> bool:
    return step.annotation.always and step.kind == "step"


def _in_order(plan: Plan) -> Plan:
    """Return the plan with the steps of the pages that it comes after. What those clean up is needed until the end."""
    first = [step for step in plan.setup if not step.annotation.always]
    last = [step for step in plan.setup if step.annotation.always]
    return replace(plan, steps=(*first, *plan.steps, *last)) if plan.setup else plan
