"""Applies the site's limits to jobs submitted from the debug shell, and collects messages about them."""

from contextlib import suppress

from guidecheck.errors import SiteError
from guidecheck.results import Status
from guidecheck.runner.failure import Failure
from guidecheck.runner.jobs.job import Job
from guidecheck.runner.shims.monitor import StepMonitor
from guidecheck.runner.steps import allocations
from guidecheck.runner.steps.context import PageContext
from guidecheck.shell import Output, SessionLost, Timer

#: The step that these jobs belong to. No page can have one of this name.
_STEP = "the debug shell"
# A typed command has no time limit, but a timer needs a number that poll(2) takes.
_ENDLESS = 20 * 86400


class DebugJobs:
    def __init__(self, page: PageContext, walltime: float | None) -> None:
        self._page, self._session, self._tracker = page, page.session, page.session.tracker
        self._tracker.step = _STEP
        #: Messages that have not been shown yet.
        self.messages: list[str] = []
        self._timer = Timer(_ENDLESS)
        self.monitor = StepMonitor(page.session, self._timer, self.messages, walltime)

    @property
    def own(self) -> list[Job]:
        """Return the jobs that were submitted from the debug shell."""
        return [job for job in self._tracker.jobs if job.step == _STEP]

    def idle(self) -> None:
        """Answer the shims of commands in the background, and follow the jobs, while no command runs."""
        self._timer.restart()
        try:
            if self._session.shell.relay.link.is_open:
                self._session.shell.relay.wait(lambda: self._session.shell.calls, 0.02)
            self.monitor()
        except (Failure, SiteError) as error:
            self.messages += [str(error)] * (str(error) not in self.messages)
            self._cancel([job for job in self.own if job.failure and job.depth is None])

    def waited_for(self) -> list[Job]:
        """Return the jobs whose submit command is still running, as srun does."""
        return [job for job in self.own if job.is_submitting and job.depth is None and not job.is_judged]

    def abandon(self, spared: list[Job]) -> None:
        """Cancel the jobs that a command was waiting for when it was ended."""
        self._cancel([job for job in self.waited_for() if job not in spared])

    def adopt(self) -> None:
        """Look for jobs that got past the shims."""
        if queue := self._session.queue():
            self._tracker.find_untracked(queue)

    def review(self) -> None:
        """Leave each session whose allocation is over, and note how jobs have ended."""
        for job in allocations.held(self._session):
            if job.is_ending or job.cancelled_by_page or (job.depth or 0) > self._session.shell.depth:
                job.is_judged, job.is_submitting = True, False
                why = f" {job.failure.message}" if job.failure else ""
                self.messages.append(f"The allocation, job {job.id}, has ended.{why}")
                self.leave_to((job.depth or 1) - 1)
        for job in self.own:
            if job.is_open or job.is_judged or job.is_submitting or job.depth is not None:
                continue
            _, failure = self._session.evaluator(self._page.locate, []).examine(job)
            if failure and (job.failure or not job.is_attached):
                self.messages.append(failure.message)
            elif not job.is_attached:
                self.messages.append(f"Job {job.id} has ended as {job.state}.")

    def leave_to(self, depth: int) -> None:
        """End the sessions that are nested deeper than this."""
        while self._session.shell.is_open and self._session.shell.depth > depth:
            with suppress(SessionLost):
                self._session.shell.leave(Output(), self.monitor)

    def close(self) -> None:
        """Cancel those of the debug shell's jobs that are still open."""
        if any(job.is_open for job in self.own):
            self._tracker.poll(fresh=True)
        self.review()
        left = [job for job in self.own if job.is_open and not job.is_judged]
        self._cancel(self.own)
        self.messages += [f"Job {job.id} is cancelled." for job in left if job.id]
        # Keep the page's latest job last, since a cleanup step may name it.
        self._tracker.jobs.sort(key=lambda job: job.step != _STEP)

    def _cancel(self, jobs: list[Job]) -> None:
        for job in jobs:
            if job.is_open:
                self._tracker.give_up(job, Failure(Status.BLOCKED, "It was submitted from the debug shell."))
            job.is_judged = True
