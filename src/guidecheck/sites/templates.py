"""Jinja templates in the values of site and checks files."""

import shlex
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from functools import cache, lru_cache
from graphlib import CycleError, TopologicalSorter
from typing import TYPE_CHECKING

from guidecheck.errors import GuidecheckError

if TYPE_CHECKING:
    import jinja2


class TemplateError(GuidecheckError):
    """A template is malformed, or needs a variable that has no value."""


def render(text: str, variables: Mapping[str, object]) -> str:
    """The text with its templates filled in. Every variable that it reads must be defined."""
    if not _has_template(text):
        return text
    with _explained(text):
        return _compile(text).render(variables)


def resolve(variables: Mapping[str, object]) -> dict[str, object]:
    """The variables, with those that use other variables filled in."""
    needs = {name: _names_in(value) & variables.keys() for name, value in variables.items()}
    resolved = dict(variables)
    try:
        for name in TopologicalSorter(needs).static_order():
            resolved[name] = _render_all(variables[name], resolved)
    except CycleError as error:
        circle = " -> ".join(reversed(error.args[1]))
        raise TemplateError(f"a variable is defined by itself ({circle}). Give one of them a plain value.") from None
    return resolved


def check(value: object) -> None:
    """Raises TemplateError if any text in the value is a malformed template."""
    for text in _templates_in(value):
        with _explained(text):
            _compile(text)


def _has_template(text: str) -> bool:
    return "{{" in text or "{%" in text


def _templates_in(value: object) -> Iterator[str]:
    if isinstance(value, str) and _has_template(value):
        yield value
    elif isinstance(value, Mapping | list | tuple):
        for item in value.values() if isinstance(value, Mapping) else value:
            yield from _templates_in(item)


def _names_in(value: object) -> set[str]:
    names: set[str] = set()
    for text in _templates_in(value):
        from jinja2.meta import find_undeclared_variables

        with _explained(text):
            names |= find_undeclared_variables(_environment().parse(text))
    return names


def _render_all(value: object, variables: Mapping[str, object]) -> object:
    if isinstance(value, Mapping):
        return {key: _render_all(item, variables) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_render_all(item, variables) for item in value]
    return render(value, variables) if isinstance(value, str) else value


@cache
def _environment() -> "jinja2.Environment":
    # Imported here: Jinja is slow to load, and many sites have no template.
    from jinja2 import StrictUndefined
    from jinja2.sandbox import ImmutableSandboxedEnvironment

    class Undefined(StrictUndefined):
        __repr__ = StrictUndefined._fail_with_undefined_error  # or `{{ [missing] }}` would print a word

    # Jinja's comments are turned off, because `{#` is also in the shell's `${#array[@]}`.
    environment = ImmutableSandboxedEnvironment(
        undefined=Undefined, keep_trailing_newline=True, comment_start_string="\0#"
    )
    environment.filters["quote"] = lambda value: shlex.quote(str(value))
    return environment


@lru_cache(maxsize=512)
def _compile(text: str) -> "jinja2.Template":
    return _environment().from_string(text)


@contextmanager
def _explained(text: str) -> Iterator[None]:
    import jinja2

    try:
        yield
    except jinja2.TemplateSyntaxError as error:
        cause = (error.message or "").rstrip(".")
        raise TemplateError(f"bad template {text!r} ({cause}). For a literal {{{{ write {{{{ '{{{{' }}}}.") from None
    except Exception as error:  # an expression can raise anything: 1 / 0, "a" + 1
        name = str(error).removesuffix(" is undefined").strip("'")
        if isinstance(error, jinja2.UndefinedError) and name.isidentifier():
            raise TemplateError(
                f"the variable '{name}' has no value, and {text!r} needs it. "
                f"Set it under vars in the site file or checks/local.yml, or with --site-var {name}=VALUE."
            ) from None
        raise TemplateError(f"the template {text!r} cannot be filled in: {error}.") from None
