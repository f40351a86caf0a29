"""Collects what nvidia-smi says before, during and after a sustained run. guidecheck.gpu.smi reads it."""

from __future__ import annotations

import contextlib
import ctypes
import subprocess
import threading
import uuid
from collections import Counter
from collections.abc import Iterator
from typing import Any

#: The columns of each line. Drivers from 535 on call the third `clocks_event_reasons`, and also take its old name.
FIELDS = (
    *("uuid", "pci.bus_id", "clocks_throttle_reasons.active", "temperature.gpu"),
    *("ecc.errors.corrected.volatile.total", "ecc.errors.uncorrected.volatile.total"),
)
_GAP = 1.0  # seconds between samples


def addresses(count: int) -> dict[str, list[str]]:
    """Return each GPU's UUID and PCI address, from the driver. nvidia-smi and CUDA number the GPUs differently."""
    driver, found = ctypes.CDLL("libcuda.so.1"), {}
    for index in range(count):
        device, own, bus = ctypes.c_int(), ctypes.create_string_buffer(16), ctypes.create_string_buffer(32)
        if status := (
            driver.cuInit(0)
            or driver.cuDeviceGet(ctypes.byref(device), index)
            or driver.cuDeviceGetUuid(own, device)
            or driver.cuDeviceGetPCIBusId(bus, len(bus), device)
        ):
            raise OSError(f"the driver gave error {status} when asked which GPU is cuda:{index}")
        found[f"cuda:{index}"] = [f"GPU-{uuid.UUID(bytes=own.raw)}", bus.value.decode()]
    return found


class Sensors:
    """Gathers nvidia-smi's lines in `found`. With no GPUs to watch, it asks nothing."""

    def __init__(self, gpus: int) -> None:
        self.found: dict[str, Any] = {"addresses": {}, "before": [], "during": Counter(), "after": [], "trouble": None}
        self._query, self._is_on = ",".join(FIELDS), bool(gpus)
        if gpus:
            try:
                self.found["addresses"] = addresses(gpus)
            except (OSError, AttributeError) as error:
                self.found["trouble"] = f"NVIDIA's driver cannot be asked: {error}"
        self.found["before"] = self._read()

    def _ask(self) -> Any:
        command = ["nvidia-smi", f"--query-gpu={self._query}", "--format=csv,noheader,nounits"]
        return subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, errors="replace", timeout=60)

    def _read(self) -> list[str]:
        if not self._is_on or self.found["trouble"]:
            return []
        try:
            done = self._ask()
            if done.returncode == 2 and "throttle" in self._query:  # an argument is not valid
                self._query = self._query.replace("throttle", "event")
                done = self._ask()
        except (OSError, subprocess.TimeoutExpired) as error:
            self.found["trouble"] = f"nvidia-smi gave no answer: {error}"
            return []
        if done.returncode:
            said = " ".join((done.stdout + done.stderr).split())[:300]
            self.found["trouble"] = f"nvidia-smi exited with status {done.returncode}: {said}"
            return []
        return [line for line in done.stdout.splitlines() if line.strip()]

    @contextlib.contextmanager
    def sampling(self) -> Iterator[None]:
        """Take samples in the background. One that ends after the load is not a sample of it."""
        ended = threading.Event()

        def sample() -> None:
            while not ended.wait(_GAP):
                lines = self._read()
                if not ended.is_set():
                    self.found["during"].update(lines)

        thread = threading.Thread(target=sample, daemon=True)
        thread.start()
        try:
            yield
        finally:
            ended.set()
            thread.join(70)

    def close(self) -> dict[str, Any]:
        self.found["after"] = self._read()
        return self.found
