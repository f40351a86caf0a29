"""Decides for one host which tasks are run, as blocks, includes and earlier results allow, and gives their verdicts."""

import time
from collections import ChainMap
from collections.abc import Iterator, Sequence
from dataclasses import replace

from guidecheck.errors import InputError
from guidecheck.plan.tasks import Section, TaskItem, plan_included
from guidecheck.plan.tasks.items import Key, Number, Part, by_number
from guidecheck.results import Result, Status
from guidecheck.runner.failure import failure_in
from guidecheck.runner.tasks.finished import Finished, Turn, combined, hidden, registered
from guidecheck.runner.tasks.fleet import Fleet
from guidecheck.runner.tasks.remote import Pending
from guidecheck.runner.tasks.turns import Turns
from guidecheck.runner.tasks.variables import Variables

_UNDECIDED = (Status.FAILED, Status.ERROR, Status.BLOCKED)
#: For each part of a block, the parts whose failures its tasks may look at.
_HANDLES: dict[Part, tuple[Part, ...]] = {"block": (), "rescue": ("block",), "always": ("block", "rescue")}


class HostRun:
    """Runs tasks for one host on demand. A method raises Pending if it waits for a command that a node has yet to run.

    Whatever is finished is kept, so the caller has the nodes run their commands, and calls again.
    """

    def __init__(self, fleet: Fleet, name: str, others: "dict[str, HostRun]") -> None:
        self._fleet, self.name, self._others = fleet, name, others
        self._tasks = ChainMap[Number, list[TaskItem]]({}, fleet.tasks)
        self._members = ChainMap[Section, list[TaskItem]]({}, fleet.members)
        self._finished: dict[Key, Finished] = {}
        #: The items that have been begun and are pending, each with the round in which it was last tried.
        self._pending: dict[Key, tuple[TaskItem, int]] = {}
        #: The items that ended badly by themselves, and so would end a play in Ansible.
        self._bad: list[TaskItem] = []
        self._turns = Turns(fleet, name)

    def verdict(self, item: TaskItem) -> Result:
        """Return the item's result, after running the tasks whose results it uses and any `rescue` of its failure."""
        finished = self._attempt(item)
        result = finished.result
        if finished.included:
            whole = combined([(each.name, self.verdict(each)) for each in finished.included], result, must_all_run=True)
            return hidden(whole, result) if item.task.is_hidden else whole
        if finished.stopped_by and self._is_rescued(finished.stopped_by):
            return replace(result, status=Status.UNCHECKED)
        if result.status is Status.FAILED and self._is_rescued(item):
            is_unjudged = any(turn.is_unjudged for turn in finished.turns)
            status = Status.UNCHECKED if is_unjudged else Status.KNOWN
            return replace(result, status=status, message=f"It failed, and was rescued. {result.message}")
        return result

    def begin(self, item: TaskItem) -> None:
        """Run the item, or queue its commands."""
        self._attempt(item)

    @property
    def pending(self) -> list[TaskItem]:
        return [item for item, _ in self._pending.values()]

    def is_owed(self, item: TaskItem) -> bool:
        """Return whether the item is in a `rescue` that was run, or in the `always` of a block that was begun."""
        parts = [section.part for section in item.frame.within]
        begun = (
            self._members.get(Section(each.block, "block"), ()) for each in item.frame.within if each.part == "always"
        )
        return ("rescue" in parts and item.key in self._finished) or any(
            other.key in self._finished for members in begun for other in members
        )

    def variables(self, item: TaskItem) -> Variables:
        """Return the variables that the item can read on this host."""
        variables = Variables(self._fleet, self.name, item, lambda name: self._host(name).variables(item))
        for number in sorted({*item.needs, *item.sees}):
            self._define(variables, number)
        if earlier := self._earlier_turns(item):
            variables.define(item, [self._attempt(other) for other in earlier], may_register=False)
        if failed := [each for each in self._bad if each.number < item.number and self._has_rescue(each)]:
            task = failed[-1].task
            turns = [turn for each in self._tasks[failed[-1].number] for turn in self._attempt(each).turns]
            variables.note_failure(task, registered(task, turns) if turns else {"failed": True})
        return variables

    def _define(self, variables: Variables, number: Number) -> None:
        if items := self._own(number):
            finished = [self._attempt(each) for each in items]
            variables.define(items[0], finished)
            for inner in dict.fromkeys(each.number for each in finished[0].included):
                self._define(variables, inner)
        for item in self._tasks.get(number, ()):
            for host in self._fleet.hosts(item.task.play) if item.task.keywords.delegate_facts else ():
                turns = self._host(host)._attempt(item).turns
                variables.add_facts(item.task, [turn for turn in turns if turn.facts_for == self.name])

    def _own(self, number: Number) -> Sequence[TaskItem]:
        """Return the items of a task, or none if its play is not for this host."""
        items = self._tasks.get(number, ())
        return items if items and self.name in self._fleet.hosts(items[0].task.play) else ()

    def _earlier_turns(self, item: TaskItem) -> Sequence[TaskItem]:
        """Return the turns of a loop that this one may build on, as `set_fact` does."""
        return self._tasks.get(item.number, [])[: item.index] if item.task.action == "set_fact" else ()

    def _host(self, name: str) -> "HostRun":
        if name not in self._others:
            self._others[name] = HostRun(self._fleet, name, self._others)
        return self._others[name]

    def _attempt(self, item: TaskItem) -> Finished:
        if item.key in self._finished:
            return self._finished[item.key]
        if self._pending.get(item.key, (item, -1))[1] == self._fleet.round:
            raise Pending
        self._pending.pop(item.key, None)
        self._fleet.note_trying(self.name, item)
        try:
            finished = self._conclude(item, self._fleet.blank(item))
        except Pending:
            self._pending[item.key] = (item, self._fleet.round)
            self._fleet.note_waiting(self.name, item)
            raise
        self._finished[item.key] = finished
        is_bad = finished.result.status.is_bad or finished.result.status is Status.BLOCKED
        if is_bad and not finished.stopped_by and not item.is_gate:
            self._bad.append(item)
        return finished

    def _conclude(self, item: TaskItem, blank: Result) -> Finished:
        if unreached := self._stopped(item, blank) or self._left_out(item, blank):
            return unreached
        needed = [*(other for number in item.needs for other in self._own(number)), *self._earlier_turns(item)]
        for other in (*needed, *(other for number in item.sees for other in self._own(number))):
            self._attempt(other)
        # What it needs may have been run only now, and failed.
        if unreached := self._stopped(item, blank) or self._blocked(item, needed, blank):
            return unreached
        if item.task.is_run_once and (leader := self._fleet.leader(item.task.play)) != self.name:
            return self._host(leader)._attempt(item)
        finished = self._run(item, blank)
        return self._include(item, finished, blank) if item.providers is not None else finished

    def _run(self, item: TaskItem, blank: Result) -> Finished:
        started, found = time.monotonic(), list[Finished]()
        failure = failure_in(lambda: found.append(self._turns.run(item, self.variables(item), blank)), self._fleet.root)
        finished = Finished(replace(blank, status=failure.status, message=failure.message)) if failure else found[0]
        result = hidden(finished.result, blank) if item.task.is_hidden else finished.result
        if result.status.is_bad and item.frame.line:
            result = replace(result, message=f"{result.message}\nThe task is at {self._fleet.place(item.task)}.")
        if item.task.play.hosts and not item.frame.within and (earlier := self._end_in_ansible(item)):
            warning = f"Ansible would have ended the play at {earlier.name}. Here a failure ends only its block."
            result = replace(result, adaptations=(*result.adaptations, warning))
        return replace(finished, result=replace(result, seconds=round(time.monotonic() - started, 3)))

    def _include(self, item: TaskItem, finished: Finished, blank: Result) -> Finished:
        """Read the files that an include's turns have named, and run their tasks."""
        files = [(each.values["include"], each.variables) for each in finished.turns if "include" in each.values]
        if finished.result.status is not Status.PASSED:
            return finished
        try:
            items = plan_included(self._fleet.checks, self._fleet.site, item, files)
        except InputError as error:
            result = replace(blank, status=Status.FAILED, message=str(error))
            result = hidden(result, blank) if item.task.is_hidden else result
            return Finished(result, [Turn(result, has_failed=True, is_unjudged=True)])
        self._tasks.update(by_number(items))
        for section in {section for each in items for section in each.frame.within} - {*item.frame.within}:
            self._members[section] = [each for each in items if section in each.frame.within]
        self._attempt_all(items)
        unchecked = replace(blank, status=Status.UNCHECKED, message="The included file has no task.")
        return Finished(replace(blank, status=Status.PASSED) if items else unchecked, included=items)

    def _attempt_all(self, items: Sequence[TaskItem]) -> None:
        """Run the items. If one is pending, those after it still queue what they can."""
        is_pending = False
        for item in items:
            try:
                self._attempt(item)
            except Pending:
                is_pending = True
        if is_pending:
            raise Pending

    def _stopped(self, item: TaskItem, blank: Result) -> Finished | None:
        """Return the result of an item that its blocks keep from being run, after a failure or for want of one."""
        within = item.frame.within
        for other, _ in list(self._pending.values()) if within else ():
            is_earlier = other.number < item.number[: len(other.number)]
            if is_earlier and other.frame.within and other.frame.within[0].block == within[0].block:
                self._attempt(other)
        for depth, section in enumerate(within):
            if section.part == "rescue" and (unneeded := self._unneeded(section, depth, blank)):
                return unneeded
            if culprit := next(self._escaping(section, depth, item), None):
                message = f"It was not run, as {culprit.name} did not pass before it in its block."
                return Finished(replace(blank, message=message), is_reached=False, stopped_by=culprit)
        return None

    def _unneeded(self, rescue: Section, depth: int, blank: Result) -> Finished | None:
        """Return the result of a task in a `rescue`, unless a failure in its block calls for that to be run."""
        section = Section(rescue.block, "block")
        members = self._members.get(section, [])
        if not any(each.key in self._finished for each in members):
            self._attempt_all(members)
        culprits = list(self._escaping(section, depth))
        if lost := next((each for each in culprits if self._attempt(each).result.status is not Status.FAILED), None):
            message = f"It was not run: {lost.name} could not be judged, which is no failure to rescue."
            return Finished(replace(blank, message=message), is_reached=False, stopped_by=lost)
        if culprits:
            return None
        statuses = {self._finished[each.key].result.status for each in members if each.key in self._finished}
        if statuses <= {Status.UNCHECKED}:
            return Finished(replace(blank, status=Status.UNCHECKED, message="Its block was not run."), is_reached=False)
        return Finished(replace(blank, status=Status.PASSED, message="Its block needed no rescue."), is_reached=False)

    def _escaping(self, section: Section, depth: int, before: TaskItem | None = None) -> Iterator[TaskItem]:
        """Yield the failures in a section that no block within it rescues, or those that would stop `before`."""
        inner = before.frame.within[depth + 1 :][:1] if before else ()
        for other in list(self._bad):
            within = other.frame.within[depth:]
            if within[:1] != (section,) or (before and other.number >= before.number):
                continue
            # A failure leads to the `rescue` and the `always` of its own block, and does not stop those.
            is_own = inner and within[1:] and within[1].block == inner[0].block
            if not is_own and not self._is_rescued(other, depth + 1):
                yield other

    def _is_rescued(self, item: TaskItem, from_depth: int = 0) -> bool:
        """Run the `rescue` of the blocks around a failure, from the innermost, and return whether one passed."""
        if not self._has_rescue(item, from_depth):
            return False
        self._attempt_all(self._tasks[item.number])  # A loop is run to its end.
        for depth in reversed(range(from_depth, len(item.frame.within))):
            block, part = item.frame.within[depth]
            if part == "block" and (rescue := self._members.get(Section(block, "rescue"))):
                self._attempt_all(rescue)
                was_run = not self._unneeded(Section(block, "rescue"), depth, self._fleet.blank(item))
                if was_run and not any(self._escaping(Section(block, "rescue"), depth)):
                    return True
            if not self._has_rescue(item, from_depth, depth):
                break
            self._attempt_all(self._members.get(Section(block, "always"), []))
        return False

    def _has_rescue(self, item: TaskItem, start: int = 0, end: int | None = None) -> bool:
        sections = item.frame.within[start:end]
        return any(part == "block" and Section(block, "rescue") in self._members for block, part in sections)

    def _end_in_ansible(self, item: TaskItem) -> TaskItem | None:
        earlier = (each for each in list(self._bad) if each.number < item.number and each.task.play is item.task.play)
        return next((each for each in earlier if not self._is_rescued(each)), None)

    def _left_out(self, item: TaskItem, blank: Result) -> Finished | None:
        """Return the result of an item that `meta`, an include's `when` or the tag `never` leaves out."""

        def left_out(status: Status, message: str) -> Finished:
            return Finished(replace(blank, status=status, message=message), is_reached=False)

        for ender in (each for number in item.enders for each in self._own(number)):
            if self._ends_play(ender):
                return left_out(Status.UNCHECKED, f"The play was ended by {ender.name}.")
            if ender.task.action == "meta" and self._attempt(ender).result.status in _UNDECIDED:
                return left_out(Status.BLOCKED, f"Whether {ender.name} ends the play could not be decided.")
        for gate in item.frame.gates:
            if (result := self._attempt(gate).result).status is not Status.PASSED:
                return left_out(result.status, f"Its file was not included. {result.message}")
        if item.task.play.hosts and "never" in (*item.task.play.tags, *item.task.keywords.tags):
            return left_out(Status.UNCHECKED, "It has the tag `never`.")
        return None

    def _ends_play(self, item: TaskItem) -> bool:
        finished = self._attempt(item)
        is_meta = item.task.action == "meta" and any(turn.values.get("ends_play") for turn in finished.turns)
        return is_meta or any(map(self._ends_play, finished.included))

    def _blocked(self, item: TaskItem, needed: Sequence[TaskItem], blank: Result) -> Finished | None:
        handled = {Section(block, part) for block, own in item.frame.within for part in _HANDLES[own]}
        for other in needed:
            if handled.intersection(other.frame.within):
                continue
            result = self.verdict(other)
            if result.status in _UNDECIDED:
                message = f"It uses the result of {other.name}, which did not pass."
                if other.key not in self._fleet.asked and len(other.number) == 1:
                    blank = replace(blank, status=result.status, line=result.line)
                    message += f" {result.message}"
                return Finished(replace(blank, message=message), is_reached=False)
        return None
