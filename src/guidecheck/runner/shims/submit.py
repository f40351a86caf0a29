"""Answers a page's call of sbatch, srun, salloc or qsub: dry-run it, hold it to the limits, note it, submit it."""

import posixpath
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial

from guidecheck.regex import lazy_regex
from guidecheck.results import Status
from guidecheck.runner.failure import Facts, Failure, Kind, MissingScript, RefusedRequest, last_lines
from guidecheck.runner.jobs.job import Cap, Job
from guidecheck.runner.session import SiteSession
from guidecheck.runner.shims.budgeting import reserved
from guidecheck.runner.shims.call import Call, words
from guidecheck.runner.shims.dry_runs import changed_keys, check_doubt, dry_run, dry_run_held
from guidecheck.runner.shims.shrink import fit
from guidecheck.runner.workspace.guard import check_call, is_within, predict_job_writes
from guidecheck.schedulers import PATTERNS, SUPPORTED, dialect_of
from guidecheck.schedulers.base import Answer, DryRun, Request, Scheduler, Staging, Terms
from guidecheck.schedulers.headers import first_command
from guidecheck.shell import Done, quote, write_command
from guidecheck.sites import Submit
from guidecheck.sites.site import Limits
from guidecheck.syntax.durations import format_duration

_NO_ANSWER = lazy_regex(PATTERNS.no_answer)
_LARGEST_SCRIPT = 4_000_000


