"""Schedulers, one file each behind the Protocol in `scheduler`."""

from collections.abc import Callable

from guidecheck.cluster.inventory import Inventory
from guidecheck.cluster.pbs import Pbs
from guidecheck.cluster.pbs_inventory import PbsInventory
from guidecheck.cluster.scheduler import Answer, Ask, Phase, Request, Scheduler, Task, Terms
from guidecheck.cluster.slurm import Slurm
from guidecheck.cluster.slurm_inventory import SlurmInventory

SCHEDULERS: dict[str, Callable[[], Scheduler]] = {"slurm": Slurm, "pbs": Pbs}
INVENTORIES: dict[str, Callable[[], Inventory]] = {"slurm": SlurmInventory, "pbs": PbsInventory}

__all__ = ["INVENTORIES", "SCHEDULERS", "Answer", "Ask", "Phase", "Request", "Scheduler", "Task", "Terms"]
