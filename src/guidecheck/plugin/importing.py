"""Speeds up our own imports and garbage collection, which are a large part of a short run."""

import gc
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from importlib.machinery import ModuleSpec, PathFinder
from types import ModuleType
from typing import TypeVar

from guidecheck.garbage import without_collection

T = TypeVar("T")


class _OwnModules:
    """Finds our modules before pytest can, which would compile them anew to rewrite their asserts."""

    @staticmethod
    def find_spec(name: str, path: Sequence[str] | None, target: ModuleType | None = None) -> ModuleSpec | None:
        return PathFinder.find_spec(name, path, target) if name.startswith("guidecheck.") else None


@contextmanager
def lean_run() -> Iterator[None]:
    """Keep cheap the modules that are imported once they are needed, and collect garbage less often."""
    thresholds = gc.get_threshold()
    gc.set_threshold(max(thresholds[0], 20_000) if thresholds[0] else 0, *thresholds[1:])
    sys.meta_path.insert(0, finder := _OwnModules())
    try:
        yield
    finally:
        gc.set_threshold(*thresholds)
        if finder in sys.meta_path:
            sys.meta_path.remove(finder)


@contextmanager
def fast_imports() -> Iterator[None]:
    """Turn off garbage collection and assert rewriting. Never use it for a user's modules, which need the latter."""
    # pytest would compile a plugin's modules anew, and in every run if it cannot write beside them.
    hooks = [(place, each) for place, each in enumerate(sys.meta_path) if type(each).__module__.startswith("_pytest.")]
    for _, hook in hooks:
        sys.meta_path.remove(hook)
    try:
        with without_collection():
            yield
    finally:
        for place, hook in hooks:
            sys.meta_path.insert(place, hook)


def on_large_stack(function: Callable[[], T]) -> T:
    """Call a function whose calls nest deeply, as those of imports do.

    CPython keeps its frames in chunks of 16 KB, and maps and unmaps one whenever a call crosses the end of another. A
    frame that declares a large stack makes it map one large chunk, in whose unused half all further frames then fit.
    """
    return function()


on_large_stack.__code__ = on_large_stack.__code__.replace(co_stacksize=1 << 15)
