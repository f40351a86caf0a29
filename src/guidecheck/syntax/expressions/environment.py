"""Gives Jinja's sandbox Ansible's filters, tests and lookups, and Ansible's way with lists and undefined values."""

from collections.abc import Callable, ItemsView, Iterable, Iterator, KeysView, ValuesView
from contextlib import suppress
from datetime import UTC, datetime
from functools import wraps
from typing import Any, Self

from jinja2 import TemplateSyntaxError, nodes, pass_context
from jinja2.runtime import Context
from jinja2.visitor import NodeTransformer

from guidecheck.errors import suggest
from guidecheck.syntax.expressions.differences import collected
from guidecheck.syntax.expressions.filters import FILTERS
from guidecheck.syntax.expressions.from_collections import FROM_COLLECTIONS
from guidecheck.syntax.expressions.lookups import LOOKUPS, SEARCH_PATH, look_up
from guidecheck.syntax.expressions.tests import FILE_TESTS, KIND_TESTS, TESTS
from guidecheck.syntax.expressions.texts import VARS, Unquoted, meant
from guidecheck.syntax.sandbox import Missing, Sandbox, bounded, listed

#: A template may use `lookup` only if its variables have this key and value. A page's cannot, as it is no name.
MAY_LOOK_UP = {"may look up": object()}
_PREFIXES = ("ansible.builtin.", "ansible.legacy.")
_TAKE_UNDEFINED = ("d", "default", "mandatory", "ternary", "type_debug")
#: These filters take the name of a filter or a test, at this place among their arguments.
_NAMES_ANOTHER = {"map": 0, "select": 0, "reject": 0, "selectattr": 1, "rejectattr": 1}


class Shown(str):
    """Holds the text that a value is written as, together with the value."""

    value: object

    def __str__(self) -> Self:
        return self


@pass_context  # Or Jinja would write a constant as plain text.
def _shown(context: Context, value: object) -> Shown:
    value = _with_lists(bounded(value))
    text = Shown(value[:] if isinstance(value, str) else value)
    text.value = value
    return text


def _with_lists(value: object) -> object:
    if type(value) is dict:
        return {key: _with_lists(each) for key, each in value.items()}
    return [_with_lists(each) for each in value] if isinstance(value, list | tuple | range) else value


def _unrolled(value: Any) -> Any:
    """Return an iterator as a list. Left as it is, even an empty one would count as true."""
    return listed(value) if isinstance(value, Iterator | KeysView | ValuesView | ItemsView) else value


class _Missing(Missing):
    """Lets `a.b.c | default(1)` work though `a` is undefined."""

    __slots__ = ()

    def __getattr__(self, name: str) -> Self:
        if name.startswith("__"):
            raise AttributeError(name)
        return self

    def __getitem__(self, name: object) -> Self:  # type: ignore[override]
        return self


def _adapted(function: Callable[..., Any]) -> Callable[..., Any]:
    """Return a filter or a test that gives lists for iterators, and notes where `no` as text changes its answer."""

    def answer(args: Iterable[Any], kwargs: dict[str, Any]) -> Any:
        return _unrolled(function(*args, **kwargs))

    @wraps(function, updated=("__dict__",) * (not isinstance(function, type)))
    def call(*args: Any, **kwargs: Any) -> Any:
        found = answer(args, kwargs)
        for each in args:
            if isinstance(each, Unquoted):
                with suppress(Exception), collected():
                    if meant(found) == answer(map(meant, args), kwargs):
                        continue
                each.note()
        return found

    return call


def _passing_on(function: Callable[..., Any]) -> Callable[..., Any]:
    """Return a filter that hands an undefined value on, so that `missing | trim | default(1)` works."""

    @wraps(function)
    def call(*args: Any, **kwargs: Any) -> Any:
        missing = [each for each in args if isinstance(each, Missing)]
        return missing[0] if missing else function(*args, **kwargs)

    return call


def _strict(test: Callable[..., Any]) -> Callable[..., Any]:
    """Return a test that fails on an undefined value. To Jinja, `missing is not none` is true."""

    @wraps(test)
    def call(*args: Any, **kwargs: Any) -> Any:
        return test(*(str(each) if isinstance(each, Missing) else each for each in args), **kwargs)

    return call


@pass_context
def _look_up(context: Context, needed: object, *args: Any, **kwargs: Any) -> object:
    if not MAY_LOOK_UP.items() <= context.get_all().items():
        raise ValueError("only a checks file may use lookup")
    return look_up(context.get_all(), *args, **kwargs)


@pass_context
def _now(context: Context, _: None, utc: bool = False, fmt: str = "") -> object:
    moment = datetime.now(UTC).replace(tzinfo=None) if utc else datetime.now()
    return moment.strftime(fmt) if fmt else moment


