"""Runs jobs with qsub, qstat and qdel, whatever stands behind them."""

import math
import re
from collections.abc import Callable, Collection, Mapping, Sequence
from typing import Any

from guidecheck.done import Ask, Done
from guidecheck.schedulers.base import (
    Cancellation,
    DryRun,
    Forced,
    Obstacle,
    Request,
    Scheduler,
    Staging,
    Submitted,
    Task,
    Terms,
    Unsupported,
)
from guidecheck.schedulers.inventory import Capacity, JobSpec, Partition
from guidecheck.schedulers.pbs import SPEC, control, start, syntax
from guidecheck.schedulers.pbs import options as pbs
from guidecheck.schedulers.pbs.flavour import FLAVOURS, OPENPBS, TORQUE
from guidecheck.schedulers.pbs.limits import saved_limits
from guidecheck.schedulers.pbs.native import UNAVAILABLE, Native, printed_job
from guidecheck.schedulers.pbs.request import read_request
from guidecheck.schedulers.pbs.shrink import shrink
from guidecheck.schedulers.pbs.states import job_of
from guidecheck.schedulers.pbs.wrappers import SlurmsWrapper, Wrapper
from guidecheck.schedulers.slurm.backend import SET_IN_ALLOCATION, Slurm
from guidecheck.syntax.options import last_values

# A job's record may be seen late, where the workspace is on a shared file system.
_RECORD_LAG = 5


