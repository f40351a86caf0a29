"""What check.py writes for one process."""

from typing import Literal

from pydantic import BaseModel


class Usage(BaseModel, strict=True):
    """What torch's allocator counted on one GPU."""

    index: int
    allocations: int
    peak_allocations: int
    peak_bytes: int


class Answer(BaseModel, strict=True):
    format: Literal[1]
    host: str
    python: str
    child: bool  # forked or spawned by another process of the script
    finished: bool
    environment: dict[str, str] = {}
    installed: bool = False  # asked only if torch was not imported
    torch: str | None = None
    build: str | None = None
    driver: str | None = None
    usage: list[Usage] = []
    devices: list[str] = []
    fault: str | None = None  # why a GPU did not work
    trouble: str | None = None  # why the check did not

    @property
    def computed(self) -> bool:
        """An operand and a result exist at once. `torch.zeros(1).cuda()`, or a discarded `x.to(gpu)`, is one tensor."""
        worked = self.finished and bool(self.devices) and not self.fault and not self.trouble
        return worked and any(gpu.peak_allocations >= 2 for gpu in self.usage)

    @property
    def uncounted(self) -> bool:
        """Whether the allocator's counts were off (no caching, cudaMallocAsync) or have been reset."""
        uncached = any("MEMORY_CACHING" in name and value != "0" for name, value in self.environment.items())
        return uncached or any(not gpu.peak_allocations for gpu in self.usage)
