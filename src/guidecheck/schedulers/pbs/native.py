"""Runs jobs on Torque and OpenPBS themselves."""

import posixpath
import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass

from guidecheck.done import Ask, Done, Lasting, output_of
from guidecheck.errors import SiteError
from guidecheck.schedulers.base import Answer, DryRun, Forced, Phase, Request, Task, Terms
from guidecheck.schedulers.pbs import options as pbs
from guidecheck.syntax.options import words_of

# Neither has a --comment, so a job's tag is one of its variables.
_TAG = "GUIDECHECK_JOB"
_OVER = {"C", "F", "X"}
# Any other state, such as Q, W or S, is a wait. A job stays in E until its output has been copied back.
_OPEN = {"R": Phase.RUNNING, "B": Phase.RUNNING, "E": Phase.ENDING}
_GONE = re.compile(r"(?i)Unknown Job Id|Job has finished")
_SIGNALLED = 256
_KILL, _TERM = 9, 15


@dataclass(frozen=True)
class Flavour:
    """Hold what differs between the two. They give the same negative exit status different meanings."""

    walltime: int
    memory: tuple[int, ...]
    #: The other negative statuses that are the job's own doing: its processors, or a script that cannot start.
    own_faults: tuple[int, ...]
    #: qstat's flag for finished jobs. To Torque, -x means XML.
    history: tuple[str, ...]
    #: Stands before an array's index in the name of its output.
    separator: str


TORQUE = Flavour(walltime=-11, memory=(-10,), own_faults=(-8, -9, -12), history=(), separator="-")
OPENPBS = Flavour(walltime=-29, memory=(-26, -27), own_faults=(-24, -25, -28), history=("-x",), separator=".")


