"""Runs one rank of an all-reduce across nodes: with NCCL on a GPU, and with gloo on the CPU."""

from __future__ import annotations

import time
from datetime import timedelta
from statistics import median
from typing import Any

from guidecheck.gpu.node.devices import Cpu, integers

_PERIOD = 1_000_003  # of the values: a prime, so that a misplaced piece is not right by chance
_PATIENCE = timedelta(seconds=120)
#: How many sums are checked. The first two are not timed, since they open the connections.
ROUNDS = 10


def all_reduce(device: Cpu, rank: int, ranks: int, address: str, reach: Any) -> dict[str, Any]:
    """Return the wrong values that this rank received, and its times. `address` is where the ranks meet."""
    torch = device.torch
    group, backend = torch.distributed, "nccl" if device.is_gpu else "gloo"
    if not (group.is_available() and getattr(group, f"is_{backend}_available")()):
        raise NotImplementedError(f"this build of torch has no {backend}")
    if device.is_gpu:
        torch.cuda.set_device(device.place)  # or every rank's NCCL would start on the first GPU
    # Each rank's share differs, and no partial sum passes 2**24, so float32 is exact in any order.
    steps = ranks * (ranks + 1) // 2
    limit, copies = max(1, 2**24 // (ranks + steps)), 64 if device.is_gpu else 2
    base, step = (integers(torch, seed, limit, (_PERIOD,), torch.int64) for seed in (5, 6))
    share, expected = (
        each.float().to(device.place).repeat(copies) for each in (base + (rank + 1) * step, ranks * base + steps * step)
    )
    values, token = torch.empty_like(share), torch.zeros(1, device=device.place)

    def timed(tensor: Any) -> float:
        group.all_reduce(token)  # so that the ranks start together
        device.wait()
        start = time.perf_counter()
        group.all_reduce(tensor)
        device.wait()  # NCCL's call returns once the work is queued
        return time.perf_counter() - start

    reach("the meeting of the ranks")
    group.init_process_group(backend, init_method=address, rank=rank, world_size=ranks, timeout=_PATIENCE)
    reach("the all-reduce")
    times, wrong = [], 0
    for _ in range(ROUNDS):
        values.copy_(share)
        times.append(timed(values))
        wrong += int(torch.count_nonzero(values != expected))
    latency = median(timed(token) for _ in range(20))
    # What each link must carry, whatever the number of ranks: NCCL's tests call it bus bandwidth.
    rate = 4 * values.numel() * 2 * (ranks - 1) / ranks / median(times[2:]) / 1e9
    return {"rank": rank, "ranks": ranks, "rounds": len(times), "wrong": wrong, "gb_s": rate, "seconds": latency}
