"""Turns a checks file into test items for a site."""

import re
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass

from guidecheck.errors import InputError
from guidecheck.files import line_of
from guidecheck.plan.digest import task_digest
from guidecheck.sites import Site, templates
from guidecheck.sites.checks import LONGEST_LOOP, Checks, Task
from guidecheck.sites.templates import TemplateError


@dataclass(frozen=True)
class TaskItem:
    name: str
    #: The task's place among those that the site has in this file.
    number: int
    task: Task
    #: The places of the earlier tasks whose results it uses.
    needs: tuple[int, ...]
    #: For one iteration of a loop that is known beforehand, its item.
    loop_item: tuple[object] | None = None
    digest: str = ""


def plan_checks(checks: Checks, site: Site) -> list[TaskItem]:
    """Return an item for each of the site's tasks, or for each iteration of a known loop. Raises InputError."""
    items: list[TaskItem] = []
    providers: dict[str, list[int]] = {}
    names: dict[str, int] = {}
    tasks = [task for task in checks.tasks if not task.play.sites or {site.name, "all"} & set(task.play.sites)]
    for number, task in enumerate(tasks):
        used = names_used(task, site)
        needs = tuple(sorted({place for name in used for place in providers.get(name, ())}))
        declared = {name: value for name, value in declared_variables(task, site).items() if name not in providers}
        digest = task_digest(task)
        for loop_item in _loop_items(checks, task, declared, site):
            name = _unique(_name(task, declared, site, loop_item), names)
            items.append(TaskItem(name, number, task, needs, loop_item, digest))
        for name in _names_defined(task):
            # A task that may be skipped leaves the earlier value in place.
            providers[name] = [*(providers.get(name, ()) if task.keywords.when else ()), number]
    return items


def _names_defined(task: Task) -> list[str]:
    """Return the variables that the task sets for later ones, by `set_fact` or `register`."""
    facts = list(task.arguments) if task.action == "set_fact" and isinstance(task.arguments, Mapping) else []
    return [*facts, *filter(None, [task.keywords.register_as])]


def declared_variables(task: Task, site: Site) -> dict[str, object]:
    """Return a task's variables. A site's own win over a play's, which are defaults for every site."""
    return {**task.play.vars, **site.vars, **task.keywords.vars}


def scope(declared: Mapping[str, object], known: Mapping[str, object], wanted: Iterable[str]) -> dict[str, object]:
    """Return `known` with the `declared` variables that `wanted` leads to. `known` is never read as a template."""
    values = dict(known)

    def add(name: str, path: tuple[str, ...]) -> None:
        if name in path:
            raise TemplateError(f"a variable is defined by itself ({' -> '.join([*path, name])}).")
        if name in declared and name not in values:
            for other in templates.names_in(declared[name]):
                add(other, (*path, name))
            values[name] = templates.value_of(declared[name], values)

    for name in wanted:
        add(name, ())
    return values


def names_in_action(task: Task) -> set[str]:
    that = task.arguments.get("that") if task.action == "assert" and isinstance(task.arguments, Mapping) else None
    expressions = _names_in_expressions(that if isinstance(that, list) else [that])
    return expressions | templates.names_in([task.arguments, task.keywords.environment])


def names_used(task: Task, site: Site) -> set[str]:
    keywords, declared = task.keywords, declared_variables(task, site)
    own = [*keywords.failed_when, *keywords.until, keywords.metric.value if keywords.metric else None]
    # In failed_when and until, the task's own `register` is its own result.
    names = _with_dependencies(_names_in_expressions(own), declared) - {keywords.register_as}
    others = names_in_action(task) | _names_in_expressions(keywords.when) | templates.names_in(keywords.loop)
    return names | _with_dependencies(others, declared)


def _with_dependencies(names: set[str], declared: Mapping[str, object]) -> set[str]:
    """Return these variables, and every other that their values use, directly or not."""
    while more := templates.names_in([declared[name] for name in names if name in declared]) - names:
        names = names | more
    return names


def _names_in_expressions(expressions: Iterable[object]) -> set[str]:
    return templates.names_in([templates.as_template(each) for each in expressions if isinstance(each, str)])


def _value_before_login(value: object, declared: Mapping[str, object], known: Mapping[str, object]) -> object:
    """Return the value, filled in. Raises TemplateError if it needs anything that is known only on the site."""
    variables = scope(declared, known, names := templates.names_in(value))
    # `| default(...)` would hide that.
    if missing := _with_dependencies(names, declared) - variables.keys():
        raise TemplateError(f"{missing.pop()} is not known yet")
    return templates.value_of(value, variables)


def _loop_items(checks: Checks, task: Task, declared: Mapping[str, object], site: Site) -> list[tuple[object] | None]:
    with suppress(TemplateError):
        if task.keywords.loop is not None:
            values = _value_before_login(task.keywords.loop, declared, {"site": site.name})
            if fault := loop_fault(values):
                raise InputError(checks.path, line_of(checks.data, [*task.at, "loop"]), fault)
            assert isinstance(values, list)
            return [(loop_item,) for loop_item in values] or [None]
    return [None]


def loop_fault(values: object) -> str:
    if not isinstance(values, list):
        return f"`loop` should give a list, not {str(values)[:60]!r}."
    return f"A loop may have {LONGEST_LOOP:,} turns at most. Split it." if len(values) > LONGEST_LOOP else ""


def _name(task: Task, declared: Mapping[str, object], site: Site, loop_item: tuple[object] | None) -> str:
    name = task.keywords.name or task.action
    if loop_item and "item" not in templates.names_in(name):
        name += " {{ item }}"
    with suppress(TemplateError):
        name = str(
            _value_before_login(name, declared, {"site": site.name, **({"item": loop_item[0]} if loop_item else {})})
        )
    return re.sub(r"[^\w.]+", "-", name.lower())[:80].strip("-.") or task.action


def _unique(name: str, taken: dict[str, int]) -> str:
    """Return the name, numbered if it is taken. `taken` holds each name so far, with the last number put after it."""
    unique = name
    while unique in taken:
        taken[name] += 1
        unique = f"{name}-{taken[name]}"
    taken[unique] = 1
    return unique
