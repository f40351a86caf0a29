"""Reviews an attempt at a step for what confinement has done to it, and for where it ran without."""

from guidecheck.errors import SiteError
from guidecheck.plan import Step
from guidecheck.results import Status
from guidecheck.runner.failure import Failure, Kind
from guidecheck.runner.steps import allocations
from guidecheck.runner.steps.attempt import Attempt
from guidecheck.runner.steps.context import PageContext
from guidecheck.runner.workspace import clean_environment

_NOT_EXECUTABLE = 126


def reviewed(page: PageContext, step: Step, attempt: Attempt, failure: Failure | None) -> Failure | None:
    """Return the attempt's failure, or an error if the confinement got in its way. Add to its adaptations."""
    session = page.session
    if clean_environment.is_cleared_in(step):
        attempt.adaptations.append(clean_environment.ADAPTATION)
    if not (confinement := session.confinement) or not session.connection.relay.link.is_open:
        return failure
    jobs = [*attempt.jobs.own(judged_too=True), *allocations.held(session)]
    have_run = {each.id for each in attempt.jobs.results if each.exit_code == 0 or (each.exit_code and each.log)}
    try:
        attempt.adaptations += confinement.login_lapses
        if jobs:
            batch = [job.id for job in jobs if job.id in have_run and not job.is_attached]
            others = {job.id for job in session.tracker.jobs} - {job.id for job in jobs}
            attempt.adaptations += confinement.job_lapses(batch, others)
        if failure and not _may_be_ours(failure):
            return failure
        message = _interference(page, step, attempt, failure, has_jobs=bool(jobs))
    except SiteError as error:
        return failure or Failure(Status.ERROR, str(error))
    if not message:
        return failure
    line, command = (failure.line, failure.command) if failure else (None, "")
    return Failure(Status.ERROR, message, line, command, reason="confined")


def _may_be_ours(failure: Failure) -> bool:
    """Return whether a stopped write could be behind a failure, and would say more than it does."""
    if failure.status is Status.ERROR:
        return failure.kind is Kind.OTHER and not failure.reason
    return failure.status is Status.FAILED and failure.code != _NOT_EXECUTABLE


def _interference(page: PageContext, step: Step, attempt: Attempt, failure: Failure | None, has_jobs: bool) -> str:
    """Return a message that says what the confinement has stopped, or ""."""
    # These are slow to import, and most sites confine nothing.
    from guidecheck.runner.steps.confined.clues import code_of, logged_refusals, mentioned_paths
    from guidecheck.runner.workspace.confinement import stopped

    session = page.session
    assert session.confinement and session.confinement.paths
    output = "\n".join([str(attempt.output), *(job.log for job in attempt.jobs.results), str(failure or "")])
    lines = stopped.refusals(output) or (logged_refusals(page, code_of(page, step, output)) if failure else [])
    if lines:
        inquiry = stopped.Inquiry(session.connection, session.confinement.paths, session.shell.cwd, has_jobs)
        write, unexplained = inquiry.named(lines)
        if unexplained := [each for each in unexplained if failure or each.path]:
            write = inquiry.traced(unexplained, mentioned_paths(page, step, output))
        if write:
            return (
                f"Confinement stopped a write to {write.path}, which is outside the run's workspace.\n"
                f"{write.said[:300]}\nIf pages may change it, add it or its folder to `writable` in the site file. "
                "With `isolate`, the page gets a fresh folder there instead."
            )
    if failure and (said := stopped.needs_more(output)):
        return (
            "A confined program cannot gain privileges, mount a file system or read another task's memory, and this "
            f"one seems to need that.\n{said}\nFollow the page on a site with `confine: false`, or for a container "
            "try `confine: namespace`."
        )
    return ""
