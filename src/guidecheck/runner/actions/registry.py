"""Lists and builds the actions: ours, testinfra's resources, and those that other packages add."""

import re
from collections.abc import Mapping
from functools import cache
from importlib.metadata import EntryPoint, entry_points
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from guidecheck.errors import GuidecheckError, InputError
from guidecheck.files import line_of
from guidecheck.runner.actions.action import Action
from guidecheck.runner.actions.basic import Assert, Module, SetFact
from guidecheck.runner.actions.jobs import JobCheck
from guidecheck.runner.actions.modules import MODULES
from guidecheck.runner.actions.partition import PartitionCheck
from guidecheck.runner.actions.resources import RESOURCES, resource_action
from guidecheck.runner.actions.torch import Torch
from guidecheck.sites import templates, validate
from guidecheck.sites.checks import KEYWORDS, Checks, Task, read_checks
from guidecheck.sites.validation import Keys, every_fault

OWN: dict[str, type[Action]] = {
    "assert": Assert,
    "job": JobCheck,
    "module": Module,
    "partition": PartitionCheck,
    "set_fact": SetFact,
    "torch": Torch,
    **MODULES,
}


@cache
def _added() -> dict[str, EntryPoint]:
    taken = {*OWN, *RESOURCES, *KEYWORDS}
    return {point.name: point for point in entry_points(group="guidecheck.actions") if point.name not in taken}


def action_names() -> list[str]:
    return sorted({*OWN, *RESOURCES, *_added()})


def action_class(name: str) -> type[Action]:
    if name in OWN:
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


def load_checks(path: Path, sites: list[str]) -> Checks:
    """Read a checks file, and check those of its actions' keys that hold no template. Raises InputError."""

    def judge(name: str, arguments: Any, data: Any, at: Keys) -> list[InputError]:
        try:
            action = action_class(name)
        except GuidecheckError as error:
            return [InputError(path, line_of(data, at[:-1]), str(error))]
        try:
            action.model_validate(action.keys_of(arguments))
        except ValidationError as error:
            return every_fault(
                action, [each for each in error.errors() if not _must_wait(action, each)], data, path, at
            )
        return []

    return read_checks(path, sites, action_names(), judge)


def build(checks: Checks, task: Task, variables: Mapping[str, object]) -> Action:
    """Return the task's action, with its templates filled in."""
    action = action_class(task.action)
    values = action.keys_of(task.arguments)
    if isinstance(values, dict):
        values = {
            key: each if key in action.expressions else templates.value_of(each, variables)
            for key, each in values.items()
        }
    return validate(action, checks.data, checks.path, values=values, at=[*task.at, task.action])


def _must_wait(action: type[Action], fault: Mapping[str, Any]) -> bool:
    """Return whether the value at fault holds a template, and so can be judged only once that is filled in."""
    is_of_a_value = fault["type"] not in ("missing", "extra_forbidden") and bool(fault["loc"])
    return (
        is_of_a_value and fault["loc"][0] not in action.expressions and bool(re.search(r"\{[{%]", str(fault["input"])))
    )
