"""Runs the jobs of one task, a few at a time."""

import secrets
import time
from dataclasses import replace

from guidecheck.results import Status
from guidecheck.runner.actions.action import Outcome
from guidecheck.runner.actions.before import prelude
from guidecheck.runner.actions.context import Context
from guidecheck.runner.failure import Failure, Kind
from guidecheck.runner.jobs.job import Job
from guidecheck.runner.jobs.queue import Queue
from guidecheck.schedulers.inventory import JobSpec
from guidecheck.shell import quote, write_command


class OnlyDryRun(Outcome):
    """Mark the outcome of a job that is too large for the site's `limits`."""


class Dispatch:
    """Submit jobs as a user would, so that they are dry-run, capped and noted like a page's own."""

    def __init__(self, context: Context, queue: Queue, script: str, before: str = "") -> None:
        self._context, self._queue = context, queue
        self._prelude = prelude(before)
        self._folder = f"{context.session.workspace.state}/task-{secrets.token_hex(3)}"
        self._added = "" if script.startswith("#!") else "#!/bin/bash\n"
        write = write_command(quote(f"{self._folder}/guidecheck"), self._added + script.rstrip() + "\n")
        context.session.connection.relay.check(f"mkdir {quote(self._folder)} && {write}", "write in the workspace")

    def run(self, specs: dict[str, JobSpec], patience: float | None = None) -> dict[str, Outcome]:
        context, tracker = self._context, self._context.session.tracker
        outcomes: dict[str, Outcome] = {}
        waiting, running = list(specs), dict[str, Job]()

        def until_one_ends() -> list[Job]:
            for job in running.values():
                if patience and job.is_open and not job.is_running and time.time() - job.waiting_since > patience:
                    tracker.give_up(job, Failure(Status.UNCHECKED, f"busy: its job did not start in {patience:.0f} s"))
            return list(running.values()) if all(job.is_open for job in running.values()) else []

        while waiting or running:
            while waiting and len(running) < context.site.limits.jobs:
                name = waiting.pop(0)
                started = self._start(name, specs[name])
                if isinstance(started, Job):
                    running[name] = started
                else:
                    outcomes[name] = started
            context.monitor.wait_for(until_one_ends)
            for name in [name for name, job in running.items() if not job.is_open]:
                outcomes[name] = self._finish(name, running.pop(name))
                outcomes[name].values["gpus"] = specs[name].gpus
                # The time limit is each node's, not the whole task's.
                context.timer.restart()
        return outcomes

    def _start(self, name: str, spec: JobSpec) -> Job | Outcome:
        context, stem = self._context, f"{self._folder}/{name}"
        spec = replace(spec, script=f"{self._folder}/guidecheck", stdout=f"{stem}.out", stderr=f"{stem}.err")
        earlier = context.unjudged()
        try:
            command = self._queue.scheduler.submission(self._queue.ask, spec)
            done = context.start(self._prelude + " ".join(map(quote, command)))
        except Failure as failure:
            if failure.kind is Kind.OVER_LIMIT:
                return OnlyDryRun(failure.message, unseen=failure.status, is_final=True)
            unseen = None if failure.status is Status.FAILED else failure.status
            return Outcome(failure.message, unseen=unseen, is_final=True)
        if new := [job for job in context.unjudged() if job not in earlier]:
            new[0].lines_added = self._added.count("\n")
            return new[0]
        refused = Outcome.of_command(done, "The submit command")
        return replace(refused, failure=refused.failure or "No job was submitted.", is_final=True)

    def _finish(self, name: str, job: Job) -> Outcome:
        result, failure = self._context.examine(job)
        if name and failure and failure.kind is Kind.NOT_STARTED:
            return Outcome("busy: its job did not start in time", unseen=Status.UNCHECKED, jobs=[result])
        if failure and failure.status is not Status.FAILED:
            return Outcome(failure.message, unseen=failure.status, jobs=[result])
        stem = quote(f"{self._folder}/{name}")
        printed = self._context.session.connection.run(f"cat {stem}.err >&2 2>/dev/null; cat {stem}.out")
        if printed.status and not failure:
            return Outcome(f"Job {job.id} left no output file to read.", unseen=Status.ERROR, jobs=[result])
        status = result.exit_code or (failure.code or 1 if failure else 0)
        outcome = Outcome.of_command(replace(printed, status=status))
        outcome.values |= {"state": result.state, "id": result.id}
        return replace(outcome, failure=failure.message if failure else "", jobs=[result], is_final=bool(job.failure))
