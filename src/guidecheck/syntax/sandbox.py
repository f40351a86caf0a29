"""Extends Jinja's sandbox to stop a template that loops or multiplies without end. It guards against accidents."""

from collections.abc import ItemsView, Iterable, Iterator, KeysView, ValuesView
from contextvars import ContextVar
from itertools import islice
from typing import Any, TypeVar

from jinja2 import StrictUndefined, nodes, pass_context
from jinja2.compiler import CodeGenerator
from jinja2.runtime import Context
from jinja2.sandbox import ImmutableSandboxedEnvironment
from jinja2.visitor import NodeTransformer

T = TypeVar("T")

MAX_ITERATIONS = 100_000  # of all loops and calls in one template
MAX_SIZE = 10_000_000  # in characters
_ITEM = 10  # what an item of a list counts for, beside its text
_MAX_BITS = 10_000

turns: ContextVar[int] = ContextVar("turns", default=0)


def check_size(size: int) -> None:
    if size > MAX_SIZE:
        raise OverflowError(f"it makes a value of more than {MAX_SIZE:,} characters")


def _size(value: object) -> int:
    """Return the value's size once written out. A list that holds another one twice is small only in memory."""
    size, waiting = 0, [value]
    while waiting and size <= MAX_SIZE:
        each = waiting.pop()
        if isinstance(each, str):
            size += len(each)
        elif isinstance(each, list | tuple | dict | KeysView | ValuesView | ItemsView):
            size += _ITEM * len(each)
            waiting += [*each, *each.values()] if isinstance(each, dict) else each
    return size


def bounded(value: T) -> T:
    """Return the value. Raises OverflowError if it is too large to write out."""
    check_size(_size(value))
    return value


def listed(items: Iterable[T]) -> list[T]:
    """Return the items as a list. Raises OverflowError if they are too many."""
    found = list(islice(items, MAX_SIZE // _ITEM + 1))
    check_size(_ITEM * len(found))
    return found


def _count_iteration() -> None:
    turns.set(turns.get() + 1)
    if turns.get() > MAX_ITERATIONS:
        raise OverflowError(f"it takes more than {MAX_ITERATIONS:,} turns of loops and calls")


def _counted(items: Iterable[T]) -> Iterator[T]:
    for item in items:
        _count_iteration()
        yield item


class _Guards(NodeTransformer):
    """Puts loops and the values that a template builds through filters of ours, as the sandbox has no hook for them."""

    def generic_visit(self, node: nodes.Node, *args: Any, **kwargs: Any) -> nodes.Node:
        node = super().generic_visit(node, *args, **kwargs)
        if isinstance(node, nodes.For):
            node.iter = self._through("_counted", node.iter)
        is_value = isinstance(node, nodes.Concat | nodes.List | nodes.Dict | nodes.Filter)
        if is_value or (isinstance(node, nodes.Tuple) and node.ctx == "load"):
            return self._through("_bounded", node)
        return node

    def _through(self, name: str, node: nodes.Node) -> nodes.Filter:
        return nodes.Filter(node, name, [], [], None, None, lineno=node.lineno, environment=node.environment)


class _Generator(CodeGenerator):
    def visit_Template(self, node: nodes.Template, frame: Any = None) -> None:
        super().visit_Template(_Guards().visit(node), frame)


class Missing(StrictUndefined):
    """Stands for an undefined value, and raises on any use."""

    __repr__ = StrictUndefined._fail_with_undefined_error  # or `{{ [missing] }}` would print a word


class Sandbox(ImmutableSandboxedEnvironment):
    code_generator_class = _Generator
    intercepted_binops = frozenset({"+", "*", "**"})

    def __init__(self) -> None:
        # Jinja's comments are turned off, because `{#` is also in the shell's `${#array[@]}`.
        super().__init__(undefined=Missing, keep_trailing_newline=True, comment_start_string="\0#", finalize=bounded)
        self.filters["_bounded"] = bounded
        # A filter that takes the context is never run at compile time.
        self.filters["_counted"] = pass_context(lambda _, items: _counted(items))

    def call(self, context: Context, function: Any, /, *args: Any, **kwargs: Any) -> Any:
        _count_iteration()
        return bounded(super().call(context, function, *args, **kwargs))

    def call_binop(self, context: Context, operator: str, left: Any, right: Any) -> Any:
        if isinstance(left, int) and isinstance(right, int):
            bits = (left.bit_length() - 1) * right if operator == "**" else left.bit_length() + right.bit_length()
            if bits > _MAX_BITS:
                raise OverflowError("it makes a number of more than 3,000 digits")
        elif operator == "*" and (isinstance(left, int) or isinstance(right, int)):
            check_size(_size(right) * left if isinstance(left, int) else _size(left) * right)
        return bounded(super().call_binop(context, operator, left, right))
