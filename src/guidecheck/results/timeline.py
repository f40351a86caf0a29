"""Describe the history of a page and its items as plain data."""

import math
from collections.abc import Iterator
from dataclasses import asdict
from datetime import datetime
from typing import Any

from guidecheck.results.history import History
from guidecheck.results.result import Result, Target


def timelines(history: History, site: str, path: str, item: str = "") -> Iterator[dict[str, Any]]:
    """Yield a timeline for the live site and for its rehearsal, if they ran. `item` is a node id or its prefix."""
    for target in history.targets(site, path):
        latest = history.latest(site, path, target)
        items = [
            _item(history, result, latest.dates[result.name])
            for result in (latest.results if latest else ())
            if latest and (item in ("", result.id) or result.id.startswith((f"{item}::", f"{item}[")))
        ]
        if items or not item:
            yield {
                "site": site,
                "path": path,
                "target": target,
                "last_passed": (passed := history.last_passed(site, path, target)),
                "last_pass_was_probes": _was_only_probed(history, site, path, target, passed),
                "failing_since": history.failing_since(site, path, target),
                "in_doubt": bool(latest and history.is_in_doubt(latest.date)),
                "flaky": any(each["flaky"] for each in items),
                "items": items,
            }


def _was_only_probed(history: History, site: str, path: str, target: Target, date: datetime | None) -> bool:
    """Return whether the page's run of that date held only probes, so that nothing on the page was run."""
    run = next((each for each in history.page_records(site, path, target) if each.date == date), None)
    return run is not None and {each.kind for each in history.results_of(run, site, path)} == {"probe"}


def _item(history: History, result: Result, date: datetime) -> dict[str, Any]:
    flakiness = history.flakiness(result.id, result.target)
    series = {name: history.series(result.id, name, result.target) for name in history.metrics(result.id)}
    return {
        "id": result.id,
        "name": result.name,
        "status": result.status,
        "date": date,
        "message": result.message,
        "last_passed": history.last_passed(result.site, result.id, result.target),
        "failing_since": history.failing_since(result.site, result.id, result.target),
        "flaky": flakiness.is_flaky,
        **asdict(flakiness),
        "metrics": {
            name: [point._asdict() for point in points if math.isfinite(point.value)]
            for name, points in series.items()
            if points
        },
    }