class Native:
    """Submit, follow and cancel jobs on a real PBS server."""

    def __init__(self, flavour: Flavour) -> None:
        self.flavour = flavour
        self._history = flavour.history
        self._queues: dict[str, dict[str, str]] = {}

    def dry_run(self, ask: Ask, request: Request, script_path: str | None) -> DryRun:
        """Check what our own terms would hide against the queue's settings, since PBS has no dry run."""
        refuse_session(request)
        asked = request.values.get("walltime")
        seconds = pbs.parse_time(asked or "0")
        if seconds is None:
            return DryRun(Answer.REFUSED, f"walltime={asked} is not a time such as 01:30:00.")
        name = request.values.get("partition", "")
        queue = self._queue(ask, name)
        if queue is None:
            return DryRun(Answer.REFUSED, f"There is no queue {name}.")
        most = queue.get("resources_max.walltime", "")
        if (limit := pbs.parse_time(most)) and seconds > limit:
            return DryRun(Answer.REFUSED, f"walltime={asked} is above the queue's limit of {most}.")
        checked = "only its queue and walltime were checked" if limit else "its queue shows no walltime limit to check"
        note = f"PBS has no dry run for the request as written: {checked}"
        if self._keeps_output(request):
            note += "; -k is undone, since it writes in the account's real home"
        return DryRun(Answer.UNSURE, note=note)

    def default_walltime(self, ask: Ask, request: Request, forced: Forced) -> float | None:
        queue = self._queue(ask, forced.partition or request.values.get("partition", "")) or {}
        return pbs.parse_time(queue.get("resources_default.walltime", ""))

    def command(self, request: Request, terms: Terms, operands: Sequence[str]) -> list[str]:
        forced = terms.forced
        # A second -v would replace the first.
        words = ["-v", ",".join(filter(None, [request.values["v"], f"{_TAG}={terms.tag}"]))]
        words += ["-l", f"qos={forced.qos}"] if forced.qos else []
        words += ["-k", "n"] if self._keeps_output(request) else []
        if request.script and not request.script.startswith("#!") and "S" not in request.values:
            # The account's own shell may be another than the page's.
            words += ["-S", "/bin/bash"]
        if forced.reservation:
            # To OpenPBS, a reservation is a queue.
            words += ["-l", f"advres={forced.reservation}"] if self.flavour is TORQUE else ["-q", forced.reservation]
        typed, rest = typed_options(request, operands, permute=self.flavour is TORQUE, without="v")
        is_program = request.operands and not request.script
        return ["qsub", *typed, *imposed(terms), *words, *forced.args, *(["--"] if is_program else []), *rest]

    def tasks(self, ask: Ask, user: str, jobs: Collection[str]) -> list[Task]:
        # With -u, qstat prints a table, and that has neither variables nor exit status.
        selected = output_of(ask, "qselect", "-u", user).split()
        names = sorted({*jobs, *filter(None, map(job_of, selected))})
        return [
            self._task(name, attributes)
            for name, attributes in (self._records(ask, names) if names else {}).items()
            if job_of(name) and "[]" not in name and attributes.get("job_owner", user).partition("@")[0] == user
        ]

    def recall(self, ask: Ask, job: str) -> list[Task]:
        return []  # `tasks` has asked the history already, if there is one.

    def exit_code(self, ask: Ask, task: Task) -> int | None:
        return task.exit_code

    def logs(self, ask: Ask, request: Request | None, task: Task, folder: str, user: str) -> list[str]:
        values = request.values if request else {}
        try:
            known = self._records(ask, [task.own_id]).get(task.own_id, {})
        except SiteError:
            known = {}
        paths = []
        joined = known.get("join_path", values.get("j", ""))
        for letter in {"oe": "o", "eo": "e"}.get(joined, "oe"):
            default = default_log(request, task, letter, self.flavour.separator)
            path = known.get("output_path" if letter == "o" else "error_path") or values.get(letter) or default
            path = re.sub(r"^[\w.-]+:", "", path).replace("^array_index^", task.index)
            path = re.sub(r"\$PBS_JOBID|\$\{PBS_JOBID\}", task.own_id, path)
            paths.append(posixpath.join(task.folder or folder, path + default if path.endswith("/") else path))
        return [path for path in dict.fromkeys(paths) if path != "/dev/null"]

    def cancel(self, ask: Ask, jobs: Collection[str]) -> Done:
        return ask(["qdel", *jobs])

    def _keeps_output(self, request: Request) -> bool:
        return bool(re.fullmatch(r"[oe]+", request.values.get("k", "")))

    def _queue(self, ask: Ask, name: str) -> dict[str, str] | None:
        """Return a queue's settings laid over the server's, or None if there is no such queue."""
        if name not in self._queues:
            server = next(iter(pbs.records(ask(Lasting(["qstat", "-B", "-f"])).stdout).values()), {})
            own = {}
            if chosen := name or server.get("default_queue"):
                done = ask(Lasting(["qstat", "-Q", "-f", chosen]))
                if "unknown queue" in done.stderr.lower():
                    return None
                own = pbs.records(done.stdout).get(chosen, {})
            self._queues[name] = server | own
        return self._queues[name]

    def _records(self, ask: Ask, names: Sequence[str]) -> dict[str, dict[str, str]]:
        done = ask(["qstat", "-f", "-t", *self._history, *names])
        if self._history and "not configured to maintain job history" in done.stderr:
            self._history = ()
            return self._records(ask, names)
        # qstat fails if any one of the jobs has been forgotten, and still prints the others.
        if done.status and not done.stdout.strip() and not _GONE.search(done.stderr):
            raise SiteError(f"qstat failed: {done.stderr.strip()}")
        return pbs.records(done.stdout)

    def _task(self, name: str, attributes: Mapping[str, str]) -> Task:
        state = attributes.get("job_state", "?")
        elapsed = pbs.parse_time(attributes.get("resources_used.walltime", "")) or 0
        reason, code = attributes.get("comment", ""), None
        if state in _OVER:
            phase, reason, code = self._end(attributes, elapsed)
        elif state == "H" and "u" in attributes.get("hold_types", ""):
            phase = Phase.HELD
        else:
            phase = Phase.HOPELESS if reason.startswith("Can Never Run") else _OPEN.get(state, Phase.QUEUED)
        listed = re.split(r"(?<!\\),", attributes.get("variable_list", ""))
        variables = {key: value.replace("\\,", ",") for key, _, value in (each.partition("=") for each in listed)}
        index = (pbs.parse_job(name) or ("", None))[1] or ""
        node = re.split(r"[/+]", attributes.get("exec_host", ""))[0]
        tag, folder = variables.get(_TAG, ""), variables.get("PBS_O_WORKDIR", "")
        state = "OUT_OF_MEMORY" if reason == "memory" else state
        hosts = {each.partition("/")[0] for each in attributes.get("exec_host", "").split("+") if each}
        return Task(job_of(name), phase, state, index, name, reason, elapsed, node, tag, folder, code, len(hosts))

    def _end(self, attributes: Mapping[str, str], elapsed: float) -> tuple[Phase, str, int | None]:
        """Return a job's phase, reason and status. Its state says only that it is over, and its exit status how."""
        if not re.fullmatch(r"-?\d+", text := attributes.get("exit_status", "")):
            has_begun = {"start_time", "stime", "exec_host"} & attributes.keys()
            return (Phase.LOST if has_begun else Phase.CANCELLED), "no exit status is given", None
        status, flavour = int(text), self.flavour
        limit = pbs.parse_time(attributes.get("resource_list.walltime", ""))
        is_stopped = status - _SIGNALLED in (_KILL, _TERM)
        if status == flavour.walltime or (is_stopped and limit and elapsed >= limit):
            return Phase.TIMED_OUT, "", None
        if status in flavour.memory:
            return Phase.FAILED, "memory", None
        if status < 0:
            return (Phase.FAILED if status in flavour.own_faults else Phase.LOST), f"exit status {status}", status
        if status == _SIGNALLED + _TERM:  # as qdel leaves it
            return Phase.CANCELLED, "", None
        return (Phase.FAILED if status else Phase.COMPLETED), "", status - 128 if status > _SIGNALLED else status


