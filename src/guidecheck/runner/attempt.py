"""One try at one step."""

import re
from collections.abc import Sequence
from contextlib import suppress

from guidecheck.errors import SiteError
from guidecheck.plan import JOB_ID, Command, File, Step
from guidecheck.results import JobResult, Status
from guidecheck.runner import sessions
from guidecheck.runner.attending import Attendant
from guidecheck.runner.background import Background
from guidecheck.runner.expecting import Expectations, Shown
from guidecheck.runner.following import Following
from guidecheck.runner.gpu_proof import GpuProof
from guidecheck.runner.guard import check_writes
from guidecheck.runner.job import Job
from guidecheck.runner.job_verdict import Examiner
from guidecheck.runner.submitting import Withheld
from guidecheck.runner.syntax_check import checked
from guidecheck.runner.trouble import Trouble, last_lines
from guidecheck.shell import Outcome, Output, SessionLost, TimedOut, Timer, quote, quote_path, write_command
from guidecheck.syntax.durations import format_duration
from guidecheck.syntax.statements import calls
from guidecheck.syntax.writes import Shadow, here_scripts, shadow

_CONTROLS_JOBS = {"scancel", "scontrol", "qdel", "qrls", "qhold", "qalter"}
_NEEDS_NO_RESULT = {"sbatch", "qsub", "squeue", "qstat", "sinfo", "echo", "printf", "sleep", "cd", "awk", "cut", "seq"}
_GUARDS = re.compile(r"\|\||\b(if|while|until)\s")
_LOGS_OUT = re.compile(r"\s*(exit|logout)\s*(#.*)?")


