"""Runs jobs on Slurm, with or without its accounting database."""

import posixpath
import re
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import replace
from shlex import quote
from typing import Any

from guidecheck import files
from guidecheck.done import Ask, Done, output_of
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
from guidecheck.schedulers.headers import first_command, is_shell
from guidecheck.schedulers.slurm import SPEC
from guidecheck.schedulers.slurm import options as slurm
from guidecheck.schedulers.slurm.dry_run import dry_run, is_unavailable
from guidecheck.schedulers.slurm.inventory import SlurmInventory
from guidecheck.schedulers.slurm.policy import Policy
from guidecheck.schedulers.slurm.reasons import may_be_final, obstacle_of
from guidecheck.schedulers.slurm.request import read_request, split_components, without_options
from guidecheck.schedulers.slurm.saved_policy import SavedPolicy
from guidecheck.schedulers.slurm.shrink import shrink
from guidecheck.schedulers.slurm.terms import imposed, tag_in, under
from guidecheck.syntax.durations import format_duration
from guidecheck.syntax.options import Option, last_values, words_of

# Any other state, such as REQUEUED or CONFIGURING, is a wait.
_PHASES = {
    **dict.fromkeys(("RUNNING", "SIGNALING", "RESIZING"), Phase.RUNNING),
    **dict.fromkeys(("COMPLETING", "STAGE_OUT"), Phase.ENDING),
    "COMPLETED": Phase.COMPLETED,
    **dict.fromkeys(("FAILED", "OUT_OF_MEMORY"), Phase.FAILED),
    "TIMEOUT": Phase.TIMED_OUT,
    "CANCELLED": Phase.CANCELLED,
    **dict.fromkeys(("NODE_FAIL", "BOOT_FAIL", "PREEMPTED", "DEADLINE", "REVOKED"), Phase.LOST),
}
_FILTERS = {"account", "jobname", "me", "name", "nodelist", "partition", "qos", "reservation", "state", "user", "wckey"}
# Names and folders may hold any printable character.
_BETWEEN = "\x1f"
# Unlike the other commands, sacct ignores SLURM_CLUSTERS, and would describe the local job of the same number.
_SACCT = ("sh", "-c", 'exec sacct ${SLURM_CLUSTERS:+--clusters="$SLURM_CLUSTERS"} "$@"', "-")
#: Within an allocation, Slurm sets these by itself.
SET_IN_ALLOCATION = ("SLURM_CONF", "SLURM_CONF_SERVER")


