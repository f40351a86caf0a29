"""Defines the action `torch`, which checks that PyTorch computes correctly."""

import secrets
from dataclasses import replace
from math import inf
from posixpath import dirname
from typing import Any, Literal

from pydantic import Field, model_validator

from guidecheck import gpu
from guidecheck.gpu.stress import Asked, judge_stress, program_files
from guidecheck.results import Status
from guidecheck.runner.actions.action import Outcome
from guidecheck.runner.actions.before import queue_after
from guidecheck.runner.actions.context import Context
from guidecheck.runner.actions.cut import OutputCut
from guidecheck.runner.actions.jobs import Submitted
from guidecheck.runner.failure import Failure
from guidecheck.shell import quote, write_command
from guidecheck.sites.fields import Many, Walltime
from guidecheck.syntax.durations import format_duration

_PYTHON = '"$(command -v python3 || echo python)"'


class Torch(Submitted):
    """PyTorch must compute correctly."""

    setup: str = Field(default="", description="Commands that make PyTorch available in the job.")
    device: Literal["cuda", "cpu"] = Field(default="cuda", description="Default: cuda.")
    burn: Walltime | None = Field(default=None, description="How long to keep every GPU under load, such as 2m.")
    watch: Many[Literal["ecc", "throttling"]] = Field(
        default=("ecc", "throttling"), description="What nvidia-smi must rule out during `burn`. Default: both."
    )
    bandwidth: bool = Field(default=False, description="Whether to time copies to, from and between the GPUs.")
    launcher: str = Field(
        default="", description="With several nodes, what starts a command once on each, such as mpirun -npernode 1."
    )

    @model_validator(mode="after")
    def _tests_suit_the_nodes(self) -> "Torch":
        if self._asked.nodes > 1 and (self.burn or self.bandwidth):
            raise ValueError("`burn` and `bandwidth` test one node at a time. Give them a task with `nodes: each`")
        return self

    @property
    def _asked(self) -> Asked:
        nodes = self.nodes if isinstance(self.nodes, int) else 1 if self.nodes == "each" else 2
        return Asked(self.device, self.burn or 0, self.watch, self.bandwidth, nodes)

    def run(self, context: Context) -> Outcome:
        if self.device == "cuda" and context.site.is_rehearsal:
            return Outcome(
                "A rehearsal has no GPU. `device: cpu` runs the same check on the CPU.", unseen=Status.UNCHECKED
            )
        context.open_shell()
        asked, own_keys = self._asked, Torch.model_fields.keys() - Submitted.model_fields.keys()
        is_job = bool(self.model_fields_set - own_keys or context.session.queue())
        self._check_time(context, is_job)
        script = self._script(context)
        if not is_job:
            context.adaptations.append("the site has no scheduler, so the check runs where the login is")
            done = context.run(f'"$BASH" -ec {quote(script)}')
            return _judged(Outcome.of_command(done, "`setup`"), asked)
        gpus = int(self.device == "cuda") if self.gpus is None else self.gpus
        return self.submit(context, script, gpus, judge=lambda outcome: _judged(outcome, asked))

    def _check_time(self, context: Context, is_job: bool) -> None:
        """Raise Failure if a limit would cut the sustained run short, before any node's time is spent on it."""
        limits = {"the task's `timeout`, or `limits.step`": context.timer.limit}
        limits |= {"`limits.walltime`": context.site.limits.walltime, "`time`": self.time or inf} if is_job else {}
        for name, limit in limits.items():
            if self.burn and self.burn >= limit:
                message = f"A `burn` of {format_duration(self.burn)} cannot end within {name}"
                raise Failure(Status.ERROR, f"{message}, which is {format_duration(limit)}.")

    def _script(self, context: Context) -> str:
        """Copy the tests to the workspace, and return the commands that run them."""
        asked, state = self._asked, context.session.workspace.state
        if asked.is_short:
            _write(context, {f"{state}/torch_check.py": gpu.check_source()})
            return f"{self.setup}\n{_PYTHON} {quote(f'{state}/torch_check.py')} --device {self.device}\n"
        folder = f"{state}/torch-{secrets.token_hex(3)}"
        _write(context, {f"{folder}/{name}": text for name, text in program_files().items()})
        command = f"{_PYTHON} -B {quote(folder)} {' '.join(asked.options)}"
        if asked.nodes == 1:
            return f"{self.setup}\n{command}\n"
        # At a port, torch would listen on every address of the machine that rehearses.
        command += ' --folder="$meeting"' + " --file-store" * context.site.is_rehearsal
        _write(context, {f"{folder}/node.sh": f"set -e\nmeeting=$1\nshift\n{self.setup}\n{command}\n"})
        # Only in the job's own script is each command of `setup` watched, so it is tried there first.
        return (
            f"(\n:\n{self.setup}\n)\n{self._launch(context)} {quote(f'{folder}/node.sh')} "
            f'"$(mktemp -d {quote(f"{folder}/meeting.XXXXXX")})"\n'
        )

    def _launch(self, context: Context) -> str:
        """Return the commands that start bash on each node of the job, up to its arguments."""
        if self.launcher:
            return f"{self.launcher.strip()} /bin/bash -l"  # it may pass on nothing of the job's environment
        spec = queue_after(context, self.before).scheduler.spec
        if not spec.on_each_node:
            raise Failure(
                Status.ERROR,
                f"On {spec.title}, say what starts a command once on each node, as in `launcher: mpirun -npernode 1`.",
            )
        return f"on_each_node() {{\n{spec.on_each_node}\n}}\non_each_node /bin/bash"


def _write(context: Context, files: dict[str, str]) -> None:
    folders = " ".join({quote(dirname(path)) for path in files})
    writes = [write_command(quote(path), text) for path, text in files.items()]
    context.session.connection.relay.check(" && ".join([f"mkdir -p {folders}", *writes]), "write in the workspace")


def _judged(outcome: Outcome, asked: Asked) -> Outcome:
    """Return the outcome with the torch check's verdict. A failed `setup` stands, even if some other torch passed."""
    # `failed_when` may ask more of a right answer, but cannot excuse a wrong one.
    outcome = replace(outcome, is_final=True)
    if outcome.failure:
        return outcome
    if "stdout" in outcome.cut:
        return replace(outcome, failure=str(OutputCut("stdout")), unseen=Status.ERROR)
    stdout = outcome.values["stdout"]
    verdict = gpu.judge_check(stdout) if asked.is_short else judge_stress(stdout, asked)
    values: dict[str, Any] = {**outcome.values, **verdict.details, **verdict.metrics}
    outcome = replace(outcome, values=values, details=verdict.details, metrics=verdict.metrics)
    if verdict.status == "passed":
        seen = len(values["devices"])
        if asked.device == "cuda" and seen < outcome.values.get("gpus", 0):
            return replace(outcome, failure=f"The job was given {outcome.values['gpus']} GPUs, but torch sees {seen}.")
        return replace(outcome, remark=verdict.message, output=verdict.message)
    return replace(outcome, failure=verdict.message, unseen=Status.ERROR if verdict.status == "error" else None)
