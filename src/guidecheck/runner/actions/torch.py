"""Defines the action `torch`, which checks that PyTorch computes correctly."""

import shlex
from dataclasses import replace
from typing import Any, Literal

from pydantic import Field, field_validator

from guidecheck import gpu
from guidecheck.results import Status
from guidecheck.runner.actions.action import Outcome
from guidecheck.runner.actions.context import Context
from guidecheck.runner.actions.cut import OutputCut
from guidecheck.runner.actions.jobs import Submitted
from guidecheck.shell import quote, write_command


class Torch(Submitted):
    """PyTorch must compute correctly."""

    setup: str = Field(default="", description="Commands that make PyTorch available in the job.")
    device: Literal["cuda", "cpu"] = Field(default="cuda", description="Default: cuda.")

    @field_validator("nodes")
    @classmethod
    def _one_at_a_time(cls, nodes: int | str) -> int | str:
        if nodes not in (1, "each"):
            raise ValueError("`torch` checks one node at a time. Write `nodes: each` to check them all")
        return nodes

    def run(self, context: Context) -> Outcome:
        if self.device == "cuda" and context.site.is_rehearsal:
            return Outcome(
                "A rehearsal has no GPU. `device: cpu` runs the same check on the CPU.", unseen=Status.UNCHECKED
            )
        session = context.session
        context.open_shell()
        path = f"{session.workspace.state}/torch_check.py"
        session.connection.relay.check(write_command(quote(path), gpu.check_source()), "write in the workspace")
        check = f'"$(command -v python3 || echo python)" {shlex.quote(path)} --device {self.device}\n'
        if not self.model_fields_set - {"setup", "device"} and not session.queue():
            context.adaptations.append("the site has no scheduler, so the check runs where the login is")
            script = f"set -e\n{self.setup}\n{check}"
            return _judged(Outcome.of_command(context.run(f'"$BASH" -c {quote(script)}'), "`setup`"), self.device)
        gpus = int(self.device == "cuda") if self.gpus is None else self.gpus
        outcome = self.submit(context, f"{self.setup}\n{check}", gpus)
        outcome.nodes = {name: _judged(each, self.device) for name, each in outcome.nodes.items()}
        return outcome if outcome.nodes else _judged(outcome, self.device)


def _judged(outcome: Outcome, device: str) -> Outcome:
    """Return the outcome with the torch check's verdict. A failed `setup` stands, even if some other torch passed."""
    # `failed_when` may ask more of a right answer, but cannot excuse a wrong one.
    outcome = replace(outcome, is_final=True)
    if outcome.failure:
        return outcome
    if "stdout" in outcome.cut:
        return replace(outcome, failure=str(OutputCut("stdout")), unseen=Status.ERROR)
    verdict = gpu.judge_check(outcome.values["stdout"])
    values: dict[str, Any] = {**outcome.values, **verdict.details, **verdict.metrics}
    outcome = replace(outcome, values=values, details=verdict.details, metrics=verdict.metrics)
    if verdict.status == "passed":
        seen = len(values["devices"])
        if device == "cuda" and seen < outcome.values.get("gpus", 0):
            return replace(outcome, failure=f"The job was given {outcome.values['gpus']} GPUs, but torch sees {seen}.")
        return replace(outcome, remark=verdict.message, output=verdict.message)
    return replace(outcome, failure=verdict.message, unseen=Status.ERROR if verdict.status == "error" else None)
