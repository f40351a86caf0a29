"""Runs one iteration of a task: its `when`, its retries, and the keywords that judge its action's outcome."""

import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, NamedTuple

from guidecheck.errors import InputError
from guidecheck.plan.tasks import TaskItem, names_in_action
from guidecheck.plan.tasks.hosts import LOGIN
from guidecheck.plan.tasks.loops import LoopError, turns_of
from guidecheck.regex import lazy_regex
from guidecheck.results import Result, Status
from guidecheck.runner.actions import Outcome
from guidecheck.runner.actions.cut import OutputCut
from guidecheck.runner.actions.registry import build
from guidecheck.runner.expectations import number, out_of_bounds
from guidecheck.runner.failure import Failure, last_lines
from guidecheck.runner.tasks.finished import Turn, registered_turn
from guidecheck.runner.tasks.fleet import Attempt, Fleet
from guidecheck.runner.tasks.nodes import status_of
from guidecheck.runner.tasks.referee import TaskReferee
from guidecheck.runner.tasks.variables import Variables
from guidecheck.shell import Output, TimedOut
from guidecheck.sites import templates, validate
from guidecheck.sites.checks import Figure, Keywords
from guidecheck.sites.checks.model import JOB_ACTIONS
from guidecheck.sites.checks.refusals import BECOME
from guidecheck.sites.templates import TemplateError
from guidecheck.syntax.durations import format_duration
from guidecheck.syntax.expressions.differences import collected

_RETRIES_WITH_UNTIL = 3

#: With these, a false `when` of the task's own is all that was asked.
_PASS_IF_FALSE = ("debug", "fail", "meta")
_NOT_IN_CHECK_MODE = ("command", "module", "shell", *JOB_ACTIONS)
_ASKS_IF_RUN = lazy_regex(r"(\bis\s+(not\s+)?|\.)skip(ped)?\b")


class _Tried(NamedTuple):
    outcome: Outcome
    adaptations: list[str]
    #: Whether a retry would be pointless.
    is_final: bool
    #: As in `Turn`.
    is_unjudged: bool = False


