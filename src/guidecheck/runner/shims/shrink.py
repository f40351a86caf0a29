"""Holds a request to the site's size limits: it fits, or is made smaller, or is only dry-run."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from guidecheck.results import Status
from guidecheck.runner.failure import Failure, Kind, last_lines
from guidecheck.schedulers.base import Answer, DryRun, Request, Shrinker
from guidecheck.schedulers.sizes import Size, smaller_sizes
from guidecheck.sites.site import Limits

_NOUNS = {"nodes": "node", "gpus": "GPU", "array": "array task"}

#: Reads other arguments and another script as the same call, and dry-runs them.
Trial = Callable[[Sequence[str], str], tuple[Request, DryRun]]


@dataclass(frozen=True)
class Fitted:
    """Hold a request that is within the limits, with its dry run."""

    request: Request
    trial: DryRun
    size: Size
    #: How it differs from what the page asks for, as "2 of its 16 nodes". Empty if it does not.
    shrunk: str = ""


def fit(request: Request, script: str, trial: DryRun, limits: Limits, shrink: Shrinker | None, ask: Trial) -> Fitted:
    """Return the request to submit, given the dry run of the page's own. Raises Failure if there is none."""
    asked = request.size_on(request.nodes or trial.nodes or 1)
    over = [
        f"`limits.{name}` is {getattr(limits, name)}, and it asks for {n}" for name, n in asked.over(limits).items()
    ]
    if not over and not request.unbounded:
        return Fitted(request, trial, asked)
    said, reason = last_lines(trial.message), "limits"
    if shrink and not request.unbounded:
        said, reason = f" It cannot be made small enough.{said}", "shrunk"
        for wanted in smaller_sizes(asked, limits):
            smaller, answer = ask(*shrink(request, script, asked, wanted))
            # What is submitted is measured anew, so that nothing which the rewriting has missed gets past the limits.
            size = smaller.size_on(max(smaller.nodes or 1, answer.nodes or 1))
            if size.over(limits) or smaller.unbounded or not (words := _difference(asked, size)):
                continue
            if answer.answer is not Answer.REFUSED:
                return Fitted(smaller, answer, size, words)
            said = f" With {words}, it was refused.{last_lines(answer.message)}"
    outcome = "and not refused" if trial.answer is Answer.ACCEPTED else "which settled nothing"
    message = f"The job was only dry-run, {outcome}: {request.unbounded or '; '.join(over)}.{said}"
    raise Failure(Status.UNCHECKED, message, reason=reason, kind=Kind.OVER_LIMIT)


def _difference(asked: Size, size: Size) -> str:
    counts = zip(_NOUNS.values(), asked, size, strict=True)
    return " and ".join(f"{now} of its {before} {noun}s" for noun, before, now in counts if now < before)
