"""Reads a cluster's module system. The names exported here belong to `guidecheck.schedulers`, and were released."""

from collections.abc import Callable

from guidecheck.schedulers import SUPPORTED, Role, commands_for
from guidecheck.schedulers.base import Answer, Ask, Phase, Request, Scheduler, Task, Terms
from guidecheck.schedulers.inventory import Inventory
from guidecheck.schedulers.sizes import Shrinker

_BACK_ENDS = {name: spec.load() for name, spec in SUPPORTED.items()}

SCHEDULERS: dict[str, Callable[[], Scheduler]] = {name: type(each) for name, each in _BACK_ENDS.items()}
#: The commands that submit a job, to any of them.
SUBMITTERS = commands_for(Role.SUBMIT, supported=True)
INVENTORIES: dict[str, Callable[[], Inventory]] = {name: each.inventory for name, each in _BACK_ENDS.items()}
SHRINKERS: dict[str, Shrinker] = {name: shrink for name, each in _BACK_ENDS.items() if (shrink := each.shrinker())}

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
