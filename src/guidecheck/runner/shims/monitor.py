"""Looks after a step while it runs: answers its shims, follows its jobs, and keeps its time."""

import time
from collections.abc import Callable

from guidecheck.regex import lazy_regex
from guidecheck.results import Status
from guidecheck.runner.failure import Failure, Kind, last_lines, with_cure
from guidecheck.runner.jobs.job import Cap, Job
from guidecheck.runner.jobs.queue import CLUSTER, UNSET_FILTERS, Queue
from guidecheck.runner.session import SiteSession
from guidecheck.runner.shims import transfer
from guidecheck.runner.shims.call import Call, words
from guidecheck.runner.shims.submit import Submitter
from guidecheck.schedulers import PATTERNS, SHIMMED, Role, owner_of
from guidecheck.schedulers.base import Cancellation, Scheduler, Unsupported
from guidecheck.shell import Done, Timer, quote

_HAS_ENDED = lazy_regex(PATTERNS.already_ended)
_IS_UNKNOWN = lazy_regex(PATTERNS.forgotten)
_IS_DONE = lazy_regex(PATTERNS.job_changed)
_TYPING = 6


class StepMonitor:
    """Watch one step. Time in the queue does not count against `timer`; a job's own time, as listed, does."""

    def __init__(
        self, session: SiteSession, timer: Timer, adaptations: list[str], walltime: float | None = None
    ) -> None:
        self._session, self._tracker, self._timer = session, session.tracker, timer
        self._adaptations = adaptations
        self.submitter = Submitter(session, adaptations, walltime)
        #: The page's line that is running.
        self.line: int | None = None
        #: Called just before a job is submitted, with the folder that it is submitted from.
        self.before_submit: Callable[[str], None] = lambda folder: None
        #: Called once each, when the shell has first been given something to do.
        self.chores: list[Callable[[], None]] = []
        self._ticked = time.monotonic()

    def __call__(self) -> float:
        """Answer pending shim calls, update jobs, and return the seconds until the next poll."""
        while self.chores:
            self.chores.pop()()
        blocking = self._blocking()
        self._charge_time(blocking)
        polls = self._tracker.polls
        has_answered = self._answer_calls()
        rest = self._tracker.poll_if_due()
        for job in blocking:
            if job.failure:
                raise job.failure
        rest = min(rest, self._charge_time(self._blocking()))
        # Talking to the site reads the shell's marks too: a new call, or the statement's end, may be among them.
        return 0 if has_answered or self._tracker.polls != polls else rest

    def wait_for(self, jobs: Callable[[], list[Job]]) -> None:
        """Wait until those jobs have ended. More may appear meanwhile, as when one job submits another."""
        self._ticked = time.monotonic()
        while waiting := [job for job in jobs() if job.is_open]:
            self._answer_calls()
            rest = self._tracker.await_ends(waiting)
            # A job that is still running may yet release or cancel one that is held.
            is_settled = not any(job.is_open and job.is_running for job in waiting)
            for job in waiting:
                if is_settled and job.is_open and job.is_held:
                    cause = f"Job {job.id} is held, and would never start."
                    cure = "If a later step releases it, say wait=false."
                    self._tracker.give_up(job, with_cure(Status.FAILED, cause, cure, job.line))
            left = self._charge_time(waiting)
            if any(job.is_open for job in jobs()):
                self._tracker.pause(min(rest, left), until=lambda: bool(self._session.shell.calls))

    def check_refused_calls(self) -> None:
        """Raise Failure if a shim with no link to the page's shell, as under `env -i`, has refused a command."""
        noted = quote(f"{self._session.workspace.state}/unsupported")
        if commands := self._session.connection.run(f"[[ -e {noted} ]] && cat {noted} && rm {noted}").stdout.split():
            message = f"{commands[0]} was not run, since its jobs could not be held to the site's limits."
            raise Failure(Status.UNCHECKED, message, reason="scheduler", kind=Kind.OVER_LIMIT)

    def _answer_calls(self) -> bool:
        """Answer the pending shim calls, and return whether there were any."""
        calls = self._session.shell.calls
        has_calls = bool(calls)
        while calls:
            self._answer(*calls.popleft().split(" "))
        return has_calls

    def _blocking(self) -> list[Job]:
        """Return the jobs that the running statement waits for. A session that has begun is not among them."""
        return [job for job in self._tracker.jobs if job.is_submitting and job.depth is None and not job.is_judged]

    def _charge_time(self, jobs: list[Job]) -> float:
        """Charge the jobs' running time to the step, and return its likely seconds left. Raises TimedOut at 0."""
        now = time.monotonic()
        if jobs:
            self._timer.extend(now - self._ticked - max(max(job.elapsed - job.charged, 0) for job in jobs))
            for job in jobs:
                job.charged = job.elapsed
        self._ticked = now
        left = self._timer.check()
        unseen = max((job.likely_elapsed - job.elapsed for job in jobs), default=0)
        if unseen > left + 1:
            self._tracker.poll(fresh=True)
            return self._charge_time(jobs) if any(job.elapsed > job.charged for job in jobs) else 1
        return left + 1 - unseen if jobs else left

    def _answer(self, name: str, reply_number: str, status: str) -> None:
        started = time.monotonic()
        if reply_number != "0":
            self._returned(name, int(status))
            return
        call = Call(self._session.shell, self._session.workspace.state, name)
        if call.command not in SHIMMED:
            transfer.answer(call, self._session, self._adaptations, self._timer.check())
            return
        spec = owner_of(call.command, self._session.site.scheduler, call.owner)
        try:
            if not spec.backend:
                raise Unsupported(call.command, spec.title)
            if call.command not in spec.intercepted or call.command in spec.shimmed_in_jobs:
                call.let_through()
                return
            if call.command not in spec.named(Role.SUBMIT):
                self._cancel(call, spec.load())
                return
            self.before_submit(call.folder)
            job = self.submitter.submit(call, spec.load(), self.line)
        except Unsupported as error:
            message = f"{error} It was not run, since its jobs could not be held to the site's limits."
            raise Failure(Status.UNCHECKED, message, reason="scheduler", kind=Kind.OVER_LIMIT) from None
        if job and job.is_submitting:
            self._session.waiting_calls[name] = (call.reply, job)
        # Our own dry run, and a wait for a free place, are not the page's time.
        self._ticked = time.monotonic()
        self._timer.extend(self._ticked - started)

    def _returned(self, name: str, status: int) -> None:
        """Finish the call of a command that lasts as long as its job, now that it has ended."""
        if name in self._session.waiting_calls:
            reply, job = self._session.waiting_calls.pop(name)
            self._read_notes(name, job, status)
            self._tracker.poll(fresh=True)
            self._charge_time([job])
            job.is_submitting = False
            self._tracker.reset_backoff()
            if not job.id and job.is_attached:
                # It never had an allocation, or has been forgotten. Either way its own status tells.
                job.free_slot()
                self._tracker.jobs.remove(job)
            reply(f"exit {status}")

    def _read_notes(self, name: str, job: Job, status: int) -> None:
        """Read what `Scheduler.runner` has left in the folder of a call that has ended."""
        folder, run = quote(f"{self._session.workspace.state}/calls/{name}"), self._session.connection.run
        if not job.id and (submitted := job.queue.scheduler.submitted(run(f"cat {folder}/receipt").stdout)):
            job.id, job.full_id = submitted.job, submitted.printed
            self._tracker.note()
        if status and not job.failure and (why := run(f"cat {folder}/unstarted").stdout):
            message = f"The request is good, but the site did not start its job.{last_lines(why)}"
            self._tracker.give_up(job, Failure(Status.ERROR, message, job.line, kind=Kind.NOT_STARTED))

    def _jobs_on_its_cluster(self, call: Call, scheduler: Scheduler) -> list[Job]:
        """Return the jobs that a cancel can reach. After `module swap cluster/x` or `-M x`, an id is another job's."""
        jobs = self._tracker.jobs
        named, implied = scheduler.cancel_scope(call.arguments, any(job.is_attached for job in jobs))
        environment = call.environment | named

        def is_reached(queue: Queue) -> bool:
            if queue.is_chosen_by(environment) or not queue.is_chosen_by(environment, implied):
                return queue.is_chosen_by(environment)
            # Only one side names its cluster, which may or may not be the default one.
            other = Queue(
                self._session.access,
                self._session.connection,
                scheduler.name,
                queue.environment | {name: environment.get(name, "") for name in CLUSTER},
            )
            ours, theirs = (scheduler.cluster_name(each.remembering()) for each in (queue, other))
            return ours == theirs or not (ours and theirs)

        return [job for job in jobs if is_reached(job.queue)]

    def _let_start(self, jobs: list[Job]) -> None:
        """Give jobs that are about to be cancelled the seconds that a reader's typing would, if they can use them."""
        started = time.monotonic()
        if any(job.is_starting for job in jobs):
            self._tracker.poll(fresh=True)
        while any(job.is_starting for job in jobs) and time.monotonic() - started < _TYPING:
            self._adaptations.append("the job is given a moment to start before it is cancelled")
            self._tracker.pause(1)
            self._tracker.poll(fresh=True)
        self._timer.extend(time.monotonic() - started)

    def _cancel(self, call: Call, scheduler: Scheduler) -> None:
        """Answer a command that cancels jobs or changes them."""
        jobs = self._jobs_on_its_cluster(call, scheduler)
        if any(job.is_open and (not job.id or job.is_array or scheduler.history_lag) for job in jobs):
            self._tracker.poll(fresh=True)
        still_open = [job.id for job in jobs if job.is_open and job.id]
        confined = scheduler.confine_call(call.ask, call.command, call.arguments, [job.id for job in jobs], still_open)
        if confined.complaint:
            call.finish(Done(1, b"", f"{confined.complaint}\n".encode()))
            return
        if confined.unbounded:
            message = f"{call.command} was not run: {confined.unbounded}."
            raise Failure(Status.UNCHECKED, message, reason="scheduler", kind=Kind.OVER_LIMIT)
        if confined.foreign and not confined.own:
            message = (
                f"{call.command} names job {confined.foreign[0]}, which the page did not submit, so it was not run. "
                'Show that id in the output of the submit command, or map it to "{{ job_id }}" under `replace`.'
            )
            raise Failure(Status.ERROR, message, reason="placeholder")
        if confined.foreign or confined.is_narrowed:
            self._adaptations.append(f"{call.command} reaches only the page's own jobs")
        own = [job for job in jobs if job.id in confined.own]
        if call.command in scheduler.spec.job_changers:
            done = self._run_confined(call, confined, own)
            for job in own:
                # The change may have lifted its time limit.
                job.cap = job.cap or Cap(self._session.site.limits.walltime, is_the_pages=False)
            # A job that still seemed held would fail its step.
            self._tracker.poll(fresh=True)
        else:
            self._let_start(own)
            done = self._run_confined(call, confined, own)
            for job in own:
                # One that was missed in the last listing had ended by itself.
                if job.is_open and (job.is_array or (scheduler.history_lag and not job.misses)):
                    self._tracker.note_cancelled_tasks(job)
            if confined.is_narrowed or any(job.is_held for job in own):
                # A filter may have matched only some of them, and a job that still seemed held would fail its step.
                self._tracker.poll(fresh=True)
            for job in own:
                job.cancelled_by_page |= job.is_stopping or not confined.is_filtered
        self._tracker.reset_backoff()
        call.finish(done)

    def _run_confined(self, call: Call, confined: Cancellation, own: list[Job]) -> Done:
        """Run what is left of a command on the page's jobs. That one of them has already ended is no failure."""
        done = Done(0, b"", b"")
        held = next((job for job in own if job.depth is not None), None)
        if held and confined.arguments:
            # The shim runs inside that allocation, and would end with it before it could answer.
            done = held.queue.ask([call.command, *confined.arguments])
        elif confined.arguments is not None:
            # With no id beside them, scancel's variables would choose among all the account's jobs.
            unset = "" if confined.own else f"{UNSET_FILTERS}; "
            done = call.run(f"{unset}{words([call.command, *confined.arguments])} </dev/null")
        # Some commands complain on standard output, among their reports of the other jobs.
        said = done.stderr.strip().splitlines()
        said = said or [line for line in done.stdout.strip().splitlines() if not _IS_DONE.search(line)]
        has_ended = bool(said) and all(map(_HAS_ENDED.search, said))
        if confined.counts_ended and done.status and not said and not done.stdout.strip():
            self._tracker.poll(fresh=True)
            has_ended = sum(job.has_ended for job in own) >= done.status
        elif done.status and said and all(map(_IS_UNKNOWN.search, said)):
            self._tracker.poll(fresh=True)
            has_ended = sum(job.has_ended for job in own) >= len(said)
        if done.status and confined.own and has_ended:
            # A reader would have been sooner, or would not have named it.
            self._adaptations.append(f"{call.command} found a job already ended, which is not counted as a failure")
            done = Done(0, done.stdout_bytes, b"")
        return done
