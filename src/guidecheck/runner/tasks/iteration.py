"""Runs one iteration of a task: its `when`, its retries, and the keywords that judge its action's outcome."""

import re
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

from guidecheck.errors import InputError
from guidecheck.plan.tasks import TaskItem, declared_variables, loop_fault, names_in_action, scope
from guidecheck.results import Result, Status
from guidecheck.runner.actions import Context, Outcome
from guidecheck.runner.actions.cut import OutputCut
from guidecheck.runner.actions.registry import build
from guidecheck.runner.expectations import number, out_of_bounds
from guidecheck.runner.failure import Failure, last_lines
from guidecheck.runner.session import SiteSession
from guidecheck.runner.tasks.nodes import combine_nodes, status_of
from guidecheck.shell import Output, TimedOut
from guidecheck.sites import templates
from guidecheck.sites.checks import Checks, Figure
from guidecheck.sites.templates import TemplateError
from guidecheck.syntax.durations import format_duration

_RETRIES_WITH_UNTIL = 3


@dataclass(frozen=True)
class Iteration:
    session: SiteSession
    checks: Checks
    item: TaskItem
    #: The variables that are data, and so are never read as templates.
    known: Mapping[str, object]
    #: The name of a task that was not run, if this one uses its result.
    skipped: str = ""

    def loop(self) -> list[object]:
        """Return the items of a loop that could not be evaluated when the file was planned."""
        try:
            items = self._value(self.item.task.keywords.loop)
        except TemplateError as error:
            # `when: mounts is defined` may guard the loop itself.
            with suppress(TemplateError):
                if not self._holds(self.item.task.keywords.when):
                    raise Failure(Status.UNCHECKED, self._skip_message()) from None
            raise self._template_failure(error) from None
        if fault := loop_fault(items):
            raise Failure(Status.FAILED, fault)
        assert isinstance(items, list)
        return items

    def run(self, blank: Result) -> tuple[Result, dict[str, Any]]:
        """Run the task with its retries, and return its result and the values that it registers."""
        keywords = self.item.task.keywords
        retries = (_RETRIES_WITH_UNTIL if keywords.until else 0) if keywords.retries is None else keywords.retries
        for tries in range(1, retries + 2):
            outcome, adaptations, is_final_try = self._try()
            if is_final_try or tries > retries:
                break
            time.sleep(keywords.delay)
        status = status_of(outcome)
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
            bounds=_bounds(keywords.metric, outcome),
            details=outcome.details,
        )
        return result, outcome.values if self.item.task.action == "set_fact" else {**outcome.values, "attempts": tries}

    def _try(self) -> tuple[Outcome, list[str], bool]:
        """Run the action once. Return its outcome, the adaptations, and whether a retry would be pointless."""
        task, keywords, site = self.item.task, self.item.task.keywords, self.session.site
        limit, context, outcome = keywords.timeout or site.limits.step, None, Outcome()
        try:
            if not self._holds(keywords.when):
                return Outcome(self._skip_message(), unseen=Status.UNCHECKED), [], True
            variables = scope(declared_variables(task, site), self.known, names_in_action(task))
            environment = {key: templates.render(value, variables) for key, value in keywords.environment.items()}
            action = build(self.checks, task, variables)
            context = Context(self.session, self.item.name, limit, variables, environment)
            context.written = str(task.arguments)
            context.attributes_read = self.checks.attributes_read if keywords.register_as else frozenset()
            outcome = action.run(context)
            outcome = self._judge(outcome)
            outcome.jobs = context.jobs
            if not keywords.until or outcome.unseen:
                return outcome, context.adaptations, not outcome.failure or outcome.unseen is Status.UNCHECKED
            if self._holds(keywords.until, outcome):
                return outcome, context.adaptations, True
            outcome.failure = f"`until` never held: {' and '.join(keywords.until)}{last_lines(outcome.output)}"
            return outcome, context.adaptations, False
        except (TemplateError, InputError) as error:
            failure = self._template_failure(error)
        except OutputCut as error:
            failure = Failure(Status.ERROR, str(error))
        except TimedOut:
            whose = "its own timeout" if keywords.timeout else "the site's `limits.step`. Give the task a timeout"
            message = f"The task was still running after {format_duration(limit)}, {whose}."
            failure = Failure(Status.FAILED if keywords.timeout else Status.ERROR, message)
        except Failure as raised:
            failure = raised
        finally:
            if context:
                context.abandon(Failure(Status.BLOCKED, "Its task has ended."))
        unseen = None if failure.status is Status.FAILED else failure.status
        message, jobs = failure.message + last_lines(outcome.output), context.jobs if context else []
        outcome = Outcome(message, outcome.values, outcome.output, unseen=unseen, jobs=jobs)
        return outcome, context.adaptations if context else [], context is None or unseen is Status.UNCHECKED

    def _judge(self, outcome: Outcome) -> Outcome:
        """Apply `failed_when` and `metric` to the action's outcome, or to each node's if it ran on several."""
        if outcome.nodes:
            return combine_nodes({name: self._judge_node(each) for name, each in outcome.nodes.items()})
        if outcome.unseen or (outcome.failure and outcome.is_final):
            return outcome
        keywords = self.item.task.keywords
        if keywords.failed_when:
            try:
                has_failed = self._holds(keywords.failed_when, outcome)
            except TemplateError:
                if outcome.failure:
                    return outcome  # The action's failure is the cause: it left no values to test.
                raise
            if outcome.failure and not has_failed:
                outcome.remark = f"`failed_when` lets this pass: {outcome.failure}"
            reason = f"`failed_when` holds: {' and '.join(keywords.failed_when)}{last_lines(outcome.output)}"
            outcome.failure = reason if has_failed else ""
        if (figure := keywords.metric) and not outcome.failure:
            if (value := number(self._metric_text(figure, outcome))) is None:
                outcome.failure = f"No number was found for the metric {figure.name}.{last_lines(outcome.output)}"
            else:
                outcome.metrics[figure.name] = value
                outcome.failure = out_of_bounds(figure.bounds, value)
        return outcome

    def _judge_node(self, outcome: Outcome) -> Outcome:
        """Judge one node's outcome. A template error fails that node, and leaves the others their verdicts."""
        try:
            return self._judge(outcome)
        except TemplateError as error:
            failure = self._template_failure(error)
            unseen = None if failure.status is Status.FAILED else failure.status
            return replace(outcome, failure=failure.message, unseen=unseen)
        except OutputCut as error:
            return replace(outcome, failure=str(error), unseen=Status.ERROR)

    def _metric_text(self, figure: Figure, outcome: Outcome) -> str:
        if figure.value:
            return str(self._value(templates.as_template(figure.value), outcome))
        if figure.regex:
            if outcome.cut:
                raise OutputCut(outcome.cut[0])
            return ["", *re.findall(figure.regex, outcome.output, re.MULTILINE)][-1]
        return str(outcome.metrics.get(figure.name, outcome.values.get("stdout", "")))

    def _holds(self, conditions: Sequence[str], outcome: Outcome | None = None) -> bool:
        return all(templates.holds(each, self._scope(templates.as_template(each), outcome)) for each in conditions)

    def _value(self, template: object, outcome: Outcome | None = None) -> object:
        return templates.value_of(template, self._scope(template, outcome))

    def _scope(self, template: object, outcome: Outcome | None) -> dict[str, object]:
        """Return the variables for a template. With `outcome`, the task's `register` name holds that outcome."""
        task, known = self.item.task, dict(self.known)
        if outcome and (name := task.keywords.register_as):
            known[name] = {**outcome.values, "failed": bool(outcome.failure), "skipped": False}
        return scope(declared_variables(task, self.session.site), known, templates.names_in(template))

    def _skip_message(self) -> str:
        return f"`when` is false: {' and '.join(self.item.task.keywords.when)}"

    def _template_failure(self, error: Exception) -> Failure:
        if self.skipped:
            return Failure(Status.UNCHECKED, f"It uses the result of {self.skipped}, which was not run.")
        return Failure(Status.FAILED, f"A template or argument of the task cannot be evaluated: {error}")


def _bounds(figure: Figure | None, outcome: Outcome) -> dict[str, dict[str, float]]:
    """Return the limits of each recorded metric. With several nodes there is one for each, named NAME.NODE."""
    if not figure or not (limits := figure.bounds.limits):
        return {}
    return {name: limits for name in outcome.metrics if f"{name}.".startswith(f"{figure.name}.")}
