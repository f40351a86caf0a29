"""Judges what an annotation claims of a step: `gpu=`, that it uses a GPU, and `known=`, that it fails."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from guidecheck.plan import Step
from guidecheck.results import Result, Status
from guidecheck.results.diagnosis.explanation import Explanation
from guidecheck.runner.failure import failure_in

if TYPE_CHECKING:
    from guidecheck.runner.steps.gpu_proof import GpuProof


def gpu_result(step: Step, blank: Result, proof: "GpuProof | None", root: Path) -> Result:
    """Return the result of the item that `gpu=` adds. A rehearsal has no `proof`."""
    if proof is None:
        message = "A rehearsal has no GPU, so the script's use of one is not checked."
        return replace(blank, status=Status.UNCHECKED, message=message, reason="needs")
    verdicts = []
    if failure := failure_in(lambda: verdicts.append(proof.verdict()), root):
        return replace(blank, status=failure.status, message=failure.message)
    verdict = verdicts[0]
    told = Explanation(verdict.cause, verdict.cure)
    return replace(
        blank,
        status=Status(verdict.status),
        message=verdict.message,
        details=verdict.details | (told.as_details(verdict.message) if verdict.cure else {}),
        metrics=verdict.metrics,
        adaptations=(f"a check is put into the workspace's copy of {step.annotation.gpu}",),
    )


def with_known(step: Step, result: Result, steps: Sequence[Step], earlier: Sequence[Result]) -> Result:
    """Apply `known=` to a step, or to an item that follows from it. `earlier` holds the first steps' results."""
    why, owner = step.annotation.known, step.parent or step.name
    if result.status is Status.FAILED:
        return replace(result, status=Status.KNOWN, message=f"Known: {why}. {result.message}")
    group = {place: each for place, each in enumerate(steps) if owner in (each.name, each.parent)}
    has_failed = any(each.status is Status.KNOWN for place, each in enumerate(earlier) if place in group)
    if result.status is Status.PASSED and step is group[max(group)] and not has_failed:
        message = f'It is marked known="{why}", but it works now. Remove that.'
        return replace(result, status=Status.FAILED, message=message)
    return result
