"""Tracks which tasks set which variables, and so which values are known before the login."""

from collections.abc import Iterable, Mapping
from contextlib import suppress

from guidecheck.plan.tasks.items import Frame, Number, TaskItem
from guidecheck.plan.tasks.variables import (
    declared_variables,
    folder_variables,
    names_defined,
    names_used,
    value_before_login,
)
from guidecheck.sites import Site, templates
from guidecheck.sites.checks import Checks, Task
from guidecheck.sites.checks.includes import NotFound, find_file, read_variables
from guidecheck.sites.checks.model import INCLUDES
from guidecheck.sites.templates import TemplateError

Turn = Mapping[str, object]
#: Stands among the variables' names for those that a task sets, and that are known only during the run.
ANY = "*"
#: The same for facts, which never take the place of another variable.
_FACTS = "*facts"
#: A task that uses one of these may read any variable.
_READ_ANY = {"hostvars", "lookup", "q", "query", "vars"}
_SET_FACTS = ("gather_facts", "getent", "package_facts", "service_facts", "setup")


class Providers:
    """Holds the items so far that set each variable. Given an include, it starts from what was known there."""

    def __init__(self, checks: Checks, site: Site, include: TaskItem | None = None) -> None:
        self._checks, self._site = checks, site
        self.by_name = dict(include.providers or {}) if include else {}
        #: What `include_vars` has read so far, as far as that is known beforehand.
        self.loaded = dict(include.loaded) if include else {}

    def add(self, item: TaskItem, names: Iterable[str]) -> None:
        """Note that the item sets these variables."""
        for name in names:
            self.by_name[name] = (*self.by_name.get(name, ()), item)

    def add_task(self, item: TaskItem, frame: Frame) -> None:
        """Note every variable that the item's task sets."""
        self.add(item, [*names_defined(item.task), *self._names_loaded(item.task, frame)])

    def dependencies(self, task: Task, frame: Frame) -> tuple[frozenset[str], tuple[Number, ...], tuple[Number, ...]]:
        """Return the variables that a task uses, the items that it needs, and those whose variables it may read."""
        declared = declared_variables(task, self._site)
        # Either value of a variable that `include_vars` may replace can be the one that counts.
        declared |= {name: [declared.get(name), value] for name, value in self.loaded.items()}
        uses = names_used(task, declared)
        needs = {each.number for name in uses - frame.bound.keys() for each in self._last_providers(name, task, frame)}
        may_be_facts = uses - declared.keys() - self.by_name.keys() - frame.bound.keys()
        sees = {each.number for each in self.by_name.get(_FACTS, ()) if may_be_facts}
        if uses & _READ_ANY or (uses and ANY in self.by_name):
            sees = {each.number for providers in self.by_name.values() for each in providers} - needs
        return frozenset(uses), tuple(sorted(needs)), tuple(sorted(sees))

    def before_login(self, value: object, task: Task, bound: Turn) -> object:
        """Return the value, filled in. Raises TemplateError if it needs anything that is known only during the run."""
        if not templates.names_in(value):
            return templates.value_of(value, {})
        declared = {
            name: each
            for name, each in declared_variables(task, self._site).items()
            if name in task.parameters or not (name in self.by_name or ANY in self.by_name)
        }
        folders = {
            name: each for name, each in folder_variables(task, self._checks.path).items() if name not in declared
        }
        return value_before_login(value, declared, {"site": self._site.name, **folders, **bound})

    def _names_loaded(self, task: Task, frame: Frame) -> list[str]:
        """Return the variables that a module sets by itself, as `include_vars` does."""
        if any(map(templates.has_template, names_defined(task))):
            return [ANY]
        if task.action != "include_vars":
            return [_FACTS] * (task.action in _SET_FACTS)
        # If the file cannot be found now, the task says so when it is run: its `when` may be false.
        with suppress(TemplateError, NotFound):
            name = self.before_login(file_of(task), task, frame.bound)
            values = read_variables(find_file(str(name), [task.source.path.parent, self._checks.path.parent], "vars"))
            if isinstance(task.arguments, Mapping) and "name" in task.arguments:
                values = {str(self.before_login(task.arguments["name"], task, frame.bound)): values}
            self.loaded |= {key: [self.loaded.get(key), each] for key, each in values.items()}
            return list(values)
        return [ANY]

    def _last_providers(self, name: str, task: Task, frame: Frame) -> Iterable[TaskItem]:
        """Yield the tasks that set a variable, back to the last that is run whenever this task is."""
        for other in reversed(self.by_name.get(name, ())):
            yield other
            around, own = other.frame, other.task
            may_be_left_out = bool(own.keywords.when or own.action in INCLUDES or other.enders)
            may_be_left_out |= own.keywords.loop is not None and name != own.keywords.register_as  # It may be empty.
            may_be_left_out |= own.keywords.delegate_facts
            may_be_left_out |= own.guards != task.guards[: len(own.guards)]
            is_around = around.within == frame.within[: len(around.within)]
            is_around &= all(any(gate is each for each in frame.gates) for gate in around.gates)
            if is_around and not may_be_left_out and own.play.hosts == task.play.hosts:
                return


def file_of(task: Task) -> str:
    """Return the file that an include names, as it is written."""
    return str(task.arguments.get("file", "") if isinstance(task.arguments, Mapping) else task.arguments)
