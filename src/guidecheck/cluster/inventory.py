"""What a site's checks ask of a scheduler, beyond following jobs."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

from guidecheck.cluster.scheduler import Ask


@dataclass(frozen=True)
class Node:
    name: str
    state: str  # the scheduler's own word, with its reason
    is_up: bool
    is_full: bool = False
    #: As Slurm writes them: `gpu:a100:4`.
    gres: tuple[str, ...] = ()

    @property
    def gpus(self) -> int:
        return sum(int(entry.rpartition(":")[2]) for entry in self.gres if entry.startswith("gpu:"))


@dataclass(frozen=True)
class Partition:
    name: str
    state: str  # up, down, drain or inactive
    max_time: float
    nodes: tuple[Node, ...]
    is_default: bool = False


@dataclass(frozen=True)
class JobSpec:
    """A job of a check's own."""

    script: str
    stdout: str
    stderr: str
    partition: str | None = None
    node: str | None = None
    nodes: int = 1
    gpus: int = 0  # on each node
    time: float | None = None
    args: Sequence[str] = ()


class Inventory(Protocol):
    def partitions(self, ask: Ask) -> list[Partition]:
        """Raises SiteError if the scheduler does not answer."""

    def submission(self, ask: Ask, order: JobSpec) -> list[str]:
        """The command that a user would type."""
