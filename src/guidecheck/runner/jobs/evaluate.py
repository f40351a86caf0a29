"""Decides whether a job that has ended did what the page says."""

import re
import time
from collections.abc import Callable
from dataclasses import dataclass, replace

from guidecheck.regex import lazy_regex
from guidecheck.results import JobResult, Status
from guidecheck.results.diagnosis.explanation import Explanation
from guidecheck.runner.access import ControlConnection
from guidecheck.runner.failure import FailedCommand, Failure, Kind, last_lines
from guidecheck.runner.jobs.failed_steps import failed_in_background
from guidecheck.runner.jobs.job import Job
from guidecheck.runner.jobs.limits import out_of_memory, out_of_time
from guidecheck.runner.jobs.own_scripts import OwnScripts, ScriptLine
from guidecheck.runner.jobs.tracker import over_cap
from guidecheck.runner.module_advice import failed_load
from guidecheck.schedulers.base import Phase, Task
from guidecheck.schedulers.headers import PREFIX
from guidecheck.shell import Done, Output, quote

# A shared file system may show a compute node's files late.
_PAUSES = (0.2, 0.5, 1, 2, 4, 8, 15)
_QUIET = 2
_OUT_OF_MEMORY = lazy_regex(r"(?i)exceeded (job )?memory limit|Detected \d+ oom[-_]kill|oom-kill:|invoked oom-killer")

#: Gives the page's line for a line (from 1) of a job script, if the script is on the page.
Locator = Callable[[str, int], int | None]


@dataclass(frozen=True)
class _TraceEntry:
    kind: str  # "failed", "exit", or "left" in the background
    status: int
    line: int