class Attempt:
    """`run` and `finish` raise Trouble or SiteError. What was gathered until then stays in the attributes."""

    def __init__(self, page: Following, step: Step) -> None:
        self._page, self._visit, self._step = page, page.visit, step
        self._note = note = step.annotation
        self.adaptations = list(step.adaptations)
        self.jobs: list[JobResult] = []
        self.expectations = Expectations(note, page.ids.bind)
        self.output = Output(*self.expectations.readers)
        self.proof = GpuProof(page.visit, note.gpu) if note.gpu and not page.visit.site.is_rehearsal else None
        self._limit = note.timeout or page.visit.site.limits.step + (note.walltime or 0)
        self._attendant = Attendant(page.visit, Timer(self._limit), self.adaptations, note.walltime)
        self._attendant.before_submit = self._place_proof
        self._background = Background(page, self._attendant)
        self._command: Command | None = None
        self._has_failed_as_meant = False

    def run(self, is_last: bool) -> None:
        """With wait=false, this leaves the step's batch jobs, and what is expected of the output, to `finish`."""
        self._visit.tracker.step = self._step.name
        self._page.ids.expect(self._step.name, self._step.example_jobs)
        try:
            if self._step.file:
                self._write(self._step.file)
            else:
                self._type(self._step.commands)
            self._background.settle(self._note.wait)
            if self._note.strict and (refusals := self._attendant.submitter.refusals):
                self._expect_failure(refusals[0])
            self._sweep(is_last)
            sessions.check_allocations(self._visit, self._attendant)
            self._judge_jobs()
        except TimedOut:
            raise self._timed_out() from None
        except SessionLost as lost:
            # It ended while one of our own questions was put to it.
            sessions.check_allocations(self._visit, self._attendant, str(lost))
            raise
        except Trouble as trouble:
            if isinstance(trouble, Withheld) and self._command and self._command.opens_session:
                self._pass_over(self._step.commands, after=self._command)
            if self._command and trouble.line is None:
                trouble.line, trouble.command = self._command.line, self._command.source
            raise
        if self._note.wait:
            self._conclude()

    def finish(self) -> None:
        self._visit.tracker.step = self._step.name
        try:
            if not self._own_jobs(judged_too=True):
                raise Trouble(Status.FAILED, "The step says wait=false, but submitted no job.")
            self._judge_jobs(everything=True)
        except TimedOut:
            raise self._timed_out() from None
        self._conclude()

    def abandon(self) -> None:
        """Cancel what it has left in the queue. A session that has begun stays, for the steps that clean up."""
        for job in self._own_jobs():
            if job.depth is None or job.depth > self._visit.shell.depth:
                if job.is_open:
                    self._visit.tracker.give_up(job, Trouble(Status.BLOCKED, "Its step did not pass."))
                job.is_judged = True
                self.jobs += [JobResult(job.id, job.state)] if job.id else []

    def _pass_over(self, commands: Sequence[Command], after: Command | None = None) -> None:
        """What is meant for a session that was not opened must not run on the login node. Look for its end."""
        rest = [command for command in commands if not after or command.line > after.line]
        has_left = any(_LOGS_OUT.fullmatch(command.text) for command in rest)
        self._visit.missing_session = "" if has_left else self._visit.missing_session or self._step.name

    def _shadow(self, commands: Sequence[Command]) -> Shadow:
        writes = Shadow()
        for step in self._page.plan.steps:
            if step is self._step:
                break
            if step.file:
                writes.scripts[step.file.name.rpartition("/")[2]] = step.file.data.decode(errors="replace")
            for command in step.commands:
                writes.scripts |= here_scripts(command.text)
        for command in commands:
            if not command.python:
                shadow(command.text, command.line, writes)
        return writes

    def _write(self, file: File) -> None:
        line, name = self._step.block.line, self._page.ids.bind(file.name)
        target = quote_path(name)
        writes = Shadow([f"__gc_write {line} through {quote(target)}"], writes=True)
        check_writes(writes, self._visit.capture, self._visit.workspace.folders)
        data = file.data
        if self._step.block.fenced:
            text = self._bind(data.decode(), line)
            self._page.remember(self._step.block.first_line, text)
            data = text.encode()
        command = write_command('"$f"', data, append=file.append)
        done = self._visit.capture(
            f'f={target}; command -p mkdir -p -- "$(command -p dirname -- "$f")" && {command} && '
            'command -p readlink -f -- "$f"'
        )
        if done.status:
            is_the_sites = re.search(r"No space left|quota exceeded", done.stderr)
            raise Trouble(
                Status.ERROR if is_the_sites else Status.FAILED, f"Cannot write {name}.{last_lines(done.stderr)}"
            )
        self._page.written.append(done.stdout.rstrip("\n"))

    def _type(self, commands: Sequence[Command]) -> None:
        visit = self._visit
        if opener := visit.missing_session:
            self._pass_over(commands)
            raise Trouble(Status.UNCHECKED, f"It belongs in the session that {opener} did not open.")
        commands = checked(commands, visit.line.relay)
        check_writes(self._shadow(commands), visit.capture, visit.workspace.folders)
        visit.shell.begin_step(self._note.input)
        for index, command in enumerate(commands):
            self._command = command
            if command.follows:
                self._attendant.wait_for(lambda: [job for job in visit.tracker.jobs if job.depth is None])
            if index and _needs_results(commands[index:]):
                self._judge_jobs()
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
            self.adaptations.append("the page has logged out, so a new login begins")
            visit.login()
            visit.shell.begin_step(self._note.input)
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
        text = self._bind(command.text, command.line)
        if _LOGS_OUT.fullmatch(text):
            text = "exit()" if shell.in_python else "exit 0"
        self._page.remember(command.line, text)
        self._page.is_swept = False
        self._place_proof(shell.cwd)
        self._attendant.line = command.line
        shown = Shown(command.shown, self._page.ids.bind)
        printed = Output(*([shown.read] if command.shown else []), keep=8000, also=self.output)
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
            outcome = Outcome(0)
        if outcome.failed or not note.strict or _GUARDS.search(command.text):
            for job in self._own_jobs():
                job.status_was_seen |= job.line == command.line and not job.is_submitting
        if shell.depth > depth:
            sessions.note_depth(self._visit, command.line)
        elif outcome.exited:
            self._judge_jobs()
        if trouble := self._failure(command, outcome, str(printed), is_final):
            sessions.check_allocations(self._visit, self._attendant)
            # `sbatch --wait` and srun fail with their job, which knows better why.
            self._judge_jobs(only_returned=True)
            # The first failure is the block's. What follows it still runs, as in `echo $?`.
            if trouble.code is None or not self._has_failed_as_meant:
                self._expect_failure(trouble)
        if trouble := shown.trouble(str(printed), command.line, command.source):
            raise trouble

    def _failure(self, command: Command, outcome: Outcome, printed: str, is_final: bool) -> Trouble | None:
        refusals, self._attendant.submitter.refusals = self._attendant.submitter.refusals, []
        if not self._note.strict:
            # `exit 3`, or a failure under the page's own `set -e`, is the block's last status wherever it stands.
            ends_block = outcome.failed and (outcome.exited or (outcome.line is not None and not command.python))
            if not (ends_block or (is_final and outcome.status)):
                return None
        elif refusals and (outcome.failed or not _GUARDS.search(command.text)):
            return refusals[0]
        elif not outcome.failed:
            return None
        lines = command.source.split("\n")
        line = outcome.line or command.line
        typed = lines[line - command.line] if 0 <= line - command.line < len(lines) else self._page_line(line)
        if typed is None:
            line, typed = command.line, lines[0]
        what = (
            "raised an exception" if command.python and not outcome.exited else f"exited with status {outcome.status}"
        )
        message = f"`{typed.strip()}` {what}.{last_lines(printed)}"
        if self._note.input is None and (re.match(r"\s*read\s", typed) or "EOFError" in printed):
            message += '\nIt waits for a reader to type. Say what, with input="...".'
        return Trouble(Status.FAILED, message, line, typed.strip(), outcome.status or 1)

    def _page_line(self, line: int) -> str | None:
        """A line of another statement, as in a function that the page defined earlier."""
        for step in self._page.plan.steps:
            for command in step.commands:
                if 0 <= line - command.line <= command.source.count("\n"):
                    return command.source.split("\n")[line - command.line]
        return None

    def _expect_failure(self, trouble: Trouble) -> None:
        meant = self._note.exit
        if trouble.code is None or not meant:
            raise trouble
        if meant not in ("nonzero", trouble.code):
            trouble.message = f"The step should fail with status {meant}, not {trouble.code}. {trouble.message}"
            raise trouble
        self._has_failed_as_meant = True

    def _own_jobs(self, judged_too: bool = False) -> list[Job]:
        """Those that it submitted, and the allocation of any session that it has left."""
        depth = self._visit.shell.depth
        return [
            job
            for job in self._visit.tracker.jobs
            if (judged_too or not job.is_judged) and (job.step == self._step.name or (job.depth or 0) > depth)
        ]

    def _judge_jobs(self, everything: bool = False, only_returned: bool = False) -> None:
        def due() -> list[Job]:
            jobs = [job for job in self._own_jobs() if (job.depth or 0) > self._visit.shell.depth or job.depth is None]
            if everything or (self._note.wait and not only_returned):
                return jobs
            return [job for job in jobs if job.request and job.request.waits and not job.is_submitting]

        if not due():
            return
        self._attendant.wait_for(due)
        self._page.is_swept = True
        examiner = Examiner(
            self._visit, self._page.locate, self.adaptations, self.expectations.readers, self._note.strict
        )
        troubles = []
        for job in due():
            result, trouble = examiner.examine(job)
            self.jobs.append(result)
            if trouble and (job.is_session or job.depth is not None):
                raise sessions.AllocationLost(trouble.status, f"The allocation ended early. {trouble.message}")
            troubles += [trouble] if trouble else []
        # A certain failure may be the cause of the rest, as with jobs that depend on one another.
        for trouble in sorted(troubles, key=lambda trouble: trouble.code is None):
            self._expect_failure(trouble)

    def _sweep(self, is_last: bool) -> None:
        """Look for jobs that got past the shims."""
        if self._page.is_swept or any(job.is_open for job in self._own_jobs()):
            return
        is_likely = self._page.may_bypass or (not self._own_jobs(True) and b"Submitted batch job" in bytes(self.output))
        if (is_likely or is_last) and (queue := self._visit.queue()):
            with suppress(*([] if is_likely else [SiteError])):
                self._visit.tracker.sweep(queue)
                self._page.is_swept = True

    def _conclude(self) -> None:
        if self._note.exit and not self._has_failed_as_meant:
            raise Trouble(Status.FAILED, f"The step should fail (exit={self._note.exit}), but did not.")
        self.output.flush()
        if self.expectations.readers:
            printed = "\n".join([str(self.output), *(job.log for job in self.jobs)])
            if trouble := self.expectations.trouble(printed):
                raise trouble

    def _bind(self, text: str, line: int) -> str:
        text = self._page.ids.bind(text, self.adaptations)
        if JOB_ID in text:
            raise Trouble(
                Status.FAILED, "This needs the id of the page's latest job, but none has been submitted.", line
            )
        return text

    def _place_proof(self, folder: str) -> None:
        if self.proof:
            self.proof.place(folder, self._page.written)

    def _timed_out(self) -> Trouble:
        command = self._command
        what = f"`{command.source.strip().splitlines()[0]}` was" if command else "The step's job was"
        lead = f"{what} still running after {format_duration(self._limit)}"
        if self._note.timeout:
            status, message = Status.FAILED, f"{lead}, the step's own timeout."
        else:
            status, message = Status.ERROR, f"{lead}, the site's `limits.step`. Give the step a longer timeout=."
        message += last_lines(str(self.output))
        return Trouble(status, message, command.line, command.source) if command else Trouble(status, message)


def _needs_results(commands: Sequence[Command]) -> bool:
    """Whether a reader would wait for the block's jobs before the first of these."""
    names = [{call.name for call in calls(command.text)} for command in commands]
    return not names[0] <= _NEEDS_NO_RESULT and not any(each & _CONTROLS_JOBS for each in names)
