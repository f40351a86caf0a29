"""Check and fill in the Jinja templates in the values of site files and checks files."""

import re
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from functools import cache, lru_cache
from graphlib import CycleError, TopologicalSorter
from typing import TYPE_CHECKING

from guidecheck.errors import GuidecheckError, SiteError, suggest
from guidecheck.syntax import filters

if TYPE_CHECKING:
    import jinja2

_ONE_EXPRESSION = re.compile(r"\{\{((?:(?!\{\{|\}\}).)*)\}\}", re.DOTALL)


class TemplateError(GuidecheckError):
    """A template is malformed, or needs a variable that has no value."""


class UndefinedVariable(TemplateError):
    """A template needs a variable, or a part of one, that has no value."""


def render(text: str, variables: Mapping[str, object]) -> str:
    """Return the text with its templates filled in. Every variable that it reads must be defined."""
    if not has_template(text):
        return text
    from guidecheck.syntax.sandbox import check_size

    with _explained(text):
        pieces, size = [], 0
        for piece in _compile(text).generate(variables):
            check_size(size := size + len(piece))
            pieces.append(piece)
        return "".join(pieces)


def value_of(value: object, variables: Mapping[str, object]) -> object:
    """Return the value with its templates filled in once, at any depth. A text that is one `{{ }}` keeps its type."""
    return _map_texts(value, lambda text: _typed_value(text, variables))


def _map_texts(value: object, fill: Callable[[str], object]) -> object:
    if isinstance(value, Mapping):
        return {key: _map_texts(item, fill) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_map_texts(item, fill) for item in value]
    return fill(value) if isinstance(value, str) else value


def _typed_value(value: str, variables: Mapping[str, object]) -> object:
    if not (whole := _ONE_EXPRESSION.fullmatch(value)):
        return render(value, variables)
    with _explained(value):
        result = _expression(whole[1])(variables)
        result = list(result) if isinstance(result, Iterator | range) else result
        repr(result)  # Raises if any part of it is undefined.
        return result


def as_template(expression: str) -> str:
    """Return an expression, such as that of `when`, as a template. It may be written with or without the braces."""
    return expression.strip() if _ONE_EXPRESSION.fullmatch(expression.strip()) else f"{{{{ {expression} }}}}"


def evaluate(expression: str, variables: Mapping[str, object]) -> object:
    """Return the value of an expression."""
    return value_of(as_template(expression), variables)


def holds(expression: str, variables: Mapping[str, object]) -> bool:
    """Return whether the expression is true."""
    value = value_of(as_template(expression), variables)
    if callable(value):  # It would always count as true.
        raise TemplateError(f"{expression!r} is a function, not its answer. Add ( ) to call it.")
    if isinstance(value, list) and value and all(isinstance(each, bool) for each in value):
        return all(value)  # As when the list is written in YAML.
    # That a search found `off` or `0` does not make it false.
    return filters.truth(value) or (bool(value) and _ends_in_search(expression))


def _ends_in_search(expression: str) -> bool:
    from jinja2 import nodes

    outermost = next(_environment().parse(as_template(expression)).find_all(nodes.Expr))
    return isinstance(outermost, nodes.Filter) and outermost.name == "regex_search"


def resolve(variables: Mapping[str, object]) -> dict[str, object]:
    """Return the variables, with those that use other variables filled in."""
    needs = {name: names_in(value) & variables.keys() for name, value in variables.items()}
    resolved = dict(variables)
    try:
        for name in TopologicalSorter(needs).static_order():
            resolved[name] = _map_texts(variables[name], lambda text: render(text, resolved))
    except CycleError as error:
        circle = " -> ".join(reversed(error.args[1]))
        raise TemplateError(f"a variable is defined by itself ({circle}). Give one of them a plain value.") from None
    return resolved


def check(value: object, is_expression: bool = False) -> None:
    """Raise TemplateError if any text in the value is a malformed template."""
    for text in _templates_in(value):
        with _explained(text, is_expression):
            _compile(text)


def has_template(text: str) -> bool:
    return "{{" in text or "{%" in text


def _templates_in(value: object) -> Iterator[str]:
    if isinstance(value, str) and has_template(value):
        yield value
    elif isinstance(value, Mapping | list | tuple):
        for item in value.values() if isinstance(value, Mapping) else value:
            yield from _templates_in(item)


def names_in(value: object) -> set[str]:
    """Return the names of the variables that the templates in a value read."""
    names: set[str] = set()
    for text in _templates_in(value):
        from jinja2.meta import find_undeclared_variables

        with _explained(text):
            names |= find_undeclared_variables(_environment().parse(text))
    return names


@cache
def _environment() -> "jinja2.Environment":
    # Imported here: Jinja is slow to load, and many sites have no template.
    from guidecheck.syntax.sandbox import Sandbox

    return Sandbox()


@lru_cache(maxsize=512)
def _compile(text: str) -> "jinja2.Template":
    return _environment().from_string(text)


@lru_cache(maxsize=512)
def _expression(text: str) -> Callable[[Mapping[str, object]], object]:
    return _environment().compile_expression(text, undefined_to_none=False)


@contextmanager
def _explained(text: str, is_expression: bool = False) -> Iterator[None]:
    import jinja2

    from guidecheck.syntax.sandbox import turns

    turns.set(0)
    try:
        yield
    except jinja2.TemplateSyntaxError as error:
        cause = (error.message or "").rstrip(".")
        cure = "" if is_expression else "For a literal {{ write {{ '{{' }}."
        if unknown := re.fullmatch(r"No (filter|test) named '(.*)'", cause):
            known = _environment().filters if unknown[1] == "filter" else _environment().tests
            cure = suggest(unknown[2], (name for name in known if not name.startswith("_")))
        raise TemplateError(f"bad template {text!r} ({cause}). {cure}".strip()) from None
    except SiteError:
        raise  # A value could not be had from the site. The template is not at fault.
    except RecursionError:
        raise TemplateError(f"the template {text[:200]!r} is nested too deeply, or calls itself without end.") from None
    except Exception as error:  # an expression can raise anything: 1 / 0, "a" + 1
        name = str(error).removesuffix(" is undefined").strip("'")
        if isinstance(error, jinja2.UndefinedError) and name.isidentifier():
            raise UndefinedVariable(
                f"the variable '{name}' has no value, and {text!r} needs it. "
                f"Set it under vars in the site file or checks/local.yml, or with --site-var {name}=VALUE."
            ) from None
        kind = UndefinedVariable if isinstance(error, jinja2.UndefinedError) else TemplateError
        raise kind(f"the template {text!r} cannot be filled in: {error}.") from None
