"""Keeps every device multiplying matrices at once, and checks each product."""

from __future__ import annotations

import time
from collections import deque
from statistics import median
from typing import Any

from guidecheck.gpu.node.devices import Cpu, integers

# For each type: the largest input, and the products in a round. At size 8192, float32's sums stay below 2**24.
# float16's are exact up to 2048, which is 11 standard deviations. So any order of adding gives the same result.
_TYPES = {"float32": (32, 4), "float16": (2, 16)}
_CPU_SIZE, _SMALL_SIZE, _SIZE = 512, 2048, 8192
_ROWS = 512  # that the CPU takes at a time, since a job may have little memory


class _Products:
    """Repeats one product on one device. Results go round a ring in its memory, and are checked a lap later."""

    def __init__(self, device: Cpu, kind: str, size: int, room: int) -> None:
        torch = self.torch = device.torch
        limit, self.repeats = _TYPES[kind]
        a, b = (integers(torch, seed, limit, (size, size), torch.int8) for seed in (1, 2))
        self.left, self.right = (each.to(device.place).to(getattr(torch, kind)) for each in (a, b))
        self.first = torch.matmul(self.left, self.right)
        self.wrong = torch.tensor(self._wrong_rows(a, b), dtype=torch.int64, device=device.place)
        self.ring = [self.first.clone() for _ in range(max(2, room // (size * size * self.first.element_size())))]
        self.done, self.operations = 0, 2 * size**3 * self.repeats
        self.rates: list[float] = []

    def _wrong_rows(self, a: Any, b: Any) -> int:
        """Count the first product's wrong rows by Freivalds' test, which is exact in float64."""
        torch = self.torch
        probe = integers(torch, 3, 500, (len(a), 1), torch.int32).double() + 501
        inner = torch.cat([rows.double() @ probe for rows in b.split(_ROWS)])
        wrong = 0
        for at in range(0, len(a), _ROWS):
            got = self.first[at : at + _ROWS].cpu().double()
            differs = (got @ probe != a[at : at + _ROWS].double() @ inner).flatten()
            wrong += int((differs | (got != got.round()).any(1)).sum())
        return wrong

    def _check(self, result: Any) -> None:
        self.wrong += self.torch.count_nonzero(result != self.first)  # on the device, so that nothing waits for it

    def start_round(self) -> None:
        for _ in range(self.repeats):
            result = self.ring[self.done % len(self.ring)]
            self._check(result)
            result.zero_()  # or a product that wrote nothing would look right
            self.torch.matmul(self.left, self.right, out=result)
            self.done += 1

    def finish(self) -> dict[str, Any]:
        for result in self.ring:
            self._check(result)
        hot = self.rates[len(self.rates) // 2 :]
        return {"products": self.done, "wrong": int(self.wrong), "gflops": median(hot) if hot else None}


class _Load:
    """Keeps one device's queue from running empty."""

    def __init__(self, device: Cpu) -> None:
        self.device = device
        kinds, size, room = ["float32"], _CPU_SIZE, 0
        if device.is_gpu:
            memory = device.torch.cuda.get_device_properties(device.place).total_memory
            kinds, size, room = list(_TYPES), _SIZE if memory > 14 * 2**30 else _SMALL_SIZE, memory // 4
        with device.chosen():
            self.products = {kind: _Products(device, kind, size, room) for kind in kinds}
            for each in self.products.values():
                each.start_round()  # not timed: it loads the kernels
        device.wait()
        self.turns = deque(self.products.values())
        self.running: deque[tuple[_Products, Any, Any]] = deque()

    def feed(self) -> None:
        while len(self.running) < 3:
            self.turns.rotate()
            with self.device.chosen():
                start = self.device.mark()
                self.turns[0].start_round()
                self.running.append((self.turns[0], start, self.device.mark()))

    def collect(self) -> None:
        while self.running and (seconds := self.device.seconds(*self.running[0][1:])) is not None:
            products = self.running.popleft()[0]
            products.rates.append(products.operations / seconds / 1e9)

    def finish(self) -> dict[str, Any]:
        self.device.wait()
        self.collect()
        with self.device.chosen():
            return {kind: each.finish() for kind, each in self.products.items()}


def burn(devices: list[Cpu], seconds: float, sensors: Any, reach: Any) -> dict[str, Any]:
    """Load the devices for so long, and read `sensors` meanwhile. `reach` is told of each device before it is used."""
    loads = []
    for device in devices:
        reach(device.name)
        loads.append(_Load(device))
    reach(", ".join(device.name for device in devices))
    with sensors.sampling():
        start = time.monotonic()
        while time.monotonic() - start < seconds:
            for load in loads:
                load.collect()
                load.feed()
            if devices[0].is_gpu:
                time.sleep(0.002)
        took = time.monotonic() - start
    return {"seconds": took, "devices": {load.device.name: load.finish() for load in loads}}
