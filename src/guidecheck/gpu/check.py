"""Tests PyTorch's arithmetic on the cluster. This file stands alone: Python 3.8+, torch 1.9+, CUDA or ROCm.

    python3 check.py [--device cuda|cpu] [--seed N]

prints one JSON answer as its last line, and exits 0. A page's script calls `watch` instead. Either way this file only
reports facts: guidecheck.gpu.verdict says what they mean.
"""

# No pathlib: each import here is one that the page's script did not ask for.
# ruff: noqa: PTH100, PTH105, PTH107, PTH110, PTH112, PTH118, PTH123, PTH207, PTH208

from __future__ import annotations

import atexit
import contextlib
import json
import os
import sys
import time
import warnings
from typing import Any

_MASKS = ("CUDA_VISIBLE_DEVICES", "HIP_VISIBLE_DEVICES", "ROCR_VISIBLE_DEVICES")
_TF32_OVERRIDES = ("TORCH_ALLOW_TF32_CUBLAS_OVERRIDE", "NVIDIA_TF32_OVERRIDE")
_ENVIRONMENT = (
    *(*_MASKS, *_TF32_OVERRIDES, "SLURM_JOB_GPUS", "SLURM_STEP_GPUS"),
    *("PYTORCH_NO_CUDA_MEMORY_CACHING", "PYTORCH_NO_HIP_MEMORY_CACHING"),
)
#: Each variable that holds a process's rank, with those that tell one launch from another.
RANKS = {
    "RANK": ("MASTER_PORT", "WORLD_SIZE", "TORCHELASTIC_RUN_ID"),
    "LOCAL_RANK": ("MASTER_PORT", "NODE_RANK", "GROUP_RANK"),
    "PMIX_RANK": ("PMIX_NAMESPACE",),
    "OMPI_COMM_WORLD_RANK": ("PMIX_NAMESPACE",),
    "PMI_RANK": (),
    "PALS_RANKID": (),
    "SLURM_PROCID": ("SLURM_JOB_ID", "SLURM_STEP_ID"),
}
_TIMEOUT = 300  # seconds; importing torch from a busy file system is slow, and ROCm compiles kernels on first use
_SPARE_MEMORY = 6 * 2**30  # bytes of main memory, allowed for a second process with a GPU build of torch
#: Parts of the errors from a GPU that is held by another process, or is full. Neither is a fault of the GPU.
CROWDED = ("busy or unavailable", "out of memory", "ALLOC_FAILED")

# The tests

_GPU_SIZE = 2048  # of the large matmul: work for every multiprocessor, in 16 MiB a matrix
_K = 64  # the inner size of a matmul: the bound grows with it, and by 1024 would hide TF32
_SUM = _K * 2.0**-24 / (1 - _K * 2.0**-24)  # the most that a float32 dot product can err, over |a|.|b|
#: The largest error that passes, for every test of a device. An exact test counts wrong values.
BOUNDS = {
    "copy": 0.0,
    "integer_matmul": 0.0,
    "float32_matmul": _SUM,
    "tf32_matmul": 4 * _SUM,  # tensor cores truncate as they add
    "float16_integer_matmul": 0.0,
    "float16_matmul": 2 * 2.0**-11 + 4 * _SUM,  # two roundings: of partial sums, and of the result
    "bfloat16_integer_matmul": 0.0,
    "bfloat16_matmul": 2 * 2.0**-8 + 4 * _SUM,
    # Of the largest value. No bound can be derived without knowing the algorithm that cuDNN or MIOpen picks.
    "convolution": 1e-4,
    "input_gradient": 1e-4,
    "weight_gradient": 1e-4,
    "training": 0.5,  # the last loss over the first
    "large_matmul": 0.0,
}


def _measured(error: float, bound: float) -> dict[str, Any]:
    return {"error": float(error) if error < float("inf") else None, "bound": bound}  # JSON has no NaN


def _set(owner: Any, flag: str, value: bool) -> None:
    with contextlib.suppress(AttributeError, AssertionError):  # 1.9 asserts on a flag that it does not know
        setattr(owner, flag, value)


