"""Charges one job to the run's budget: its whole request beforehand, and in the end what it has used."""

import secrets
import time
from collections.abc import Collection
from dataclasses import dataclass, field

from guidecheck.runner.budget import Budget
from guidecheck.schedulers.base import Task


@dataclass
class Reservation:
    budget: Budget
    nodes: int = 1
    tasks: int = 1
    #: The time limit of each task, or 0 for a job that was only found in the queue.
    seconds: float = 0
    key: str = field(default_factory=lambda: secrets.token_hex(8))
    #: When the job was submitted.
    since: float = field(default_factory=time.time)

    @property
    def cost(self) -> float:
        return self.nodes * self.tasks * self.seconds

    def settle(self, tasks: Collection[Task], seen: float, is_queued: bool) -> None:
        """Give back what the job did not use. A task that was not seen to end is taken to have run until now."""
        now, most = time.time(), self.seconds or float("inf")
        used = 0.0
        for task in tasks:
            seconds = task.elapsed if task.phase.is_over else min(task.elapsed + now - seen, most)
            used += seconds * (task.nodes or self.nodes)
        if is_queued and not tasks:
            used = self.nodes * self.tasks * min(now - self.since, most)
        self.budget.settle(self.key, used)
