"""Runs jobs on Grid Engine."""

import math
import posixpath
import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace

from guidecheck.done import Ask, Done
from guidecheck.schedulers.base import (
    Answer,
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
from guidecheck.schedulers.grid_engine import SPEC, control, history, saved, start
from guidecheck.schedulers.grid_engine import options as sge
from guidecheck.schedulers.grid_engine.dry_run import RECEIPT, dry_run, empty_hold, is_unavailable, lost_hold
from guidecheck.schedulers.grid_engine.inventory import GridEngineInventory
from guidecheck.schedulers.grid_engine.listing import TAG, Listing
from guidecheck.schedulers.grid_engine.request import completed, read_request, script_of
from guidecheck.schedulers.grid_engine.settings import Settings, longest_time
from guidecheck.schedulers.grid_engine.shrink import shrink
from guidecheck.syntax.options import words_of

#: The options that name a job's files, which may lie in its home.
_PATHS = ("wd", "o", "e", "i")


class GridEngine(GridEngineInventory, Scheduler):
    """Submit, follow and cancel jobs with Grid Engine's own commands."""

    spec = SPEC
    name_of_stdin = "STDIN"
    one_minute = ("-l", "h_rt=0:01:00")
    history_lag = history.LAG
    shrink = staticmethod(shrink)
    script_of = staticmethod(script_of)
    saved_obstacle = staticmethod(saved.obstacle)
    is_unavailable = staticmethod(is_unavailable)

    def __init__(self) -> None:
        self._listing, self._history = Listing(), history.History()
        self._settings = Settings(lambda argv: Done(1, b"", b""))
        #: The names of the batch jobs that have been submitted here.
        self._names: list[str] = []
        self._ids: set[str] = set()

    def request(self, command: str, arguments: Sequence[str], script: str, environment: Mapping[str, str]) -> Request:
        return read_request(command, arguments, script)

    def completed(self, ask: Ask, request: Request) -> Request:
        self._settings = Settings(ask)
        request = completed(ask, request)
        self._listing.home = request.values["home"]
        return replace(request, untested=empty_hold(request, self._ids | self._listing.followed))

    def dry_run(self, ask: Ask, request: Request, script_path: str | None) -> DryRun:
        trial = dry_run(ask, request, script_path)
        if trial.answer is not Answer.ACCEPTED or not self._names:
            return trial
        # A job of the page's may have submitted others.
        details, followed = self._listing.details, sorted(self._listing.followed)
        seen = [name for job in followed if (name := details.get(job, {}).get("job_name"))]
        return lost_hold(request, self._name_of(request), [*self._names, *seen]) or trial

    def default_walltime(self, ask: Ask, request: Request, forced: Forced) -> float | None:
        queues = Settings(ask).chosen(forced.partition or request.values.get("q", ""))
        most = max(map(longest_time, queues), default=math.inf)
        return most if most < math.inf else None

    def longest_walltime(self, ask: Ask, request: Request, forced: Forced) -> float | None:
        return self.default_walltime(ask, request, forced)

    def prepare(self, request: Request, script: str, staging: Staging) -> str:
        return start.prepare(self._settings, request, script, staging)

    def prepare_program(self, request: Request, staging: Staging) -> Request:
        if request.command == "qlogin":
            staging.adaptations.append("qrsh stands in for qlogin, which needs a terminal")
        return start.prepare_program(self._settings, request, staging)

    def runner(self, request: Request, terms: Terms | None) -> Sequence[str]:
        if terms is None:
            return ["grid_engine_task" if request.command == "qrsh" else "real"]
        return ["grid_engine_attach" if request.is_attached else "grid_engine_submit"]

    def command(self, request: Request, terms: Terms | None, operands: Sequence[str]) -> list[str]:
        assert terms, "a request that makes no job opens no session"
        values, forced = request.values, terms.forced
        # A second -q would add to the first, and any other repeated option brings a warning.
        ours = [flag[1:] for key, flag in SPEC.submit_flags.items() if getattr(forced, key)]
        words = words_of(request.options, without=["m", "M", "S", "b", "shell", "pty", "noshell", *_PATHS, *ours])
        paths = ("wd",) if request.is_attached else _PATHS
        words += [word for name in paths if name in values for word in (f"-{name}", values[name])]
        words += ["-hard", "-m", "n", "-ac", f"{TAG}={terms.tag}"]
        words += ["-l", f"h_rt={sge.format_time(terms.walltime)}"] if terms.walltime is not None else []
        # Grid Engine has no QoS, but a site may have a resource of that name.
        words += ["-l", f"qos={forced.qos}"] if forced.qos else []
        words += SPEC.options_for(forced)
        if not request.is_attached:
            self._names.append(self._name_of(request))
            return ["qsub", *words, "-b", "n", "-S", start.BY_FIRST_LINE, *operands]
        if "watched" in values:
            operands = ["/bin/bash", values["watched"]]
        if "N" not in values:
            bare = "QLOGIN" if request.command == "qlogin" else "QRLOGIN"
            words += ["-N", start.name_of(request.operands[0]) if request.operands else bare]
        starter = start.starter(terms.home, "task", values["folder"])
        return ["qrsh", *words, "-pty", "n", "-noshell", *starter, *operands]

    def submitted(self, output: str) -> Submitted | None:
        if not (found := RECEIPT.search(output)):
            return None
        self._ids.add(number := found[1] or found[2])
        return Submitted(number)

    def tasks(self, ask: Ask, user: str, jobs: Collection[str]) -> list[Task]:
        return self._listing.tasks(ask, user, jobs)

    def recall(self, ask: Ask, job: str) -> list[Task]:
        self._listing.followed.add(job)
        return self._history.recall(ask, job)

    def exit_code(self, ask: Ask, task: Task) -> int | None:
        return task.exit_code

    def logs(self, ask: Ask, request: Request | None, task: Task, folder: str, user: str) -> list[str]:
        if request:
            values = {**request.values, "N": self._name_of(request)}
        else:
            known = self._listing.details.get(task.job, {})
            keys = {"N": "job_name", "wd": "cwd", "j": "merge", "o": "stdout_path_list", "e": "stderr_path_list"}
            values = {name: known[key] for name, key in keys.items() if key in known}
            if "wd" not in values:
                return []
        fields = {"USER": user, "JOB_ID": task.job, "JOB_NAME": values["N"], "HOSTNAME": task.node}
        fields["TASK_ID"] = task.index or "undefined"
        paths = []
        for letter in "o" if sge.is_yes(values.get("j")) else "oe":
            named = re.sub(r"\$([A-Z_]+)", lambda found: fields.get(found[1], found[0]), _path_in(values, letter))
            path = posixpath.join(folder, values.get("wd", ""), named)
            if path.endswith("/") or not ask(["test", "-d", path]).status:
                path = posixpath.join(path, f"{values['N']}.{letter}{task.own_id}")
            paths.append(path)
        return [path for path in dict.fromkeys(paths) if path != "/dev/null"]

    def cancel(self, ask: Ask, jobs: Collection[str]) -> Done:
        return ask([self.canceller, *jobs])

    def confine(self, arguments: Sequence[str], own: Collection[str], still_open: Collection[str]) -> Cancellation:
        return control.confine(None, self.canceller, arguments, own, still_open)

    def confine_call(
        self, ask: Ask, command: str, arguments: Sequence[str], own: Collection[str], still_open: Collection[str]
    ) -> Cancellation:
        return control.confine(ask, command, arguments, own, still_open)

    def destinations(self, request: Request, user: str) -> tuple[str, list[str]]:
        moved = request.values.get("wd", "")
        if request.is_attached:
            return moved, []
        output, error = (_path_in(request.values, letter).replace("$USER", user) for letter in "oe")
        return moved, [output or "job.o", "" if sge.is_yes(request.values.get("j")) else error or "job.e"]

    def check_history(self, ask: Ask, poll: float) -> tuple[bool | None, str]:
        return history.check_history(ask)

    def _name_of(self, request: Request) -> str:
        first = request.operands[0] if request.operands and request.operands[0] != "-" else self.name_of_stdin
        is_command = sge.is_yes(request.values.get("b"))
        return request.values.get("N", start.name_of(first) if is_command else posixpath.basename(first))


def _path_in(values: Mapping[str, str], letter: str) -> str:
    """Return the path in the value of -o or -e, which may name a host before it."""
    return values.get(letter, "").partition(",")[0].rpartition(":")[2]
