"""Gives the tests one way to wait for a device and to time it, whether it is a GPU or the CPU."""

from __future__ import annotations

import contextlib
import time
from typing import Any


class Cpu:
    """Stands for the CPU, which has finished each operation when its call returns."""

    is_gpu = False

    def __init__(self, torch: Any, name: str = "cpu") -> None:
        self.torch, self.name = torch, name
        self.place = torch.device(name)

    def chosen(self) -> Any:
        """Return a context in which this is the current device."""
        return contextlib.nullcontext()

    def wait(self) -> None:
        """Return once the device has done all that it was given."""

    def mark(self) -> Any:
        """Return a mark behind the work that the device has been given, without waiting for that."""
        return time.perf_counter()

    def seconds(self, start: Any, end: Any) -> float | None:
        """Return the device's time between two marks, or None if it has not yet reached the second."""
        return float(end - start)


class Gpu(Cpu):
    """Stands for a GPU, which works through a queue while the program goes on."""

    is_gpu = True

    def chosen(self) -> Any:
        return self.torch.cuda.device(self.place)

    def wait(self) -> None:
        self.torch.cuda.synchronize(self.place)

    def mark(self) -> Any:
        event = self.torch.cuda.Event(enable_timing=True)
        with self.chosen():  # an event is recorded on the current device's stream
            event.record()
        return event

    def seconds(self, start: Any, end: Any) -> float | None:
        return float(start.elapsed_time(end)) / 1000 if end.query() else None


def visible(torch: Any, kind: str) -> list[Cpu]:
    """Return the CPU, or every visible GPU."""
    if kind == "cpu":
        return [Cpu(torch)]
    torch.cuda.init()
    return [Gpu(torch, f"cuda:{index}") for index in range(torch.cuda.device_count())]


def integers(torch: Any, seed: int, limit: int, shape: tuple[int, ...], dtype: Any) -> Any:
    """Return whole numbers from -limit to limit, on the CPU. A seed gives the same ones on every node."""
    generator = torch.Generator(device="cpu").manual_seed(seed)
    return torch.randint(-limit, limit + 1, shape, dtype=dtype, generator=generator)
