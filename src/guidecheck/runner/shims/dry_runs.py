"""Dry-runs a page's own job request, before the site's `submit` and `limits` are laid over it."""

from collections.abc import Callable, Collection
from dataclasses import replace

from guidecheck.done import Ask
from guidecheck.errors import SiteError
from guidecheck.results import Status
from guidecheck.runner.failure import Failure, Kind, last_lines
from guidecheck.runner.jobs.queue import Queue
from guidecheck.runner.session import SiteSession
from guidecheck.schedulers.base import Answer, DryRun, Request, Scheduler, Terms
from guidecheck.sites import Submit
from guidecheck.syntax.options import Option


def dry_run(ask: Ask, scheduler: Scheduler, request: Request, copy: str | None, forced: Submit) -> DryRun:
    """Dry-run the page's own request. Raises SiteError if the scheduler is away, or the account that pays is spent."""
    trial = scheduler.dry_run(ask, request, copy)
    flag = scheduler.spec.submit_flags.get("account")
    if flag and forced.account and "account" in changed_keys(request, forced):
        # The login's default account is not the page's, and may be spent or limited where the site's is not.
        is_of_default = "account" in trial.at_fault and "account" not in request.values
        # An attached command that is refused looks like one whose program failed, so its account is tried first.
        may_be_spent = request.waits and trial.answer is Answer.ACCEPTED
        if is_of_default or may_be_spent or (trial.answer is Answer.UNAVAILABLE and trial.at_fault):
            option = Option("account", forced.account, (flag, forced.account))
            values = {**request.values, "account": forced.account}
            other = scheduler.dry_run(ask, replace(request, options=(*request.options, option), values=values), copy)
            if may_be_spent and other.answer is Answer.REFUSED:
                raise SiteError(f"The request is good, but not with `submit.account`.{last_lines(other.message)}")
            trial = other
    if trial.answer is Answer.UNAVAILABLE:
        cause = (
            "The account is spent, or at its limit" if trial.at_fault else "The scheduler would not look at the request"
        )
        raise SiteError(f"{cause}.{last_lines(trial.message)}")
    return trial


def dry_run_held(
    session: SiteSession,
    ask: Ask,
    queue: Queue,
    request: Request,
    path: str,
    forced: Submit,
    write: Callable[[str, str], None],
) -> DryRun:
    """Dry-run the page's own request as a held job. Only the account is the site's, since one may be required."""

    def save(text: str) -> str:
        write(path, text)
        return path

    def attempt(terms: Submit, walltime: float | None = None) -> DryRun:
        home, scheduler = session.workspace.home, queue.scheduler
        trial = session.tracker.dry_run_held(
            queue, lambda tag: scheduler.held_dry_run(ask, request, save, Terms(tag, home, walltime, terms))
        )
        if trial.answer is Answer.UNAVAILABLE:
            raise SiteError(f"The scheduler would not look at the request.{last_lines(trial.message)}")
        return trial

    trial = attempt(Submit().model_copy(update={"account": forced.account}))
    # A command that waits for its job and is refused looks like one whose job has failed.
    if request.waits and trial.answer is Answer.ACCEPTED and changed_keys(request, forced) - {"account"}:
        least = queue.scheduler.shortest_walltime(ask, request, forced)
        other = attempt(forced, max(least or 0, 60))
        if other.answer is Answer.REFUSED:
            raise SiteError(f"The request is good, but not with the site's `submit`.{last_lines(other.message)}")
    return trial


def check_doubt(trial: DryRun, changed: Collection[str], is_capped: bool) -> None:
    """Raise Failure if the dry run left a doubt that a real job would not settle, since our terms hide the answer."""
    if trial.answer is not Answer.UNSURE or not trial.message:
        return
    said, is_moved = last_lines(trial.message), bool({"partition", "qos", "args"} & {*changed})
    if trial.at_fault and (is_moved or (is_capped and "time" in trial.at_fault)):
        message = (
            f"The job was only dry-run: with the site's `submit` and `limits`, it could not show if it may start.{said}"
        )
        raise Failure(
            Status.UNCHECKED, f"{message}\nName the QoS in the request.", reason="limits", kind=Kind.OVER_LIMIT
        )
    if {"partition", "args"} & {*changed}:
        raise Failure(
            Status.ERROR, f"No node that is up can serve the request as written. One that is down might.{said}"
        )


def changed_keys(request: Request, forced: Submit) -> frozenset[str]:
    """Return the keys of the site's `submit` that change the request."""
    given = forced.model_dump(exclude_defaults=True)
    return frozenset(name for name, value in given.items() if request.values.get(name) != value)
