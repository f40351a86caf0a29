"""Runs one checks file on one site, and gives each of its items a result."""

import time
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

from guidecheck.plan.tasks import TaskItem
from guidecheck.results import Result, Status
from guidecheck.runner.access import Access
from guidecheck.runner.failure import failure_in, last_lines
from guidecheck.runner.session import SiteSession
from guidecheck.runner.tasks.iteration import Iteration
from guidecheck.sites import Site
from guidecheck.sites.checks import Checks

_WORST_FIRST = (Status.FAILED, Status.ERROR, Status.KNOWN, Status.PASSED, Status.UNCHECKED)


def blank_task_result(site: Site, path: str, item: TaskItem) -> Result:
    name = f"{path}::{site.name}::{item.name}"
    return Result(name, site.name, site.target, "task", path, item.task.line, Status.BLOCKED, digest=item.digest)


@dataclass(frozen=True)
class _FinishedIteration:
    """Holds an iteration that has been run. `loop_item` is its item, in a tuple, or None outside a loop."""

    loop_item: tuple[object] | None
    result: Result
    values: dict[str, Any]

    @property
    def registered(self) -> dict[str, Any]:
        status = self.result.status
        flags = {"failed": status in (Status.FAILED, Status.KNOWN), "skipped": status is Status.UNCHECKED}
        return {**self.values, **flags, **({"item": self.loop_item[0]} if self.loop_item else {})}


class ChecksRun:
    """Runs a checks file's tasks on demand, and opens a session only when one needs it. `close` must follow."""

    def __init__(self, access: Access, checks: Checks, items: Sequence[TaskItem], path: str) -> None:
        self._access, self._site, self._checks, self._path = access, access.site, checks, path
        self._tasks: dict[int, list[TaskItem]] = {}
        for item in items:
            self._tasks.setdefault(item.number, []).append(item)
        self._items = {item.name: item for item in items}
        self._results: dict[str, Result] = {}
        self._finished: dict[str, list[_FinishedIteration]] = {}
        self._asked: set[str] = set()
        self._session: SiteSession | None = None

    def result(self, name: str) -> Result:
        """Return the named item's result, after running the tasks whose results it uses."""
        self._asked.add(name)
        return self._result(self._items[name])

    def close(self, clean_up: bool = True) -> list[Result]:
        if self._session:
            self._session.close(is_queue_checked=not self._session.tracker.jobs)
            self._session = None
        return []

    def _result(self, item: TaskItem) -> Result:
        if item.name not in self._results:
            blank, started = blank_task_result(self._site, self._path, item), time.monotonic()
            result = self._blocked_result(item, blank) or self._run(item, blank)
            self._results[item.name] = replace(result, seconds=round(time.monotonic() - started, 3))
        return self._results[item.name]

    def _needed(self, item: TaskItem) -> list[TaskItem]:
        """Return the items whose results this one uses. `set_fact` may also use its own earlier iterations."""
        own = self._tasks[item.number] if item.task.action == "set_fact" else []
        earlier = own[: [other.name for other in own].index(item.name)] if own else []
        return [*(other for place in item.needs for other in self._tasks[place]), *earlier]

    def _blocked_result(self, item: TaskItem, blank: Result) -> Result | None:
        for other in self._needed(item):
            result = self._result(other)
            if result.status.is_bad or result.status is Status.BLOCKED:
                message = f"It uses the result of {other.name}, which did not pass."
                if other.name in self._asked:
                    return replace(blank, message=message)
                return replace(blank, status=result.status, line=result.line, message=f"{message} {result.message}")
        return None

    def _known(self, item: TaskItem, session: SiteSession) -> dict[str, object]:
        """Return the variables that are plain data: built-in ones, facts and registered results."""
        account = session.account
        known: dict[str, object] = {"user": account.user, "site": self._site.name, "workspace": account.home}
        if jobs := session.tracker.jobs:
            known["job_id"] = jobs[-1].id
        for place in (*item.needs, item.number):
            task = self._tasks[place][0].task
            finished = [each for other in self._tasks[place] for each in self._finished.get(other.name, [])]
            if task.action == "set_fact":
                known |= {name: value for each in finished for name, value in each.values.items()}
            if task.keywords.register_as and place != item.number:
                runs = [each.registered for each in finished]
                whole = {
                    "failed": any(each["failed"] for each in runs),
                    "skipped": all(each["skipped"] for each in runs),
                    "results": runs,
                }
                known[task.keywords.register_as] = runs[0] if runs and task.keywords.loop is None else whole
        return known

    def _open(self) -> SiteSession:
        if not self._session:
            self._session = SiteSession(self._access, self._checks.path.stem)
            try:
                self._session.open(isolate=False)
            except BaseException:
                self.close()
                raise
        return self._session

    def _run(self, item: TaskItem, blank: Result) -> Result:
        finished = self._finished[item.name] = []
        is_runtime_loop = item.task.keywords.loop is not None and not item.loop_item
        unrun = (other.name for other in self._needed(item) if self._results[other.name].status is Status.UNCHECKED)
        skipped = next(unrun, "")

        def iteration(loop_item: tuple[object] | None) -> Iteration:
            session = self._open()
            known = {**self._known(item, session), **({"item": loop_item[0]} if loop_item else {})}
            return Iteration(session, self._checks, item, known, skipped)

        def run() -> None:
            for loop_item in [(each,) for each in iteration(None).loop()] if is_runtime_loop else [item.loop_item]:
                finished.append(_FinishedIteration(loop_item, *iteration(loop_item).run(blank)))

        if failure := failure_in(run, self._access.run.root):
            return replace(blank, status=failure.status, message=failure.message)
        if is_runtime_loop:
            return _combine_loop([(each.loop_item and each.loop_item[0], each.result) for each in finished], blank)
        return finished[0].result


def _combine_loop(runs: Sequence[tuple[object, Result]], blank: Result) -> Result:
    """Return one result for all iterations of a loop that was evaluated only at run time."""
    if not runs:
        return replace(blank, status=Status.UNCHECKED, message="The loop is empty.")
    results = [result for _, result in runs]
    return replace(
        blank,
        status=min((result.status for result in results), key=_WORST_FIRST.index),
        message="\n".join(f"{item}: {result.message}" for item, result in runs if result.status is not Status.PASSED),
        output="\n".join(f"{item}: {result.status}{last_lines(result.output, 3)}" for item, result in runs),
        adaptations=tuple(dict.fromkeys(each for result in results for each in result.adaptations)),
        jobs=tuple(job for result in results for job in result.jobs),
        flaky=any(result.flaky for result in results),
        metrics={f"{name}.{item}": value for item, result in runs for name, value in result.metrics.items()},
        bounds={f"{name}.{item}": value for item, result in runs for name, value in result.bounds.items()},
    )
