"""Starts as many of a sweep's jobs as it is asked to, and knows which kinds of them the site has taken or refused."""

from collections.abc import Sequence
from dataclasses import dataclass, fields

from guidecheck.results import Status
from guidecheck.runner.actions.action import Outcome
from guidecheck.runner.actions.context import Context
from guidecheck.runner.actions.dispatch import OnlyDryRun, outcome_of_failure, submit_one
from guidecheck.runner.actions.sweep.batch import BatchSubmitter, Entry
from guidecheck.runner.actions.sweep.files import SweepFiles, folder_of
from guidecheck.runner.failure import Failure
from guidecheck.runner.jobs.job import Job
from guidecheck.runner.jobs.queue import Queue
from guidecheck.runner.jobs.slots import take_slot
from guidecheck.schedulers.inventory import JobSpec
from guidecheck.shell import quote

#: A batch is one command, and must end well within the time that a shim is given.
BATCH = 50


@dataclass(frozen=True)
class Launch:
    """Hold a job that was to be started. `result` is None if it must wait for its turn again."""

    spec: JobSpec
    #: The same, with its paths.
    placed: JobSpec
    result: Job | Outcome | None
    is_turned_away: bool = False


def kind_of(spec: JobSpec) -> tuple[str | None, int]:
    """Return what may differ between the jobs of a sweep, beside their nodes."""
    return spec.partition, spec.gpus


class Launcher:
    def __init__(self, context: Context, queue: Queue, files: SweepFiles, takes_slots: bool) -> None:
        """With `takes_slots`, each job holds one of the places in `limits.jobs`."""
        self._context, self._queue, self._files, self._takes_slots = context, queue, files, takes_slots
        usual = context.monitor.submitter
        self._submitter = BatchSubmitter(**{each.name: getattr(usual, each.name) for each in fields(usual)})
        self._firsts: dict[tuple[str | None, int], Job | OnlyDryRun] = {}

    def launch(self, specs: Sequence[JobSpec]) -> list[Launch]:
        """Start some or all of these jobs, which are of one kind. Raises SiteError if the site is away."""
        first = self._firsts.get(kind_of(specs[0]))
        if isinstance(first, OnlyDryRun):
            return [Launch(spec, spec, OnlyDryRun(first.failure, unseen=first.unseen)) for spec in specs]
        monitor = self._context.monitor
        usual, monitor.submitter = monitor.submitter, self._submitter
        self._context.timer.restart()
        try:
            launches = self._like(first, specs) if first else [self._alone(specs[0])]
        finally:
            monitor.submitter, self._submitter.batch = usual, None
        for each in launches:
            if isinstance(job := each.result, Job):
                job.script, job.lines_added = self._files.script.text, self._files.script.lines_added
                job.trace = folder_of(each.placed) if self._files.is_watched else ""
        return launches + [Launch(spec, spec, None) for spec in specs[len(launches) :]]

    def _alone(self, spec: JobSpec) -> Launch:
        placed = self._files.placed(spec)
        self._files.write(self._files.texts(placed))
        result = submit_one(self._context, self._queue, placed, self._files.script.prelude)
        is_plain = self._submitter.called == self._queue.scheduler.submission(self._queue.remembering(), placed)
        if isinstance(result, Job) and result.is_array:
            raise Failure(Status.ERROR, "The job is an array, which cannot give a node one verdict. Take that out.")
        if isinstance(result, OnlyDryRun) or (isinstance(result, Job) and is_plain):
            self._firsts[kind_of(spec)] = result
        return Launch(spec, placed, result)

    def _like(self, first: Job, specs: Sequence[JobSpec]) -> list[Launch]:
        context, entries = self._context, []
        # A job may have to wait for the one before it to give back its share of the budget.
        for spec in specs[: 1 if context.session.access.budget else None]:
            if self._takes_slots and not (slot := take_slot(context.session.access)):
                break
            entries.append(Entry(self._files.placed(spec), slot if self._takes_slots else None))
        if not entries:
            return []
        self._submitter.batch = entries, self._files, first
        try:
            words = self._queue.scheduler.submission(self._queue.remembering(), entries[0].spec)
            done = context.start(self._files.script.prelude + " ".join(map(quote, words)))
        except Failure as failure:
            if any(entry.job for entry in entries):
                raise
            if isinstance(outcome := outcome_of_failure(failure), OnlyDryRun):
                self._firsts[kind_of(specs[0])] = outcome
            return [Launch(specs[0], specs[0], outcome)]
        finally:
            for entry in entries:
                if entry.slot and not entry.job:
                    entry.slot.release()
        if not any(entry.job or entry.failure for entry in entries):
            raise Failure(Status.ERROR, Outcome.of_command(done, "`before`").failure or "No job was submitted.")
        return [
            Launch(spec, each.spec, outcome_of_failure(each.failure) if each.failure else each.job, each.is_turned_away)
            for spec, each in zip(specs, entries, strict=False)
        ]
