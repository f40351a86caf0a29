"""Runs jobs with bsub, bjobs and bkill."""

import posixpath
import re
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

from guidecheck.done import Ask, Done, Lasting
from guidecheck.errors import SiteError
from guidecheck.schedulers.base import (
    Cancellation,
    DryRun,
    Forced,
    Obstacle,
    Phase,
    Request,
    Scheduler,
    Staging,
    Submitted,
    Task,
    Terms,
)
from guidecheck.schedulers.inventory import Capacity, JobSpec, Partition
from guidecheck.schedulers.lsf import SPEC, control, dry_run, inventory, launch, listing, submit
from guidecheck.schedulers.lsf.options import BSUB, FROM_FILE
from guidecheck.schedulers.lsf.request import NO_JOB, BsubRequest, logs_of, read_request, refuse_prompt, written_by_lsf
from guidecheck.syntax.options import words_of

_SETTING = "LSB_BSUB_PARSE_SCRIPT"
_READ_SETTING = f'grep -s "^[[:blank:]]*{_SETTING}" "${{LSF_ENVDIR:-/etc}}/lsf.conf"; :'
_READ_TEXT = '[ -f "$1" ] && grep -Iq . -- "$1" && head -c 4000000 -- "$1"'
_UNREAD = "bsub does not read the #BSUB lines of {0}, so the job ran without them. `bsub < {0}` reads them"


