"""Describes the JSON that check.py writes for one process."""

from typing import Literal

from pydantic import BaseModel, Field


class Usage(BaseModel, strict=True):
    """Holds what torch's allocator counted on one GPU."""

    index: int
    allocations: int
    peak_allocations: int
    peak_bytes: int


class Measure(BaseModel, strict=True):
    """Holds the result of one test. With neither field set, the result was not a number."""

    error: float | None = None
    unable: str | None = None  # why the device cannot do it


class Proof(BaseModel, strict=True):
    """Holds the test results of one device."""

    device: str
    tests: dict[str, Measure]
    gflops: float | None = Field(default=None, gt=0, allow_inf_nan=False)


class ProcessAnswer(BaseModel, strict=True):
    format: Literal[1]
    host: str
    python: str
    child: bool  # forked or spawned by another process of the script
    finished: bool
    environment: dict[str, str] = {}
    launch: dict[str, str] = {}  # the variables that give its rank: see ranks.py
    installed: bool = False  # asked only if torch was not imported
    torch: str | None = None
    build: str | None = None
    driver: str | None = None
    usage: list[Usage] = []
    used: list[str] = []  # the names of the GPUs in `usage`
    placings: int | None = None  # set if the script only moves tensors: see idle.py
    view: str | None = None  # shared by the processes that see the same GPUs, of which one examines them
    examined: bool = False
    device: Literal["cuda", "cpu"] = "cuda"
    devices: list[str] = []  # the name of each one that is visible
    proofs: list[Proof] = []
    all_reduce: Measure | None = None
    at: str | None = None  # the device, or "all_reduce", at which the tests stopped
    broken: str | None = None  # why torch could not be imported
    fault: str | None = None  # why a GPU did not work
    trouble: str | None = None  # why the check itself could not finish

    @property
    def device_names(self) -> dict[str, str]:
        """Return each device's model name, keyed by torch's name for it, such as `cuda:0`."""
        return {"cpu" if self.device == "cpu" else f"cuda:{index}": name for index, name in enumerate(self.devices)}

    @property
    def computed(self) -> bool:
        """Return whether the process computed on a GPU: an operand and a result existed there at once.

        `torch.zeros(1).cuda()`, or a discarded `x.to(gpu)`, makes only one tensor.
        """
        # With `placings`, the counts are no guide: to print a tensor takes several more.
        return self.finished and not self.placings and any(gpu.peak_allocations >= 2 for gpu in self.usage)

    @property
    def uncounted(self) -> bool:
        """Return whether the allocator's counts were off (no caching, cudaMallocAsync) or have been reset."""
        uncached = any("MEMORY_CACHING" in name and value != "0" for name, value in self.environment.items())
        return uncached or any(not gpu.peak_allocations for gpu in self.usage)