def _short(name: str) -> str:
    return name.rpartition(".")[2] if name.startswith(_PREFIXES) else name


class _Functions(NodeTransformer):
    """Turns calls of Ansible's functions into filters, so that `query` and `now` stay free as names of variables."""

    def visit_Call(self, node: nodes.Call) -> nodes.Node:
        self.generic_visit(node)
        name = node.node.name if isinstance(node.node, nodes.Name) else ""
        if name == "now":
            return nodes.Filter(nodes.Const(None), "_now", node.args, node.kwargs, None, None, lineno=node.lineno)
        if name not in ("lookup", "query", "q"):
            return node
        first, *terms = node.args or [nodes.Const("")]
        if not isinstance(first, nodes.Const) or (kind := _short(str(first.value))) not in LOOKUPS:
            asked = (
                f"there is no lookup {first.value!r}" if isinstance(first, nodes.Const) else "a lookup must be named"
            )
            cure = f"None runs a command or contacts a host: use a task for that. There are {', '.join(LOOKUPS)}."
            raise UnknownName(asked, cure)
        # The variables that it will read are named here, for whoever asks which ones a template needs.
        names = [str(each.value) if isinstance(each, nodes.Const) else VARS for each in terms] if kind == "vars" else []
        names += [SEARCH_PATH] * kind.startswith("fi")
        needed = nodes.List([nodes.Name(each, "load") for each in names if each.isidentifier()])
        options = [*node.kwargs, *[nodes.Keyword("wantlist", nodes.Const(True))] * (name != "lookup")]
        return nodes.Filter(needed, "_look_up", [nodes.Const(kind), *terms], options, node.dyn_args, None)


class UnknownName(TemplateSyntaxError):
    """A template names a filter, a test or a lookup that there is not."""

    def __init__(self, cause: str, cure: str) -> None:
        super().__init__(cause, 1)
        self.cure = cure


class Expressions(Sandbox):
    intercepted_binops = Sandbox.intercepted_binops | {"-", "/", "//", "%"}

    def __init__(self) -> None:
        super().__init__()
        self.undefined, self.finalize = _Missing, _shown
        # Ansible's differences are noted as a template runs, so none of it may be worked out beforehand.
        self.optimized = False
        own = {name: each for name, each in self.filters.items() if name.startswith("_")}
        filters = {name: _adapted(each) for name, each in (self.filters | FILTERS).items() if name not in own}
        jinjas: dict[str, Any] = self.tests
        tests = {name: _adapted(_strict(each)) for name, each in (jinjas | TESTS | KIND_TESTS).items()}
        tests |= {name: jinjas[name] for name in ("defined", "undefined")}
        filters |= {name: _passing_on(each) for name, each in filters.items() if name not in _TAKE_UNDEFINED}
        self.filters = {prefix + name: filters[name] for name in filters for prefix in ("", *_PREFIXES)}
        self.filters |= {name: _adapted(each) for name, each in FROM_COLLECTIONS.items()}
        self.filters |= own | {"_look_up": _look_up, "_now": _now}
        self.tests = {prefix + name: tests[name] for name in tests for prefix in ("", *_PREFIXES)}

    def _parse(self, source: str, name: str | None, filename: str | None) -> nodes.Template:
        tree: nodes.Template = _Functions().visit(super()._parse(source, name, filename))
        tree.set_lineno(1).set_environment(self)
        # Jinja itself would wait until a branch is taken.
        for node in tree.find_all((nodes.Filter, nodes.Test)):
            self._check_name("filter" if isinstance(node, nodes.Filter) else "test", node.name)
            place = _NAMES_ANOTHER.get(_short(node.name), len(node.args))
            for other in node.args[place : place + 1]:
                if isinstance(other, nodes.Const):
                    self._check_name("filter" if _short(node.name) == "map" else "test", str(other.value))
        return tree

    def _check_name(self, kind: str, name: str) -> None:
        known = self.filters if kind == "filter" else self.tests
        if kind == "test" and _short(name) in FILE_TESTS:
            raise UnknownName(f"the test '{name}' would look at the machine that runs guidecheck", "Use `stat`.")
        if name not in known:
            names = (each for each in known if each[0] != "_" and "." not in each)
            raise UnknownName(f"No {kind} named '{name}'", suggest(name, names))

    def call(self, context: Context, function: Any, /, *args: Any, **kwargs: Any) -> Any:
        return _unrolled(super().call(context, function, *args, **kwargs))

    def call_binop(self, context: Context, operator: str, left: Any, right: Any) -> Any:
        if isinstance(left, int | float | Unquoted) and isinstance(right, int | float | Unquoted):
            left, right = meant(left), meant(right)
        return super().call_binop(context, operator, left, right)
