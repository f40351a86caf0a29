"""One try at one step."""

import re
from collections.abc import Sequence

from guidecheck.blocks.writes import Shadow, shadow
from guidecheck.errors import SiteError
from guidecheck.plan import Command, Step
from guidecheck.results import Status
from guidecheck.results.misprint import Misprint
from guidecheck.runner import sessions
from guidecheck.runner.attending import Attendant
from guidecheck.runner.background import Background
from guidecheck.runner.expecting import Expectations, MeantFailure, Shown
from guidecheck.runner.following import Following
from guidecheck.runner.guard import check_writes
from guidecheck.runner.guarded import allows_failure
from guidecheck.runner.misprints import misprint
from guidecheck.runner.own_folders import check_own_folders
from guidecheck.runner.prompt_keeper import PromptKeeper
from guidecheck.runner.step_jobs import StepJobs
from guidecheck.runner.submitting import Withheld
from guidecheck.runner.syntax_check import checked
from guidecheck.runner.trouble import Trouble, last_lines
from guidecheck.runner.writing import write_file
from guidecheck.shell import Outcome, Output, SessionLost, TimedOut, Timer
from guidecheck.shell.session import DIED_IDLE
from guidecheck.syntax.durations import format_duration
from guidecheck.syntax.statements import calls

_CONTROLS_JOBS = {"scancel", "scontrol", "qdel", "qrls", "qhold", "qalter"}
_NEEDS_NO_RESULT = {"sbatch", "qsub", "squeue", "qstat", "sinfo", "echo", "printf", "sleep", "cd", "awk", "cut", "seq"}
_LOGS_OUT = re.compile(r"\s*(exit|logout)\s*(#.*)?")