class Pbs(Scheduler):
    """Submit, follow and cancel jobs with whichever PBS the site has."""

    spec = SPEC
    name_of_stdin = "STDIN"
    one_minute = ("-l", "walltime=00:01:00")
    shrink = staticmethod(shrink)
    rehearsed = staticmethod(start.rehearsed)
    _found: Native | Wrapper | None = None

    def script_of(self, command: str, arguments: Sequence[str]) -> str | None:
        options, operands = pbs.QSUB.parse(arguments)
        values = last_values(options)
        if "--" in arguments or values.get("b", "").startswith("y") or {"help", "man", "version"} & values.keys():
            return None
        return operands[0] if operands else None if "I" in values else "-"

    def request(self, command: str, arguments: Sequence[str], script: str, environment: Mapping[str, str]) -> Request:
        return read_request(arguments, script, environment)

    def dry_run(self, ask: Ask, request: Request, script_path: str | None) -> DryRun:
        return self._dialect(ask).dry_run(ask, request, script_path)

    def completed(self, ask: Ask, request: Request) -> Request:
        return self._dialect(ask).completed(ask, request)

    def can_hold(self, ask: Ask, request: Request) -> bool:
        return self._dialect(ask).can_hold(ask, request)

    def held_dry_run(self, ask: Ask, request: Request, save: Callable[[str], str], terms: Terms) -> DryRun:
        return self._dialect(ask).held_dry_run(ask, request, save, terms)

    def saved_obstacle(self, snapshot: Mapping[str, Any], values: Mapping[str, str]) -> Obstacle | None:
        if "@" in (name := values.get("q", "")) or not (flavour := FLAVOURS.get(snapshot.get("flavour") or "")):
            return None
        if fault := syntax.flavour_fault(flavour, values):
            return Obstacle(fault)
        limits, resources = saved_limits(snapshot), pbs.pairs([values.get("l", "")])
        found = limits.refusal(name, resources) or limits.dead_end(name, resources)
        return Obstacle(found.message, ("l", "q")) if found and not found.is_guess else None

    def is_unavailable(self, message: str) -> bool:
        return bool(UNAVAILABLE.search(message)) or Slurm().is_unavailable(message)

    def default_walltime(self, ask: Ask, request: Request, forced: Forced) -> float | None:
        return self._dialect(ask).default_walltime(ask, request, forced)

    def longest_walltime(self, ask: Ask, request: Request, forced: Forced) -> float | None:
        return self._dialect(ask).longest_walltime(ask, request, forced)

    def shortest_walltime(self, ask: Ask, request: Request, forced: Forced) -> float | None:
        return self._dialect(ask).shortest_walltime(ask, request, forced)

    def prepare(self, request: Request, script: str, staging: Staging) -> str:
        return (self._found.prepare if isinstance(self._found, Native) else start.prepare)(request, script, staging)

    def prepare_program(self, request: Request, staging: Staging) -> Request:
        return self._found.prepare_program(request, staging) if isinstance(self._found, Native) else request

    def check_history(self, ask: Ask, poll: float) -> tuple[bool | None, str]:
        if isinstance(self._dialect(ask), Wrapper):
            return super().check_history(ask, poll)
        return True, "Each job keeps a record of how it ended, in case the server forgets."

    def obstacle(self, ask: Ask, task: Task) -> Obstacle | None:
        dialect = self._dialect(ask)
        return dialect.obstacle(ask, task) if isinstance(dialect, Wrapper) else super().obstacle(ask, task)

    def command(self, request: Request, terms: Terms | None, operands: Sequence[str]) -> list[str]:
        assert terms and self._found, "every qsub that makes a job has had its dry run"
        return self._found.command(request, terms, operands)

    def submitted(self, output: str) -> Submitted | None:
        printed = printed_job(output)
        return Submitted(job_of(printed), printed=printed) if printed else None

    def tasks(self, ask: Ask, user: str, jobs: Collection[str]) -> list[Task]:
        return self._dialect(ask).tasks(ask, user, jobs)

    def recall(self, ask: Ask, job: str) -> list[Task]:
        return self._dialect(ask).recall(ask, job)

    def exit_code(self, ask: Ask, task: Task) -> int | None:
        return self._dialect(ask).exit_code(ask, task)

    def logs(self, ask: Ask, request: Request | None, task: Task, folder: str, user: str) -> list[str]:
        return self._dialect(ask).logs(ask, request, task, folder, user)

    def cancel(self, ask: Ask, jobs: Collection[str]) -> Done:
        return self._dialect(ask).cancel(ask, jobs)

    def confine(self, arguments: Sequence[str], own: Collection[str], still_open: Collection[str]) -> Cancellation:
        return control.confine_qdel(arguments, own, still_open)

    def confine_call(
        self, ask: Ask, command: str, arguments: Sequence[str], own: Collection[str], still_open: Collection[str]
    ) -> Cancellation:
        dialect = self._dialect(ask)
        is_openpbs = isinstance(dialect, Native) and dialect.flavour is OPENPBS
        if is_openpbs and (complaint := control.openpbs_complaint(command, arguments)):
            return Cancellation(None, complaint=complaint)
        if command in control.CHANGERS:
            return control.confine_change(command, arguments, own, still_open)
        return self.confine(arguments, own, still_open)

    def cancel_scope(self, arguments: Sequence[str], in_allocation: bool) -> tuple[dict[str, str], list[str]]:
        return {}, list(SET_IN_ALLOCATION) if in_allocation else []

    def destinations(self, request: Request, user: str) -> tuple[str, list[str]]:
        paths = (re.sub(r"^[\w.-]+:", "", request.values.get(letter, "")) for letter in "oe")
        return request.values.get("d", ""), [path.replace("$USER", user) for path in paths]

    def partitions(self, ask: Ask) -> list[Partition]:
        return self._dialect(ask).partitions(ask)

    def capacity(self, ask: Ask) -> Capacity:
        return self._dialect(ask).capacity(ask)

    def submission(self, ask: Ask, job: JobSpec) -> list[str]:
        resources = self._dialect(ask).resources(job)
        resources += [f"walltime={pbs.format_time(job.time)}"] if job.time and job.time < math.inf else []
        queue = ["-q", job.partition] if job.partition else []
        # One -l, since Slurm's wrapper heeds only its last. -V carries the task's `environment`.
        return [
            "qsub",
            "-V",
            *queue,
            "-l",
            ",".join(resources),
            *job.args,
            "-o",
            job.stdout,
            "-e",
            job.stderr,
            job.script,
        ]

    def _dialect(self, ask: Ask) -> Native | Wrapper:
        self._found = self._found or _detect(ask)
        self.history_lag = _RECORD_LAG if isinstance(self._found, Native) else 0
        return self._found


def _detect(ask: Ask) -> Native | Wrapper:
    """Return the site's kind of PBS. The commands have the same names everywhere, so they are asked what they are."""
    done = ask(["qstat", "--version"])
    version = done.stdout + done.stderr
    if "pbs_version" in version:
        return Native(OPENPBS)
    if re.search(r"\b[SUO]?GE \d|Grid Engine", version):
        raise Unsupported("qsub", "Grid Engine")
    if re.search(r"(?m)^Version: \d.*\n(Commit|Revision)", version) or ask(["squeue", "--version"]).status:
        # So is a wrapper whose Slurm is out of reach. With no exit status, none of its jobs passes.
        return Native(TORQUE)
    if re.search(r"--dryrun.*--pass", ask(["qsub", "--help"]).stdout, re.DOTALL):
        return Wrapper(passes=True)
    if re.match(r"\S*sbatch ", ask(["qsub", "--sbatchline", "/dev/null/none"]).stdout):
        return SlurmsWrapper()
    return Native(TORQUE) if re.search(r"(?m)^Version: \d", version) else Wrapper()
