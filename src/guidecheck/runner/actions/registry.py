"""Lists and builds the actions: ours, testinfra's resources, and those that other packages add."""

import re
from collections.abc import Collection, Mapping
from contextlib import suppress
from functools import cache
from importlib.metadata import EntryPoint, entry_points
from pathlib import Path
from typing import Any, cast

from pydantic import ValidationError

from guidecheck.errors import GuidecheckError, InputError
from guidecheck.runner.actions.action import Action
from guidecheck.runner.actions.basic import Assert, Module, SetFact
from guidecheck.runner.actions.flow import FLOW
from guidecheck.runner.actions.jobs import JobCheck
from guidecheck.runner.actions.library.every_module import EveryModule
from guidecheck.runner.actions.library.node_size import NodeSize
from guidecheck.runner.actions.modules import MODULES
from guidecheck.runner.actions.partition import PartitionCheck
from guidecheck.runner.actions.resources import RESOURCES, resource_action
from guidecheck.runner.actions.torch import Torch
from guidecheck.sites import templates, validate
from guidecheck.sites.checks import KEYWORDS, Checks, Source, Task
from guidecheck.sites.validation import Keys, every_fault

OWN: dict[str, type[Action]] = {
    "assert": Assert,
    "every_module": EveryModule,
    "job": JobCheck,
    "module": Module,
    "node_size": NodeSize,
    "partition": PartitionCheck,
    "set_fact": SetFact,
    "torch": Torch,
    **FLOW,
    **MODULES,
}


@cache
def _added() -> dict[str, EntryPoint]:
    # A package may have had a `find` or a `ping` before we did.
    taken = {*OWN, *RESOURCES, *KEYWORDS} - (MODULES.keys() - {"shell"})
    return {point.name: point for point in entry_points(group="guidecheck.actions") if point.name not in taken}


def action_names() -> list[str]:
    return sorted({*OWN, *RESOURCES, *_added()})


def action_class(name: str) -> type[Action]:
    if name in OWN and name not in _added():
        return OWN[name]
    if name in RESOURCES:
        return resource_action(name)
    point = _added()[name]
    try:
        found = point.load()
    except Exception as error:
        raise GuidecheckError(f"the action '{name}' cannot be loaded from {point.value}: {error!r}") from None
    if not (isinstance(found, type) and issubclass(found, Action)):
        raise GuidecheckError(f"the action '{name}', {point.value}, is no subclass of guidecheck.runner.actions.Action")
    return found


class _Actions:
    """Checks those of an action's keys that hold no template."""

    def __init__(self) -> None:
        self.names: Collection[str] = action_names()

    def keys_of(self, name: str, arguments: Any) -> Any:
        with suppress(GuidecheckError):
            return action_class(name).keys_of(arguments)
        return arguments

    def faults(self, name: str, arguments: Any, source: Source, at: Keys) -> list[InputError]:
        try:
            action = action_class(name)
        except GuidecheckError as error:
            return [source.error(at[:-1], str(error))]
        try:
            keys = action.keys_of(arguments)
            if action is SetFact and isinstance(keys, dict):
                templates.check(list(keys))
                keys = {"later" if templates.has_template(key) else key: each for key, each in keys.items()}
            action.model_validate(keys)
        except templates.TemplateError as error:
            return [source.error(at, str(error))]
        except ValidationError as error:
            faults = [each for each in error.errors() if not _must_wait(action, each)]
            return every_fault(action, faults, source.data, source.path, at)
        return []


class _AnyName(frozenset[str]):
    def __contains__(self, name: object) -> bool:
        return True


class _AnyActions(_Actions):
    """Takes any unknown name for the action of a package that is not installed here."""

    def __init__(self) -> None:
        self._known = action_names()
        self.names = _AnyName(self._known)

    def keys_of(self, name: str, arguments: Any) -> Any:
        return super().keys_of(name, arguments) if name in self._known else arguments

    def faults(self, name: str, arguments: Any, source: Source, at: Keys) -> list[InputError]:
        return []


def outline_checks(path: Path, sites: list[str]) -> Checks:
    """Read a checks file only to list its tasks, for which their actions need not be installed. Raises InputError."""
    return Checks(path, sites, _AnyActions())


def load_checks(path: Path, sites: list[str]) -> Checks:
    """Read a checks file. Raises an InputError that lists all of its mistakes."""
    return Checks(path, sites, _Actions())


def build(task: Task, variables: Mapping[str, object]) -> Action:
    """Return the task's action, with its templates filled in."""
    action = action_class(task.action)
    values = action.keys_of(task.arguments)
    if isinstance(values, dict):
        filled = templates.value_of({key: values[key] for key in values if key not in action.expressions}, variables)
        if action is SetFact:
            filled = {templates.render(key, variables): each for key, each in cast("dict[str, Any]", filled).items()}
        values = {key: values[key] for key in action.expressions if key in values} | cast("dict[str, Any]", filled)
    return validate(action, task.source.data, task.source.path, values=values, at=[*task.at, task.action])


def _must_wait(action: type[Action], fault: Mapping[str, Any]) -> bool:
    """Return whether the value at fault holds a template, and so can be judged only once that is filled in."""
    is_of_a_value = fault["type"] not in ("missing", "extra_forbidden") and bool(fault["loc"])
    return (
        is_of_a_value and fault["loc"][0] not in action.expressions and bool(re.search(r"\{[{%]", str(fault["input"])))
    )