def job_of(name: str) -> str:
    """Return a job's number, with the `[]` that qstat and qdel need for an array, or "" if it is no job."""
    number, index = pbs.parse_job(name) or ("", None)
    return number if index is None else f"{number}[]"


def default_log(request: Request | None, task: Task, letter: str, separator: str) -> str:
    """Return the default name of a job's output (`letter` o) or errors (e)."""
    script = posixpath.basename(request.operands[0]) if request and request.operands else "STDIN"
    name = (request.values.get("N") if request else "") or script
    return f"{name}.{letter}{task.job.removesuffix('[]')}{separator + task.index if task.index else ''}"


def typed_options(
    request: Request, operands: Sequence[str], permute: bool, without: str = ""
) -> tuple[list[str], list[str]]:
    """Return the page's options without mail, and its operands. `permute` takes options after the script too."""
    after, rest = pbs.QSUB.parse(operands[1:], permute=True) if permute else ([], list(operands[1:]))
    return words_of([*request.options, *after], without=["m", "M", "z", *without]), [*operands[:1], *rest]


def imposed(terms: Terms) -> list[str]:
    """Return the options for our terms. They come last, and so win."""
    words = ["-m", "n"]
    words += ["-l", f"walltime={pbs.format_time(terms.walltime)}"] if terms.walltime is not None else []
    words += ["-A", terms.forced.account] if terms.forced.account else []
    return words + (["-q", terms.forced.partition] if terms.forced.partition else [])


def refuse_session(request: Request) -> None:
    """Raise SiteError if the request is for an interactive session."""
    # An error, so that the steps which belong in the session do not run on the login node.
    if request.shell is not None:
        raise SiteError("This site's `qsub -I` needs a terminal. Mark the session's steps with skip=.")