@dataclass
class Submitter:
    """Submit the jobs of one step. Raises Failure where a call must not go on."""

    session: SiteSession
    adaptations: list[str]
    walltime: float | None = None
    #: What the scheduler has refused. A script or a pipe may hide that from the shell.
    refusals: list[Failure] = field(default_factory=list)
    #: What is forced on each job, in place of the site's `submit`.
    forced: Submit | None = None
    #: Whether a script that writes outside the workspace is refused.
    is_guarded: bool = True
    #: Whether the site's `shrink` applies.
    may_shrink: bool = True
    #: What caps the size of each job, in place of the site's `limits`.
    limits: Limits | None = None

    def submit(self, call: Call, scheduler: Scheduler, line: int | None) -> Job | None:
        self.session.tracker.ends.expect()
        path = scheduler.script_of(call.command, call.arguments)
        script = ""
        if path is not None:
            done = call.run(f"head -c {_LARGEST_SCRIPT} -- {quote(path)}")
            if done.status:
                self._refused(call, call.ask([call.command, *call.arguments]), line, MissingScript(path, call.folder))
                return None
            script = done.stdout_bytes.decode(errors="surrogateescape")
        request = self._read(call, scheduler, call.arguments, script)
        if request.shell is not None and call.has_input():
            # Our session takes the place of that input, whose commands would be lost.
            message = f"`{call.command}` is not run: a session that reads from a file or a pipe cannot be followed."
            raise Failure(Status.UNCHECKED, message, line, reason="terminal", kind=Kind.OVER_LIMIT)
        if request.is_no_job:
            self._let_through(call, scheduler, request, path, script)
            return None
        queue = self.session.tracker.queue(scheduler.name, {**call.environment, **request.cluster})
        scheduler, ask = queue.scheduler, queue.remembering(call.ask)
        request = scheduler.completed(ask, request)
        forced = self.forced or self.session.forced
        # The scheduler names the job after the file, so the copy has the same name.
        folder = f"{self.session.workspace.state}/calls/{call.id}"
        name = scheduler.name_of_stdin if path == "-" else posixpath.basename(path or "")
        copy = f"{folder}/script/{name}" if path is not None else None

        def try_as(arguments: Sequence[str], text: str) -> tuple[Request, DryRun]:
            other = scheduler.completed(ask, self._read(call, scheduler, arguments, text))
            if scheduler.can_hold(ask, other):
                held = f"{folder}/held/{name or 'job'}"
                return other, dry_run_held(self.session, ask, queue, other, held, forced, self._write)
            if copy:
                self._write(copy, text)
            return other, dry_run(ask, scheduler, other, copy, forced)

        trial = try_as(call.arguments, script)[1]
        refused = RefusedRequest(scheduler.name, request, script, trial)
        if trial.answer is Answer.REFUSED and (trial.at_fault or trial.would_wait):
            # A reader's command would not fail: its job would wait for ever. So `exit=` and `||` do not excuse this.
            raise Failure(Status.FAILED, trial.message, line, kind=Kind.REFUSED, facts=refused)
        if trial.answer is Answer.REFUSED:
            self._refused(call, Done(1, b"", trial.message.encode() + b"\n"), line, refused)
            return None
        self.adaptations += [trial.note] if trial.note else []
        shrinker = scheduler.shrink if self.may_shrink and self.session.site.shrink else None
        fitted = fit(request, script, trial, self.limits or self.session.site.limits, shrinker, try_as)
        request = fitted.request
        if self.is_guarded and _is_text(" ".join([script, *call.arguments])):
            own = self.session.workspace.writable
            writes = predict_job_writes(scheduler, request, script, call.folder, self.session.account.user, own)
            check_call(writes, call.run, own, "job")

        changed = changed_keys(request, forced)
        own_limit = request.walltime or scheduler.default_walltime(ask, request, forced)
        cap = self._cap(own_limit, scheduler.longest_walltime(ask, request, forced) if changed else None)
        walltime = self._walltime(cap, scheduler.shortest_walltime(ask, request, forced)) if cap else None
        check_doubt(trial, changed, is_capped=cap is not None)
        with reserved(self.session, fitted.size, cap.seconds if cap else own_limit or 0) as reservation:
            job = self.session.tracker.announce(queue)
            job.reservation = reservation
        job.request, job.folder, job.line, job.script, job.cap = request, call.folder, line, script, cap
        job.forced, job.own_tag = changed, self._own_tag(call, scheduler, request, forced)
        if fitted.shrunk:
            job.shrunk = fitted.shrunk
            self.session.shrunk.append(job)
            self.adaptations.append(f"the job is shrunk to {job.shrunk}")
            self.adaptations += ["the dry run at full size settled nothing"] * bool(trial.message)
        staging = self._staging(job, folder, call)
        texts = {}
        if copy:
            texts[copy] = scheduler.prepare(request, request.script or job.script, staging)
        else:
            request = scheduler.prepare_program(request, staging)
        self._save(job, folder, forced, texts)
        job.terms = Terms(job.own_tag or job.tag, self.session.workspace.home, walltime, forced, own_limit)
        self._note_terms(request, forced)
        code = submit_code(job, request, copy, () if copy else self._program(call, request))
        job.seen = job.waiting_since = time.time()
        if request.waits:
            self.session.tracker.reset_backoff()
            call.reply(_with_input(code, request))
        else:
            self._submit_now(call, job, code, was_accepted=fitted.trial.answer is Answer.ACCEPTED)
        return job

    def _submit_now(self, call: Call, job: Job, code: str, was_accepted: bool) -> None:
        tracker, scheduler = self.session.tracker, job.queue.scheduler
        done = call.run(f"{code} </dev/null")
        job.seen, job.is_submitting = time.time(), False
        if submitted := scheduler.submitted(done.stdout):
            job.id, job.full_id = submitted.job, submitted.printed
            job.queue = tracker.queue(scheduler.name, {**job.queue.environment, **submitted.environment})
            tracker.note()
            number = quote(job.id.removesuffix("[]"))
            self.session.connection.relay.run(f"echo {number} >>{quote(self.session.workspace.state)}/jobs")
        elif done.status:
            # "Socket timed out" may come though the job was queued. It is looked for by its tag, never sent again.
            said = (done.stderr + done.stdout).strip()
            if _NO_ANSWER.search(said):
                tracker.seek(job)
                fate = f"Job {job.id} was queued all the same, and is cancelled" if job.id else "No job was seen"
                message = f"The scheduler did not answer the submission. {fate}.{last_lines(said)}"
                tracker.give_up(job, Failure(Status.ERROR, message))
            elif scheduler.is_unavailable(said):
                tracker.give_up(job, Failure(Status.ERROR, f"The scheduler did not take the job.{last_lines(said)}"))
            elif was_accepted:
                message = (
                    f"The request is good, but was refused with the site's `submit` and `limits`.{last_lines(said)}"
                )
                tracker.give_up(job, Failure(Status.ERROR, message))
            if job.failure:
                job.is_judged = True
                raise job.failure
            job.free_slot()
            tracker.jobs.remove(job)
            if job.shrunk:
                self.session.shrunk.remove(job)
                message = f"With {job.shrunk}, the job was refused, perhaps for that reason.{last_lines(said)}"
                raise Failure(Status.UNCHECKED, message, reason="shrunk", kind=Kind.OVER_LIMIT)
            assert job.request
            refused = RefusedRequest(scheduler.name, job.request, job.script, DryRun(Answer.REFUSED, said))
            self._refused(call, done, job.line, refused)
            return
        call.finish(Done(done.status, b"", done.stderr_bytes) if job.request and job.request.is_quiet else done)

    def _refused(self, call: Call, done: Done, line: int | None, facts: Facts) -> None:
        said = last_lines(done.stderr + done.stdout)
        message = f"{call.command} refused the request.{said}"
        # A missing script, or a dependency that is not there, may be an earlier job's doing.
        kind = Kind.REFUSED if isinstance(facts, RefusedRequest) and "depend" not in said.lower() else Kind.OTHER
        self.refusals.append(Failure(Status.FAILED, message, line, code=done.status or 1, kind=kind, facts=facts))
        call.finish(done)

    def _let_through(self, call: Call, scheduler: Scheduler, request: Request, path: str | None, script: str) -> None:
        runner = scheduler.runner(request, None)
        if request.shell is not None:
            command = scheduler.command(request, None, self._program(call, request))
            call.reply(f"{_with_input(words(command, runner), request)}; exit")
        elif path == "-":
            call.reply(f"printf %s {quote(script)} | {words([call.command, *call.arguments])}; exit")
        else:
            call.reply(f"{words([call.command, *call.arguments], runner)}; exit")

    def _program(self, call: Call, request: Request) -> list[str]:
        if request.shell is None:
            return list(request.operands)
        self.adaptations.append("the interactive session runs without a terminal")
        return ["bash", "--norc", f"{self.session.workspace.state}/nest.sh", request.shell, call.token]

    def _write(self, path: str, text: str) -> None:
        self._write_all({path: text})

    def _write_all(self, texts: Mapping[str, str]) -> None:
        """Write files in one round trip. One that exists is replaced in one step, since a job may be reading it."""
        draft = quote(f"{self.session.workspace.state}/draft")
        commands = []
        for path, text in texts.items():
            folder, file = quote(posixpath.dirname(path)), quote(path)
            commands += [
                f"{{ [[ -d {folder} ]] || mkdir -p {folder}; }}",
                f"if [[ -e {file} ]]; then to={draft}; else to={file}; fi",
                write_command('"$to"', text),
                f"{{ [[ $to == {file} ]] || mv -f {draft} {file}; }}",
            ]
        self.session.connection.relay.check(" && ".join(commands), "write in the workspace")

    def _stands_in(self, scheduler: Scheduler) -> bool:
        """Return whether a rehearsal's Slurm is to behave like the site's own scheduler."""
        return self.session.site.is_rehearsal and self.session.site.scheduler in (scheduler.name, None)

    def _staging(self, job: Job, folder: str, call: Call) -> Staging:
        scheduler, workspace = job.queue.scheduler, self.session.workspace
        watch, stands_in = partial(self._watched, job, folder=folder, call=call), self._stands_in(scheduler)
        return Staging(
            workspace.home, workspace.state, folder, stands_in, watch, self._write, self.adaptations, call.folder
        )

    def _watched(self, job: Job, script: str, folder: str, call: Call) -> str:
        if first_command(script) is None or not _is_text(script):
            return script
        job.trace, job.script = folder, job.script or script
        return self.session.scripts.for_job(script, folder, call.run)

    def _save(self, job: Job, folder: str, forced: Submit, texts: dict[str, str]) -> None:
        """Write these files, and the tag and options that shim.sh and job.sh need if the job submits another."""
        texts[f"{folder}/tag"] = f"{job.tag}\n"
        # Behind a wrapper, the job has the other scheduler's commands too.
        for name in (job.queue.scheduler.name, *job.queue.scheduler.spec.may_wrap):
            options = SUPPORTED[name].options_for(forced)
            texts[f"{self.session.workspace.state}/forced.{name}"] = "".join(f"{word}\n" for word in options)
        if job.trace and job.request and not job.request.waits:
            job.end_mark = f"{job.trace}/ended"
            texts[job.end_mark] = ""
        self._write_all(texts)

    def _read(self, call: Call, scheduler: Scheduler, arguments: Sequence[str], script: str) -> Request:
        request = scheduler.request(call.command, arguments, script, call.environment)
        return scheduler.rehearsed(request) if self._stands_in(scheduler) and not request.is_no_job else request

    def _cap(self, own: float | None, longest: float | None) -> Cap | None:
        """Return the time limit to impose, if any. `longest` is the most allowed where the site sends the job."""
        limit = self.walltime or self.session.site.limits.walltime
        is_the_pages = self.walltime is not None
        if longest and longest < limit:
            limit, is_the_pages = longest, False
        if own is not None and own <= limit:
            return None
        self.adaptations.append(f"the job's time limit is capped at {format_duration(limit)}")
        return Cap(limit, is_the_pages)

    def _walltime(self, cap: Cap, shortest: float | None) -> float:
        """Return the time limit to ask for. Where that must be above the cap, the tracker enforces the cap."""
        if not shortest or shortest <= cap.seconds:
            return cap.seconds
        self.adaptations.append(f"the job asks for its queue's minimum of {format_duration(shortest)} all the same")
        return shortest

    def _own_tag(self, call: Call, scheduler: Scheduler, request: Request, forced: Submit) -> str:
        """Return the page's own text in the place of our tag, if the job can be told by that and its folder."""
        if not (own := scheduler.own_tag(request, forced)):
            return ""
        moved = scheduler.destinations(request, self.session.account.user)[0]
        folder = call.run(f"cd -- {quote(moved or '.')} >/dev/null && pwd -P").stdout.rstrip("\n")
        if not is_within(folder, self.session.workspace.folders):
            self.adaptations.append("guidecheck's tag is added to the job's comment")
            return ""
        return own

    def _note_terms(self, request: Request, forced: Submit) -> None:
        for name, value in forced.model_dump(exclude_defaults=True).items():
            if name == "args":
                self.adaptations.append(f"the job is also given {' '.join(value)}")
            elif request.values.get(name) != value:
                self.adaptations.append(f"the job's {name} is set to {value}")
        if request.has_mail:
            self.adaptations.append("the job sends no mail")


def submit_code(job: Job, request: Request, copy: str | None, program: Sequence[str] = ()) -> str:
    """Return the code with which a shim submits a job on its terms: the `copy` of its script, or else the program."""
    scheduler = job.queue.scheduler
    dialect = dialect_of(request.command, preferred=scheduler.name)
    operands = [*dialect.script_operands(copy), *request.operands[1:]] if copy else program
    settings = (f"{name}={quote(value)}" for name, value in request.environment.items())
    command = words(scheduler.command(request, job.terms, operands), scheduler.runner(request, job.terms))
    code = " ".join([*settings, f"GUIDECHECK_TAG={job.tag}", command])
    return f"{{ {code} <{quote(copy)}; }}" if copy and dialect.reads_script_from_input else code


def _with_input(code: str, request: Request) -> str:
    """Return the code, with its input taken from the page's commands if it opens a session."""
    return code if request.shell is None else f'borrow "$commands" 8; {code} <&8'


def _is_text(script: str) -> bool:
    return script.encode(errors="replace").decode() == script
