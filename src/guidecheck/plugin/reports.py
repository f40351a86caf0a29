"""Turns a Result into pytest's report of it."""

import textwrap
from collections.abc import Generator

import pytest

from guidecheck.plugin.nodes import SiteItem
from guidecheck.plugin.worker import WORKER
from guidecheck.results import JobResult, Result, Status
from guidecheck.results.diagnosis import diagnose
from guidecheck.results.nodes.summary import groups
from guidecheck.results.record import to_json
from guidecheck.results.result import node_verdicts

_LINES, _JOBS = 25, 5


@pytest.hookimpl(wrapper=True, tryfirst=True)
def pytest_runtest_makereport(item: pytest.Item) -> Generator[None, pytest.TestReport, pytest.TestReport]:
    report = yield
    if report.when != "call" or not isinstance(item, SiteItem) or (result := item.result) is None:
        return report
    # Any attribute of a report reaches the controller, as long as it is plain data.
    vars(report).update(guidecheck=to_json(result), guidecheck_index=item.index)
    report.duration = result.seconds
    reason = _printable(result.message.partition("\n")[0])
    if result.status.is_bad:
        report.outcome, report.longrepr = "failed", describe(result)
        if result.status is Status.ERROR:
            report.when = "setup"  # What pytest and JUnit call an error.
    elif result.status is Status.KNOWN:
        report.outcome, report.longrepr, report.wasxfail = "skipped", describe(result), reason
    elif result.status is not Status.PASSED:
        place = str(item.path), int(result.line)  # xdist can send no subclass of int
        report.outcome, report.longrepr = "skipped", (*place, f"{result.status}: {reason}")
    if result.target == "rehearsal":
        item.user_properties.append(("target", "rehearsal"))
    return report


def pytest_runtest_teardown(item: pytest.Item, nextitem: pytest.Item | None) -> None:
    """Under xdist, run a page's last item early, during the teardown of the one before it.

    A worker would start that item only once it had been assigned another page, which would then wait behind it while
    other workers are idle.
    """
    if item.config.stash[WORKER].is_xdist and isinstance(nextitem, SiteItem) and nextitem.parent is item.parent:
        items = item.session.items
        after = items[items.index(nextitem) + 1 :][:1]
        if not any(other.parent is item.parent for other in after):
            nextitem.runtest()


def describe(result: Result) -> str:
    """Return the text of a failure report: its place, cause, cure, command, output, jobs and adaptations."""
    told = diagnose(result)
    parts, rest = [f"{result.path}:{result.line}: {told.cause}", *filter(None, [told.cure])], told.detail
    logs = "".join([result.output, *(job.log for job in result.jobs)])
    # What the tool printed is shown once, with the rest of its output.
    first, _, others = rest.partition("\n")
    shown = (each for each in (first, others) if any(line.strip() not in logs for line in each.split("\n")))
    parts += [textwrap.indent(each, "    ") for each in shown]
    sections = {"command": told.command, "output": _tail(result.output)}
    for job in _telling_jobs(result):
        status = f", exit status {job.exit_code}" if job.exit_code is not None else ""
        sections[f"job {job.id}: {job.state}{status}"] = _tail(job.log) or "(no output)"
    sections |= {"adaptations": "\n".join(result.adaptations), "workspace kept in": result.workspace}
    parts += [f"\n{title}\n{textwrap.indent(text, '    ')}" for title, text in sections.items() if text.strip()]
    if result.target == "rehearsal":
        parts.append("\nThis was a rehearsal, not the live site.")
    return _printable("\n".join(parts))


def _telling_jobs(result: Result) -> list[JobResult]:
    """Return the jobs to show: of a sweep, one for each of the first causes."""
    if not (verdicts := node_verdicts(result)):
        return list(result.jobs)
    ids = {verdicts[group.names[0]].get("job") for group in groups(verdicts)[:_JOBS]}
    return [job for job in result.jobs if job.id in ids]


def _tail(text: str) -> str:
    lines = [line[:400] for line in text.rstrip().split("\n")]
    return "\n".join(["...", *lines[-_LINES:]] if len(lines) > _LINES else lines)


def _printable(text: str) -> str:
    return text.encode(errors="replace").decode()