@dataclass
class JobEvaluator:
    connection: ControlConnection
    #: The workspace's folder for our own files.
    state: str
    user: str
    scripts: OwnScripts
    locate: Locator
    adaptations: list[str]
    #: The checks that must see the whole of the job's output.
    readers: tuple[Callable[[str], None], ...] = ()
    strict: bool = True
    #: Whether more output could change what the readers make of it.
    hangs_on_the_end: Callable[[], bool] = lambda: False

    def examine(self, job: Job) -> tuple[JobResult, Failure | None]:
        job.is_judged = True
        for index, each in job.tasks.items():
            if each.may_be_cancelled and job.cancelled_by_page:
                job.tasks[index] = replace(each, phase=Phase.CANCELLED, fault="")
        tasks = job.worst_first
        has_run = any(task.phase in (Phase.COMPLETED, Phase.FAILED) for task in tasks) and not job.failure
        log, missing = ("", []) if job.is_attached else self._log(job, tasks, has_run)
        result = JobResult(
            job.id, job.state, node=",".join(sorted({task.node for task in tasks} - {"", "n/a"})), log=log
        )
        if failure := job.failure or self._by_refused_call(job):
            return result, failure
        task = tasks[0]
        if task.phase is Phase.LOST and task.state == "FAILED" and job.trace and self._has_begun(job, task):
            # Some Slurms call it a failed launch when a signal ends the script.
            task = replace(task, phase=Phase.FAILED)
        if task.phase is Phase.FAILED:
            code = task.exit_code if task.exit_code is not None else job.queue.scheduler.exit_code(job.queue.ask, task)
            result = replace(result, exit_code=code)
        elif task.phase is Phase.COMPLETED:
            result = replace(result, exit_code=0)
        failure = (
            self._by_cause(job, task, result, bool(missing))
            or self._by_state(job, task, result)
            or self._by_trace(job, task, result)
        )
        if not failure and missing and has_run:
            if self.readers:
                failure = Failure(Status.ERROR, f"Job {job.id} left no {missing[0]}, so its output cannot be checked.")
            self.adaptations.append(f"the job's output was not found at {missing[0]}")
        return result, failure

    def _by_refused_call(self, job: Job) -> Failure | None:
        """Return why the job shows nothing, if shim.sh noted that it kept a scheduler's command in it from running."""
        noted = quote(f"{self.state}/unsupported.{job.id.removesuffix('[]')}")
        if not (commands := self.connection.run(f"[[ -e {noted} ]] && cat {noted}").stdout.split()):
            return None
        message = f"Job {job.id} calls {commands[0]}, which was not run: guidecheck does not support it there."
        return Failure(Status.UNCHECKED, message, job.line, reason="scheduler", kind=Kind.OVER_LIMIT)

    def _has_begun(self, job: Job, task: Task) -> bool:
        return self.connection.run(f"test -e {quote(f'{job.trace}/trace.{task.own_id}')}").status == 0

    def _by_cause(self, job: Job, task: Task, result: JobResult, lacks_log: bool) -> Failure | None:
        """Return a failure if the job's end looks like the site's doing but is the page's."""
        run = self.connection.run
        if task.phase is Phase.CANCELLED and not job.cancelled_by_page:
            # shim.sh notes each cancel from within a job: the job that asked, and the job that it named.
            noted = run(f"cat {quote(self.state)}/cancelled").stdout.splitlines()
            if f"{job.id} {job.id}" in noted:
                return Failure(Status.FAILED, f"Job {job.id} cancelled itself.{last_lines(result.log)}", job.line)
            job.cancelled_by_page = any(line.endswith(f" {job.id}") for line in noted)
        elif task.fault:
            # One that stays in the queue could not open its files, and would not at any size.
            kind = Kind.OWN_FAULT if task.lingers else Kind.OTHER
            return Failure(Status.FAILED, f"Job {job.id} {task.fault}.", job.line, kind=kind)
        elif task.phase in (Phase.FAILED, Phase.LOST) and (lacks_log or not result.log) and not job.is_attached:
            for path in job.queue.scheduler.logs(job.queue.ask, job.request, task, job.folder, self.user):
                folder, _, name = path.rpartition("/")
                if run(f"[[ -d {quote(folder)}/ && -w {quote(folder)}/ ]]").status:
                    message = f"Job {job.id} could not write {name}: the folder {folder} is missing, or not writable."
                    named = re.search(rf"(?m)^{PREFIX}.*\s(-[oe]|--output|--error)", job.script)
                    line = named and self.locate(job.script, job.script.count("\n", 0, named.start()) + 1)
                    short = folder.removeprefix(f"{job.folder}/")
                    told = Explanation(
                        f"The folder for the job's output, `{short}`, is missing or not writable.",
                        "Create it before the job is submitted, or send the output elsewhere.",
                        job.script[named.start() :].partition("\n")[0].strip() if named else "",
                    )
                    return Failure(Status.FAILED, message, line or job.line, code=1, kind=Kind.OWN_FAULT, facts=told)
        return None

    def _by_state(self, job: Job, task: Task, result: JobResult) -> Failure | None:
        if task.state == "OUT_OF_MEMORY" or (task.phase is not Phase.COMPLETED and _OUT_OF_MEMORY.search(result.log)):
            message = f"Job {job.id} ran out of memory.{last_lines(result.log)}"
            return Failure(Status.FAILED, message, job.line, facts=out_of_memory(job))
        match task.phase:
            case Phase.TIMED_OUT if job.cap:
                return over_cap(job)
            case Phase.TIMED_OUT:
                message = f"Job {job.id} reached its own time limit ({task.state})."
                return Failure(Status.FAILED, message, job.line, facts=out_of_time(job, result.log))
            case Phase.CANCELLED if not job.cancelled_by_page:
                return Failure(Status.ERROR, f"Job {job.id} was cancelled, and not by the page.", job.line)
            case Phase.LOST:
                message = f"Job {job.id} ended as {task.state} ({task.reason}), which is not the page's doing."
                return Failure(Status.ERROR, message, job.line)
        return None

    def _by_trace(self, job: Job, task: Task, result: JobResult) -> Failure | None:
        may_hide_failure = task.phase is Phase.FAILED or (task.phase is Phase.COMPLETED and job.trace)
        if job.is_attached and (job.is_session or job.status_was_seen or not may_hide_failure):
            return None
        if is_nested := bool(job.trace and not job.request):
            job.script = self.connection.run(f"cat {quote(job.trace)}/original").stdout
            self.adaptations.append("in a job that a job submitted, a failure before `&&` or `|` is not seen")
        failures = self._trace(job, task) if job.trace else []
        if task.phase is Phase.FAILED:
            failure = failures[0 if self.strict else -1] if failures else None
            status = f" with status {result.exit_code}" if result.exit_code is not None else ""
            return self._failed(
                job, failure, f"Job {job.id} ended as {task.state}{status}", result, result.exit_code or 1
            )
        if failures is None:
            message = (
                f"Job {job.id} is {task.state}, but left no sign of having run its script. "
                "Compute nodes must see the site's `workspace`, and be able to write there."
            )
            return Failure(Status.ERROR, message, job.line)
        if not job.trace and task.phase is Phase.COMPLETED:
            self.adaptations.append("the job is judged by its exit status only, since no shell script of it was seen")
        # What the page's own cancel killed has not failed.
        counted = [
            each for each in failures if each.kind != "exit" and not (job.cancelled_by_page and each.status > 128)
        ]
        if (
            is_nested
            and not counted
            and not job.cancelled_by_page
            and (found := failed_in_background(job.script, result.log))
        ):
            counted = [_TraceEntry("failed", *found)]
        if counted and self.strict:
            return self._failed(job, counted[0], f"Job {job.id} is {task.state}", result, counted[0].status)
        return None

    def _failed(self, job: Job, failure: _TraceEntry | None, lead: str, result: JobResult, code: int) -> Failure:
        at = failure and (self.scripts.line_of(failure.line) or ScriptLine("its script", job.script, failure.line))
        if not failure or not at or not at.text:
            return Failure(Status.FAILED, f"{lead}.{last_lines(result.log)}", job.line, code=code)
        command = at.text
        joint, kind = (", but", Kind.HIDDEN) if result.exit_code == 0 else (":", Kind.OTHER)
        number = at.number - (job.lines_added if at.script is job.script else 0)
        fate = "was still running, with no `wait` for it" if failure.kind == "left" else f"gave status {failure.status}"
        message = f"{lead}{joint} line {number} of {at.name}, `{command}`, {fate}."
        line = self.locate(at.script, at.number) or job.line
        message += last_lines(result.log)
        code_before = "\n".join([job.script] * (at.script is not job.script) + at.script.split("\n")[: at.number])
        facts = FailedCommand(
            command, failure.status, result.log, job.worst_first[0].folder or job.folder, code_before, job.script
        )
        modules = failed_load(command, result.log)
        return Failure(
            Status.FAILED,
            message,
            line,
            command,
            code,
            kind=kind,
            modules=modules,
            facts=None if failure.kind == "left" else facts,
        )

    def _trace(self, job: Job, task: Task) -> list[_TraceEntry] | None:
        """Return the failures that the job's script logged, or None if a task that completed left no trace."""
        expected = sum(each.phase is Phase.COMPLETED for each in job.tasks.values())
        for pause in (*_PAUSES, 0):
            text = self.connection.run(f"cd {quote(job.trace)} && ls >/dev/null && head -qn 100 trace.*").stdout
            if text.count("armed") >= expected:
                found = re.findall(r"^(failed|exit|left) (\d+) (\d+)$", text, re.MULTILINE)
                return [_TraceEntry(kind, int(status), int(line)) for kind, status, line in found]
            time.sleep(pause)
        return None if task.phase is Phase.COMPLETED else []

    def _log(self, job: Job, tasks: list[Task], has_run: bool) -> tuple[str, list[str]]:
        """Return the job's output, the worst task's last, and the files that never appeared."""
        scheduler, user = job.queue.scheduler, self.user
        started = [task for task in reversed(tasks) if task.elapsed or task.phase in (Phase.COMPLETED, Phase.FAILED)]
        nodes = {
            path: task.node
            for task in started
            for path in scheduler.logs(job.queue.ask, job.request, task, job.folder, user)
        }
        output = Output(*self.readers, keep=16_000)
        missing = list(nodes)
        # A job may have moved its own log, so the long wait is only for output that has to be checked.
        pauses = _PAUSES if self.readers else _PAUSES[:4]
        for pause in (*pauses, 0) if has_run and tasks[0].phase is Phase.COMPLETED else (0,):
            missing = [path for path in missing if not self._read(path, nodes[path], output)]
            if not missing:
                break
            time.sleep(pause)
        found = {path: node for path, node in nodes.items() if path not in missing}
        if found and self.hangs_on_the_end() and self._settled_size(job, found, output.size) != output.size:
            output = Output(*self.readers, keep=16_000)
            missing += [path for path, node in found.items() if not self._read(path, node, output)]
        return str(output), missing

    def _settled_size(self, job: Job, files: dict[str, str], size: int) -> int:
        """Return the files' size once they have stopped growing. Jobs that ended together share the first wait."""
        time.sleep(min(max(job.seen + _QUIET - time.time(), 0), _QUIET))
        for _ in range(int(sum(_PAUSES) / _QUIET)):
            # To open a file makes NFS ask for its size anew.
            counts = (self._with_file(path, node, "wc -c").stdout.strip() for path, node in files.items())
            size, before = sum(int(count) for count in counts if count.isdecimal()), size
            if size == before:
                break
            time.sleep(_QUIET)
        return size

    def _read(self, path: str, node: str, output: Output) -> bool:
        done = self._with_file(path, node, "cat" if output.is_read else "tail -c 16000", output)
        output.flush()
        return done.status == 0

    def _with_file(self, path: str, node: str, reader: str, output: Output | None = None) -> Done:
        folder = quote(path.rpartition("/")[0] or "/")
        # A name may hold the node's host name, which need not be the scheduler's name for it.
        head, slash, name = path.rpartition("/")
        pattern = quote(head + slash) + "*".join(map(quote, name.split(node) if node else [name]))
        seek = f"set -- {quote(path)}; [[ -e $1 ]] || {{ ls {folder} >/dev/null; set -- {pattern}; }}"
        return self.connection.run(f'{seek}; [[ $# == 1 && -e $1 ]] && {reader} <"$1"', output)
