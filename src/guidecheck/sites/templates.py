"""Check and fill in the Jinja templates in the values of site files and checks files."""

import re
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from functools import cache, lru_cache
from graphlib import CycleError, TopologicalSorter
from typing import TYPE_CHECKING

from guidecheck.errors import GuidecheckError, SiteError
from guidecheck.regex import lazy_regex
from guidecheck.syntax.expressions import literals
from guidecheck.syntax.expressions.differences import collected, differs
from guidecheck.syntax.expressions.texts import OMIT, VARS, Unquoted, Written, is_truth_word, meant, truth

if TYPE_CHECKING:
    import jinja2

_ONE_EXPRESSION = lazy_regex(r"\{\{((?:(?!\{\{|\}\}).)*)\}\}", re.DOTALL)
_NO_TRUTH = "The condition `{}` gives neither true nor false, which Ansible 2.19 refuses. Compare it with something."


class TemplateError(GuidecheckError):
    """A template is malformed, or needs a variable that has no value."""


class UndefinedVariable(TemplateError):
    """A template needs a variable, or a part of one, that has no value."""


class _Bare(str):
    """Marks a template whose braces are ours. Its backslashes are Jinja's escapes, in Ansible too."""

    __slots__ = ()


class _Braced(str):
    """Marks a condition that its author put in braces. It may give another condition, which may read any variable."""

    __slots__ = ()


def render(text: str, variables: Mapping[str, object]) -> str:
    """Return the text with its templates filled in. Every variable that it reads must be defined."""
    if not has_template(text):
        return text
    with _explained(text):
        return "".join(_pieces(_source(text), variables))


def _source(text: str) -> str:
    return literals.with_regex_escapes(text[:], isinstance(text, _Bare))


def _pieces(source: str, variables: Mapping[str, object]) -> list[str]:
    from guidecheck.syntax.sandbox import check_size

    pieces, size = [], 0
    for piece in _compile(source).generate(variables):
        check_size(size := size + len(piece))
        pieces.append(piece)
    return pieces


def value_of(value: object, variables: Mapping[str, object]) -> object:
    """Return an author's value with its templates filled in once, at any depth.

    A text that prints one `{{ }}` and nothing else keeps that value's type. A key whose value is `omit` is left out.
    """
    return _map_texts(value, lambda text: _typed_value(text, variables))


def _map_texts(value: object, fill: Callable[[str], object]) -> object:
    if isinstance(value, Mapping):
        filled = ((key, _map_texts(item, fill)) for key, item in value.items())
        return {key: item for key, item in filled if item is not OMIT}
    if isinstance(value, list | tuple):
        return [each for item in value if (each := _map_texts(item, fill)) is not OMIT]
    return fill(value) if isinstance(value, str) else value


def _typed_value(text: str, variables: Mapping[str, object]) -> object:
    if not has_template(text):
        return text if isinstance(text, Written) else Written(text)
    from guidecheck.syntax.expressions.environment import MAY_LOOK_UP

    variables = {"omit": OMIT, **variables, **MAY_LOOK_UP}
    source = _source(text)
    ansibles = source if isinstance(text, _Bare) else literals.with_literal_backslashes(text[:])
    if ansibles != source and _attempt(ansibles, variables) != _attempt(source, variables):
        differs(rf"In {text.strip()}, \n and \\ are escapes here. Within braces, Ansible keeps each backslash.")
    with _explained(text):
        value = _value(source, variables)
    if "%}\n" in text.rstrip() and isinstance(value, str):
        differs("The newline after a `{% %}` is kept here, and dropped by Ansible. Write `-%}` to drop it.")
    return value


def _value(source: str, variables: Mapping[str, object]) -> object:
    pieces = _pieces(source, variables)
    values = [getattr(piece, "value", piece) for piece in pieces if hasattr(piece, "value") or piece.strip("\n")]
    if len(values) == 1 and (len(pieces) == 1 or not isinstance(meant(values[0]), str)):
        return values[0]
    for text in _texts_in(values):
        if isinstance(text, Unquoted):
            text.note()
    if pieces[1:] and pieces[-1] == "\n" and pieces[-2].endswith("\n") and source.endswith("}}\n"):
        pieces.pop()  # The value brought its own.
    return "".join(piece for piece in pieces if getattr(piece, "value", "") is not None)


def _attempt(source: str, variables: Mapping[str, object]) -> list[object]:
    """Return the template's value in a list, which is empty if it has none."""
    with suppress(TemplateError), collected(), _explained(source):
        return [_value(source, variables)]
    return []