def _use_plain_arithmetic(torch: Any) -> None:
    """Ask for plain arithmetic, whatever this version's defaults are and whatever a script has chosen."""
    torch.set_num_threads(1)  # a job may have one core of hundreds
    torch.set_grad_enabled(True)
    torch.set_autocast_enabled(False)
    if torch.are_deterministic_algorithms_enabled():  # cuBLAS would refuse to multiply
        torch.use_deterministic_algorithms(False)
    # Only the old flags, and never read: reading raises once a script has used the new `fp32_precision`.
    for flag in ("tf32", "fp16_reduced_precision_reduction", "bf16_reduced_precision_reduction", "fp16_accumulation"):
        _set(torch.backends.cuda.matmul, f"allow_{flag}", False)
    _set(torch.backends.cudnn, "allow_tf32", False)
    _set(torch.backends.cudnn, "benchmark", False)


class _DeviceTests:
    """Runs the tests of one device. Inputs are drawn on the CPU, and references computed there in float64."""

    def __init__(self, torch: Any, device: str, seed: int) -> None:
        self.torch, self.device, self.on_gpu = torch, device, device != "cpu"
        # Every type and device is spelled out, since a script may have changed torch's defaults.
        self.draw = {"generator": torch.Generator(device="cpu").manual_seed(seed), "device": "cpu"}
        self.size = _GPU_SIZE if self.on_gpu else 512

    def run(self, proof: dict[str, Any]) -> None:
        """Fill in `proof` test by test, so that what was measured outlives a crash."""
        torch = self.torch

        def note(test: str, error: float) -> None:
            proof["tests"][test] = _measured(error, BOUNDS[test])

        note("copy", self.copy())
        note("integer_matmul", self.integer_matmul(torch.float32, 64))
        # An override cannot be undone in a process that has read it. There, use inputs that TF32 holds exactly.
        forced = any(os.environ.get(name, "0") != "0" for name in _TF32_OVERRIDES)
        note("float32_matmul", self.matmul(torch.float32, short=forced))
        if why := self.lacks("tf32"):
            proof["tests"]["tf32_matmul"] = {"unable": why}
        else:
            _set(torch.backends.cuda.matmul, "allow_tf32", True)
            note("tf32_matmul", self.matmul(torch.float32, short=True))
            _set(torch.backends.cuda.matmul, "allow_tf32", False)
        for kind in ("float16", "bfloat16"):
            if why := self.lacks(kind):
                proof["tests"].update({f"{kind}_{test}": {"unable": why} for test in ("integer_matmul", "matmul")})
            else:
                note(f"{kind}_integer_matmul", self.integer_matmul(getattr(torch, kind), 2))
                note(f"{kind}_matmul", self.matmul(getattr(torch, kind)))
        for test, error in self.convolution().items():
            note(test, error)
        note("training", self.training())
        wrong, proof["gflops"] = self.large_matmul()
        note("large_matmul", wrong)

    def lacks(self, kind: str) -> str | None:
        """Return why this device cannot do `kind`, if so. A failure never counts as a reason: it may be a fault."""
        torch = self.torch
        if not self.on_gpu:
            if kind == "tf32":
                return "a CPU has no TF32"
            old = [int(part) for part in str(torch.__version__).split(".")[:2]] < [2, 3]
            return f"before 2.3, torch cannot be relied on to sum {kind} in float32 on a CPU" if old else None
        if getattr(torch.version, "hip", None):
            return "TF32 is not tested on ROCm" if kind == "tf32" else None
        if kind != "float16" and torch.cuda.get_device_capability(self.device)[0] < 8:
            return f"{kind} needs compute capability 8.0"
        return None

    def normal(self, *shape: int, short: bool = False) -> Any:
        """Return normally distributed values. `short` ones have only the 10 mantissa bits that TF32 keeps."""
        values = self.torch.randn(shape, dtype=self.torch.float32, **self.draw)
        return values.half().float() if short else values

    def integers(self, limit: int, *shape: int) -> Any:
        return self.torch.randint(-limit, limit + 1, shape, dtype=self.torch.int32, **self.draw)

    def to_cpu(self, result: Any) -> Any:
        if str(result.device) != self.device:
            raise RuntimeError(f"a result is on {result.device}, not on {self.device}")
        return result.detach().cpu()

    def product(self, a: Any, b: Any) -> Any:
        return self.to_cpu(self.torch.matmul(a.to(self.device), b.to(self.device))).double()

    def copy(self) -> int:
        """Count the words that copying corrupts. A pattern and its complement make every bit both 0 and 1."""
        pattern = self.integers(2**31 - 2, self.size**2)
        there, beside = (self.torch.empty_like(pattern, device=self.device) for _ in range(2))
        wrong = 0
        for words in (pattern, ~pattern):
            there.copy_(words)
            beside.copy_(there)
            wrong += int((self.to_cpu(beside) != words).sum())
        return wrong

    def integer_matmul(self, dtype: Any, limit: int) -> int:
        """Count a product's wrong values. Every partial sum fits the type, so any order of adding is exact."""
        a, b = self.integers(limit, 512, _K).to(dtype), self.integers(limit, _K, 512).to(dtype)
        return int((self.product(a, b) != a.double() @ b.double()).sum())

    def matmul(self, dtype: Any, short: bool = False) -> float:
        a, b = self.normal(512, _K, short=short).to(dtype), self.normal(_K, 512, short=short).to(dtype)
        scale = a.double().abs() @ b.double().abs()
        return _largest((self.product(a, b) - a.double() @ b.double()) / scale)

    def convolution(self) -> dict[str, float]:
        """Return the errors of a convolution and of its two gradients.

        Stride 2 rules out cuDNN's FFT and Winograd kernels, and short inputs make its use of TF32 harmless.
        """
        torch = self.torch
        inputs = [self.normal(*shape, short=True) for shape in ((4, 16, 32, 32), (32, 16, 3, 3), (4, 32, 16, 16))]

        def both_ways(images: Any, weights: Any, gradient: Any) -> list[Any]:
            leaves = [images.detach().requires_grad_(), weights.detach().requires_grad_()]
            output = torch.nn.functional.conv2d(*leaves, stride=2, padding=1)
            return [output.detach(), *torch.autograd.grad((output * gradient).sum(), leaves)]

        got = both_ways(*(each.to(self.device) for each in inputs))
        expected = both_ways(*(each.double() for each in inputs))
        return {
            test: _largest((self.to_cpu(got[at]).double() - expected[at]) / expected[at].abs().max())
            for at, test in enumerate(("convolution", "input_gradient", "weight_gradient"))
        }

    def training(self) -> float:
        """Train two layers on a linear map, and return the last loss over the first.

        torch.optim is not used: it imports a compiler, which may fail during atexit.
        """
        torch = self.torch
        points = self.normal(256, 16)
        x, y = points.to(self.device), (points @ self.normal(16, 4) / 4).to(self.device)
        layers = [(self.normal(*shape) / 8).to(self.device).requires_grad_() for shape in ((16, 32), (32, 4))]
        losses = []
        for _ in range(40):
            miss = torch.tanh(x @ layers[0]) @ layers[1] - y
            loss = (miss * miss).mean()
            losses.append(float(self.to_cpu(loss)))
            gradients = torch.autograd.grad(loss, layers)
            layers = [(layers[at] - 0.2 * gradients[at]).detach().requires_grad_() for at in (0, 1)]
        return losses[-1] / losses[0] if 0 < losses[0] < float("inf") else float("nan")

    def large_matmul(self) -> tuple[int, float]:
        """Return the number of wrong values under load, and the best GFLOP/s in float32."""
        torch, size = self.torch, self.size
        a, b = self.integers(8, size, size).float(), self.integers(8, size, size).float()
        left, right = a.to(self.device), b.to(self.device)
        first = torch.matmul(left, right)
        # Freivalds' test, since the CPU would take long over the whole product. These integers stay exact in float64.
        got, probe = self.to_cpu(first), self.integers(500, size, 1).double() + 501
        wrong = int((got != got.round()).sum())
        wrong += int((got.double() @ probe != a.double() @ (b.double() @ probe)).sum())
        repeats, seconds = (8, 0.5) if self.on_gpu else (1, 0.05)  # an idle GPU takes a while to raise its clock
        times: list[float] = []
        while len(times) < 3 or sum(times) < seconds:
            start = self.clock()
            for _ in range(repeats):
                again = torch.matmul(left, right)
            times.append(self.clock() - start)
            wrong += int((again != first).sum())
        return wrong, 2 * size**3 * repeats / min(times) / 1e9

    def clock(self) -> float:
        if self.on_gpu:
            self.torch.cuda.synchronize(self.device)
        return time.perf_counter()


