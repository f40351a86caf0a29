"""Makes one attempt at one step: writes its file, types its commands, and judges what they do."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from itertools import zip_longest

from guidecheck.errors import SiteError
from guidecheck.plan import Command, Step
from guidecheck.results import Status
from guidecheck.results.diagnosis.explanation import Explanation
from guidecheck.results.misprint import Misprint
from guidecheck.runner.expectations import Expectations, MeantFailure, Shown
from guidecheck.runner.failure import Failure, Kind, last_lines, with_cure
from guidecheck.runner.jobs.tracker import check_were_run
from guidecheck.runner.shims.monitor import StepMonitor
from guidecheck.runner.steps import allocations, queue_looks
from guidecheck.runner.steps.background import Background
from guidecheck.runner.steps.context import PageContext
from guidecheck.runner.steps.faults import printed_errors
from guidecheck.runner.steps.faults.may_fail import allows_failure
from guidecheck.runner.steps.faults.statement import statement_failure
from guidecheck.runner.steps.faults.syntax_check import checked
from guidecheck.runner.steps.inferred.own_folders import check_own_folders
from guidecheck.runner.steps.inferred.prompt_keeper import PromptKeeper
from guidecheck.runner.steps.jobs import StepJobs
from guidecheck.runner.steps.misprints import misprint
from guidecheck.runner.steps.preparation import instrumented, predicted_writes, prepare_next
from guidecheck.runner.steps.skipped_session import LOGS_OUT, SkippedSession
from guidecheck.runner.steps.write_file import write_file
from guidecheck.runner.workspace.guard import check_writes
from guidecheck.shell import Outcome, Output, SessionLost, TimedOut, Timer
from guidecheck.shell.history import ExpansionFailed
from guidecheck.shell.session import DIED_IDLE
from guidecheck.syntax.durations import format_duration


class Attempt:
    """Runs a step. `run` and `finish` raise Failure or SiteError; what was gathered until then stays in it."""

    def __init__(self, page: PageContext, step: Step, prompt: PromptKeeper | SkippedSession) -> None:
        self._prompt = prompt
        self._page, self._session, self._step = page, page.session, step
        self._note = note = step.annotation
        self.adaptations = list(step.adaptations)
        self.expectations = Expectations(note, page.ids.bind)
        self.output = Output(*self.expectations.readers)
        self.misprints: list[Misprint] = []
        #: The first of a guessed step. What the page shows may be no claim, so the step goes on.
        self._misprint: Failure | None = None
        self.proof = None
        if note.gpu and not page.session.site.is_rehearsal:
            from guidecheck.runner.steps.gpu_proof import GpuProof  # Few steps need it, and it is slow to import.

            self.proof = GpuProof(page.session, note.gpu)
        self._limit = note.timeout or page.session.site.limits.step + (note.walltime or 0)
        self._monitor = StepMonitor(page.session, Timer(self._limit), self.adaptations, note.walltime)
        self._monitor.before_submit = self._place_proof
        self._monitor.chores.append(partial(prepare_next, page, step))
        self._background = Background(page, self._monitor)
        self._command: Command | None = None
        #: What a prompt prints before it runs the command: the lines that history has changed.
        self._echo = ""
        self._meant = MeantFailure(note.exit)
        #: What it has printed from files, in which an earlier step may have left the error that it was meant to give.
        self._shown_files: list[str] = []
        self.jobs = StepJobs(page, step, self._monitor, self._meant, self.expectations, self.output, self.adaptations)

    def run(self, is_last: bool) -> None:
        """Run the step. With wait=false, its batch jobs and what is expected of its output are left to `finish`."""
        self._session.tracker.step = self._step.name
        self._page.has_meant_failure |= bool(self._note.exit) or not self._note.strict
        self._page.ids.expect(self._step.name, self._step.example_jobs)
        try:
            if self._step.inferred:
                check_own_folders(self._step, self._session)
            if self._step.file:
                write_file(self._page, self._step, self.adaptations)
            if self._step.commands:
                self._type(self._step.commands)
            self._background.settle(self._note.wait)
            if self._note.strict and (refusals := self._monitor.submitter.refusals):
                self._meant.check(refusals[0])
            self.jobs.find_untracked(is_last)
            allocations.check(self._session, self._monitor)
            if self._note.wait and any(job.is_open and job.depth is None for job in self.jobs.own()):
                queue_looks.type_ahead(self._page, self._step, self._monitor)
            self.jobs.judge()
            if (failure := self._background.failure(self._step, is_last, self.output)) and not self._meant.was_seen:
                self._meant.check(failure)
        except TimedOut:
            raise self._timed_out() from None
        except SessionLost as lost:
            # It ended while one of our own questions was put to it.
            allocations.check(self._session, self._monitor, str(lost))
            raise
        except Failure as failure:
            if failure.status is Status.FAILED:
                self._monitor.check_refused_calls()
            if failure.kind is Kind.OVER_LIMIT and self._command and self._command.opens_session:
                self._prompt.note_withheld(self._step, self._command)
            if self._command and failure.line is None:
                failure.line, failure.command = self._command.line, self._command.source
            raise
        if self._note.wait:
            self._conclude()

    def finish(self) -> None:
        self._session.tracker.step = self._step.name
        try:
            if not self.jobs.own(judged_too=True):
                raise Failure(Status.FAILED, "The step says wait=false, but submitted no job.")
            self.jobs.judge(everything=True)
        except TimedOut:
            raise self._timed_out() from None
        self._conclude()

    def _type(self, commands: Sequence[Command]) -> None:
        session = self._session
        self._prompt.admit(self._step)
        if not self._page.is_sound:
            commands = checked(commands, session.connection.relay)
        # A path means another place on each side of a container's prompt.
        is_foreseen = not session.shell.in_container and not any(command.opens_container for command in commands)
        if is_foreseen:
            check_writes(
                predicted_writes(self._page, self._step, commands), session.capture, session.workspace.writable
            )
        session.shell.begin_step(self._note.input)
        for index, command in enumerate(commands):
            self._command = command
            if command.follows:
                self._monitor.wait_for(lambda: [job for job in session.tracker.jobs if job.depth is None])
            if index and queue_looks.needs_results(commands[index:]):
                self.jobs.judge()
            self._reach(command)
            self._command = command = self._entered(command)
            if index or not is_foreseen or command is not commands[index]:
                # By now there may be variables and links that could not be foreseen.
                writes = predicted_writes(self._page, self._step, [command])
                check_writes(writes, session.capture, session.workspace.writable)
            with self._background.watching(command.text):
                self._run(command, is_final=index == len(commands) - 1)
        self._command = None

    def _entered(self, command: Command) -> Command:
        """Return the command as a prompt would take it. What is written as a script is not typed at one."""
        block = self._step.block
        if (
            command.python
            or self._session.shell.in_python
            or block.text.startswith("#!")
            or not (block.fenced or block.is_inline)
            or self._note.instead
        ):
            return command
        try:
            text = self._session.shell.enter(command.text)
        except ExpansionFailed as error:
            typed = "".join(command.source.split("\n")[error.offset : error.offset + 1]).strip()
            cause = f"At a prompt, `{typed}` fails: bash takes its `!` to refer to history."
            failure = with_cure(Status.FAILED, cause, "Use single quotes.", command.line + error.offset)
            raise replace(failure, command=typed, kind=Kind.OWN_FAULT) from None
        pairs = zip_longest(text.split("\n"), command.text.split("\n"))
        self._echo = "".join(f"{line}\n" for line, typed in pairs if line != typed)
        return command if text == command.text else replace(command, text=text)

    def _reach(self, command: Command) -> None:
        """Be at the prompt that the command is typed at."""
        session = self._session
        if not session.shell.is_open:
            if not session.shell.was_left:
                raise SiteError(DIED_IDLE)
            self.adaptations.append("the page has logged out, so a new login begins")
            session.login()
            session.shell.begin_step(self._note.input)
        if (depth := self._prompt.depth_for(command, session)) < session.shell.depth:
            self.adaptations.append("the earlier interactive session is left first")
            while session.shell.depth > depth:
                session.shell.leave(Output(), self._monitor)
            self.jobs.judge()
        while self._page.containers.must_leave_for(self._step, command, session):
            self.adaptations.append("the container is left first")
            session.shell.leave(Output(), self._monitor)
        self._page.containers.admit(self._step, command, session)
        if command.python and not session.shell.in_python:
            self.adaptations.append("python3 is started for the block")
            outcome = session.shell.run('python3 -u "$GUIDECHECK_STATE/prompt.py"', self.output, self._monitor)
            if outcome.failed:
                raise Failure(Status.FAILED, f"python3 does not start.{last_lines(str(self.output))}")
        elif session.shell.in_python and not command.python and not LOGS_OUT.fullmatch(command.text):
            self.adaptations.append("Python is left before the next shell command")
            session.shell.leave(Output(), self._monitor)

    def _run(self, command: Command, is_final: bool) -> None:
        shell, note = self._session.shell, self._note
        text = self._page.bind(command.text, command.line, self.adaptations)
        if LOGS_OUT.fullmatch(text):
            text = "exit()" if shell.in_python else "exit 0"
        self._page.remember(self._step.block, text, command.line)
        self._page.is_queue_checked = False
        self._place_proof(shell.cwd)
        self._monitor.line = command.line
        shown = Shown(command.shown, self._page.ids.bind, command.unsure)
        printed = Output(*([shown.read] if command.shown else []), also=self.output)
        printed.write(self._echo.encode())
        depth, self._echo = shell.depth, ""
        try:
            outcome = self._send(command, text, printed)
        except SessionLost as lost:
            allocations.check(self._session, self._monitor, str(lost))
            if lost.kind == "python" or not allocations.held(self._session):
                raise Failure(Status.FAILED, f"{lost}{last_lines(str(printed))}") from None
            outcome = Outcome(0)
        if any(job.cancelled_by_page for job in allocations.held(self._session)):
            # The page has cancelled the job that it stands in, which ends the cancelling command too.
            allocations.check(self._session, self._monitor)
            outcome, shown = Outcome(0), Shown((), self._page.ids.bind)
            self.adaptations += ["what a cancelled session prints last is not compared"] * bool(command.shown)
        if outcome.failed and queue_looks.came_too_late(self._page, self._step, command, str(printed)):
            self.adaptations.append("the job had ended before it was listed, which is not counted as a failure")
            outcome, shown = Outcome(0), Shown((), self._page.ids.bind)
        for job in self.jobs.own():
            if job.line == command.line and not job.is_submitting:
                job.status_was_seen |= outcome.failed or not note.strict or allows_failure(command.text)
        if self._page.has_meant_failure and printed_errors.only_shows_files(text):
            self._shown_files.append(str(printed))
        self._page.containers.note_typed(self._step, command, self._session)
        if shell.depth > depth:
            allocations.note_depth(self._session, command.line)
        elif outcome.exited:
            self.jobs.judge()
        if failure := self._failure(command, outcome, str(printed), is_final):
            allocations.check(self._session, self._monitor)
            # `sbatch --wait` and srun fail with their job, which knows better why.
            self.jobs.judge(only_returned=True)
            # The first failure is the block's. What follows it still runs, as in `echo $?`.
            if failure.code is None or not self._meant.was_seen:
                self._meant.check(failure)
        if failure := shown.failure(str(printed), command.line, command.source):
            self.misprints += misprint(self._page, self._step.block, command, outcome.status, str(printed))
            if failure.status is Status.FAILED and not self._step.is_guess:
                raise failure
            self._misprint = self._misprint or failure

    def _send(self, command: Command, text: str, printed: Output) -> Outcome:
        session, note = self._session, self._note
        if (listing := self._page.typed_ahead.pop((self._step.name, command.line), None)) is not None:
            self.adaptations.append("the queue is listed before the earlier step's job is waited for")
            printed.write(listing)
            printed.flush()
            return Outcome(0)
        code = None if session.shell.in_python else instrumented(self._page, self._step, command, text)
        session.scripts.folders.add(session.shell.cwd)
        return session.shell.run(text, printed, self._monitor, command.line, note.strict, code=code)

    def _failure(self, command: Command, outcome: Outcome, printed: str, is_final: bool) -> Failure | None:
        refusals, self._monitor.submitter.refusals = self._monitor.submitter.refusals, []
        if not self._note.strict:
            # `exit 3`, or a failure under the page's own `set -e`, is the block's last status wherever it stands.
            ends_block = outcome.failed and (outcome.exited or (outcome.line is not None and not command.python))
            if not (ends_block or (is_final and outcome.status)):
                return None
        elif refusals and (outcome.failed or not allows_failure(command.text)):
            return refusals[0]
        elif not outcome.failed:
            return None
        # A command in the background may have said why before this statement began.
        is_earlier = (outcome.line or command.line) < command.line
        return statement_failure(self._page, self._step, command, outcome, str(self.output) if is_earlier else printed)

    def _conclude(self) -> None:
        if self._page.may_lose_link:
            self._monitor.check_refused_calls()
        if self._note.exit and not self._meant.was_seen:
            raise Failure(Status.FAILED, f"The step should fail (exit={self._note.exit}), but did not.")
        self.output.flush()
        printed = "\n".join([str(self.output), *(job.log for job in self.jobs.results)])
        if failure := self.expectations.failure(printed):
            raise failure
        if self._note.strict and not self._note.exit:
            for text in self._shown_files:
                printed = printed.replace(text, "", 1)
            if failure := printed_errors.unexplained(printed, self._page):
                raise failure
        if self._misprint:
            raise self._misprint
        check_were_run(self.jobs.own(judged_too=True))

    def _place_proof(self, folder: str) -> None:
        if self.proof:
            self.proof.place(folder, self._page.written)

    def _timed_out(self) -> Failure:
        command = self._command
        what = f"`{command.source.strip().splitlines()[0]}` was" if command else "The step's job was"
        lead = f"{what} still running after {format_duration(self._limit)}"
        status, reason, kind = Status.ERROR, "", Kind.TIMED_OUT
        cure = ""
        if self._session.shell.relay.was_lost:
            message, kind = "The connection was lost, so it is not known whether the step ended in time.", Kind.OTHER
        elif self._note.timeout:
            status, message = Status.FAILED, f"{lead}, the step's own timeout."
            cure = "If it needs that long, raise the step's `timeout`."
        else:
            cure = "Give the step a longer timeout=."
            message, reason = f"{lead}, the site's `limits.step`. {cure}", "timeout"
        line, source = (command.line, command.source) if command else (None, "")
        message += last_lines(str(self.output))
        return Failure(status, message, line, source, reason=reason, kind=kind, facts=Explanation(cure=cure))
