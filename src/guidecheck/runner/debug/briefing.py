"""Tells a person where the debug shell is, and how to leave it."""

from contextlib import suppress

from guidecheck.errors import SiteError
from guidecheck.runner.session import SiteSession
from guidecheck.runner.steps import allocations
from guidecheck.runner.steps.stop import Stop


def briefing(stop: Stop, session: SiteSession) -> list[str]:
    """Return the sentences to show before the first prompt."""
    lines = [f"This is the page's own shell on {session.site.name}, in {session.shell.cwd}"]
    if stop.has_lost_allocation:
        lines.append("The step's allocation has ended, and what was set in it is gone.")
    for job in allocations.held(session)[-1:]:
        lines.append(f"You are inside the page's allocation, job {job.id}, until its time limit.")
    lines += _job_log_lines(stop, session)
    if session.shell.in_python:
        lines.append("You are at the page's Python prompt. `exit()` leads to its shell.")
    return [
        *lines,
        "Jobs are held to the site's limits, and cancelled when you leave. Nothing that you type changes a result.",
        "To leave, type `exit` or press Ctrl-D. The run then clears up and stops.",
    ]


def prompt(session: SiteSession) -> str:
    """Return the prompt, which names the site, any allocation and the folder."""
    if session.shell.in_python:
        return ">>> "
    home, folder = session.workspace.home, session.shell.cwd
    folder = "~" + folder.removeprefix(home) if f"{folder}/".startswith(f"{home}/") else folder
    held = "".join(f"[job {job.id}]" for job in allocations.held(session)[-1:])
    return f"{session.site.name}{held}:{folder}$ "


def _job_log_lines(stop: Stop, session: SiteSession) -> list[str]:
    """Return lines that say where the step's batch jobs left their output."""
    ids, lines = {job.id for job in stop.result.jobs}, []
    for job in session.tracker.jobs:
        if job.id in ids and job.has_ended and not job.is_attached:
            with suppress(SiteError):
                task, user = job.worst_first[0], session.account.user
                logs = job.queue.scheduler.logs(job.queue.ask, job.request, task, job.folder, user)
                lines += [f"Job {job.id} wrote to {' and '.join(logs)}"] * bool(logs)
    if lines:
        lines.append("A job's own variables and modules ended with it. Submit it again, or ask for an interactive job.")
    return lines
