"""Reads a cluster's module system. The names exported here belong to `guidecheck.schedulers`, and were released."""

from collections.abc import Callable

from guidecheck.done import Ask
from guidecheck.schedulers import SUPPORTED, Role, commands_for
from guidecheck.schedulers.base import Answer, Phase, Request, Scheduler, Task, Terms

SCHEDULERS: dict[str, Callable[[], Scheduler]] = {name: type(spec.load()) for name, spec in SUPPORTED.items()}
#: A back end is its own inventory.
INVENTORIES = SCHEDULERS
SHRINKERS = {name: shrink for name, back_end in SCHEDULERS.items() if (shrink := back_end().shrink)}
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