class Slurm(SlurmInventory, Scheduler):
    """Submit, follow and cancel jobs with Slurm's own commands."""

    spec = SPEC
    name_of_stdin = "sbatch"
    one_minute = ("--time=1",)
    shrink = staticmethod(shrink)

    def script_of(self, command: str, arguments: Sequence[str]) -> str | None:
        if command != "sbatch":
            return None
        components, operands = split_components(command, arguments)
        if {"wrap", "help", "usage", "version"} & {option.name for options in components for option in options}:
            return None
        return operands[0] if operands else "-"

    def request(self, command: str, arguments: Sequence[str], script: str, environment: Mapping[str, str]) -> Request:
        return read_request(command, arguments, script, environment)

    def dry_run(self, ask: Ask, request: Request, script_path: str | None) -> DryRun:
        return dry_run(ask, request, script_path)

    def saved_obstacle(self, snapshot: Mapping[str, Any], values: Mapping[str, str]) -> Obstacle | None:
        policy = SavedPolicy(snapshot)
        return policy.too_large(values) or policy.obstacle(values)

    def is_unavailable(self, message: str) -> bool:
        return is_unavailable(message)

    def default_walltime(self, ask: Ask, request: Request, forced: Forced) -> float | None:
        minutes = _policy(ask, request).default_minutes(under(request, forced))
        return minutes and minutes * 60

    def longest_walltime(self, ask: Ask, request: Request, forced: Forced) -> float | None:
        return _policy(ask, request).most_minutes(under(request, forced)) * 60

    def obstacle(self, ask: Ask, task: Task) -> Obstacle | None:
        return obstacle_of(task.reason, lambda: _details(ask, task), Policy(ask))

    def own_tag(self, request: Request, forced: Forced) -> str:
        return under(request, forced).get("comment", "")

    def cluster_name(self, ask: Ask) -> str:
        return Policy(ask).config.get("ClusterName", "")

    def prepare(self, request: Request, script: str, staging: Staging) -> str:
        # `slurm_exporting` does what these ask.
        prepared = super().prepare(request, without_options(script, "export|get-user-env"), staging)
        first = first_command(prepared)
        if "scontrol" not in script or "Command" not in script or not is_shell(script) or first is None:
            return prepared
        # Scripts find their own folder by `Command=`, which would be the copy's.
        own = posixpath.join(staging.submitted_from, posixpath.dirname(request.operands[0] if request.operands else ""))
        staging.write(
            path := f"{staging.folder}/scontrol.sh",
            f"__gc_from={quote(staging.folder)}/script/ __gc_to={quote(posixpath.normpath(own))}\n"
            + files.script("schedulers.slurm", "scontrol.sh"),
        )
        lines = prepared.split("\n")
        lines[first] = f". {quote(path)}; {lines[first]}"
        return "\n".join(lines)

    def runner(self, request: Request, terms: Terms | None) -> Sequence[str]:
        if request.command == "srun" and terms is None:
            return ["slurm_step"]
        exported = request.values.get("export", "ALL")
        if request.command == "sbatch" and terms and (exported.upper() != "ALL" or "get-user-env" in request.values):
            return ["slurm_exporting", exported]
        return ["real"]

    def command(self, request: Request, terms: Terms | None, operands: Sequence[str]) -> list[str]:
        is_session = request.command == "srun" and request.shell is not None
        dropped = [*(slurm.TERMINAL_OPTIONS if request.shell is not None else ())]
        dropped += ["mail-type", "mail-user", "quiet"] if terms else []
        dropped += ["export", "get-user-env"] if terms and request.command == "sbatch" else []
        words = words_of(request.options, without=dropped)
        if terms:
            words += imposed(request, terms)
        if request.command == "salloc" and request.shell is not None:
            # Or its shell would go on, on the login node, after the allocation has ended.
            words.append("--kill-command=HUP")
        if is_session:
            # As --pty does, let only the first task be the shell.
            first_only = '[ "${SLURM_PROCID:-0}" = 0 ] || exit 0; exec "$@"'
            words += [*slurm.PIPE_FLAGS, "/bin/sh", "-c", first_only, "-"]
        return [request.command, *words, *operands]

    def with_inline_script(self, request: Request, watch: Callable[[str], str]) -> Request:
        def watched(option: Option) -> Option:
            text = watch(option.value or "")
            return replace(option, value=text, words=(f"--wrap={text}",))

        return replace(
            request, options=tuple(watched(each) if each.name == "wrap" else each for each in request.options)
        )

    def submitted(self, output: str) -> Submitted | None:
        found = re.search(r"^Submitted batch job (\d+)(?: on cluster (\S+))?|^(\d+)(?:;(\S+))?$", output, re.MULTILINE)
        if not found:
            return None
        cluster = found[2] or found[4]
        return Submitted(found[1] or found[3], {"SLURM_CLUSTERS": cluster} if cluster else {})

    def tasks(self, ask: Ask, user: str, jobs: Collection[str]) -> list[Task]:
        columns = _BETWEEN.join(["%D", "%i", "%A", "%T", "%r", "%M", "%B", "%k", "%Z"])
        listing = output_of(ask, "squeue", "-a", "-h", "-r", "-t", "all", "-u", user, "-o", columns)
        rows = [line.split(_BETWEEN) for line in listing.split("\n") if line.count(_BETWEEN) == 8]
        return [replace(_task(*row), tag=tag_in(tag), folder=folder) for *row, tag, folder in rows]

    def recall(self, ask: Ask, job: str) -> list[Task]:
        # Without accounting this fails, and nothing is known.
        columns = "JobID,JobIDRaw,State,Elapsed,NodeList,ExitCode"
        done = ask([*_SACCT, "-X", "-n", "-P", "-j", job, "-o", columns])
        rows = [line.split("|") for line in done.stdout.splitlines() if line.count("|") == 5]
        return [
            # A state may be "CANCELLED by 1000".
            replace(_task("", name, own_id, state.partition(" ")[0], "", elapsed, nodes), exit_code=_status(code))
            for name, own_id, state, elapsed, nodes, code in rows
        ]

    def exit_code(self, ask: Ask, task: Task) -> int | None:
        return _status(_details(ask, task).get("ExitCode", ""))

    def logs(self, ask: Ask, request: Request | None, task: Task, folder: str, user: str) -> list[str]:
        if request is None:
            details = _details(ask, task)
            values = {"output": details.get("StdOut", ""), "error": details.get("StdErr", "")}
            name = details.get("JobName", "")
        else:
            values = dict(request.values)
            script = posixpath.basename(request.operands[0]) if request.operands else self.name_of_stdin
            name = values.get("job-name") or ("wrap" if "wrap" in values else script)
        output = values.get("output") or ("slurm-%A_%a.out" if task.index else "slurm-%j.out")
        # A batch script is step 4294967294 and, outside an array, index 4294967294.
        fields = {"A": task.job, "a": task.index or "4294967294", "j": task.own_id, "J": task.own_id, "s": "batch"}
        fields |= {"b": task.index[-1:], "N": task.node, "n": "0", "t": "0", "u": user, "x": name, "%": "%"}
        folder = task.folder or posixpath.join(folder, values.get("chdir", ""))
        patterns = dict.fromkeys([output, values.get("error") or output])
        return [posixpath.join(folder, _expand(each, fields)) for each in patterns if each not in ("none", "/dev/null")]

    def cancel(self, ask: Ask, jobs: Collection[str]) -> Done:
        return ask([self.canceller, *jobs])

    def confine(self, arguments: Sequence[str], own: Collection[str], still_open: Collection[str]) -> Cancellation:
        options, operands = slurm.SCANCEL.parse(arguments, permute=True)
        named = [name for operand in operands for name in re.findall(r"(?:[^,\[]|\[[^\]]*\])+", operand)]
        # What is no job's id is left in, for scancel to refuse.
        foreign = [name for name in named if re.match(r"[\s+]*\d", name) and _job_of(name) not in own]
        kept = [name for name in named if name not in foreign]
        is_filtered = any(option.name in _FILTERS or not option.known for option in options)
        if not named and not is_filtered:
            return Cancellation(list(arguments))
        targets = kept if named else list(still_open)
        return Cancellation(
            [*words_of(options, without=["interactive"]), *targets] if targets else None,
            own=[_job_of(name) for name in targets],
            foreign=foreign,
            is_narrowed=not named,
            is_filtered=not named,
        )

    def cancel_scope(self, arguments: Sequence[str], in_allocation: bool) -> tuple[dict[str, str], list[str]]:
        named = last_values(slurm.SCANCEL.parse(arguments, permute=True)[0]).get("clusters")
        implied = ["SLURM_CLUSTERS", *(SET_IN_ALLOCATION if in_allocation else ())]
        return {"SLURM_CLUSTERS": named} if named else {}, implied

    def destinations(self, request: Request, user: str) -> tuple[str, list[str]]:
        moved, output, error = (request.values.get(key, "") for key in ("chdir", "output", "error"))
        if moved and request.command == "sbatch":
            output = output or "slurm-%j.out"
        return moved, [path.replace("%u", user) for path in (output, error)]

    def check_history(self, ask: Ask, poll: float) -> tuple[bool | None, str]:
        if ask(["sacct", "-X", "-n", "-S", "now", "-o", "JobID"]).status == 0:
            return True, "Accounting answers, so it can tell how a job ended."
        found = re.search(r"^MinJobAge\s*=\s*(\d+)", ask(["scontrol", "show", "config"]).stdout, re.MULTILINE)
        if not found:
            return None, "There is no accounting, and `scontrol show config` does not show MinJobAge."
        age = int(found[1])
        if age == 0:
            return True, "There is no accounting, but ended jobs stay listed (MinJobAge is 0)."
        kept = f"There is no accounting, and ended jobs stay listed for {format_duration(age)} (MinJobAge)"
        if age > poll:
            return True, f"{kept}, which is longer than `limits.poll`."
        return False, f"{kept}, so a job could end unseen.\nSet `limits: {{poll: {max(age // 2, 1)}s}}`."


