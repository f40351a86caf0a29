"""Runs one checks file on one site, and gives each of its items a result."""

import re
import time
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from guidecheck.errors import InputError
from guidecheck.plan.tasks import TaskItem, declared_variables, loop_fault, names_used, provided, scope
from guidecheck.results import Result, Status
from guidecheck.runner.access import Access
from guidecheck.runner.actions import Context, Outcome
from guidecheck.runner.actions.registry import build
from guidecheck.runner.expecting import number, out_of_bounds
from guidecheck.runner.sweep import summed_up
from guidecheck.runner.trouble import Trouble, last_lines, trouble_in
from guidecheck.runner.visit import Visit
from guidecheck.shell import Output, TimedOut
from guidecheck.sites import Site, templates
from guidecheck.sites.checks import Checks, Figure, Task
from guidecheck.sites.templates import TemplateError
from guidecheck.syntax.durations import format_duration

_TRIES_UNTIL = 3
_WORST_FIRST = (Status.FAILED, Status.ERROR, Status.KNOWN, Status.PASSED, Status.UNCHECKED)


def blank_task_result(site: Site, path: str, item: TaskItem) -> Result:
    name = f"{path}::{site.name}::{item.name}"
    return Result(name, site.name, site.target, "task", path, item.task.line, Status.BLOCKED, digest=item.digest)