def _largest(errors: Any) -> float:
    return float(errors.abs().max()) if bool(errors.isfinite().all()) else float("nan")


def _shares(torch: Any, count: int, seed: int) -> list[Any]:
    """Return each rank's input to an all-reduce: integers, whose sum is exact in any order."""
    trial = _DeviceTests(torch, "cpu", seed)
    return [trial.integers(2**15, 2**18).float() for _ in range(count)]


def _all_reduce_on_gpus(torch: Any, count: int, seed: int) -> dict[str, Any]:
    """Test NCCL within one process, which needs no rendezvous and suits GPUs in exclusive mode."""
    if any("MIG" in torch.cuda.get_device_name(index) for index in range(count)):
        return {"unable": "NCCL does not join MIG instances"}
    shares = _shares(torch, count, seed)
    tensors = [share.to(f"cuda:{index}") for index, share in enumerate(shares)]
    nccl = __import__("torch.cuda.nccl").cuda.nccl
    if not nccl.is_available(tensors):
        return {"unable": "this build has no NCCL"}
    nccl.all_reduce(tensors)
    for index in range(count):
        torch.cuda.synchronize(index)
    expected = sum(shares)
    return _measured(sum(int((tensor.cpu() != expected).sum()) for tensor in tensors), 0.0)


def _all_reduce_on_cpu(torch: Any, seed: int) -> dict[str, Any]:
    """Test gloo across two forked processes, which need not import torch again."""
    import multiprocessing
    import tempfile
    from datetime import timedelta

    shares, group = _shares(torch, 2, seed), torch.distributed
    if not (group.is_available() and group.is_gloo_available()):
        return {"unable": "this build has no gloo"}

    def run_rank(rank: int, store: str, pipe: Any) -> None:
        try:
            os.environ["GLOO_SOCKET_IFNAME"] = "lo"
            rendezvous = {"store": group.FileStore(store, 2), "timeout": timedelta(seconds=60)}
            group.init_process_group("gloo", rank=rank, world_size=2, **rendezvous)
            expected = shares[0] + shares[1]
            group.all_reduce(shares[rank])
            pipe.send(int((shares[rank] != expected).sum()))
        except Exception as error:
            pipe.send(f"all_reduce: {error}")
        pipe.poll(90)  # exiting now could cut off the other rank

    context = multiprocessing.get_context("fork")
    with tempfile.TemporaryDirectory() as folder, contextlib.ExitStack() as stack:
        pipes = []
        for rank in range(2):
            here, there = context.Pipe()
            process = context.Process(target=run_rank, args=(rank, os.path.join(folder, "store"), there))
            process.start()
            there.close()
            stack.callback(process.join)
            stack.callback(process.kill)
            pipes.append(here)
        wrong = 0
        for pipe in pipes:
            message = pipe.recv() if pipe.poll(90) else "all_reduce: no answer"
            if isinstance(message, str):
                raise RuntimeError(message)
            wrong += message
    return _measured(wrong, 0.0)