class Attempt:
    """`run` and `finish` raise Trouble or SiteError. What was gathered until then stays in the attributes."""

    def __init__(self, page: Following, step: Step, prompt: PromptKeeper | None = None) -> None:
        self._prompt = prompt
        self._page, self._visit, self._step = page, page.visit, step
        self._note = note = step.annotation
        self.adaptations = list(step.adaptations)
        self.expectations = Expectations(note, page.ids.bind)
        self.output = Output(*self.expectations.readers)
        self.misprints: list[Misprint] = []
        #: The first of a guessed step. What the page shows may be no claim, so the step goes on.
        self._misprint: Trouble | None = None
        self.proof = None
        if note.gpu and not page.visit.site.is_rehearsal:
            from guidecheck.runner.gpu_proof import GpuProof  # Few steps need it, and it is slow to import.

            self.proof = GpuProof(page.visit, note.gpu)
        self._limit = note.timeout or page.visit.site.limits.step + (note.walltime or 0)
        self._attendant = Attendant(page.visit, Timer(self._limit), self.adaptations, note.walltime)
        self._attendant.before_submit = self._place_proof
        self._background = Background(page, self._attendant)
        self._command: Command | None = None
        self._meant = MeantFailure(note.exit)
        self.jobs = StepJobs(page, step, self._attendant, self._meant, self.expectations, self.output, self.adaptations)

    def run(self, is_last: bool) -> None:
        """With wait=false, this leaves the step's batch jobs, and what is expected of the output, to `finish`."""
        self._visit.tracker.step = self._step.name
        self._page.ids.expect(self._step.name, self._step.example_jobs)
        try:
            if self._step.inferred:
                check_own_folders(self._step, self._visit)
            if self._step.file:
                write_file(self._page, self._step, self.adaptations)
            if self._step.commands:
                self._type(self._step.commands)
            self._background.settle(self._note.wait)
            if self._note.strict and (refusals := self._attendant.submitter.refusals):
                self._meant.check(refusals[0])
            self.jobs.sweep(is_last)
            sessions.check_allocations(self._visit, self._attendant)
            self.jobs.judge()
        except TimedOut:
            raise self._timed_out() from None
        except SessionLost as lost:
            # It ended while one of our own questions was put to it.
            sessions.check_allocations(self._visit, self._attendant, str(lost))
            raise
        except Trouble as trouble:
            if isinstance(trouble, Withheld) and self._command and self._command.opens_session and not self._prompt:
                self._pass_over(self._step.commands, after=self._command)
            if self._command and trouble.line is None:
                trouble.line, trouble.command = self._command.line, self._command.source
            raise
        if self._note.wait:
            self._conclude()

    def finish(self) -> None:
        self._visit.tracker.step = self._step.name
        try:
            if not self.jobs.own(judged_too=True):
                raise Trouble(Status.FAILED, "The step says wait=false, but submitted no job.")
            self.jobs.judge(everything=True)
        except TimedOut:
            raise self._timed_out() from None
        self._conclude()

    def _pass_over(self, commands: Sequence[Command], after: Command | None = None) -> None:
        """What is meant for a session that was not opened must not run on the login node. Look for its end."""
        rest = [command for command in commands if not after or command.line > after.line]
        has_left = any(_LOGS_OUT.fullmatch(command.text) for command in rest)
        self._visit.missing_session = "" if has_left else self._visit.missing_session or self._step.name

    def _shadow(self, commands: Sequence[Command]) -> Shadow:
        writes = Shadow(scripts=self._page.saved_before(self._step))
        for command in commands:
            if not command.python:
                shadow(command.text, command.line, writes)
        return writes

    def _type(self, commands: Sequence[Command]) -> None:
        visit = self._visit
        if opener := visit.missing_session:
            self._pass_over(commands)
            raise Trouble(Status.UNCHECKED, f"It belongs in the session that {opener} did not open.", reason="limits")
        if self._prompt:
            self._prompt.admit(self._step)
        if not self._page.is_sound:
            commands = checked(commands, visit.line.relay)
        check_writes(self._shadow(commands), visit.capture, visit.workspace.folders)
        visit.shell.begin_step(self._note.input)
        for index, command in enumerate(commands):
            self._command = command
            if command.follows:
                self._attendant.wait_for(lambda: [job for job in visit.tracker.jobs if job.depth is None])
            if index and _needs_results(commands[index:]):
                self.jobs.judge()
            self._reach(command)
            if index:
                # By now there may be variables and links that could not be foreseen.
                check_writes(self._shadow([command]), visit.capture, visit.workspace.folders)
            with self._background.watching(command.text):
                self._run(command, is_final=index == len(commands) - 1)
        self._command = None

    def _reach(self, command: Command) -> None:
        """Be at the prompt that the command is typed at."""
        visit = self._visit
        if not visit.shell.is_open:
            if not visit.shell.was_left:
                raise SiteError(DIED_IDLE)
            self.adaptations.append("the page has logged out, so a new login begins")
            visit.login()
            visit.shell.begin_step(self._note.input)
        if self._prompt and (depth := self._prompt.depth_for(command, visit)) < visit.shell.depth:
            self.adaptations.append("the earlier interactive session is left first")
            while visit.shell.depth > depth:
                visit.shell.leave(Output(), self._attendant)
            self.jobs.judge()
        if command.python and not visit.shell.in_python:
            self.adaptations.append("python3 is started for the block")
            outcome = visit.shell.run('python3 -u "$GUIDECHECK_STATE/prompt.py"', self.output, self._attendant)
            if outcome.failed:
                raise Trouble(Status.FAILED, f"python3 does not start.{last_lines(str(self.output))}")
        elif visit.shell.in_python and not command.python and not _LOGS_OUT.fullmatch(command.text):
            self.adaptations.append("Python is left before the next shell command")
            visit.shell.leave(Output(), self._attendant)

    def _run(self, command: Command, is_final: bool) -> None:
        shell, note = self._visit.shell, self._note
        text = self._page.bind(command.text, command.line, self.adaptations)
        if _LOGS_OUT.fullmatch(text):
            text = "exit()" if shell.in_python else "exit 0"
        self._page.remember(self._step.block, text, command.line)
        self._page.is_swept = False
        self._place_proof(shell.cwd)
        self._attendant.line = command.line
        shown = Shown(command.shown, self._page.ids.bind)
        printed = Output(*([shown.read] if command.shown else []), also=self.output)
        depth = shell.depth
        try:
            outcome = shell.run(text, printed, self._attendant, command.line, note.strict, self._page.tested)
        except SessionLost as lost:
            sessions.check_allocations(self._visit, self._attendant, str(lost))
            if lost.kind == "python" or not sessions.allocations(self._visit):
                raise Trouble(Status.FAILED, f"{lost}{last_lines(str(printed))}") from None
            outcome = Outcome(0)
        if any(job.cancelled_by_page for job in sessions.allocations(self._visit)):
            # The page has cancelled the job that it stands in, which ends the cancelling command too.
            sessions.check_allocations(self._visit, self._attendant)
            outcome, shown = Outcome(0), Shown((), self._page.ids.bind)
            self.adaptations += ["what a cancelled session prints last is not compared"] * bool(command.shown)
        for job in self.jobs.own():
            if job.line == command.line and not job.is_submitting:
                job.status_was_seen |= outcome.failed or not note.strict or allows_failure(command.text)
        if shell.depth > depth:
            sessions.note_depth(self._visit, command.line)
        elif outcome.exited:
            self.jobs.judge()
        if trouble := self._failure(command, outcome, str(printed), is_final):
            sessions.check_allocations(self._visit, self._attendant)
            # `sbatch --wait` and srun fail with their job, which knows better why.
            self.jobs.judge(only_returned=True)
            # The first failure is the block's. What follows it still runs, as in `echo $?`.
            if trouble.code is None or not self._meant.was_seen:
                self._meant.check(trouble)
        if trouble := shown.trouble(str(printed), command.line, command.source):
            self.misprints += misprint(self._page, self._step.block, command, outcome.status, str(printed))
            if not self._step.is_guess:
                raise trouble
            self._misprint = self._misprint or trouble

    def _failure(self, command: Command, outcome: Outcome, printed: str, is_final: bool) -> Trouble | None:
        refusals, self._attendant.submitter.refusals = self._attendant.submitter.refusals, []
        if not self._note.strict:
            # `exit 3`, or a failure under the page's own `set -e`, is the block's last status wherever it stands.
            ends_block = outcome.failed and (outcome.exited or (outcome.line is not None and not command.python))
            if not (ends_block or (is_final and outcome.status)):
                return None
        elif refusals and (outcome.failed or not allows_failure(command.text)):
            return refusals[0]
        elif not outcome.failed:
            return None
        lines = command.source.split("\n")
        line = outcome.line or command.line
        typed = lines[line - command.line] if 0 <= line - command.line < len(lines) else self._page.typed_at(line)
        if typed is None:
            line, typed = command.line, lines[0]
        what = (
            "raised an exception" if command.python and not outcome.exited else f"exited with status {outcome.status}"
        )
        message = f"`{typed.strip()}` {what}.{last_lines(printed)}"
        if self._note.input is None and (re.match(r"\s*read\s", typed) or "EOFError" in printed):
            message += '\nIt waits for a reader to type. Say what, with input="...".'
        return Trouble(Status.FAILED, message, line, typed.strip(), outcome.status or 1)

    def _conclude(self) -> None:
        if self._note.exit and not self._meant.was_seen:
            raise Trouble(Status.FAILED, f"The step should fail (exit={self._note.exit}), but did not.")
        if self._misprint:
            raise self._misprint
        self.output.flush()
        if self.expectations.readers:
            printed = "\n".join([str(self.output), *(job.log for job in self.jobs.results)])
            if trouble := self.expectations.trouble(printed):
                raise trouble

    def _place_proof(self, folder: str) -> None:
        if self.proof:
            self.proof.place(folder, self._page.written)

    def _timed_out(self) -> Trouble:
        command = self._command
        what = f"`{command.source.strip().splitlines()[0]}` was" if command else "The step's job was"
        lead = f"{what} still running after {format_duration(self._limit)}"
        if self._visit.shell.relay.was_lost:
            status, message = (
                Status.ERROR,
                "The connection was lost, so it is not known whether the step ended in time.",
            )
        elif self._note.timeout:
            status, message = Status.FAILED, f"{lead}, the step's own timeout."
        else:
            status, message = Status.ERROR, f"{lead}, the site's `limits.step`. Give the step a longer timeout=."
        message += last_lines(str(self.output))
        return Trouble(status, message, command.line, command.source) if command else Trouble(status, message)


def _needs_results(commands: Sequence[Command]) -> bool:
    """Whether a reader would wait for the block's jobs before the first of these."""
    names = [{call.name for call in calls(command.text)} for command in commands]
    return not names[0] <= _NEEDS_NO_RESULT and not any(each & _CONTROLS_JOBS for each in names)
