"""Lists a user's jobs on Torque or OpenPBS, from qstat and from the records that the page's jobs keep."""

import posixpath
import re
from collections.abc import Collection, Sequence
from dataclasses import replace

from guidecheck.done import Ask, output_of
from guidecheck.errors import SiteError
from guidecheck.regex import lazy_regex
from guidecheck.schedulers.base import Phase, Request, Staging, Task
from guidecheck.schedulers.pbs import launch, states
from guidecheck.schedulers.pbs import options as pbs
from guidecheck.schedulers.pbs.flavour import OPENPBS, Flavour
from guidecheck.schedulers.pbs.limits import Attributes
from guidecheck.schedulers.pbs.states import job_of

GONE = lazy_regex(r"(?i)Unknown Job Id|Job has finished")
_KILLED = lazy_regex(r"PBS: job killed: (walltime|v?mem)\b")


class Listing:
    """Follow the jobs of one page."""

    def __init__(self, flavour: Flavour) -> None:
        self._flavour, self._history = flavour, flavour.history
        self._home = self._state = ""
        #: The page's requests, by the folders of their calls.
        self._requests: dict[str, Request] = {}
        self._records: dict[str, launch.Record] = {}
        #: The jobs that the server has forgotten, as their records have told their end.
        self._forgotten: dict[str, Task] = {}

    def expect(self, request: Request, staging: Staging) -> None:
        """Note a job that is about to be submitted, and will keep a record."""
        self._home, self._state, self._requests[staging.folder] = staging.home, staging.state, request

    def tasks(self, ask: Ask, user: str, jobs: Collection[str]) -> list[Task]:
        # With -u, qstat prints a table, and that has neither variables nor exit status.
        selected = output_of(ask, "qselect", "-u", user).split()
        listed = self._listed(ask, {*jobs, *filter(None, map(job_of, selected))})
        return [task for task, owner in listed if owner in (user, "")]

    def recall(self, ask: Ask, job: str) -> list[Task]:
        """Return the job's tasks as of now. Another page's listing has none that only this page's records know."""
        return [task for task, _ in self._listed(ask, {job}) if task.job == job] if self._state else []

    def attributes(self, ask: Ask, names: Sequence[str]) -> dict[str, dict[str, str]]:
        """Return what qstat shows of these jobs, and of their subjobs. One that it has forgotten is left out."""
        done = ask(["qstat", "-f", "-t", *self._history, *names])
        # It says so with status 0.
        if self._history and "not configured to maintain job history" in done.stderr:
            self._history = ()
            return self.attributes(ask, names)
        # qstat fails if any one of the jobs has been forgotten, and still prints the others.
        if done.status and not done.stdout.strip() and not GONE.search(done.stderr):
            raise SiteError(f"qstat failed: {done.stderr.strip()}")
        return pbs.records(done.stdout)

    def logs(self, ask: Ask, request: Request | None, task: Task, folder: str) -> list[str]:
        try:
            known = self.attributes(ask, [task.own_id]).get(task.own_id, {})
        except SiteError:
            known = {}
        return self._paths(ask, request, replace(task, folder=task.folder or folder), known)

    def _listed(self, ask: Ask, jobs: set[str]) -> list[tuple[Task, str]]:
        """Return the tasks of these jobs and of all that have a record, each with its owner if that is known."""
        names: set[str] = set()
        shown: dict[str, dict[str, str]] = {}
        # A job that a job submits may be over before qselect sees it. Its record is there once its parent has ended.
        while (wanted := jobs | set(map(job_of, self._records))) != names:
            names, shown = wanted, self.attributes(ask, sorted(wanted))
            self._records |= launch.read_records(ask, self._state) if self._state else {}
        tasks = {
            name: (states.task_of(name, each, self._flavour), each.get("job_owner", "").partition("@")[0])
            for name, each in shown.items()
            if job_of(name) and "[]" not in name and not self._is_blank(name, each)
        }
        for name, record in self._records.items():
            if name in tasks:
                tasks[name] = _corrected(tasks[name][0], record), tasks[name][1]
            elif "began" in record.facts:
                self._forgotten[name] = self._forgotten.get(name) or self._from_record(ask, name, record)
                tasks[name] = self._forgotten[name], ""
        return [(replace(task, tag=self._tag_of(task)), owner) for task, owner in tasks.values()]

    def _is_blank(self, name: str, attributes: Attributes) -> bool:
        """Return whether a subjob is over and shows nothing of its own, as any does where there is no history."""
        is_over = attributes.get("job_state") in ("X", "F") and "exec_host" not in attributes
        return is_over and bool(states.index_of(name)) and "began" in self._records.get(name, launch.Record()).facts

    def _tag_of(self, task: Task) -> str:
        """Return a task's tag. shim.sh notes that of a job which a job submits, since it has no variable for it."""
        own = (each.facts for name, each in self._records.items() if job_of(name) == task.job)
        return next((facts["parent"] for facts in own if "parent" in facts), task.tag)

    def _from_record(self, ask: Ask, name: str, record: launch.Record) -> Task:
        """Return a task that began, and that the server no longer knows."""
        facts, status = record.facts, record.number("status")
        task = Task(job_of(name), Phase.CANCELLED, "F", states.index_of(name), name, elapsed=record.elapsed)
        task = replace(task, node=facts.get("node", ""), tag=facts.get("tag", ""), folder=facts.get("folder", ""))
        request = self._requests.get(facts.get("call", ""))
        paths = self._paths(ask, request, task, {})
        if status == 0:
            is_lost = any(ask(["test", "-d", posixpath.dirname(path)]).status for path in paths)
            return (
                replace(task, phase=Phase.LOST, reason=states.OUTPUT_LOST) if is_lost else states.with_status(task, 0)
            )
        if paths and (killed := _KILLED.search(ask(["tail", "-n", "20", "--", *paths]).stdout)):
            return replace(task, phase=Phase.TIMED_OUT) if killed[1] == "walltime" else states.out_of_memory(task)
        return task if status is None else replace(states.with_status(task, status), may_be_cancelled=status > 128)

    def _paths(self, ask: Ask, request: Request | None, task: Task, known: Attributes) -> list[str]:
        """Return where a task's output and errors end up. `known` is what qstat shows of it."""
        values = request.values if request else {}
        own_name = self._records.get(task.own_id, launch.Record()).facts.get("name", "")
        paths = []
        for letter in {"oe": "o", "eo": "e"}.get(known.get("join_path", values.get("j", "")), "oe"):
            default = default_log(request, task, letter, self._flavour.separator, own_name)
            if letter in launch.kept_streams(values):
                paths.append(posixpath.join(self._home, default))
                continue
            named = known.get("output_path" if letter == "o" else "error_path") or values.get(letter, "")
            path = posixpath.join(task.folder, re.sub(r"^[\w.-]+:", "", named) or default)
            path = path.replace("^array_index^", task.index)
            if self._flavour is OPENPBS:
                default = f"{task.own_id}.{'OU' if letter == 'o' else 'ER'}"
            else:
                path = re.sub(r"\$PBS_JOBID|\$\{PBS_JOBID\}", task.own_id, path)
            is_folder = path.endswith("/") or (named and not known and not ask(["test", "-d", path]).status)
            paths.append(posixpath.join(path, default) if is_folder else path)
        return [path for path in dict.fromkeys(paths) if path != "/dev/null"]


def default_log(request: Request | None, task: Task, letter: str, separator: str, name: str = "") -> str:
    """Return the default name of a job's output (`letter` o) or errors (e). `name` serves without a request."""
    name = launch.job_name(request) if request else name or "STDIN"
    return f"{name}.{letter}{task.job.removesuffix('[]')}{separator + task.index if task.index else ''}"


def _corrected(task: Task, record: launch.Record) -> Task:
    """Return the task, failed if its record says so. A login shell that sets a trap may hide its script's status."""
    status = record.number("status")
    return states.with_status(task, status) if status and task.phase is Phase.COMPLETED else task