class Lsf(Scheduler):
    """Submit, follow and cancel LSF's jobs."""

    spec = SPEC
    name_of_stdin = "job"
    one_minute = ("-W", "1")
    shrink = staticmethod(submit.shrink)
    #: Our folder in the workspace, once a job has been prepared.
    _state = ""
    _account_home = ""

    def script_of(self, command: str, arguments: Sequence[str]) -> str | None:
        options, operands = BSUB.parse(arguments)
        return None if operands or any(each.name in (*NO_JOB, *FROM_FILE) for each in options) else "-"

    def request(self, command: str, arguments: Sequence[str], script: str, environment: Mapping[str, str]) -> Request:
        return read_request(arguments, script, environment)

    def completed(self, ask: Ask, request: Request) -> Request:
        refuse_prompt(_own(request))
        request = _with_named_script(ask, _own(request))
        if request.nodes is not None:
            return request
        # It takes at least as many hosts as the largest would need.
        queues = self._queues(ask, request, None)
        hosts = (host for queue in queues for host in inventory.hosts_of(ask, queue).values())
        slots = max((slots for _, slots in hosts), default=0)
        return replace(request, nodes=-(-request.tasks // (slots or 1)))

    def dry_run(self, ask: Ask, request: Request, script_path: str | None) -> DryRun:
        return dry_run.by_limits(ask, _own(request))

    def can_hold(self, ask: Ask, request: Request) -> bool:
        return not request.unbounded

    def held_dry_run(self, ask: Ask, request: Request, save: Callable[[str], str], terms: Terms) -> DryRun:
        return dry_run.by_held_job(ask, _own(request), terms)

    def saved_obstacle(self, snapshot: Mapping[str, Any], values: Mapping[str, str]) -> Obstacle | None:
        return dry_run.over_limit(inventory.saved_queues(snapshot), values)

    def is_unavailable(self, message: str) -> bool:
        return bool(dry_run.UNAVAILABLE.search(message))

    def default_walltime(self, ask: Ask, request: Request, forced: Forced) -> float | None:
        limits = [queue.default_time or queue.max_time or 0 for queue in self._queues(ask, request, forced)]
        # An application profile, or a site that chooses the queue, may give the job another limit.
        is_known = "app" not in request.values and (forced.partition or "q" in request.values)
        return max(limits) if is_known and limits and all(limits) else None

    def longest_walltime(self, ask: Ask, request: Request, forced: Forced) -> float | None:
        limits = [queue.max_time or 0 for queue in self._queues(ask, request, forced)]
        return max(limits) if limits and all(limits) else None

    def prepare(self, request: Request, script: str, staging: Staging) -> str:
        self._state = staging.state
        return launch.for_script(_own(request), script, staging)

    def prepare_program(self, request: Request, staging: Staging) -> Request:
        self._state = staging.state
        return launch.for_command(_own(request), staging)

    def command(self, request: Request, terms: Terms | None, operands: Sequence[str]) -> list[str]:
        return submit.command(_own(request), terms, operands) if terms else ["bsub", *words_of(request.options)]

    def runner(self, request: Request, terms: Terms | None) -> Sequence[str]:
        return ["lsf_waiting" if request.waits and terms else "real"]

    def submitted(self, output: str) -> Submitted | None:
        return Submitted(found[1]) if (found := submit.RECEIPT.search(output)) else None

    def tasks(self, ask: Ask, user: str, jobs: Collection[str]) -> list[Task]:
        tasks = listing.list_jobs(ask, user)
        if not self._account_home and any(task.folder.startswith("$HOME") for task in tasks):
            self._account_home = ask(["printenv", "HOME"]).stdout.strip()
        return [replace(task, folder=re.sub(r"^\$HOME", lambda _: self._account_home, task.folder)) for task in tasks]

    def recall(self, ask: Ask, job: str) -> list[Task]:
        return listing.recall_job(ask, job)

    def exit_code(self, ask: Ask, task: Task) -> int | None:
        return task.exit_code

    def logs(self, ask: Ask, request: Request | None, task: Task, folder: str, user: str) -> list[str]:
        """Return our copies of the job's output. Raises SiteError if it never began, or LSF has lost the reader's."""
        if not self._state or (request and _own(request).is_interactive):
            return []
        copies = launch.output_of(self._state, task.own_id)
        if request and task.exit_code == 127 and not _exists(ask, copies[0]):
            raise SiteError(f"Job {task.job} could not begin. Compute nodes must see the site's `workspace`.")
        for path in logs_of(request.values) if request and task.phase is Phase.COMPLETED else ():
            assert request
            place = posixpath.join(folder, request.values.get("cwd", ""), posixpath.dirname(path))
            place = place.replace("%J", task.job).replace("%I", task.index or "0").replace("%U", user)
            if "%" not in place and not _exists(ask, place):
                raise SiteError(f"Job {task.job} is DONE, but LSF has not stored {path}: {place} is missing.")
        return copies

    def cancel(self, ask: Ask, jobs: Collection[str]) -> Done:
        return ask(["bkill", *jobs])

    def confine(self, arguments: Sequence[str], own: Collection[str], still_open: Collection[str]) -> Cancellation:
        return control.confine("bkill", arguments, own, still_open, lambda filters: ())

    def confine_call(
        self, ask: Ask, command: str, arguments: Sequence[str], own: Collection[str], still_open: Collection[str]
    ) -> Cancellation:
        return control.confine(command, arguments, own, still_open, partial(control.chosen_by, ask))

    def destinations(self, request: Request, user: str) -> tuple[str, list[str]]:
        # A command on the line is shell text too, and is looked into only if there is a folder.
        folder = request.values.get("cwd", "." if request.operands else "")
        # LSF makes a folder that has a pattern in it.
        paths = [*written_by_lsf(request.values), *["."] * ("%" in folder)]
        return folder.replace("%U", user), [path.replace("%U", user) for path in paths]

    def cluster_name(self, ask: Ask) -> str:
        found = re.search(r"My cluster name is (\S+)", ask(Lasting(["lsid"], may_fail=True)).stdout)
        return found[1] if found else ""

    def check_history(self, ask: Ask, poll: float) -> tuple[bool | None, str]:
        found = re.findall(r"\bCLEAN_PERIOD(?:_DONE)? *= *(\d+)", ask(["bparams", "-a"]).stdout)
        if found and (seconds := min(map(int, found))) > poll:
            return True, f"bjobs lists a job for {seconds} s after its end."
        return super().check_history(ask, poll)

    def partitions(self, ask: Ask) -> list[Partition]:
        return inventory.list_partitions(ask)

    def capacity(self, ask: Ask) -> Capacity:
        return inventory.with_limits(ask, super().capacity(ask))

    def submission(self, ask: Ask, job: JobSpec) -> list[str]:
        return submit.submission(job)

    def _queues(self, ask: Ask, request: Request, forced: Forced | None) -> list[inventory.Queue]:
        """Return the queues that the job may go to."""
        named = (forced and forced.partition) or request.values.get("q")
        names = (named or _own(request).variables.get("LSB_DEFAULTQUEUE", "")).replace(",", " ").split()
        queues = inventory.read_queues(ask).values()
        return [each for each in queues if (each.name in names if names else each.is_default)]


def _own(request: Request) -> BsubRequest:
    assert isinstance(request, BsubRequest)
    return request


def _exists(ask: Ask, path: str) -> bool:
    # Listing its folder makes NFS forget that it was not there.
    return not ask(["sh", "-c", 'ls "$(dirname "$1")" >/dev/null 2>&1; [ -e "$1" ]', "sh", path]).status


def _with_named_script(ask: Ask, request: BsubRequest) -> BsubRequest:
    """Return the request as LSF takes it if its command is a text file. Only some sites have bsub read that."""
    if not request.operands or (done := ask(["sh", "-c", _READ_TEXT, "sh", request.operands[0]])).status:
        return request
    script = done.stdout_bytes.decode(errors="surrogateescape")
    arguments = [*words_of(request.options), *request.operands]
    as_read = read_request(arguments, script, request.variables, is_named=True)
    saved = re.findall(r"=\W*(\w+)", ask(Lasting(["sh", "-c", _READ_SETTING])).stdout)
    if (request.variables.get(_SETTING) or "".join(saved[-1:])).upper() == "Y":
        return as_read
    return replace(request, note=_UNREAD.format(request.operands[0])) if as_read.directives else request
