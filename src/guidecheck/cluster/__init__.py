"""Reads a cluster's module system. The names exported here belong to `guidecheck.schedulers`, and were released."""

from importlib import import_module
from typing import TYPE_CHECKING

from guidecheck.done import Ask
from guidecheck.schedulers import Role, commands_for
from guidecheck.schedulers.base import Answer, Phase, Request, Scheduler, Task, Terms

if TYPE_CHECKING:
    from guidecheck.cluster.back_ends import INVENTORIES, SCHEDULERS, SHRINKERS

#: The commands that submit a job, to any of them.
SUBMITTERS = commands_for(Role.SUBMIT, supported=True)

__all__ = [
    "INVENTORIES",
    "SCHEDULERS",
    "SHRINKERS",
    "SUBMITTERS",
    "Answer",
    "Ask",
    "Phase",
    "Request",
    "Scheduler",
    "Task",
    "Terms",
]


def __getattr__(name: str) -> object:
    """Import the rest when it is asked for, so that a run loads only the back end that it uses."""
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.back_ends"), name)
