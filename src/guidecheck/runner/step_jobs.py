"""The jobs of one try at one step: which they are, when they are due, and what came of them."""

from contextlib import suppress

from guidecheck.errors import SiteError
from guidecheck.plan import Step
from guidecheck.results import JobResult, Status
from guidecheck.runner import sessions
from guidecheck.runner.attending import Attendant
from guidecheck.runner.expecting import Expectations, MeantFailure
from guidecheck.runner.following import Following
from guidecheck.runner.job import Job
from guidecheck.runner.job_verdict import Examiner
from guidecheck.runner.trouble import Trouble
from guidecheck.shell import Output


class StepJobs:
    def __init__(
        self,
        page: Following,
        step: Step,
        attendant: Attendant,
        meant: MeantFailure,
        expectations: Expectations,
        printed: Output,
        adaptations: list[str],
    ) -> None:
        self._page, self._visit, self._step, self._note = page, page.visit, step, step.annotation
        self._attendant, self._meant, self._printed = attendant, meant, printed
        self._examiner = Examiner(
            page.visit,
            page.locate,
            adaptations,
            expectations.readers,
            self._note.strict,
            lambda: expectations.hang_on_the_end(printed),
        )
        self.results: list[JobResult] = []

    def own(self, judged_too: bool = False) -> list[Job]:
        """Those that it submitted, and the allocation of any session that it has left."""
        depth = self._visit.shell.depth
        return [
            job
            for job in self._visit.tracker.jobs
            if (judged_too or not job.is_judged) and (job.step == self._step.name or (job.depth or 0) > depth)
        ]

    def judge(self, everything: bool = False, only_returned: bool = False) -> None:
        def due() -> list[Job]:
            jobs = [job for job in self.own() if (job.depth or 0) > self._visit.shell.depth or job.depth is None]
            if everything or (self._note.wait and not only_returned):
                return jobs
            return [job for job in jobs if job.request and job.request.waits and not job.is_submitting]

        if not due():
            return
        self._attendant.wait_for(due)
        self._page.is_swept = True
        troubles = []
        for job in due():
            result, trouble = self._examiner.examine(job)
            self.results.append(result)
            if trouble and (job.is_session or job.depth is not None):
                raise sessions.AllocationLost(trouble.status, f"The allocation ended early. {trouble.message}")
            troubles += [trouble] if trouble else []
        # A certain failure may be the cause of the rest, as with jobs that depend on one another.
        for trouble in sorted(troubles, key=lambda trouble: trouble.code is None):
            self._meant.check(trouble)

    def sweep(self, is_last: bool) -> None:
        """Look for jobs that got past the shims."""
        if self._page.is_swept or any(job.is_open for job in self.own()):
            return
        is_likely = self._page.may_bypass or (not self.own(True) and b"Submitted batch job" in bytes(self._printed))
        if (is_likely or is_last) and (queue := self._visit.queue()):
            with suppress(*([] if is_likely else [SiteError])):
                self._visit.tracker.sweep(queue)
                self._page.is_swept = True

    def abandon(self) -> None:
        """Cancel what it has left in the queue. A session that has begun stays, for the steps that clean up."""
        for job in self.own():
            if job.depth is None or job.depth > self._visit.shell.depth:
                if job.is_open:
                    self._visit.tracker.give_up(job, Trouble(Status.BLOCKED, "Its step did not pass."))
                job.is_judged = True
                self.results += [JobResult(job.id, job.state)] if job.id else []
