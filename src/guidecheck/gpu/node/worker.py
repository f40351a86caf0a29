"""Runs one test in a process of its own, since a driver or NCCL may print, hang or abort."""

from __future__ import annotations

import json
import os
import subprocess
import sys
import tempfile
import time
from typing import Any, NoReturn

from guidecheck.gpu import check
from guidecheck.gpu.node.all_reduce import all_reduce
from guidecheck.gpu.node.bandwidth import bandwidth
from guidecheck.gpu.node.burn import burn
from guidecheck.gpu.node.devices import visible
from guidecheck.gpu.node.sensors import Sensors

_FINDINGS = "guidecheck findings: "


def work(order: dict[str, Any]) -> NoReturn:
    """Run the test that the order names, and print the findings as they grow, so that they outlive a crash."""
    found: dict[str, Any] = {}

    def report(**more: Any) -> None:
        found.update(more)
        print(f"\n{_FINDINGS}{json.dumps(found)}", flush=True)

    try:
        _test(order, report)
    except (AttributeError, TypeError, ImportError, NotImplementedError, MemoryError) as error:
        found["trouble"] = f"{type(error).__name__}: {error}"  # this code does not suit the torch, or the host is full
    except Exception as error:
        found["fault"] = str(error).strip()[:2000] or type(error).__name__
    report(done=True)
    if order["test"] == "all_reduce" and "rank" in found:
        time.sleep(1)  # exiting now could cut off a rank that is still reading the last sum
    os._exit(0)  # NCCL and drivers can hang as they shut down


def _test(order: dict[str, Any], report: Any) -> None:
    def reach(place: str) -> None:
        report(at=place)

    torch = __import__("torch")
    check._use_plain_arithmetic(torch)
    devices = visible(torch, order["device"])
    if order["test"] == "bandwidth":
        report(copies=bandwidth(devices, reach))
    elif order["test"] == "all_reduce":
        report(rank=all_reduce(devices[order["local"]], order["rank"], order["ranks"], order["address"], reach))
    else:
        sensors = Sensors(sum(each.is_gpu for each in devices) if order["watch"] else 0)
        try:
            report(burn=burn(devices, order["seconds"], sensors, reach))
        finally:
            report(sensors=sensors.close())


def run(orders: list[dict[str, Any]], patience: float) -> list[dict[str, Any]]:
    """Carry out the orders at once, each in a new process, and return their findings."""
    env = {**os.environ, "OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}
    started = []
    for order in orders:
        log = tempfile.TemporaryFile()  # noqa: SIM115
        command = [sys.executable, "-B", sys.argv[0], "--order", json.dumps(order)]
        started.append((subprocess.Popen(command, env=env, stdin=subprocess.DEVNULL, stdout=log, stderr=log), log))
    end = time.monotonic() + patience
    return [_findings(process, log, end, patience) for process, log in started]


def _findings(process: Any, log: Any, end: float, patience: float) -> dict[str, Any]:
    try:
        status = process.wait(max(0, end - time.monotonic()))
    except subprocess.TimeoutExpired:
        process.kill()  # and no waiting: a process that is stuck in a driver cannot die
        status = None
    with log:
        log.seek(0)
        lines = log.read().decode(errors="replace").splitlines()
    reports = [line[len(_FINDINGS) :] for line in lines if line.startswith(_FINDINGS) and line.endswith("}")]
    found: dict[str, Any] = json.loads(reports[-1]) if reports else {}
    if found.pop("done", False):
        return found
    said = " ".join(line.strip() for line in lines if line and not line.startswith(_FINDINGS))[-500:]
    if status is None:
        found["fault" if "at" in found else "trouble"] = f"no answer in {patience:.0f} s. {said}".strip()
    elif status in (-9, -15):
        found["trouble"] = "the test was killed. It may need more memory, or more time."
    else:
        found["fault" if "at" in found else "trouble"] = f"the test ended with status {status}. {said}".strip()
    return found
