"""Renders the sites' status in Prometheus' text format, for node_exporter's textfile collector.

What a rehearsal found has names of its own, `guidecheck_rehearsal_*`, so that no query can take it for the live site.
"""

import math
from collections.abc import Iterable
from dataclasses import replace
from datetime import datetime
from typing import get_args

from guidecheck.publish.guide import CheckedGuide
from guidecheck.publish.markup import printable
from guidecheck.publish.status.figures import node_of_metrics
from guidecheck.publish.status.sites import Dated, SiteStatus
from guidecheck.results import Result, Status, Target
from guidecheck.results.page_status import PageState, PageStatus
from guidecheck.results.result import node_verdicts

GAUGES = {
    "page_state": "1 for the state that the page is in, and 0 for the others.",
    "page_in_part": "1 if the page is verified only in part.",
    "page_errors": "How many of the page's items could not be checked in their last try.",
    "page_checked_timestamp_seconds": "When the page was last checked, or 0 if never.",
    "page_failing_since_timestamp_seconds": "When the page began to fail.",
    "task_state": "1 for the state that the task is in, and 0 for the others.",
    "task_login_alone": "1 if the task passed on the login node, and checked no compute node.",
    "task_checked_timestamp_seconds": "When the task was last tried.",
    "node_state": "1 for the state that the node is in. The other states have no series.",
    "figure": "The latest value of a figure.",
    "followed_ratio": "The share of the guide's commands and job scripts that is followed to a pass.",
    "unreadable_records": "How many records cannot be read.",
    "report_timestamp_seconds": "When these metrics were written.",
}
_TASK_STATES = (*map(str, Status), "stale")


class _Samples:
    """Collects samples by metric, so that each metric stands in one piece and no series comes twice."""

    def __init__(self) -> None:
        self._series: dict[tuple[str, str], dict[str, float]] = {}

    def add(self, gauge: str, target: Target, value: float, **labels: str) -> None:
        prefix = "guidecheck_rehearsal_" if target == "rehearsal" else "guidecheck_"
        pairs = ",".join(f'{name}="{_escaped(each)}"' for name, each in labels.items() if each)
        self._series.setdefault((prefix, gauge), {}).setdefault(pairs and f"{{{pairs}}}", value)

    def __str__(self) -> str:
        lines = []
        for (prefix, gauge), series in sorted(self._series.items()):
            lines += [f"# HELP {prefix}{gauge} {GAUGES[gauge]}", f"# TYPE {prefix}{gauge} gauge"]
            lines += [f"{prefix}{gauge}{labels} {_number(value)}" for labels, value in series.items()]
        return "\n".join(lines) + "\n"


def _escaped(value: str) -> str:
    return printable(value).replace("\\", "\\\\").replace('"', '\\"').replace("\n", "\\n")


def _number(value: float) -> str:
    if math.isfinite(value):
        return repr(float(value)).removesuffix(".0")
    return "NaN" if math.isnan(value) else "+Inf" if value > 0 else "-Inf"


def _seconds(date: datetime | None) -> int:
    return int(date.timestamp()) if date else 0


def metrics(guide: CheckedGuide, sites: Iterable[SiteStatus]) -> str:
    samples = _Samples()
    for site in sites:
        for path, page in site.counted_pages.items():
            errors = [each.result.target for each in site.errors if each.result.path == path]
            if page.target == "rehearsal":
                _add_page(samples, site, path, page, errors.count("rehearsal"))
                page = PageStatus("never")
            _add_page(samples, site, path, replace(page, target="live"), errors.count("live"))
        for task in site.tasks:
            _add_task(samples, task)
        for result in site.results:
            _add_figures(samples, result)
        for target, each in site.coverage.items():
            share = (each.commands_followed + each.scripts_followed) / (each.commands + each.scripts)
            samples.add("followed_ratio", target, share, site=site.name)
    samples.add("unreadable_records", "live", len(guide.history.skipped))
    samples.add("report_timestamp_seconds", "live", _seconds(guide.now))
    return str(samples)


def _add_page(samples: _Samples, site: SiteStatus, path: str, page: PageStatus, errors: int) -> None:
    target, labels = page.target or "live", {"site": site.name, "page": path}
    for state in get_args(PageState):
        samples.add("page_state", target, state == page.state, **labels, state=state)
    samples.add("page_in_part", target, page.is_in_part, **labels)
    samples.add("page_errors", target, errors, **labels)
    checked = page.date if page.checked or page.state != "never" else None
    samples.add("page_checked_timestamp_seconds", target, _seconds(checked), **labels)
    if page.since:
        samples.add("page_failing_since_timestamp_seconds", target, _seconds(page.since), **labels)


def _add_task(samples: _Samples, task: Dated) -> None:
    result = task.result
    target, labels = result.target, {"site": result.site, "file": result.path, "task": task.name}
    for state in _TASK_STATES:
        samples.add("task_state", target, state == _state(result.status, task.is_old), **labels, state=state)
    samples.add("task_login_alone", target, task.is_login_alone, **labels)
    samples.add("task_checked_timestamp_seconds", target, _seconds(task.date), **labels)
    for name, node in node_verdicts(result).items():
        samples.add("node_state", target, 1, **labels, node=name, state=_state(node["status"], task.is_old_on(node)))


def _state(status: str, is_old: bool) -> str:
    return "stale" if is_old and status == Status.PASSED else str(status)


def _add_figures(samples: _Samples, result: Result) -> None:
    labels = {"site": result.site, "file": result.path, "item": result.name}
    for metric, (figure, node) in node_of_metrics(result).items():
        samples.add("figure", result.target, result.metrics[metric], **labels, figure=figure, node=node)
