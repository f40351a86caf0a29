"""Run one tag of a page in Jinja's sandbox. Whatever goes wrong in it raises Unresolved.

A page may come from a stranger's pull request, so it gets less than a site file's template does. It has only the
filters and methods that are listed here, none of which can take long, and its tags share one budget.
"""

import time
from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from datetime import date
from functools import lru_cache, wraps
from typing import Any

from jinja2 import Environment, Template, Undefined, nodes, pass_context
from jinja2.exceptions import UndefinedError
from jinja2.runtime import Context, LoopContext
from jinja2.sandbox import safe_range
from jinja2.utils import Namespace, missing
from jinja2.visitor import NodeTransformer

from guidecheck.pages.macros.unknown import UNKNOWN, Partial
from guidecheck.pages.markup.includes import Unresolved
from guidecheck.regex import lazy_regex
from guidecheck.syntax.sandbox import Sandbox, bounded, check_size, turns

MAX_SECONDS = 5  # of processor time, for one page
MAX_HANDLED = 50_000_000  # characters and items, of all the values that one page's expressions use
MAX_TAG = 50_000  # characters

FILTERS = (
    *("abs", "batch", "capitalize", "count", "d", "default", "dictsort", "e", "escape", "first", "float", "format"),
    *("groupby", "indent", "int", "items", "join", "last", "length", "list", "lower", "map", "max", "min", "reject"),
    *("rejectattr", "replace", "reverse", "round", "safe", "select", "selectattr", "sort", "string", "title", "trim"),
    *("truncate", "unique", "upper"),
)
_ATTRIBUTES: dict[type, tuple[str, ...]] = {
    str: (
        *("capitalize", "count", "endswith", "find", "isdigit", "join", "lower", "lstrip", "partition"),
        *("removeprefix", "removesuffix", "replace", "rpartition", "rsplit", "rstrip", "split", "splitlines"),
        *("startswith", "strip", "title", "upper"),
    ),
    dict: ("get", "items", "keys", "values"),
    list: ("count", "index"),
    tuple: ("grouper", "list"),  # of what `groupby` gives
    date: ("day", "month", "year"),
    Partial: ("get",),
    LoopContext: ("first", "index", "index0", "last", "length", "nextitem", "previtem", "revindex", "revindex0"),
}
_NOT_TESTS = ("filter", "test")  # they ask what the build has
_TAKE_A_WIDTH = ("batch", "indent", "round")
_WIDE = lazy_regex(r"\*|\d{3}")  # in a format
_OBJECT = lazy_regex(r" at 0x[0-9a-f]+>")


@dataclass
class TagBudget:
    """Hold the time and data that a page's tags may still use. Once either is spent, no more tags are resolved."""

    deadline: float
    left: int = MAX_HANDLED

    @property
    def is_spent(self) -> bool:
        return self.left < 0 or time.thread_time() > self.deadline


_budget: ContextVar[TagBudget] = ContextVar("budget")


@contextmanager
def metered() -> Iterator[TagBudget]:
    """Give a new budget to the tags that are run inside."""
    counted, budgeted = turns.set(0), _budget.set(TagBudget(time.thread_time() + MAX_SECONDS))
    try:
        yield _budget.get()
    finally:
        turns.reset(counted)
        _budget.reset(budgeted)


def _length(value: Any) -> int:
    return len(value) if isinstance(value, str | list | tuple | dict | range) else 1


def _spend(value: Any) -> Any:
    """Return a value that an expression uses, if it is known and the budget allows for it."""
    budget = _budget.get()
    budget.left -= _length(value)
    if budget.is_spent or value is UNKNOWN or (isinstance(value, int) and value.bit_length() > 64):
        raise Unresolved
    return value


def _check_call(name: str, values: list[Any]) -> None:
    """Refuse a call that may take long. At worst, its time or its result is the product of two arguments' lengths."""
    lengths = [_length(_spend(each)) for each in values]
    if name in _TAKE_A_WIDTH:
        widths = [abs(each) for each in values[1:] if isinstance(each, int | float)]
        if any(each > 100 for each in widths):
            raise Unresolved
        lengths += map(int, widths)
    if name in ("divisibleby", "even", "odd") and isinstance(values[0], str):  # their `%` would format it
        raise Unresolved
    if name == "format":
        form, *arguments = values
        if (
            not isinstance(form, str)
            or _WIDE.search(form)
            or not all(isinstance(x, str | int | float) for x in arguments)
        ):
            raise Unresolved
    # These take a list for its text, which may be far longer than the list.
    texts = values[2:] if name == "join" else values if name in ("replace", "trim") else ()
    if any(isinstance(each, Collection) and not isinstance(each, str) for each in texts):
        raise Unresolved
    *_, second, first = sorted([1, 1, *lengths])
    check_size(first * second)


def _checked(name: str, function: Callable[..., Any]) -> Callable[..., Any]:
    """Wrap a filter or a test. This also covers its use through `map` and `select`."""

    @wraps(function)
    def checked(*values: Any, **more: Any) -> Any:
        if name == "join":  # it is handed a context, and then items that may have no length yet
            values = (values[0], list(values[1]), *values[2:])
        _check_call(name, [*values, *more.values()])
        return _spend(bounded(function(*values, **more)))

    return checked


