"""Holds the variables that one task can read on one host: its file's, earlier tasks', facts and the inventory's."""

import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from copy import copy
from typing import Any

from guidecheck.plan.tasks import TaskItem, declared_variables, scope
from guidecheck.plan.tasks.hosts import LOGIN, LOGIN_NAMES
from guidecheck.plan.tasks.variables import folder_variables, names_defined, with_dependencies
from guidecheck.results import Status
from guidecheck.runner.actions.modules.facts import as_variables
from guidecheck.runner.tasks.finished import Finished, Turn, registered
from guidecheck.runner.tasks.fleet import Fleet
from guidecheck.sites.checks import Task

#: These begin like facts, but are none.
_NO_FACTS = ("ansible_failed_", "ansible_index_var", "ansible_loop", "ansible_search_path")


class Variables:
    def __init__(self, fleet: Fleet, host: str, item: TaskItem, on_host: Callable[[str], "Variables"]) -> None:
        self._fleet, self._host, self._item, self._on_host = fleet, host, item, on_host
        #: What earlier tasks have set. It is data, and is never read as a template.
        self._values: dict[str, object] = {}
        #: What `include_vars` has read, templates and all.
        self._loaded: dict[str, object] = {}
        #: What modules such as `service_facts` have found.
        self._facts: dict[str, object] = {}
        self._turn: Mapping[str, object] = {}
        #: For each variable that rests on a task which was not run, that task's name.
        self._unmade: dict[str, str] = {}
        #: The names of such tasks whose results have been read through `hostvars`. Copies share the list.
        self._unmade_elsewhere: list[str] = []
        #: The name of a task that was not run, if this one needs it.
        self.skipped = ""

    def define(self, item: TaskItem, finished: Sequence[Finished], may_register: bool = True) -> None:
        """Add what an earlier task has set, given what came of each of its items."""
        task, turns = item.task, [turn for each in finished for turn in each.turns]
        statuses = {each.result.status for each in finished}
        missed = next((turn.result.name for turn in turns if turn.is_missed), "")
        is_unrun = statuses == {Status.UNCHECKED} or missed
        if Status.UNCHECKED in statuses and item.number in (*self._item.needs, self._item.number):
            self.skipped = self.skipped or item.name
        unmade = next((each.unmade for each in finished if each.unmade), "")
        for name in names_defined(task):
            if name == task.keywords.register_as and is_unrun:
                self._unmade[name] = missed or item.name
            elif unmade or any(not turn.is_skipped for turn in turns):
                self._unmade[name] = unmade
            elif any(each.stopped_by for each in finished) and name not in self._values:
                self._unmade[name] = item.name
        self.add_facts(task, [turn for turn in turns if turn.facts_for in ("", self._host)])
        if may_register and task.keywords.register_as and any(each.is_reached for each in finished):
            self._values[task.keywords.register_as] = registered(task, turns)

    def add_facts(self, task: Task, turns: Iterable[Turn]) -> None:
        for turn in turns:
            if task.action == "set_fact":
                self._values |= turn.values
            elif isinstance(facts := turn.values.get("ansible_facts"), dict):
                (self._loaded if task.action == "include_vars" else self._facts).update(facts)

    def note_failure(self, task: Task, result: Mapping[str, object]) -> None:
        """Add Ansible's variables for the failure that led to a `rescue`."""
        self._values["ansible_failed_task"] = {"name": task.keywords.name, "action": task.action}
        self._values["ansible_failed_result"] = result

    def with_values(self, values: Mapping[str, object]) -> "Variables":
        other = copy(self)
        other._values = {**self._values, **values}
        return other

    def in_turn(self, variables: Mapping[str, object]) -> "Variables":
        other = copy(self)
        other._turn = variables
        return other

    @property
    def is_for_skipped_turn(self) -> bool:
        """Return whether the loop's item is the result of an earlier loop's turn that was not run."""
        bound = {**self._item.frame.bound, **self._turn}.values()
        return any(isinstance(each, Mapping) and each.get("skipped") is True for each in bound)

    @property
    def unmade(self) -> str:
        """Return the name of a task that was not run, if a variable that this one reads rests on it."""
        if self.is_for_skipped_turn:
            return "a turn of an earlier loop"
        if self._unmade_elsewhere:
            return self._unmade_elsewhere[0]
        uses = with_dependencies(set(self._item.uses), self._loaded)
        if uses & {"hostvars", "lookup", "query", "vars"}:
            uses |= set(re.findall(r"\w+", repr([self._item.task.keywords.when, self._item.task.arguments])))
        return next((name for variable, name in self._unmade.items() if name and variable in uses), "")

    def scope(self, wanted: Iterable[str]) -> dict[str, object]:
        """Return the variables for a template that reads the `wanted` ones."""
        task, wanted = self._item.task, set(wanted)
        declared = declared_variables(task, self._fleet.site, self._loaded)
        known = self._fleet.own_variables() | {
            name: value for name, value in self._values.items() if name not in task.parameters
        }
        known |= {**self._item.frame.bound, **self._turn}
        if task.action == "include_vars":
            wanted.add("ansible_search_path")
        missing = with_dependencies(wanted, declared) - declared.keys() - known.keys()
        return scope(declared, known | self._supplied(missing) if missing else known, wanted)

    def _supplied(self, names: set[str]) -> dict[str, object]:
        """Return those of these variables that no file sets. Each costs something, so is made only when it is read."""
        fleet, host, play = self._fleet, self._host, self._item.task.play
        makers: dict[str, Callable[[], object]] = {
            "inventory_hostname": lambda: host,
            "inventory_hostname_short": lambda: host.partition(".")[0],
            "groups": lambda: {group: fleet.group(group) for group in ("all", *fleet.site.groups)},
            "group_names": lambda: sorted(group for group in fleet.site.groups if host in fleet.group(group)),
            "hostvars": lambda: _Lazy(lambda: fleet.group("all"), self._of_host),
            "vars": lambda: _Lazy(self._names, lambda name: self.scope([name])[name]),
            "ansible_check_mode": lambda: False,
            "ansible_play_name": lambda: play.name,
            **dict.fromkeys(_PLAY_HOSTS, lambda: list(fleet.hosts(play))),
        }
        found = {name: makers[name]() for name in names & makers.keys()}
        found |= folder_variables(self._item.task, fleet.checks.path)
        rest = names - found.keys() - self._facts.keys()
        needs_facts = any(name.startswith("ansible_") and not name.startswith(_NO_FACTS) for name in rest)
        gathered = fleet.facts(host, self._item) if needs_facts else {}
        return as_variables(gathered | self._facts) | found

    def _names(self) -> list[str]:
        declared = declared_variables(self._item.task, self._fleet.site, self._loaded)
        return [*{**declared, **self._facts, **self.scope([])}]

    def _of_host(self, name: str) -> Mapping[str, object]:
        host = LOGIN if name in LOGIN_NAMES else name
        if host != LOGIN and host not in self._fleet.group("all"):
            raise KeyError(name)
        other = self._on_host(host)

        def read(variable: str) -> object:
            if unmade := other._unmade.get(variable):
                self._unmade_elsewhere.append(unmade if host == self._host else f"{unmade} on {host}")
            return other.scope([variable])[variable]

        return _Lazy(lambda: [*other._values, *other._loaded], read)


_PLAY_HOSTS = ("ansible_play_batch", "ansible_play_hosts", "ansible_play_hosts_all", "play_hosts")


class _Lazy(Mapping[str, Any]):
    """Gives each value only when it is asked for."""

    def __init__(self, names: Callable[[], Sequence[str]], value: Callable[[str], object]) -> None:
        self._names, self._value = names, value

    def __getitem__(self, name: str) -> Any:
        return self._value(name)

    def __iter__(self) -> Iterator[str]:
        return iter(self._names())

    def __len__(self) -> int:
        return len(self._names())
