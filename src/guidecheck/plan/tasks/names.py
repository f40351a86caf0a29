"""Names the items of a checks file, for their node ids."""

import re
from collections.abc import Mapping
from contextlib import suppress

from guidecheck.plan.tasks.items import Frame
from guidecheck.plan.tasks.providers import Providers, Turn
from guidecheck.sites import templates
from guidecheck.sites.checks import Task
from guidecheck.sites.templates import TemplateError


class ItemNames:
    """Gives each item a name of its own, with the values that are known before the login filled in."""

    def __init__(self, providers: Providers) -> None:
        self._providers = providers
        self._taken: dict[str, int] = {}

    def label(self, task: Task, frame: Frame, turn: Turn) -> str:
        """Return the words that stand for one turn of the task's loop."""
        control = task.keywords.loop_control
        if control.label is not None:
            with suppress(TemplateError):
                return str(self._providers.before_login(control.label, task, {**frame.bound, **turn}))
            return ""
        item = turn[control.loop_var]
        return str(item["key"] if task.lookup == "dict" and isinstance(item, Mapping) else item)

    def name(self, task: Task, frame: Frame, turn: Turn | None) -> str:
        """Return a name for the task, or for one turn of it, that no earlier item has."""
        name = task.keywords.name or task.action
        if not task.is_hidden:
            own = [(task.keywords.loop_control.loop_var, self.label(task, frame, turn))] if turn else []
            labels = [label for variable, label in (*frame.labels, *own) if variable not in templates.names_in(name)]
            try:
                name = " ".join(
                    [str(self._providers.before_login(name, task, {**frame.bound, **(turn or {})})), *labels]
                )
            except TemplateError:
                name += " item" * bool(own and labels)
        return _unique(re.sub(r"[^\w.]+", "-", name.lower())[:80].strip("-.") or task.action, self._taken)


def _unique(name: str, taken: dict[str, int]) -> str:
    """Return the name, numbered if it is taken. `taken` holds each name so far, with the last number put after it."""
    unique = name
    while unique in taken:
        taken[name] += 1
        unique = f"{name}-{taken[name]}"
    taken[unique] = 1
    return unique