def examine(torch: Any, device: str = "cuda", seed: int = 0, report: Any = lambda found: None) -> dict[str, Any]:
    """Test every visible GPU, or the CPU. `report` is given the findings so far, before each risky part."""
    found: dict[str, Any] = {**_build(torch), "devices": [], "proofs": []}
    if device == "cuda" and found["build"] == "CPU":
        return found
    try:
        report(found)
        if device == "cpu":
            places, found["devices"] = ["cpu"], ["CPU"]
        else:
            torch.cuda.init()  # unlike is_available(), it says why not
            places = [f"cuda:{index}" for index in range(torch.cuda.device_count())]
            found["devices"] = [torch.cuda.get_device_name(index) for index in range(len(places))]
        _use_plain_arithmetic(torch)
        for place in places:
            found["at"] = place
            found["proofs"].append({"device": place, "tests": {}})
            report(found)
            chosen = contextlib.nullcontext() if place == "cpu" else torch.cuda.device(place)
            with chosen, torch.inference_mode(False):  # a script may have left it on
                _DeviceTests(torch, place, seed).run(found["proofs"][-1])
        found["at"] = "all_reduce"
        report(found)
        if device == "cpu":
            found["all_reduce"] = _all_reduce_on_cpu(torch, seed)
        elif len(places) > 1:
            found["all_reduce"] = _all_reduce_on_gpus(torch, len(places), seed)
        found["at"] = None
    except (AttributeError, TypeError, ImportError, NotImplementedError, MemoryError, OSError) as error:
        found["trouble"] = f"{type(error).__name__}: {error}"  # this file does not suit the torch, or the host is full
    except Exception as error:
        found["fault"] = str(error).strip() or type(error).__name__
    return found


