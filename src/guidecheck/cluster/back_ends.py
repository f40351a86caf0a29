"""Lists the schedulers' back ends. To import this loads them all."""

from collections.abc import Callable

from guidecheck.schedulers import SUPPORTED
from guidecheck.schedulers.base import Scheduler

SCHEDULERS: dict[str, Callable[[], Scheduler]] = {name: type(spec.load()) for name, spec in SUPPORTED.items()}
#: A back end is its own inventory.
INVENTORIES = SCHEDULERS
SHRINKERS = {name: shrink for name, back_end in SCHEDULERS.items() if (shrink := back_end().shrink)}
