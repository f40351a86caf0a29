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
class _Taken:
    """A turn that has been run."""

    turn: tuple[object] | None
    result: Result
    values: dict[str, Any]

    @property
    def registered(self) -> dict[str, Any]:
        status = self.result.status
        flags = {"failed": status in (Status.FAILED, Status.KNOWN), "skipped": status is Status.UNCHECKED}
        return {**self.values, **flags, **({"item": self.turn[0]} if self.turn else {})}


class ChecksRun:
    """Nothing is done on the site until a task needs it. `close` must follow."""

    def __init__(self, access: Access, checks: Checks, items: Sequence[TaskItem], path: str) -> None:
        self._access, self._site, self._checks, self._path = access, access.site, checks, path
        self._tasks: dict[int, list[TaskItem]] = {}
        for item in items:
            self._tasks.setdefault(item.number, []).append(item)
        self._items = {item.name: item for item in items}
        self._results: dict[str, Result] = {}
        self._taken: dict[str, list[_Taken]] = {}
        self._asked: set[str] = set()
        self._session: SiteSession | None = None

    def result(self, name: str) -> Result:
        """Run it, after the tasks whose results it uses."""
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
            result = self._unmet(item, blank) or self._run(item, blank)
            self._results[item.name] = replace(result, seconds=round(time.monotonic() - started, 3))
        return self._results[item.name]

    def _before(self, item: TaskItem) -> list[TaskItem]:
        """The items whose results it uses. A turn of `set_fact` may add to what the turns before it have set."""
        own = self._tasks[item.number] if item.task.action == "set_fact" else []
        earlier = own[: [other.name for other in own].index(item.name)] if own else []
        return [*(other for place in item.needs for other in self._tasks[place]), *earlier]

    def _unmet(self, item: TaskItem, blank: Result) -> Result | None:
        for other in self._before(item):
            result = self._result(other)
            if result.status.is_bad or result.status is Status.BLOCKED:
                message = f"It uses the result of {other.name}, which did not pass."
                if other.name in self._asked:
                    return replace(blank, message=message)
                return replace(blank, status=result.status, line=result.line, message=f"{message} {result.message}")
        return None

    def _known(self, item: TaskItem, session: SiteSession) -> dict[str, object]:
        """The variables that are data."""
        known: dict[str, object] = {"user": session.account.user, "site": self._site.name}
        known["workspace"] = session.account.home
        if jobs := session.tracker.jobs:
            known["job_id"] = jobs[-1].id
        for place in (*item.needs, item.number):
            task = self._tasks[place][0].task
            taken = [each for other in self._tasks[place] for each in self._taken.get(other.name, [])]
            if task.action == "set_fact":
                known |= {name: value for each in taken for name, value in each.values.items()}
            if task.keywords.register_as and place != item.number:
                turns = [each.registered for each in taken]
                whole = {
                    "failed": any(turn["failed"] for turn in turns),
                    "skipped": all(turn["skipped"] for turn in turns),
                    "results": turns,
                }
                known[task.keywords.register_as] = turns[0] if turns and task.keywords.loop is None else whole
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
        taken = self._taken[item.name] = []
        is_late = item.task.keywords.loop is not None and not item.turn
        unrun = (other.name for other in self._before(item) if self._results[other.name].status is Status.UNCHECKED)
        skipped = next(unrun, "")

        def prepared(turn: tuple[object] | None) -> Iteration:
            session = self._open()
            known = {**self._known(item, session), **({"item": turn[0]} if turn else {})}
            return Iteration(session, self._checks, item, known, skipped)

        def run() -> None:
            for turn in [(each,) for each in prepared(None).loop()] if is_late else [item.turn]:
                taken.append(_Taken(turn, *prepared(turn).run(blank)))

        if failure := failure_in(run, self._access.run.root):
            return replace(blank, status=failure.status, message=failure.message)
        if is_late:
            return _of_turns([(each.turn and each.turn[0], each.result) for each in taken], blank)
        return taken[0].result


def _of_turns(turns: Sequence[tuple[object, Result]], blank: Result) -> Result:
    """One result for a loop that was not known beforehand."""
    if not turns:
        return replace(blank, status=Status.UNCHECKED, message="The loop is empty.")
    results = [result for _, result in turns]
    return replace(
        blank,
        status=min((result.status for result in results), key=_WORST_FIRST.index),
        message="\n".join(f"{item}: {result.message}" for item, result in turns if result.status is not Status.PASSED),
        output="\n".join(f"{item}: {result.status}{last_lines(result.output, 3)}" for item, result in turns),
        adaptations=tuple(dict.fromkeys(each for result in results for each in result.adaptations)),
        jobs=tuple(job for result in results for job in result.jobs),
        flaky=any(result.flaky for result in results),
        metrics={f"{name}.{item}": value for item, result in turns for name, value in result.metrics.items()},
        bounds={f"{name}.{item}": value for item, result in turns for name, value in result.bounds.items()},
    )
