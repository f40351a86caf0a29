"""Waits for the jobs of one attempt at a step, and judges them."""

from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING

from guidecheck.errors import SiteError
from guidecheck.plan import Step
from guidecheck.results import JobResult, Status
from guidecheck.runner.expectations import Expectations, MeantFailure
from guidecheck.runner.failure import Failure, Kind
from guidecheck.runner.jobs.job import Job
from guidecheck.runner.shims.monitor import StepMonitor
from guidecheck.runner.steps.context import PageContext
from guidecheck.schedulers import announces_a_job
from guidecheck.shell import Output

if TYPE_CHECKING:
    from guidecheck.runner.jobs.evaluate import JobEvaluator


class StepJobs:
    def __init__(
        self,
        page: PageContext,
        step: Step,
        monitor: StepMonitor,
        meant: MeantFailure,
        expectations: Expectations,
        printed: Output,
        adaptations: list[str],
    ) -> None:
        self._page, self._session, self._step, self._note = page, page.session, step, step.annotation
        self._monitor, self._meant, self._printed = monitor, meant, printed
        self._expectations, self._adaptations = expectations, adaptations
        self.results: list[JobResult] = []

    @cached_property
    def _evaluator(self) -> "JobEvaluator":
        return replace(
            self._session.evaluator(self._page.locate, self._adaptations),
            readers=self._expectations.readers,
            strict=self._note.strict,
            hangs_on_the_end=lambda: self._expectations.hang_on_the_end(self._printed),
        )

    def own(self, judged_too: bool = False) -> list[Job]:
        """Return the jobs that the step submitted, and the allocation of any session that it has left."""
        depth = self._session.shell.depth
        return [
            job
            for job in self._session.tracker.jobs
            if (judged_too or not job.is_judged) and (job.step == self._step.name or (job.depth or 0) > depth)
        ]

    def judge(self, everything: bool = False, only_returned: bool = False) -> None:
        def due() -> list[Job]:
            jobs = [job for job in self.own() if (job.depth or 0) > self._session.shell.depth or job.depth is None]
            if everything or (self._note.wait and not only_returned):
                return jobs
            return [job for job in jobs if job.request and job.request.waits and not job.is_submitting]

        if not due():
            return
        self._monitor.wait_for(due)
        self._page.is_queue_checked = True
        failures = []
        for job in due():
            result, failure = self._evaluator.examine(job)
            self.results.append(result)
            if failure and (job.is_session or job.depth is not None):
                raise Failure(
                    failure.status, f"The allocation ended early. {failure.message}", kind=Kind.ALLOCATION_LOST
                )
            failures += [failure] if failure else []
        # A certain failure may be the cause of the rest, as with jobs that depend on one another.
        for failure in sorted(failures, key=lambda failure: failure.code is None):
            self._meant.check(failure)

    def find_untracked(self, is_last: bool) -> None:
        """Look for jobs that got past the shims."""
        if self._page.is_queue_checked or any(job.is_open for job in self.own()):
            return
        is_likely = self._page.may_bypass or (not self.own(True) and announces_a_job(bytes(self._printed)))
        if (is_likely or is_last) and (queue := self._session.queue()):
            with suppress(*([] if is_likely else [SiteError])):
                self._session.tracker.find_untracked(queue)
                self._page.is_queue_checked = True

    def abandon(self) -> None:
        """Cancel what it has left in the queue. A session that has begun stays, for the steps that clean up."""
        for job in self.own():
            if job.depth is None or job.depth > self._session.shell.depth:
                if job.is_open:
                    self._session.tracker.give_up(job, Failure(Status.BLOCKED, "Its step did not pass."))
                job.is_judged = True
                self.results += [JobResult(job.id, job.state)] if job.id else []
