"""Runs the turns of one item on one host: its only one, or each of a loop that is known only during the run."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from guidecheck.plan.tasks import TaskItem
from guidecheck.plan.tasks.items import Key
from guidecheck.plan.tasks.loops import LoopError
from guidecheck.results import Result, Status
from guidecheck.runner.tasks.finished import Finished, Turn, combined, registered_turn
from guidecheck.runner.tasks.fleet import Fleet
from guidecheck.runner.tasks.iteration import Iteration
from guidecheck.runner.tasks.remote import Pending
from guidecheck.runner.tasks.variables import Variables
from guidecheck.sites.templates import TemplateError


class Turns:
    def __init__(self, fleet: Fleet, host: str) -> None:
        self._fleet, self._host = fleet, host
        #: The finished turns of the loops that wait for a node, so that none is run twice.
        self._done: dict[Key, dict[int, Turn]] = {}

    def run(self, item: TaskItem, variables: Variables, blank: Result) -> Finished:
        finished = self._run(item, variables, blank)
        # What it has read of other hosts is known only now.
        return replace(finished, unmade=variables.unmade)

    def _run(self, item: TaskItem, variables: Variables, blank: Result) -> Finished:
        if item.turn is not None or item.task.keywords.loop is None:
            turn = self._turn(item, variables, item.turn or {}, 0, blank)
            return Finished(turn.result, [turn])
        whole = Iteration(self._fleet, self._host, item, variables)
        try:
            loop = whole.loop()
        except (TemplateError, LoopError) as error:
            turn = whole.unjudged(error, blank)
            return Finished(turn.result, [turn])
        if loop is None:
            turn = whole.skipped(blank)
            return Finished(turn.result, [turn] * bool(item.task.play.hosts))
        if not loop:
            # A `fail` for each thing that is wrong passes if there is none.
            is_pass = item.task.action == "debug" or (item.task.action == "fail" and not item.task.keywords.when)
            status = Status.PASSED if is_pass and not variables.unmade and not item.task.guards else Status.UNCHECKED
            return Finished(replace(blank, status=status, message="The loop is empty."))
        turns = self._loop(item, variables, loop, blank)
        has_missed = any(turn.is_missed for turn in turns)
        return Finished(combined([(turn.label, turn.result) for turn in turns], blank, has_missed), turns)

    def _loop(
        self, item: TaskItem, variables: Variables, loop: Sequence[Mapping[str, object]], blank: Result
    ) -> list[Turn]:
        task, keywords, done = item.task, item.task.keywords, self._done.setdefault(item.key, {})
        # Unless a turn may depend on the one before, a node runs all of them in one job.
        is_in_step = task.action == "set_fact" or keywords.loop_control.break_when or keywords.register_as in item.uses
        is_pending = False
        for index, own in enumerate(loop):
            if index not in done:
                self._fleet.unqueue(self._host, item)
            try:
                done[index] = turn = done.get(index) or self._turn(item, variables, own, index, blank)
            except Pending:
                if is_in_step or not self._fleet.is_queued(self._host, item):
                    self._fleet.unqueue(self._host, item)
                    raise
                is_pending = True
                continue
            if task.action == "set_fact" and not turn.facts_for:
                variables = variables.with_values(turn.values)
            if keywords.register_as and (task.play.hosts or keywords.loop_control.break_when):
                variables = variables.with_values({keywords.register_as: registered_turn(task, turn)})
            if conditions := keywords.loop_control.break_when:
                after = Iteration(self._fleet, self._host, item, variables.with_values(own))
                try:
                    if after.holds(conditions):
                        break
                except TemplateError as error:
                    done[index] = replace(after.unjudged(error, blank), variables=own, label=turn.label)
                    break
        if is_pending:
            raise Pending
        return [turn for _, turn in sorted(self._done.pop(item.key).items())]

    def _turn(self, item: TaskItem, variables: Variables, own: Mapping[str, object], index: int, blank: Result) -> Turn:
        iteration = Iteration(self._fleet, self._host, item, variables.in_turn(own), index, own)
        turn, keywords = iteration.run(blank), item.task.keywords
        if keywords.delegate_facts and keywords.delegate_to and turn.result.status is Status.PASSED:
            turn = replace(turn, facts_for=self._fleet.host_named(str(iteration.value(keywords.delegate_to))))
        return replace(turn, variables=own, label=iteration.label)
