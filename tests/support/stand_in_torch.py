"""As much of a GPU build of torch as the GPU check uses. STAND_IN names what is wrong with the machine."""

import contextlib
import os
import sys
import warnings
from pathlib import Path
from types import SimpleNamespace

MODE = os.environ.get("STAND_IN", "")
INIT_ERRORS = {
    "no-gpu": "No CUDA GPUs are available",
    "no-driver": "Found no NVIDIA driver on your system. Please check that you have an NVIDIA GPU",
    "old-driver": "The NVIDIA driver on your system is too old (found version 11040). Please update your GPU driver",
    "broken": "CUDA error: uncorrectable ECC error encountered",
}

__version__ = "2.4.0"
version = SimpleNamespace(cuda=None, hip="6.1") if MODE == "rocm" else SimpleNamespace(cuda="12.4", hip=None)
float32 = "float32"
counts = [{"live": 0, "peak": 0, "all": 0} for _ in range(2)]


class cuda:
    owner = None

    def init():
        if MODE == "abort":
            print("hipErrorNoBinaryForGpu: Unable to find code object", file=sys.stderr, flush=True)
            os._exit(134)
        if MODE in INIT_ERRORS:
            raise RuntimeError(INIT_ERRORS[MODE])
        warnings.warn("the stand-in has started", stacklevel=1)
        cuda.owner = os.getpid()

    def device(place):
        return contextlib.nullcontext()

    def empty_cache():
        pass

    def synchronize(index):
        if MODE == "spoilt":
            raise RuntimeError("CUDA error: device-side assert triggered\nCompile with...")

    def is_available():
        return MODE not in INIT_ERRORS

    def is_initialized():
        return cuda.owner == os.getpid()

    def device_count():
        return 2 if cuda.is_available() else 0

    def get_device_name(index):
        return f"Model {index}"

    def memory_stats(index):
        count = counts[index]
        if MODE == "async":
            return {"allocated_bytes.all.peak": 512 * count["peak"]}
        return {"allocation.all.allocated": count["all"], "allocation.all.peak": count["peak"]}


def inference_mode(mode):
    return contextlib.nullcontext()


class Tensor:
    def __init__(self, values, device):
        self.values, self.device, self.count = values, device, None
        if device != "cpu":
            cuda.init()
            self.count = count = counts[int(device.partition(":")[2] or 0)]
            count["all"] += 1
            count["live"] += 1
            count["peak"] = max(count["peak"], count["live"])

    def __del__(self):
        if self.count:
            self.count["live"] -= 1

    def __repr__(self):
        return str(self.add(0).values)

    def to(self, device):
        return Tensor(self.values, device)

    def add(self, number):
        result = Tensor([value + number for value in self.values], self.device)
        if MODE == "no-kernels" and self.count:
            raise RuntimeError("CUDA error: no kernel image is available for execution on the device")
        return result

    def sum(self):
        return Tensor([sum(self.values)], self.device)

    def item(self):
        return self.values[0]


class Trial:
    def __init__(self, place, bounds):
        self.place, self.bounds = place, bounds

    def run(self, proof):
        apart = "--worker" in sys.argv
        if MODE == "full" or (MODE == "exclusive" and apart):
            raise RuntimeError(
                "CUDA error: " + ("out of memory" if MODE == "full" else "device is busy or unavailable")
            )
        if MODE == "hang":
            os.read(os.pipe()[0], 1)
        with Path(__file__).with_name("trials").open("a") as log:
            print(self.place, "apart" if apart else "within", file=log)
        ones(1, device=self.place).add(1)
        proof["tests"] = {test: {"error": 0.0} for test in self.bounds}
        proof["gflops"] = 900.0 if self.place == "cuda:0" else 700.0
        if MODE == "wrong" and self.place == "cuda:0":
            proof["tests"]["float32_matmul"]["error"] = 0.25


def ones(size, dtype=None, device="cpu"):
    return Tensor([1] * size, device)
