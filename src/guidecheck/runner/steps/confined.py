"""Reviews an attempt at a step for what confinement has done to it, and for where it ran without."""

import re
from contextlib import suppress

from guidecheck.errors import SiteError
from guidecheck.plan import Step
from guidecheck.results import Status
from guidecheck.runner.failure import Failure, Kind
from guidecheck.runner.steps import allocations
from guidecheck.runner.steps.attempt import Attempt
from guidecheck.runner.steps.context import PageContext
from guidecheck.runner.workspace import clean_environment
from guidecheck.runner.workspace.confinement import stopped
from guidecheck.shell import quote, quote_path

_NOT_EXECUTABLE = 126
_REDIRECTED = re.compile(r"""(?:>&?|\btee (?:-a )?)[ \t]*["']?([\w~$./][^\s"';|&()<>]+)""")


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
    session = page.session
    assert session.confinement and session.confinement.paths
    output = "\n".join([str(attempt.output), *(job.log for job in attempt.jobs.results), str(failure or "")])
    lines = stopped.refusals(output) or (_logged_refusals(page, _code(page, step, output)) if failure else [])
    if lines:
        inquiry = stopped.Inquiry(session.connection, session.confinement.paths, session.shell.cwd, has_jobs)
        write, unexplained = inquiry.named(lines)
        if unexplained := [each for each in unexplained if failure or each.path]:
            write = inquiry.traced(unexplained, _mentioned_paths(page, step, output))
        if write:
            return (
                f"Confinement stopped a write to {write.path}, which is outside the run's workspace.\n"
                f"{write.said[:300]}\nIf pages may change it, add it or its folder to `writable` in the site file. "
                "With `isolate`, the page gets a fresh folder there instead."
            )
    if failure and (said := stopped.needs_more(output)):
        return (
            "A confined program cannot gain privileges, mount a file system or read another task's memory, and this "
            f"one seems to need that.\n{said}\nFollow the page on a site with `confine: false`."
        )
    return ""


def _code(page: PageContext, step: Step, output: str) -> str:
    """Return the step's commands, and the page's files that they or their output name."""
    text = "\n".join(command.text for command in step.commands)
    for name, saved in reversed(page.saved_before(step).items()):
        text += f"\n{saved}" * (name in text or name in output or name.lower() == "makefile")
    return text


def _logged_refusals(page: PageContext, code: str) -> list[str]:
    """Return the complaints in the files that some code sends its output to."""
    files = " ".join(map(quote, _expanded(page, list(dict.fromkeys(_REDIRECTED.findall(code)))[:20])))
    seek = f'for f in {files}; do [[ ! -f $f ]] || tail -c 100000 -- "$f" | grep -IE {quote(stopped.REFUSAL)}; done'
    run = page.session.connection.run
    return stopped.refusals(run(f"cd {quote(page.session.shell.cwd)} && {seek}").stdout) if files else []


def _mentioned_paths(page: PageContext, step: Step, output: str) -> list[str]:
    """Return the absolute paths in the step's code, in code that a traceback quotes, and in conda's lists."""
    text = "\n".join([_code(page, step, output), *re.findall(r"(?m)^ {4}\S.*|^ +(?:- |\w+ location: )/.*", output)])
    return [path for path in _expanded(page, stopped.mentioned(text)) if path.startswith("/")]


def _expanded(page: PageContext, words: list[str]) -> list[str]:
    """Return the words with the shell's variables filled in. One with an unset variable is left out."""
    if any(re.search(r"^~|\$", word) for word in words):
        with suppress(SiteError):
            asked = "".join(f"(printf '%s\\0' {quote_path(word)}); " for word in words)
            return page.session.capture(f"{asked}:").stdout.split("\0")[:-1]
    return words
