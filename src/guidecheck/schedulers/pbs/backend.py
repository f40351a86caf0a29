"""Runs jobs with qsub, qstat and qdel, whatever stands behind them."""

import re
from collections.abc import Collection, Mapping, Sequence

from guidecheck.done import Done
from guidecheck.schedulers.base import (
    Ask,
    Cancellation,
    DryRun,
    Forced,
    Request,
    Scheduler,
    Staging,
    Submitted,
    Task,
    Terms,
)
from guidecheck.schedulers.pbs import SPEC, start
from guidecheck.schedulers.pbs import options as pbs
from guidecheck.schedulers.pbs.detection import Detecting
from guidecheck.schedulers.pbs.inventory import PbsInventory
from guidecheck.schedulers.pbs.native import job_of
from guidecheck.schedulers.pbs.request import read_request
from guidecheck.schedulers.pbs.shrink import shrink
from guidecheck.schedulers.sizes import Shrinker
from guidecheck.schedulers.slurm.backend import SET_IN_ALLOCATION, Slurm
from guidecheck.syntax.options import last_values, words_of

_UNAVAILABLE = re.compile(
    r"(?i)cannot connect to (specified )?server|Communication failure|End of File|Premature end of message"
    r"|Maximum number of jobs|would exceed .* limit|Queue is not enabled|Server shutting down|trqauthd"
)


class Pbs(Detecting, Scheduler):
    """Submit, follow and cancel jobs with whichever PBS the site has."""

    spec = SPEC
    name_of_stdin = "STDIN"
    one_minute = ("-l", "walltime=00:01:00")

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

    def is_unavailable(self, message: str) -> bool:
        return bool(_UNAVAILABLE.search(message)) or Slurm().is_unavailable(message)

    def default_walltime(self, ask: Ask, request: Request, forced: Forced) -> float | None:
        return self._dialect(ask).default_walltime(ask, request, forced)

    def command(self, request: Request, terms: Terms | None, operands: Sequence[str]) -> list[str]:
        assert terms and self._found, "every qsub that makes a job has had its dry run"
        return self._found.command(request, terms, operands)

    def submitted(self, output: str) -> Submitted | None:
        printed = next((line for line in map(str.strip, reversed(output.split("\n"))) if job_of(line)), None)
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
        options, named = pbs.QDEL.parse(arguments, permute=True, guess=False)
        if not named and all(option.known for option in options):
            return Cancellation(list(arguments))
        ours = {job.removesuffix("[]"): job for job in own if job}
        is_all = any(name.lower() == "all" for name in named)
        jobs = {name: ours.get((pbs.parse_job(name) or ("",))[0]) for name in (still_open if is_all else named)}
        kept = {name: job for name, job in jobs.items() if job and "@" not in name}
        # A site's own option might choose jobs too.
        words = words_of(option for option in options if option.known)
        return Cancellation(
            [*words, *kept] if kept else None,
            own=list(kept.values()),
            foreign=[name for name in jobs if name not in kept],
            is_narrowed=is_all or not named,
            counts_ended=True,  # as Slurm's qdel does
        )

    def cancel_scope(self, arguments: Sequence[str], in_allocation: bool) -> tuple[dict[str, str], list[str]]:
        return {}, list(SET_IN_ALLOCATION) if in_allocation else []

    def destinations(self, request: Request, user: str) -> tuple[str, list[str]]:
        paths = (re.sub(r"^[\w.-]+:", "", request.values.get(letter, "")) for letter in "oe")
        return request.values.get("d", ""), [path.replace("$USER", user) for path in paths]

    def inventory(self) -> PbsInventory:
        return PbsInventory()

    def shrinker(self) -> Shrinker:
        return shrink

    def rehearsed(self, request: Request) -> Request:
        return start.rehearsed(request)

    def prepare(self, request: Request, script: str, staging: Staging) -> str:
        return start.prepare(request, script, staging)
