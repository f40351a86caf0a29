"""Schedulers, one file each behind the Protocol in `scheduler`."""

from collections.abc import Callable

from guidecheck.cluster.scheduler import Answer, Ask, Phase, Request, Scheduler, Task, Terms
from guidecheck.cluster.slurm import Slurm

SCHEDULERS: dict[str, Callable[[], Scheduler]] = {"slurm": Slurm}

__all__ = ["SCHEDULERS", "Answer", "Ask", "Phase", "Request", "Scheduler", "Task", "Terms"]
