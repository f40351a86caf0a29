"""Defines the action `node_size`, which holds a node's CPUs and memory to the scheduler's word."""

import re
from collections.abc import Mapping
from dataclasses import replace
from typing import Any, Literal

from pydantic import Field

from guidecheck.results import Status
from guidecheck.runner.actions.action import Outcome
from guidecheck.runner.actions.before import queue_after
from guidecheck.runner.actions.context import Context
from guidecheck.runner.actions.jobs import Submitted

# nproc and getconf may count only the CPUs that the job was given.
_SCRIPT = """awk '/^cpu[0-9]/ { cpus++ } /^MemTotal:/ { kb = $2 } END { print "CPUs:", cpus, "kB:", kb }' \
/proc/stat /proc/meminfo"""


class NodeSize(Submitted):
    """A node must have the CPUs and the memory that the scheduler says it has."""

    nodes: Literal["each"] = Field(default="each", description="Always each.")
    tolerance: float = Field(
        default=3, ge=0, lt=100, description="The percentage of memory that may be missing. Default: 3."
    )

    def run(self, context: Context) -> Outcome:
        queue = queue_after(context, self.before)
        claims = queue.scheduler.capacity(queue.ask).nodes
        return self.submit(context, _SCRIPT, self.gpus or 0, lambda outcome: self._judged(outcome, claims))

    def _judged(self, outcome: Outcome, claims: Mapping[str, Mapping[str, Any]]) -> Outcome:
        if outcome.failure:
            return outcome
        name = outcome.jobs[-1].node or ""
        claim = claims.get(name) or claims.get(name.partition(".")[0], {})
        cpus, memory = int(claim.get("cpus") or 0), int(claim.get("memory") or 0)
        found = re.search(r"^CPUs: ([0-9]+) kB: ([0-9]+)$", outcome.values["stdout"], re.MULTILINE)
        if not found:
            return replace(outcome, failure="Its /proc does not give its CPUs and memory.", unseen=Status.ERROR)
        own = {"cpus": int(found[1]), "memory_mb": int(found[2]) // 1024}
        outcome = replace(outcome, values=outcome.values | own, metrics=dict(own))
        wrong = [f"{own['cpus']} CPUs of the scheduler's {cpus}"] * (own["cpus"] < cpus)
        if own["memory_mb"] < memory * (1 - self.tolerance / 100):
            wrong.append(f"{own['memory_mb']} MiB of memory of the scheduler's {memory}")
        if wrong:
            return replace(outcome, failure=f"It has only {', and '.join(wrong)}.")
        if not (cpus and memory):
            unknown = "The scheduler does not say how many CPUs and how much memory it has."
            return replace(outcome, failure=unknown, unseen=Status.ERROR)
        return outcome
