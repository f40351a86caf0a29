"""Gives an action its access to the site."""

import re
from collections.abc import Mapping
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from guidecheck.errors import SiteError
from guidecheck.results import JobResult
from guidecheck.runner.actions.cut import OutputCut
from guidecheck.runner.actions.referee import Referee
from guidecheck.runner.failure import Failure
from guidecheck.runner.jobs.job import Job
from guidecheck.runner.session import SiteSession
from guidecheck.runner.shims.monitor import StepMonitor
from guidecheck.schedulers import Role, announces_a_job, command_pattern
from guidecheck.shell import Done, Shell, Timer, quote

if TYPE_CHECKING:
    from testinfra.host import Host


class Context:
    """Run commands and jobs on the site, for one attempt at one task."""

    def __init__(
        self,
        visit: SiteSession,
        name: str,
        limit: float,
        variables: Mapping[str, object] | None = None,
        environment: Mapping[str, str] | None = None,
    ) -> None:
        self.session, self.site = visit, visit.site
        self.variables = variables or {}
        #: The action's keys before their templates were filled in.
        self.written = ""
        #: The attributes that later templates may ask of what the task registers.
        self.attributes_read: frozenset[str] = frozenset()
        #: The folder of the file that holds the task.
        self.folder = Path()
        self.referee = Referee()
        #: Each difference from what the task says. They are kept in its result.
        self.adaptations: list[str] = []
        self.jobs: list[JobResult] = []
        self.timer = Timer(limit)
        self.monitor = StepMonitor(visit, self.timer, self.adaptations)
        # A check is the site's own, and may look at, or write to, any folder.
        self.monitor.submitter.is_guarded = False
        # Its size is what it checks.
        self.monitor.submitter.may_shrink = False
        self._exports = "".join(f"export {key}={quote(value)}\n" for key, value in (environment or {}).items())
        self._name = visit.tracker.step = name

    def run(self, command: str, may_be_cut: bool = False) -> Done:
        """Run a command in a login shell of its own state. A job that it submits is waited for, and must pass.

        Output that is too long to keep whole is an error, unless `may_be_cut`. `Outcome.of_command` can take such.
        """
        refusals = self.monitor.submitter.refusals
        refusals.clear()
        done = self.start(command)
        self.monitor.check_refused_calls()
        if refusals and not done.status:
            raise refusals[0]  # A pipe or a later command has hidden it.
        if not self.unjudged() and _shows_a_job(command, done) and (queue := self.session.queue()):
            self.session.tracker.find_untracked(queue)
        if jobs := self.unjudged():
            for job in jobs:
                # The caller judges a failed `srun` by its status, and may expect it.
                job.status_was_seen = bool(done.status)
            self.monitor.wait_for(self.unjudged)
            failures = [failure for job in self.unjudged() or jobs if (failure := self.examine(job)[1])]
            if failures:
                raise failures[0]
        if done.cut and not may_be_cut:
            raise OutputCut(done.cut[0])
        return done

    def start(self, command: str) -> Done:
        """Run a command as `run` does, but leave any job to the caller."""
        shell = self.open_shell()
        shell.begin_step()
        done = shell.capture(self._exports + command, attendant=self.monitor)
        if not shell.is_open:
            raise SiteError("The login shell was ended while the command ran.")
        return done

    def open_shell(self) -> Shell:
        """Return the login shell, or a new one if it was lost. No task needs what an earlier one left in it."""
        with suppress(SiteError):
            if self.session.shell.is_open:
                self.session.shell.ping()
        if not self.session.shell.is_open:
            self.session.login()
        return self.session.shell

    @cached_property
    def host(self) -> "Host":
        """Return testinfra's host for the site."""
        from guidecheck.shell.backend import host_for

        return host_for(self.site.name, lambda command, timeout: self.run(command))

    def unjudged(self) -> list[Job]:
        return [job for job in self.session.tracker.jobs if job.step == self._name and not job.is_judged]

    def examine(self, job: Job) -> tuple[JobResult, Failure | None]:
        result, failure = self.session.evaluator(lambda script, line: None, self.adaptations).examine(job)
        self.jobs.append(result)
        return result, failure

    def abandon(self, failure: Failure) -> None:
        for job in self.unjudged():
            job.is_judged = True
            if job.is_open:
                self.session.tracker.give_up(job, failure)


def _shows_a_job(command: str, done: Done) -> bool:
    """Return whether a job may have got past the shims, as when a site's script calls sbatch by its full path."""
    is_an_id = re.fullmatch(rb"\d+([.;\[]\S+)?\n", done.stdout_bytes)
    names_submitter = is_an_id and "/" in command and re.search(rf"/{command_pattern(Role.BATCH)}\s", command)
    return bool(names_submitter) or announces_a_job(done.stdout_bytes)
