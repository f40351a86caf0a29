"""Works out which variables a task reads and sets, and fills in those that it reads."""

from collections.abc import Iterable, Mapping
from pathlib import Path

from guidecheck.sites import Site, templates
from guidecheck.sites.checks import Task
from guidecheck.sites.templates import TemplateError


def names_defined(task: Task) -> list[str]:
    """Return the variables that the task sets for later ones, by `set_fact` or `register`."""
    facts = list(task.arguments) if task.action == "set_fact" and isinstance(task.arguments, Mapping) else []
    return [*facts, *filter(None, [task.keywords.register_as])]


def declared_variables(task: Task, site: Site, loaded: Mapping[str, object] | None = None) -> dict[str, object]:
    """Return a task's variables, with those `loaded` by `include_vars`. A play's are defaults for every site."""
    return {**task.play.vars, **site.vars, **task.keywords.vars, **(loaded or {}), **task.parameters}


def folder_variables(task: Task, checks: Path) -> dict[str, object]:
    """Return Ansible's variables for where the checks file is, and for where a task's files are looked for."""
    folders = dict.fromkeys(str(path.absolute().parent) for path in (task.source.path, checks))
    return {"playbook_dir": str(checks.absolute().parent), "ansible_search_path": list(folders)}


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
    key = {"assert": "that", "debug": "var"}.get(task.action)
    that = task.arguments.get(key) if isinstance(task.arguments, Mapping) else None
    expressions = _names_in_expressions(that if isinstance(that, list) else [that])
    names = names_defined(task)  # That of a fact may be a template.
    return expressions | templates.names_in([names, task.arguments, task.keywords.environment])


def names_used(task: Task, declared: Mapping[str, object]) -> set[str]:
    keywords, control = task.keywords, task.keywords.loop_control
    own = [*keywords.failed_when, *keywords.changed_when, *keywords.until, *control.break_when]
    own += [figure.value for figure in keywords.figures if figure.value]
    # In these, the task's own `register` is its own result.
    names = with_dependencies(_names_in_expressions(own), declared) - {keywords.register_as}
    others = names_in_action(task) | _names_in_expressions([*task.guards, *keywords.when])
    others |= templates.names_in([keywords.loop, keywords.delegate_to, control.label, task.late])
    return names | with_dependencies(others, declared)


def with_dependencies(names: set[str], declared: Mapping[str, object]) -> set[str]:
    """Return these variables, and every other that their values use, directly or not."""
    while more := templates.names_in([declared[name] for name in names if name in declared]) - names:
        names = names | more
    return names


def _names_in_expressions(expressions: Iterable[object]) -> set[str]:
    return templates.names_in([templates.as_template(each) for each in expressions if isinstance(each, str)])


def value_before_login(value: object, declared: Mapping[str, object], known: Mapping[str, object]) -> object:
    """Return the value, filled in. Raises TemplateError if it needs anything that is known only on the site."""
    variables = scope(declared, known, names := templates.names_in(value))
    # `| default(...)` would hide that.
    if missing := with_dependencies(names, declared) - variables.keys():
        raise TemplateError(f"{missing.pop()} is not known yet")
    return templates.value_of(value, variables)