def _policy(ask: Ask, request: Request) -> Policy:
    return Policy(ask, request.cluster.get("SLURM_CLUSTERS", ""))


def _job_of(name: str) -> str:
    return re.split(r"[_+.]", name.strip())[0]


def _task(count: str, name: str, own_id: str, state: str, reason: str, elapsed: str, node: str) -> Task:
    if state in _PHASES:
        phase = _PHASES[state]
    elif may_be_final(reason):
        phase = Phase.HOPELESS
    else:
        phase = Phase.HELD if reason == "JobHeldUser" else Phase.QUEUED
    if phase is Phase.FAILED and reason == "JobLaunchFailure":
        phase = Phase.LOST
    seconds = slurm.parse_time(elapsed) or 0
    index = name.partition("_")[2]
    nodes = int(count) if count.isdecimal() else slurm.count_hosts(node)
    return Task(_job_of(name), phase, state, index, own_id, reason, seconds, node, nodes=nodes)


def _status(code: str) -> int | None:
    """Return Slurm's `status:signal` as a shell would give it."""
    if not (found := re.fullmatch(r"(\d+):(\d+)", code)):
        return None
    return 128 + int(found[2]) if int(found[2]) and not int(found[1]) else int(found[1])


def _details(ask: Ask, task: Task) -> dict[str, str]:
    # For the last task of an array, its own id would name them all.
    text = ask(["scontrol", "show", "job", f"{task.job}_{task.index}" if task.index else task.job]).stdout
    paths = re.findall(r"^\s*(StdOut|StdErr)=(.*)$", text, re.MULTILINE)
    # The first of a key counts: a comment, near the end, is free text.
    return dict([*reversed(re.findall(r"(?<!\S)(\w+)=(\S+)", text)), *re.findall(r"\b(JobName)=(.*)", text), *paths])


def _expand(pattern: str, fields: Mapping[str, str]) -> str:
    if "\\" in pattern:
        return pattern.replace("\\", "")

    def field(found: re.Match[str]) -> str:
        value = fields.get(found[2], found[0])
        return value.zfill(min(int(found[1] or 0), 10)) if value.isdecimal() else value

    return re.sub(r"%(\d*)(.)", field, pattern)
