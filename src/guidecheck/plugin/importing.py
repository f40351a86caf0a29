"""Speeds up our own imports, which are a large part of a short run."""

import gc
import sys
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def fast_imports() -> Iterator[None]:
    """Turn off garbage collection and assert rewriting. Never use it for a user's modules, which need the latter."""
    # pytest would compile a plugin's modules anew, and in every run if it cannot write beside them.
    hooks = [(place, each) for place, each in enumerate(sys.meta_path) if type(each).__module__.startswith("_pytest.")]
    for _, hook in hooks:
        sys.meta_path.remove(hook)
    was_collecting = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        for place, hook in hooks:
            sys.meta_path.insert(place, hook)
        if was_collecting:
            gc.enable()