class ChecksRun:
    """Nothing is done on the site until a task needs it. `close` must follow."""

    def __init__(self, access: Access, checks: Checks, items: Sequence[TaskItem], path: str) -> None:
        self._access, self._site, self._checks, self._path = access, access.site, checks, path
        self._tasks: dict[int, list[TaskItem]] = {}
        for item in items:
            self._tasks.setdefault(item.number, []).append(item)
        self._items = {item.name: item for item in items}
        self._results: dict[str, Result] = {}
        #: What each item has registered.
        self._values: dict[str, list[dict[str, Any]]] = {}
        self._asked: set[str] = set()
        self._visit: Visit | None = None

    def result(self, name: str) -> Result:
        """Run it, after the tasks whose results it uses."""
        self._asked.add(name)
        return self._result(self._items[name])

    def close(self, clean_up: bool = True) -> list[Result]:
        if self._visit:
            self._visit.close(is_swept=not self._visit.tracker.jobs)
            self._visit = None
        return []

    def _result(self, item: TaskItem) -> Result:
        if item.name not in self._results:
            blank, started = blank_task_result(self._site, self._path, item), time.monotonic()
            result = self._unmet(item, blank) or self._run(item, blank)
            self._results[item.name] = replace(result, seconds=round(time.monotonic() - started, 3))
        return self._results[item.name]

    def _unmet(self, item: TaskItem, blank: Result) -> Result | None:
        for other in (other for place in item.needs for other in self._tasks[place]):
            result = self._result(other)
            if result.status.is_bad or result.status is Status.BLOCKED:
                message = f"It uses the result of {other.name}, which did not pass."
                if other.name in self._asked:
                    return replace(blank, message=message)
                return replace(blank, status=result.status, line=result.line, message=f"{message} {result.message}")
        return None

    def _known(self, item: TaskItem) -> dict[str, object]:
        """The variables that are data."""
        assert self._visit
        account = self._visit.account
        known: dict[str, object] = {"user": account.user, "site": self._site.name, "workspace": account.home}
        if jobs := self._visit.tracker.jobs:
            known["job_id"] = jobs[-1].id
        for others in (self._tasks[place] for place in item.needs):
            task, turns = others[0].task, [turn for other in others for turn in self._values.get(other.name, [])]
            if task.action == "set_fact":
                known |= {name: turn[name] for turn in turns for name in provided(task) if name in turn}
            if task.keywords.register_as:
                whole = {
                    "failed": any(turn["failed"] for turn in turns),
                    "skipped": all(turn["skipped"] for turn in turns),
                }
                known[task.keywords.register_as] = (
                    turns[0] if turns and task.keywords.loop is None else {**whole, "results": turns}
                )
        return known

    def _run(self, item: TaskItem, blank: Result) -> Result:
        results: list[tuple[object, Result]] = []

        def run() -> None:
            if not self._visit:
                self._visit = Visit(self._access, self._checks.path.stem)
                try:
                    self._visit.open(isolate=False)
                except BaseException:
                    self.close()
                    raise
            task, known = item.task, self._known(item)
            turns = [item.turn] if item.turn or task.keywords.loop is None else self._late_turns(item, known)
            for turn in turns:
                result, values = self._turn(item, {**known, **({"item": turn[0]} if turn else {})}, blank)
                flags = {
                    "failed": result.status in (Status.FAILED, Status.KNOWN),
                    "skipped": result.status is Status.UNCHECKED,
                }
                self._values.setdefault(item.name, []).append(
                    {**values, **flags, **({"item": turn[0]} if turn else {})}
                )
                results.append((turn and turn[0], result))

        if trouble := trouble_in(run, self._access.run.root):
            return replace(blank, status=trouble.status, message=trouble.message)
        if item.turn or item.task.keywords.loop is None:
            return results[0][1]
        return _of_turns(results, blank)

    def _late_turns(self, item: TaskItem, known: Mapping[str, object]) -> list[tuple[object] | None]:
        loop = item.task.keywords.loop
        try:
            turns = templates.value_of(loop, self._scope(item.task, known, loop))
        except TemplateError as error:
            raise self._undefined(item, error) from None
        if fault := loop_fault(turns):
            raise Trouble(Status.FAILED, fault)
        assert isinstance(turns, list)
        return [(turn,) for turn in turns]

    def _scope(self, task: Task, known: Mapping[str, object], value: object) -> dict[str, object]:
        return scope(declared_variables(task, self._site), known, templates.names_in(value))

    def _holds(self, task: Task, conditions: Sequence[str], known: Mapping[str, object]) -> bool:
        return all(templates.holds(each, self._scope(task, known, templates.as_template(each))) for each in conditions)

    def _undefined(self, item: TaskItem, error: Exception) -> Trouble:
        for other in (other for place in item.needs for other in self._tasks[place]):
            if self._results[other.name].status is Status.UNCHECKED:
                return Trouble(Status.UNCHECKED, f"It uses the result of {other.name}, which was not run.")
        return Trouble(Status.FAILED, f"The task is wrong: {error}")

    def _turn(self, item: TaskItem, known: dict[str, object], blank: Result) -> tuple[Result, dict[str, Any]]:
        keywords = item.task.keywords
        retries = (_TRIES_UNTIL if keywords.until else 0) if keywords.retries is None else keywords.retries
        for tries in range(1, retries + 2):
            outcome, adaptations, is_settled = self._try(item, known)
            if is_settled or tries > retries:
                break
            time.sleep(keywords.delay)
        status = outcome.unseen or (Status.FAILED if outcome.failure else Status.PASSED)
        kept = Output()
        kept.write(outcome.output.encode(errors="replace"))
        result = replace(
            blank,
            status=Status.KNOWN if status is Status.FAILED and keywords.ignore_errors else status,
            message=outcome.failure or outcome.remark,
            output=str(kept),
            adaptations=tuple(dict.fromkeys(adaptations)),
            jobs=tuple(outcome.jobs),
            flaky=status is Status.PASSED and tries > 1 and not keywords.until,
            metrics=outcome.metrics,
            details=outcome.details,
        )
        return result, {**outcome.values, "attempts": tries}

    def _try(self, item: TaskItem, known: dict[str, object]) -> tuple[Outcome, list[str], bool]:
        """Also gives the adaptations, and whether another try would be pointless."""
        assert self._visit
        task, keywords = item.task, item.task.keywords
        limit, context = keywords.timeout or self._site.limits.step, None
        try:
            if not self._holds(task, keywords.when, known):
                return Outcome(f"`when` is false: {' and '.join(keywords.when)}", unseen=Status.UNCHECKED), [], True
            variables = scope(declared_variables(task, self._site), known, names_used(task, self._site))
            environment = {key: templates.render(value, variables) for key, value in keywords.environment.items()}
            context = Context(self._visit, item.name, limit, variables, environment)
            outcome = self._judge(task, build(self._checks, task, variables).run(context), known)
            outcome.jobs = context.jobs
            if not keywords.until or outcome.unseen:
                return outcome, context.adaptations, not outcome.failure or outcome.unseen is Status.UNCHECKED
            if self._holds(task, keywords.until, _with_own(task, outcome, known)):
                return outcome, context.adaptations, True
            outcome.failure = f"`until` never held: {' and '.join(keywords.until)}{last_lines(outcome.output)}"
            return outcome, context.adaptations, False
        except (TemplateError, InputError) as error:
            trouble = self._undefined(item, error)
        except TimedOut:
            whose = "its own timeout" if keywords.timeout else "the site's `limits.step`. Give the task a timeout"
            message = f"The task was still running after {format_duration(limit)}, {whose}."
            trouble = Trouble(Status.FAILED if keywords.timeout else Status.ERROR, message)
        except Trouble as raised:
            trouble = raised
        finally:
            if context:
                context.abandon(Trouble(Status.BLOCKED, "Its task has ended."))
        unseen = None if trouble.status is Status.FAILED else trouble.status
        outcome = Outcome(trouble.message, unseen=unseen, jobs=context.jobs if context else [])
        return outcome, context.adaptations if context else [], context is None or unseen is Status.UNCHECKED

    def _judge(self, task: Task, outcome: Outcome, known: Mapping[str, object]) -> Outcome:
        """Lay `failed_when` and `metric` over the action's own judgement; in a sweep, over each node's."""
        if outcome.nodes:
            return summed_up({name: self._judge(task, each, known) for name, each in outcome.nodes.items()})
        if outcome.unseen:
            return outcome
        keywords, own = task.keywords, _with_own(task, outcome, known)
        if keywords.failed_when:
            try:
                has_failed = self._holds(task, keywords.failed_when, own)
            except TemplateError:
                if outcome.failure:
                    return outcome  # That is the cause: there is no answer to look into.
                raise
            reason = f"`failed_when` holds: {' and '.join(keywords.failed_when)}{last_lines(outcome.output)}"
            outcome.failure = reason if has_failed else ""
        if keywords.metric and not outcome.failure:
            figure = keywords.metric
            if (value := number(self._figure(task, figure, outcome, own))) is None:
                outcome.failure = f"There is no number for {figure.name}.{last_lines(outcome.output)}"
            else:
                outcome.metrics[figure.name] = value
                outcome.failure = out_of_bounds(figure.bounds, value)
        return outcome

    def _figure(self, task: Task, figure: Figure, outcome: Outcome, own: Mapping[str, object]) -> str:
        if figure.value:
            template = templates.as_template(figure.value)
            return str(templates.value_of(template, self._scope(task, own, template)))
        if figure.regex:
            return ["", *re.findall(figure.regex, outcome.output, re.MULTILINE)][-1]
        return str(outcome.metrics.get(figure.name, outcome.values.get("stdout", "")))


def _with_own(task: Task, outcome: Outcome, known: Mapping[str, object]) -> dict[str, object]:
    name = task.keywords.register_as
    own = {**outcome.values, "failed": bool(outcome.failure), "skipped": False}
    return {**known, name: own} if name else dict(known)


def _of_turns(turns: Sequence[tuple[object, Result]], blank: Result) -> Result:
    """One result for a loop that was not known beforehand."""
    if not turns:
        return replace(blank, status=Status.UNCHECKED, message="The loop is empty.")
    results = [result for _, result in turns]
    return replace(
        blank,
        status=min((result.status for result in results), key=_WORST_FIRST.index),
        message="\n".join(f"{item}: {result.message}" for item, result in turns if result.status is not Status.PASSED),
        output="\n".join(f"{item}: {result.status}" for item, result in turns),
        adaptations=tuple(dict.fromkeys(each for result in results for each in result.adaptations)),
        jobs=tuple(job for result in results for job in result.jobs),
        flaky=any(result.flaky for result in results),
        metrics={f"{name}.{item}": value for item, result in turns for name, value in result.metrics.items()},
    )
