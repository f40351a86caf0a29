"""Schedulers, one file each behind the Protocol in `scheduler`."""

from collections.abc import Callable

from guidecheck.cluster import pbs_shrink, slurm_shrink
from guidecheck.cluster.inventory import Inventory
from guidecheck.cluster.pbs import Pbs
from guidecheck.cluster.pbs_inventory import PbsInventory
from guidecheck.cluster.scheduler import Answer, Ask, Phase, Request, Scheduler, Task, Terms
from guidecheck.cluster.sizes import Shrinker
from guidecheck.cluster.slurm import Slurm
from guidecheck.cluster.slurm_inventory import SlurmInventory

SCHEDULERS: dict[str, Callable[[], Scheduler]] = {"slurm": Slurm, "pbs": Pbs}
#: The commands that submit a job, to any of them.
SUBMITTERS = tuple(name for make in SCHEDULERS.values() for name in make().submitters)
INVENTORIES: dict[str, Callable[[], Inventory]] = {"slurm": SlurmInventory, "pbs": PbsInventory}
#: With a scheduler that has none, a job that is over a limit is only dry-run.
SHRINKERS: dict[str, Shrinker] = {"slurm": slurm_shrink.shrink, "pbs": pbs_shrink.shrink}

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