def as_template(expression: str) -> str:
    """Return an expression, such as that of `when`, as a template. It may be written with or without the braces."""
    if is_in_braces(expression):
        return _Braced(expression.strip())
    return _Bare(f"{{{{ {literals.without_embedded_templates(expression)} }}}}")


def is_in_braces(expression: str) -> bool:
    return bool(_ONE_EXPRESSION.fullmatch(expression.strip()))


def evaluate(expression: str, variables: Mapping[str, object]) -> object:
    """Return the value of an expression. In braces, it may give another that an author wrote, whose value counts."""
    value = value_of(as_template(expression), variables)
    if is_in_braces(expression) and type(value) is Written:
        return value_of(as_template(value), _with_those_of(value, variables))
    return value


def _with_those_of(expression: str, variables: Mapping[str, object]) -> dict[str, object]:
    """Return the variables with those that another expression reads, which are taken from `vars`."""
    every = variables.get(VARS)
    wanted = names_in(as_template(expression)) - variables.keys()
    return {**variables, **{name: every[name] for name in wanted if isinstance(every, Mapping) and name in every}}


def holds(expression: str, variables: Mapping[str, object]) -> bool:
    """Return whether the expression is true."""
    value = value_of(as_template(expression), variables)
    if isinstance(value, str) and _ends_in_search(expression):
        differs(_NO_TRUTH.format(expression))
        return bool(value[:])  # That a search found `off` or `0` does not make it false.
    if is_in_braces(expression):
        given = value if isinstance(value, list) and value and all(isinstance(x, Written) for x in value) else [value]
        return all(_is_met(expression, each, variables) for each in given)
    return _is_true(expression, value)


def _is_met(expression: str, value: object, variables: Mapping[str, object]) -> bool:
    """Return whether the value of a condition in braces is true. A text is a condition in turn."""
    if not isinstance(value := meant(value), str) or is_truth_word(value):
        return _is_true(expression, value)
    if isinstance(value, Written):
        return holds(value, _with_those_of(value, variables))
    raise TemplateError(
        f"{expression!r} gives the text {value[:60]!r}, which is neither true nor false. Only a condition that stands "
        "whole in your files is evaluated. Leave out the braces, and compare the text with something."
    )


def _is_true(expression: str, value: object) -> bool:
    if callable(value):  # It would always count as true.
        raise TemplateError(f"{expression!r} is a function, not its answer. Add ( ) to call it.")
    if not isinstance(meant(value), bool):
        differs(_NO_TRUTH.format(expression))
    if isinstance(value, list) and value and all(isinstance(meant(each), bool) for each in value):
        return all(value)  # As when the list is written in YAML.
    return truth(value)


def _outermost(template: str) -> "jinja2.nodes.Expr":
    from jinja2 import nodes

    return next(_environment().parse(_source(template)).find_all(nodes.Expr))


def _ends_in_search(expression: str) -> bool:
    from jinja2 import nodes

    outermost = _outermost(as_template(expression))
    return isinstance(outermost, nodes.Filter) and outermost.name.rpartition(".")[2] == "regex_search"


def _may_give_text(template: str) -> bool:
    from jinja2 import nodes

    return not isinstance(_outermost(template), nodes.Compare | nodes.Test | nodes.Not)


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
            _compile(_source(text))


def has_template(text: str) -> bool:
    return "{{" in text or "{%" in text


def _texts_in(value: object) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, Mapping | list | tuple):
        for item in value.values() if isinstance(value, Mapping) else value:
            yield from _texts_in(item)


def _templates_in(value: object) -> Iterator[str]:
    return filter(has_template, _texts_in(value))


def names_in(value: object) -> set[str]:
    """Return the names of the variables that the templates in a value read."""
    names: set[str] = set()
    for text in _templates_in(value):
        with _explained(text):
            names |= _names(_source(text))
            if isinstance(text, _Braced) and _may_give_text(text):
                names.add(VARS)
    return names - {"omit"}


@lru_cache(maxsize=4096)
def _names(source: str) -> frozenset[str]:
    from jinja2.meta import find_undeclared_variables

    return frozenset(find_undeclared_variables(_environment().parse(source)))


@cache
def _environment() -> "jinja2.Environment":
    # Imported here: Jinja is slow to load, and many sites have no template.
    from guidecheck.syntax.expressions.environment import Expressions

    return Expressions()


@lru_cache(maxsize=512)
def _compile(text: str) -> "jinja2.Template":
    return _environment().from_string(text)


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
        cure = getattr(error, "cure", cure)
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