@dataclass(frozen=True)
class Iteration:
    fleet: Fleet
    host: str
    item: TaskItem
    variables: Variables
    #: Which turn of a loop this is, if that loop is known only during the run.
    index: int = 0
    #: The variables that its loop sets.
    own: Mapping[str, object] = field(default_factory=dict)

    @property
    def label(self) -> str:
        """Return the text that stands for its item, if its loop is known only during the run."""
        if not self.own or self.item.turn is not None:
            return ""
        control = self.item.task.keywords.loop_control
        with suppress(TemplateError):
            return str(self.own[control.loop_var] if control.label is None else self.value(control.label))
        return str(self.index + 1)

    def loop(self) -> list[dict[str, object]] | None:
        """Return the turns of a loop that only the run can evaluate, or None if `when` rules it out."""
        task = self.item.task
        try:
            return turns_of(task, self.value(task.keywords.loop))
        except (TemplateError, LoopError):
            # `when: mounts is defined` may guard the loop itself.
            with suppress(TemplateError):
                if not self.holds((*task.guards, *task.keywords.when)):
                    return None
            raise

    def run(self, blank: Result) -> Turn:
        """Run the task with its retries."""
        try:
            if skipped := self._skipped(blank):
                return skipped
            keywords = self._keywords
        except (TemplateError, InputError) as error:
            return self.unjudged(error, blank)
        retries = (_RETRIES_WITH_UNTIL if keywords.until else 0) if keywords.retries is None else keywords.retries
        for tries in range(1, retries + 2):
            with collected() as differences:
                tried = self._try(keywords, tries)
            if tried.is_final or tries > retries:
                break
        outcome, status = tried.outcome, status_of(tried.outcome)
        kept = Output()
        kept.write(outcome.output.encode(errors="replace"))
        result = replace(
            blank,
            status=status,
            message=outcome.failure or outcome.remark,
            output=str(kept),
            adaptations=tuple(dict.fromkeys([*tried.adaptations, *differences])),
            jobs=tuple(outcome.jobs),
            flaky=status is Status.PASSED and tries > 1 and not keywords.until,
            metrics=outcome.metrics,
            bounds=_bounds(keywords.figures, outcome),
            reason=outcome.reason,
            details=outcome.details,
        )
        values = outcome.values if self.item.task.action == "set_fact" else {**outcome.values, "attempts": tries}
        turn = Turn(result, values, status is Status.FAILED, status is Status.UNCHECKED, tried.is_unjudged)
        if status is Status.PASSED and outcome.is_ruled_out:
            return _ruled_out(turn, outcome.remark)
        if status is Status.PASSED and (unmade := self._asserted_unmade()):
            return self._unfounded(turn, unmade)
        return _excused(turn, keywords)

    def _asserted_unmade(self) -> str:
        """Return the name of a task that was not run, if this one only judges, and takes its result for a real one."""
        task, failed_when = self.item.task, self._keywords.failed_when
        only_judges = task.action == "assert" or (task.action in ("debug", "set_fact") and failed_when)
        asks_if_run = _ASKS_IF_RUN.search(str([task.arguments, failed_when]))
        return self.variables.unmade if only_judges and not asks_if_run else ""

    def _unfounded(self, turn: Turn, unmade: str) -> Turn:
        """Return the turn as unchecked. It is not due if the turn of an earlier loop that it is about was skipped."""
        return replace(_ruled_out(turn, _uses_unmade(unmade)), is_ruled_out=self.variables.is_for_skipped_turn)

    def unjudged(self, error: Exception, blank: Result) -> Turn:
        """Return the turn of a task whose loop or keywords cannot be evaluated."""
        failure = self._template_failure(error)
        result, has_failed = replace(blank, status=failure.status, message=failure.message), failure.status.is_bad
        keywords = self.item.task.keywords
        with suppress(TemplateError, InputError):
            keywords = self._keywords
        return _excused(Turn(result, {}, has_failed, not has_failed, is_unjudged=True), keywords)

    def skipped(self, blank: Result) -> Turn:
        task = self.item.task
        message = f"`when` is false: {' and '.join((*task.guards, *task.keywords.when))}"
        return _ruled_out(Turn(blank, is_skipped=True), message)

    def _skipped(self, blank: Result) -> Turn | None:
        task = self.item.task
        if not self.holds(task.guards):
            return self.skipped(blank)
        with collected() as differences:
            if self.holds(task.keywords.when):
                return None
        turn = self.skipped(replace(blank, adaptations=tuple(differences)))
        if task.action not in _PASS_IF_FALSE:
            return turn
        if task.action == "fail" and (unmade := self.variables.unmade):
            return self._unfounded(turn, unmade)
        return replace(turn, result=replace(turn.result, status=Status.PASSED))

    @cached_property
    def _keywords(self) -> Keywords:
        """Return the task's keywords, with those that are templates filled in."""
        task = self.item.task
        if not task.late:
            return task.keywords
        values = {key: self.value(each) for key, each in task.late.items() if key not in ("environment", "no_log")}
        filled = validate(Keywords, task.source.data, task.source.path, values=values, at=task.at)
        if filled.become:
            raise task.source.error([*task.at, "become"], *BECOME)
        return task.keywords.model_copy(update={key: getattr(filled, key) for key in values})

    def _environment(self, variables: Mapping[str, object]) -> dict[str, str]:
        """Return the shell's variables. Those of a task and of the blocks around it add up."""
        task = self.item.task
        given = self.value(task.late.get("environment", []))
        parts: list[Any] = given if isinstance(given, list) else [given]
        if not all(isinstance(each, dict) and all(str(name).isidentifier() for name in each) for each in parts):
            raise task.source.error([*task.at, "environment"], "environment should give names with values")
        written = {name: templates.render(value, variables) for name, value in task.keywords.environment.items()}
        return {name: str(value) for each in parts for name, value in each.items()} | written

    def _try(self, keywords: Keywords, tries: int) -> _Tried:
        """Run the action once."""
        task, site = self.item.task, self.fleet.site
        limit, context, outcome, is_unjudged = keywords.timeout or site.limits.step, None, Outcome(), False
        if keywords.check_mode and task.action in _NOT_IN_CHECK_MODE:
            return _Tried(Outcome("With `check_mode`, it is not run.", unseen=Status.UNCHECKED), [], True)
        try:
            variables = self.variables.scope(names_in_action(task))
            environment = self._environment(variables)
            action = build(task, variables)
            target = str(self.value(keywords.delegate_to)) if keywords.delegate_to else ""
            pause = keywords.delay if tries > 1 else keywords.loop_control.pause * bool(self.index or self.item.index)
            attempt = Attempt(self.host, self.item, (self.index, tries), target, pause)
            context = self.fleet.context(attempt, limit, variables, environment)
            context.written = str(task.arguments)
            context.attributes_read = self.fleet.checks.attributes_read if keywords.register_as else frozenset()
            context.folder = task.source.path.parent
            # A play's nodes are compared once all have answered.
            referee = self._referee(keywords, environment) if self.host == LOGIN else None
            context.referee = referee or context.referee
            outcome = action.run(context)
            outcome = outcome if outcome.nodes else self._judge(outcome)
            outcome = referee.conclude(outcome) if referee else outcome
            outcome.jobs = context.jobs
            if not keywords.until or outcome.unseen:
                return _Tried(outcome, context.adaptations, not outcome.failure or outcome.unseen is Status.UNCHECKED)
            if self.holds(keywords.until, replace(outcome, values={**outcome.values, "attempts": tries})):
                return _Tried(outcome, context.adaptations, True)
            outcome.failure = f"`until` never held: {' and '.join(keywords.until)}{last_lines(outcome.output)}"
            return _Tried(outcome, context.adaptations, False)
        except (TemplateError, InputError) as error:
            failure, is_unjudged = self._template_failure(error), True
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
        is_final = context is None or unseen is Status.UNCHECKED
        return _Tried(outcome, context.adaptations if context else [], is_final, is_unjudged)

    def _referee(self, keywords: Keywords, environment: Mapping[str, str]) -> TaskReferee:
        return TaskReferee(self.fleet, self.item, keywords, self._judge_node, self.label, repr(environment))

    def _judge(self, outcome: Outcome) -> Outcome:
        """Apply `failed_when` and the figures' limits to the action's outcome, or to one node's."""
        if outcome.unseen or (outcome.failure and outcome.is_final):
            return outcome
        keywords = self._keywords
        try:
            if keywords.changed_when and self.item.task.action != "set_fact":
                outcome.values["changed"] = self.holds(keywords.changed_when, outcome)
            has_failed = self.holds(keywords.failed_when, outcome)
        except TemplateError:
            if outcome.failure:
                return outcome  # The action's failure is the cause: it left no values to test.
            raise
        if keywords.failed_when:
            if outcome.failure and not has_failed:
                outcome.remark = f"`failed_when` lets this pass: {outcome.failure}"
            reason = f"`failed_when` holds: {' and '.join(keywords.failed_when)}{last_lines(outcome.output)}"
            outcome.failure = reason if has_failed else ""
        return outcome if outcome.failure else self._measured(keywords.figures, outcome)

    def _measured(self, figures: Sequence[Figure], outcome: Outcome) -> Outcome:
        """Return the outcome with all of its figures, failed by each that is missing or out of bounds."""
        faults = {}
        for figure in figures:
            if (value := number(self._metric_text(figure, outcome))) is None:
                missing = f"No number was found for the metric {figure.name}."
                faults[missing] = missing + last_lines(outcome.output)
            else:
                outcome.metrics[figure.name] = value
                if fault := out_of_bounds(figure.bounds, value):
                    faults[f"{figure.name} is out of bounds."] = fault
        return replace(outcome, failure="\n".join(faults.values()), cause=" ".join(faults))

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
            return str(self.value(templates.as_template(figure.value), outcome))
        if figure.regex:
            if outcome.cut:
                raise OutputCut(outcome.cut[0])
            return ["", *re.findall(figure.regex, outcome.output, re.MULTILINE)][-1]
        return str(outcome.metrics.get(figure.name, outcome.values.get("stdout", "")))

    def holds(self, conditions: Sequence[str], outcome: Outcome | None = None) -> bool:
        return all(templates.holds(each, self._scope(templates.as_template(each), outcome)) for each in conditions)

    def value(self, template: object, outcome: Outcome | None = None) -> object:
        return templates.value_of(template, self._scope(template, outcome))

    def _scope(self, template: object, outcome: Outcome | None) -> dict[str, object]:
        """Return the variables for a template. With `outcome`, the task's `register` name holds that outcome."""
        task, variables = self.item.task, self.variables
        if outcome and (name := task.keywords.register_as):
            turn = Turn(self.fleet.blank(self.item), outcome.values, bool(outcome.failure))
            variables = variables.with_values({name: registered_turn(task, turn)})
        return variables.scope(templates.names_in(template))

    def _template_failure(self, error: Exception) -> Failure:
        if unmade := self.variables.skipped:
            return Failure(Status.UNCHECKED, _uses_unmade(unmade))
        if isinstance(error, LoopError):
            return Failure(Status.FAILED, str(error))
        return Failure(Status.FAILED, f"A template or argument of the task cannot be evaluated: {error}")


def _ruled_out(turn: Turn, message: str) -> Turn:
    """Return the turn as unchecked. What it registers stays as Ansible has it."""
    return replace(turn, result=replace(turn.result, status=Status.UNCHECKED, message=message), is_ruled_out=True)


def _uses_unmade(name: str) -> str:
    return f"It uses the result of {name}, which was not run."


def _excused(turn: Turn, keywords: Keywords) -> Turn:
    """Apply `ignore_errors`. A check that could not be evaluated has not failed as declared: it was not made."""
    if turn.result.status is not Status.FAILED or not keywords.ignore_errors:
        return turn
    return replace(turn, result=replace(turn.result, status=Status.UNCHECKED if turn.is_unjudged else Status.KNOWN))


def _bounds(figures: Sequence[Figure], outcome: Outcome) -> dict[str, dict[str, float]]:
    """Return the limits of each recorded metric. With several nodes there is one for each, named NAME.NODE."""
    return {
        name: limits
        for figure in sorted(figures, key=lambda each: len(each.name))
        if (limits := figure.bounds.limits)
        for name in outcome.metrics
        if f"{name}.".startswith(f"{figure.name}.")
    }
