"""Submits a sweep's jobs. The first of each kind goes the way of any job, and those like it follow in batches."""

import time
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cache

from filelock import BaseFileLock

from guidecheck.done import Ask
from guidecheck.regex import lazy_regex
from guidecheck.results import Status
from guidecheck.runner.actions.sweep.files import SweepFiles, folder_of
from guidecheck.runner.failure import Failure, last_lines
from guidecheck.runner.jobs.job import Job
from guidecheck.runner.shims.budgeting import reserved
from guidecheck.runner.shims.call import Call
from guidecheck.runner.shims.submit import Submitter, submit_code
from guidecheck.schedulers import PATTERNS
from guidecheck.schedulers.base import Scheduler
from guidecheck.schedulers.inventory import JobSpec
from guidecheck.schedulers.sizes import Size
from guidecheck.shell import Done, quote

_NO_ANSWER = lazy_regex(PATTERNS.no_answer)


@dataclass
class Entry:
    """Hold one job of a batch, and what came of it. With neither a job nor a failure, it was not tried."""

    spec: JobSpec
    slot: BaseFileLock | None = None
    job: Job | None = None
    failure: Failure | None = None
    #: The scheduler is away, or takes no more jobs for now.
    is_turned_away: bool = False


@dataclass
class BatchSubmitter(Submitter):
    """Answer a submit command as `Submitter` does or, while `batch` is set, by submitting all the jobs in that."""

    #: The jobs to submit, their files, and a job of their kind that has been dry-run and taken.
    batch: tuple[Sequence[Entry], SweepFiles, Job] | None = None
    #: The words of the last call. A function of the site's own may have added to them.
    called: Sequence[str] = ()
    _shared: dict[str, str] = field(default_factory=dict)

    def submit(self, call: Call, scheduler: Scheduler, line: int | None) -> Job | None:
        self.called = [call.command, *call.arguments]
        if not self.batch:
            return super().submit(call, scheduler, line)
        entries, files, first = self.batch
        tracker, texts, codes = self.session.tracker, dict[str, str](), []
        ask_once = cache(first.queue.remembering(call.ask))

        def ask(argv: Sequence[str]) -> Done:
            return ask_once(argv if isinstance(argv, tuple) else tuple(argv))

        assert first.request and first.terms
        seconds = first.cap.seconds if first.cap else first.terms.own_walltime or 0
        for entry in entries:
            with reserved(self.session, Size(entry.spec.nodes, 0, 0), seconds) as reservation:
                entry.job = tracker.enter(first.queue, entry.slot)
                entry.job.reservation = reservation
            texts |= files.texts(entry.spec)
            codes.append(self._stage(call, ask, entry, first, files.submitted(entry.spec), texts))
        files.write(texts)
        # A busy scheduler is not asked again at once, so the batch ends at the first refusal.
        done = call.run(" && ".join(f"( {code} ) </dev/null && printf '\\0'" for code in codes))
        self._take_answers(entries, done)
        call.finish(Done(0, b"", b""))
        return None

    def _stage(self, call: Call, ask: Ask, entry: Entry, first: Job, script: str, texts: dict[str, str]) -> str:
        """Add a job's files to `texts`, and return the code that submits it on the first one's terms."""
        job, scheduler, folder = entry.job, first.queue.scheduler, folder_of(entry.spec)
        assert job and first.terms

        def write(path: str, text: str) -> None:
            if path.startswith(f"{folder}/"):
                texts[path] = text
            elif self._shared.get(path) != text:
                self._write(path, text)
                self._shared[path] = text

        words = scheduler.submission(ask, entry.spec)
        request = scheduler.completed(ask, self._read(call, scheduler, words[1:], script))
        job.request, job.folder, job.cap = request, call.folder, first.cap
        job.forced = first.forced
        staging = replace(self._staging(job, folder, call), watch=lambda text: text, write=write)
        copy = f"{folder}/script/guidecheck"
        texts[copy] = scheduler.prepare(request, request.script or script, staging)
        texts[f"{folder}/tag"] = f"{job.tag}\n"
        # Jobs that share the check's own comment could not be told apart if an answer were lost.
        job.terms = replace(first.terms, tag=job.tag)
        return f"call={quote(folder)}; {submit_code(job, request, copy)}"

    def _take_answers(self, entries: Sequence[Entry], done: Done) -> None:
        tracker = self.session.tracker
        *receipts, rest = done.stdout.split("\0")
        for place, entry in enumerate(entries):
            assert entry.job
            job, scheduler = entry.job, entry.job.queue.scheduler
            job.seen = job.waiting_since = time.time()
            job.is_submitting = False
            if place < len(receipts):
                if submitted := scheduler.submitted(receipts[place]):
                    job.id, job.full_id = submitted.job, submitted.printed
                continue
            said = (done.stderr + rest).strip() if place == len(receipts) else ""
            if _NO_ANSWER.search(said):
                # It may have been queued all the same. It is looked for by its tag, never sent again.
                tracker.seek(job)
                if not job.id:
                    message = f"The scheduler did not answer the submission. No job was seen.{last_lines(said)}"
                    tracker.give_up(job, Failure(Status.ERROR, message))
                continue
            job.free_slot()
            tracker.jobs.remove(job)
            entry.job, entry.is_turned_away = None, scheduler.is_unavailable(said)
            if entry.is_turned_away:
                entry.failure = Failure(Status.ERROR, f"The scheduler did not take the job.{last_lines(said)}")
            elif place == len(receipts):
                entry.failure = Failure(Status.FAILED, f"{self.called[0]} refused the request.{last_lines(said)}")
        tracker.note(polls_soon=False)
        if ids := " ".join(quote(entry.job.id) for entry in entries if entry.job and entry.job.id):
            self.session.connection.relay.run(f"printf '%s\\n' {ids} >>{quote(self.session.workspace.state)}/jobs")
