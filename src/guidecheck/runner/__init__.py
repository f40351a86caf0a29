"""Runs steps, probes and tasks on a site, and gives each a result."""

from importlib import import_module
from typing import TYPE_CHECKING

from guidecheck.runner.access import Access, Run
from guidecheck.runner.jobs.cleanup import clear
from guidecheck.runner.ledger import Ledger

if TYPE_CHECKING:
    from guidecheck.runner.steps.run import PageRun, blank_result

__all__ = ["Access", "Ledger", "PageRun", "Run", "blank_result", "clear"]


def __getattr__(name: str) -> object:
    """Import the rest when it is asked for, so that a run of checks alone starts sooner."""
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.steps.run"), name)