def _build(torch: Any) -> dict[str, Any]:
    hip, cuda = getattr(torch.version, "hip", None), torch.version.cuda
    build = f"ROCm {hip}" if hip else f"CUDA {cuda}" if cuda else "CPU"
    return {"torch": str(torch.__version__), "build": build, "driver": _driver() if hip or cuda else None}


def _driver() -> str | None:
    for module in ("nvidia", "amdgpu"):
        with contextlib.suppress(OSError), open(f"/sys/module/{module}/version") as file:
            return file.read().strip()
    return None


# A process of its own for the tests

_FINDINGS = "guidecheck findings: "


def _work(device: str, seed: int) -> None:
    def report(found: dict[str, Any]) -> None:
        print(f"\n{_FINDINGS}{json.dumps(found)}", flush=True)

    found: dict[str, Any] = {"installed": _installed()}
    report(found)
    if found["installed"]:
        try:
            found = examine(__import__("torch"), device, seed, report)
        except Exception as error:
            found["broken"] = f"{type(error).__name__}: {error}"
    report({**found, "done": True})
    os._exit(0)  # NCCL and drivers can hang as they shut down


def _examine_in_subprocess(path: str, device: str = "cuda", seed: int = 0) -> dict[str, Any]:
    """Run the tests in a subprocess: a driver or NCCL may print, hang or abort, and torch may be in any state."""
    import subprocess
    import tempfile

    env = {name: value for name, value in os.environ.items() if name not in _TF32_OVERRIDES or value == "0"}
    env.update(PYTHONPATH=os.pathsep.join(map(str, sys.path)), OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1")
    command = [sys.executable, path, "--worker", f"--device={device}", f"--seed={seed}"]
    with tempfile.TemporaryFile() as out, tempfile.TemporaryFile() as err:
        worker = subprocess.Popen(command, env=env, stdin=subprocess.DEVNULL, stdout=out, stderr=err)
        try:
            status: int | None = worker.wait(_TIMEOUT)
        except subprocess.TimeoutExpired:
            worker.kill()  # and no waiting: a process that is stuck in a driver cannot die
            status = None
        out.seek(0)
        err.seek(0)
        lines, message = out.read().decode(errors="replace").splitlines(), err.read().decode(errors="replace")
    reports = [line[len(_FINDINGS) :] for line in lines if line.startswith(_FINDINGS)]
    found: dict[str, Any] = json.loads(reports[-1]) if reports else {}
    if found.pop("done", False):
        return found
    words = f"the check ended with status {status}. {' '.join(message.split())[-500:]}".strip()
    if status is None:
        found["trouble"] = f"no answer from {found.get('at') or 'torch'} in {_TIMEOUT} s"
    elif status in (-9, -15) or not reports:
        found["trouble"] = f"{words} It may need more memory, or more time."
    else:
        found["fault" if "torch" in found else "broken"] = words
    return found


def _installed() -> bool:
    from importlib.util import find_spec

    # A folder that happens to be called torch can be imported too, but has no file.
    return bool(getattr(find_spec("torch"), "origin", None))


def _environment() -> dict[str, str]:
    return {name: os.environ[name] for name in _ENVIRONMENT if name in os.environ}


def _launch() -> dict[str, str]:
    """Return what this process's launchers have told it. Into a container, some of that comes in one variable."""
    outside = dict(entry.partition("=")[::2] for entry in os.environ.get("GUIDECHECK_LAUNCH", "").split())
    given = {**outside, **os.environ}
    names = [*RANKS, *(name for others in RANKS.values() for name in others), "SLURMD_NODENAME"]
    return {name: given[name] for name in names if name in given}


def _blank() -> dict[str, Any]:
    return {"format": 1, "host": os.uname().nodename, "python": sys.executable, "child": False, "finished": False}


def main() -> None:
    import argparse

    parser = argparse.ArgumentParser(description="Tests PyTorch's arithmetic, and prints the findings as JSON.")
    parser.add_argument("--device", choices=("cuda", "cpu"), default="cuda")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--worker", action="store_true", help=argparse.SUPPRESS)
    options = parser.parse_args()
    seed = options.seed % 2**63
    if options.worker:
        _work(options.device, seed)
    answer = {**_blank(), "device": options.device, "seed": seed, "environment": _environment(), "examined": True}
    answer["host"] = os.environ.get("SLURMD_NODENAME", answer["host"])  # the name by which the staff would drain it
    try:
        answer.update(_examine_in_subprocess(os.path.abspath(__file__), options.device, seed))
    except Exception as error:
        answer["trouble"] = f"{type(error).__name__}: {error}"
    print("\n" + json.dumps({**answer, "finished": True}))


# Watching a page's script


def _usage(torch: Any) -> list[dict[str, int]]:
    """Return the allocator's counts for each GPU on which it has counted anything."""
    if not torch.cuda.is_initialized():
        return []
    usage = []
    for index in range(torch.cuda.device_count()):
        stats = torch.cuda.memory_stats(index)
        counts = {
            "allocations": stats.get("allocation.all.allocated", 0),
            "peak_allocations": stats.get("allocation.all.peak", 0),
            "peak_bytes": stats.get("allocated_bytes.all.peak", 0),
        }
        if any(counts.values()):
            usage.append({"index": index, **counts})
    return usage


def _view() -> str:
    """Return a name that processes share if they see the same GPUs through the same Python."""
    import glob
    import zlib

    # Under a cgroup, two tasks may each call a different GPU "0".
    files = sorted(glob.glob("/dev/nvidia[0-9]*") + glob.glob("/dev/dri/renderD*"))
    seen = [sys.executable, [os.environ.get(name) for name in _MASKS], [os.access(file, os.R_OK) for file in files]]
    seen.append(_launch().get("SLURMD_NODENAME", ""))  # in containers, two nodes may have one host name
    return f"{os.uname().nodename}-{zlib.crc32(ascii(seen).encode()):08x}"


def _memory_left(groups: str = "/proc/self/cgroup", root: str = "/sys/fs/cgroup") -> float:
    """Return the bytes between this process's peak and the tightest limit of its control groups, v2 or v1."""
    import resource

    limit = float("inf")
    with contextlib.suppress(OSError), open(groups) as lines:
        for line in lines:
            parts = line.strip().split(":", 2)[-1].split("/")
            for depth in range(len(parts)):
                group = "/".join(parts[: depth + 1])
                for name in (f"{root}{group}/memory.max", f"{root}/memory{group}/memory.limit_in_bytes"):
                    with contextlib.suppress(OSError, ValueError), open(name) as file:
                        limit = min(limit, int(file.read()))
    return limit - 1024 * resource.getrusage(resource.RUSAGE_SELF).ru_maxrss


def _examine_in_process(torch: Any) -> dict[str, Any]:
    """Run the tests in this process, unless the script left a CUDA error, which would look like the GPU's."""
    try:
        for gpu in _usage(torch):
            torch.cuda.synchronize(gpu["index"])
    except RuntimeError as error:
        message = str(error).strip().partition("\n")[0]
        return {"trouble": f"the script left an error behind ({message}), and there is no room for a second process."}
    return examine(torch)


def _examine_after_script(torch: Any, path: str) -> dict[str, Any]:
    holds_gpu = torch is not None and torch.cuda.is_initialized()
    if holds_gpu:
        with contextlib.suppress(Exception):
            torch.cuda.empty_cache()
        if _memory_left() < _SPARE_MEMORY:  # a second torch could get the page's job killed
            return _examine_in_process(torch)
    found = _examine_in_subprocess(path)
    if not any(words in found.get("fault", "") for words in CROWDED):
        return found
    # Exclusive mode, or no room for a second context. The script's other tasks need a moment to let go of theirs.
    time.sleep(2)
    return _examine_in_process(torch) if holds_gpu else _examine_in_subprocess(path)


def _called_from(*files: str) -> bool:
    frame: Any = sys._getframe()
    while frame and not frame.f_code.co_filename.endswith(files):
        frame = frame.f_back
    return frame is not None


class _AnswerWriter:
    """Writes one process's answer at its start, so that being killed shows, and again at its end."""

    def __init__(self, path: str, folder: str, placings: int | None) -> None:
        self.path, self.folder, self.placings = path, folder, placings
        self.pid: int | None = None

    def begin(self, child: bool) -> None:
        self.pid = os.getpid()
        self.answer = {**_blank(), "child": child, "placings": self.placings, "launch": _launch()}
        self.name = f"{self.answer['host']}-{self.pid}-{os.urandom(4).hex()}"
        if not child:
            self.running = f".{_view()}.running.{self.name}"
            with contextlib.suppress(OSError):
                self._mark(self.running)
        self._write()

    def forked(self) -> None:
        # A DataLoader forks new workers for every epoch, and they have nothing to report.
        if not _called_from("torch/utils/data/dataloader.py"):
            self.begin(child=True)

    def end(self) -> None:
        if self.pid != os.getpid() or not os.path.isdir(self.folder):
            return
        self.pid = None
        try:
            with warnings.catch_warnings():
                warnings.simplefilter("ignore")
                self._observe(self.answer)
        except Exception as error:
            self.answer["trouble"] = f"{type(error).__name__}: {error}"
        self.answer["finished"] = True
        self._write()

    def _observe(self, answer: dict[str, Any]) -> None:
        """Add what this process has done with torch, and run the tests if no other process will."""
        answer["environment"], answer["launch"] = _environment(), _launch()
        if not answer["child"]:
            with contextlib.suppress(FileNotFoundError):
                os.remove(os.path.join(self.folder, self.running))
        torch: Any = sys.modules.get("torch")
        used = f".{answer['host']}.used"
        if getattr(torch, "__file__", None):
            answer.update(_build(torch))
            if answer["build"] == "CPU":
                return
            # Counted once, or a second watched script in this process would take the tests' work for its own.
            answer["usage"] = vars(torch).setdefault("_guidecheck_usage", {}).setdefault(os.getpid(), _usage(torch))
            if answer["usage"]:
                answer["used"] = [torch.cuda.get_device_name(gpu["index"]) for gpu in answer["usage"]]
                self._mark(used)
        elif not answer["child"]:
            torch, answer["installed"] = None, _installed()
            if not os.path.exists(os.path.join(self.folder, used)):
                return
        if not answer["child"]:
            answer["view"] = view = _view()
            # Of the tasks that share GPUs, the last to end tests them: once, and in nobody's way.
            others = [name for name in os.listdir(self.folder) if name.startswith(f".{view}.running.")]
            if not others and self._mark(f".{view}.examined"):
                answer.update(_examine_after_script(torch, self.path), examined=True)

    def _mark(self, name: str) -> bool:
        """Create a marker file, and return whether this process was the first to do so."""
        with contextlib.suppress(FileExistsError), open(os.path.join(self.folder, name), "x"):
            return True
        return False

    def _write(self) -> None:
        draft = os.path.join(self.folder, f".{self.name}.draft")
        with contextlib.suppress(Exception):
            with open(draft, "w") as file:
                file.write(json.dumps(self.answer) + "\n")
            os.replace(draft, os.path.join(self.folder, f"{self.name}.json"))


def watch(path: str, folder: str, placings: int | None = None) -> None:
    """Make this process, and those that it forks, write their answers in `folder`. `path` is this file."""
    path, folder = os.path.abspath(path), os.path.abspath(folder)
    real_exit = os._exit
    watched = getattr(real_exit, "watched", ())
    if folder in watched:  # the script has imported itself
        return
    writer = _AnswerWriter(path, folder, placings)
    writer.begin(child=_called_from("multiprocessing/spawn.py", "multiprocessing/process.py"))

    # atexit misses os._exit, which is how multiprocessing ends a forked child.
    def _exit(status: int) -> None:
        try:
            writer.end()
        finally:
            real_exit(status)

    _exit.__module__, _exit.__qualname__ = "os", "_exit"  # so that it can still be pickled
    _exit.watched = (*watched, folder)  # type: ignore[attr-defined]
    os._exit = _exit  # type: ignore[assignment]
    atexit.register(writer.end)
    os.register_at_fork(after_in_child=writer.forked)


if __name__ == "__main__":
    main()
