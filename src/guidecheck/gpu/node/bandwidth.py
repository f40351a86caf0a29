"""Times copies to each device, from it, and between each two, and checks what arrives."""

from __future__ import annotations

import time
from itertools import permutations
from statistics import median
from typing import Any

from guidecheck.gpu.node.devices import Cpu, integers

_GPU_WORDS, _CPU_WORDS = 2**24, 2**21


def bandwidth(devices: list[Cpu], reach: Any) -> list[dict[str, Any]]:
    """Return a measurement for each path, one at a time. `reach` is told of each before it is tried."""
    torch, on_gpu = devices[0].torch, devices[0].is_gpu
    words, repeats = (_GPU_WORDS, 16) if on_gpu else (_CPU_WORDS, 2)
    pattern = integers(torch, 4, 2**31 - 2, (words,), torch.int32)
    # From memory that is not pinned, the driver copies through a buffer of its own, and the CPU sets the pace.
    buffers = {"host": torch.empty(words, dtype=torch.int32, pin_memory=on_gpu)}
    buffers.update({each.name: torch.empty(words, dtype=torch.int32, device=each.place) for each in devices})
    named = {each.name: each for each in devices}
    found = []
    for origin, target in permutations(buffers, 2):
        reach(f"the copy from {origin} to {target}")
        ends = [named[name] for name in (origin, target) if name in named]
        buffers[origin].copy_(pattern)
        rates, wrong = [], 0
        for _ in range(4):
            buffers[target].zero_()
            rates.append(4 * words * repeats / _timed(buffers[origin], buffers[target], repeats, ends) / 1e9)
            wrong += int(torch.count_nonzero(buffers[target].cpu() != pattern))
        is_direct = len(ends) < 2 or torch.cuda.can_device_access_peer(ends[0].place.index, ends[1].place.index)
        # The first round opens the path, and wakes a link that was saving power.
        measured = {"gb_s": median(rates[1:]), "wrong": wrong, "is_direct": bool(is_direct)}
        found.append({"origin": origin, "target": target, **measured})
    return found


def _timed(origin: Any, target: Any, repeats: int, ends: list[Cpu]) -> float:
    """Return the seconds from when both ends are idle until both have finished the copies."""
    for end in ends:
        end.wait()
    start = time.perf_counter()
    for _ in range(repeats):
        target.copy_(origin, non_blocking=True)
    for end in ends:
        end.wait()
    return time.perf_counter() - start