class Missing(Undefined):
    """Stand for a key that known data lacks. It is false, as in the build, but it is never printed.

    A name that is missing is another matter, since the build may define it. Even `default` must not see that one.
    """

    def __init__(
        self, hint: str | None = None, obj: Any = missing, name: str | None = None, exc: Any = UndefinedError
    ) -> None:
        if (hint is None and obj is missing) or exc is not UndefinedError:
            raise Unresolved
        super().__init__(hint, obj, name, exc)

    __str__ = __repr__ = Undefined._fail_with_undefined_error


class _Namespace(Namespace):
    def __repr__(self) -> str:
        raise Unresolved  # its size is not counted


GLOBALS = {"range": safe_range, "dict": dict, "namespace": _Namespace}


class _PageSandbox(Sandbox):
    """Run a page's tags without guidecheck's own filters and tests: the build may have others of the same names."""

    intercepted_binops = Sandbox.intercepted_binops | {"%"}

    def __init__(self) -> None:
        super().__init__()
        self.undefined, self.optimized = Missing, False
        jinjas: Any = Environment()
        guards = {name: each for name, each in self.filters.items() if name.startswith("_")}
        self.filters = {name: _checked(name, jinjas.filters[name]) for name in FILTERS} | guards
        self.filters["_spend"] = pass_context(lambda _, value: _spend(value))
        self.tests = {name: _checked(name, x) for name, x in jinjas.tests.items() if name not in _NOT_TESTS}

    def is_safe_attribute(self, obj: Any, attr: str, value: Any) -> bool:
        if isinstance(obj, Namespace):
            return not attr.startswith("_")
        return any(isinstance(obj, kind) and attr in names for kind, names in _ATTRIBUTES.items())

    def wrap_str_format(self, value: Any) -> None:
        """Leave `str.format` to `is_safe_attribute`, which refuses it."""

    def getattr(self, obj: Any, attribute: str) -> Any:
        return _spend(super().getattr(obj, attribute))

    def getitem(self, obj: Any, argument: Any) -> Any:
        return _spend(super().getitem(obj, argument))

    def call(self, context: Context, function: Any, /, *args: Any, **kwargs: Any) -> Any:
        name = getattr(function, "__name__", "")
        if name == "join":
            args = tuple(map(list, args))
        _check_call(name, [getattr(function, "__self__", None), *args, *kwargs.values()])
        return super().call(context, function, *args, **kwargs)

    def call_binop(self, context: Context, operator: str, left: Any, right: Any) -> Any:
        if operator == "%" and isinstance(left, str):
            _check_call("format", [left, *(right if isinstance(right, tuple) else [right])])
        return super().call_binop(context, operator, left, right)


class _Spending(NodeTransformer):
    """Rewrite an expression so that the value of each of its parts passes through `_spend`."""

    def generic_visit(self, node: nodes.Node, *args: Any, **kwargs: Any) -> nodes.Node:
        node = super().generic_visit(node, *args, **kwargs)
        is_value = isinstance(node, nodes.Expr) and not isinstance(node, nodes.Slice | nodes.NSRef)
        if is_value and getattr(node, "ctx", "load") == "load":
            return nodes.Filter(node, "_spend", [], [], None, None, lineno=node.lineno, environment=_SANDBOX)
        return node


_SANDBOX = _PageSandbox()


@contextmanager
def _guarded() -> Iterator[None]:
    try:
        yield
    except Exception:  # a filter or a method may raise anything
        raise Unresolved from None


def statement(source: str) -> Any:
    """Return Jinja's own node for the one statement in the source."""
    if len(source) > MAX_TAG or _budget.get().is_spent:
        raise Unresolved
    with _guarded():
        (node,) = _SANDBOX.parse(source).body
        return node


@lru_cache(maxsize=2048)
def _compiled(source: str) -> tuple[Template, set[str]] | None:
    """Return the template and the names that it uses, or None if it does not compile."""
    try:
        with _guarded():
            tree = _SANDBOX.parse(source)
            names = {each.name for each in tree.find_all(nodes.Name)} | {x.name for x in tree.find_all(nodes.NSRef)}
            return _SANDBOX.from_string(_Spending().visit(tree)), names
    except Unresolved:
        return None  # so that a loop does not try it again on each iteration


def run(source: str, look_up: Callable[[str], Any]) -> Mapping[str, Any]:
    """Run a template, and return the variables that it set. `look_up` gives a name's value, or UNKNOWN."""
    if len(source) > MAX_TAG or _budget.get().is_spent or not (compiled := _compiled(source)):
        raise Unresolved
    template, names = compiled
    with _guarded():
        values = {name: value for name in names if (value := look_up(name)) is not UNKNOWN}
        context = template.new_context(values, shared=True)
        list(template.root_render_func(context))
        return context.vars


def evaluate(expression: str, look_up: Callable[[str], Any]) -> Any:
    """Return the value of an expression."""
    return run(f"{{% set _value = {expression} %}}", look_up)["_value"]


def printed(value: Any) -> str:
    """Return the text that the build prints for a value."""
    with _guarded():
        text = str(bounded(value))
    # A function of the same name may be the build's, and an object's address differs from run to run.
    if (callable(value) and not isinstance(value, Undefined)) or _OBJECT.search(text):
        raise Unresolved
    return text
