"""qsub, qstat and qdel, whatever stands behind them."""

import re
from collections.abc import Collection, Mapping, Sequence

from guidecheck.cluster import pbs_request
from guidecheck.cluster.pbs_native import OPENPBS, TORQUE, Native, job_of
from guidecheck.cluster.pbs_wrappers import SlurmsWrapper, Wrapper
from guidecheck.cluster.scheduler import Ask, Cancellation, DryRun, Request, Submitted, Task, Terms
from guidecheck.cluster.slurm import Slurm
from guidecheck.errors import SiteError
from guidecheck.shell import Done
from guidecheck.sites import Submit
from guidecheck.syntax import pbs
from guidecheck.syntax.options import last_values, words_of

_UNAVAILABLE = re.compile(
    r"(?i)cannot connect to (specified )?server|Communication failure|End of File|Premature end of message"
    r"|Maximum number of jobs|would exceed .* limit|Queue is not enabled|Server shutting down|trqauthd"
)


class Detecting:
    """Asks the site only once which PBS it has."""

    def __init__(self) -> None:
        self._found: Native | Wrapper | None = None

    def _dialect(self, ask: Ask) -> Native | Wrapper:
        self._found = self._found or detect(ask)
        return self._found


class Pbs(Detecting):
    name = "pbs"
    submitters: tuple[str, ...] = ("qsub",)
    canceller = "qdel"
    name_of_stdin = "STDIN"

    def script_of(self, command: str, arguments: Sequence[str]) -> str | None:
        options, operands = pbs.parse_qsub(arguments)
        values = last_values(options)
        if "--" in arguments or values.get("b", "").startswith("y") or {"help", "man", "version"} & values.keys():
            return None
        return operands[0] if operands else None if "I" in values else "-"

    def request(self, command: str, arguments: Sequence[str], script: str, environment: Mapping[str, str]) -> Request:
        return pbs_request.read(arguments, script, environment)

    def dry_run(self, ask: Ask, request: Request, script_path: str | None) -> DryRun:
        return self._dialect(ask).dry_run(ask, request, script_path)

    def is_unavailable(self, message: str) -> bool:
        return bool(_UNAVAILABLE.search(message)) or Slurm().is_unavailable(message)

    def default_walltime(self, ask: Ask, request: Request, forced: Submit) -> float | None:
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
        )


def detect(ask: Ask) -> Native | Wrapper:
    """The commands have the same names everywhere, so the site is asked what they are."""
    done = ask(["qstat", "--version"])
    version = done.stdout + done.stderr
    if "pbs_version" in version:
        return Native(OPENPBS)
    if re.search(r"\b[SUO]?GE \d|Grid Engine", version):
        raise SiteError("This site's qsub is Grid Engine's, which guidecheck does not support.")
    if re.search(r"(?m)^Version: \d.*\n(Commit|Revision)", version) or ask(["squeue", "--version"]).status:
        # So is a wrapper whose Slurm is out of reach. With no exit status, none of its jobs passes.
        return Native(TORQUE)
    if re.search(r"--dryrun.*--pass", ask(["qsub", "--help"]).stdout, re.DOTALL):
        return Wrapper(passes=True)
    if re.match(r"\S*sbatch ", ask(["qsub", "--sbatchline", "/dev/null/none"]).stdout):
        return SlurmsWrapper()
    return Native(TORQUE) if re.search(r"(?m)^Version: \d", version) else Wrapper()
