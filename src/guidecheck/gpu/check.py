"""guidecheck's PyTorch check. It runs on the cluster and stands alone: Python 3.8+, torch 1.9+, CUDA or ROCm.

A page's script calls `watch`. Run by itself, this file examines the GPUs and prints JSON. It only reports facts:
guidecheck.gpu.verdict says what they mean.
"""

# No pathlib: each import here is one that the page's script did not ask for.
# ruff: noqa: PTH100, PTH105, PTH112, PTH118, PTH123

from __future__ import annotations

import atexit
import contextlib
import json
import os
import sys
import warnings
from typing import Any

_ENVIRONMENT = (
    *("CUDA_VISIBLE_DEVICES", "HIP_VISIBLE_DEVICES", "ROCR_VISIBLE_DEVICES", "SLURM_JOB_GPUS", "SLURM_STEP_GPUS"),
    *("PYTORCH_NO_CUDA_MEMORY_CACHING", "PYTORCH_NO_HIP_MEMORY_CACHING"),
)
_PATIENCE = 120  # seconds; importing torch from a busy file system is slow


def examine(torch: Any, indexes: list[int] | None = None) -> dict[str, Any]:
    """Whether these GPUs (by default, all) work with this torch."""
    found: dict[str, Any] = {"devices": []}
    try:
        torch.cuda.init()  # unlike is_available(), it says why not
        for index in range(torch.cuda.device_count()) if indexes is None else indexes:
            found["devices"].append(torch.cuda.get_device_name(index))
            _prove(torch, f"cuda:{index}")
    except Exception as error:
        found["fault"] = str(error).strip() or type(error).__name__
    return found


def _prove(torch: Any, device: str) -> None:
    """What one GPU must be able to do. get_arch_list() cannot tell whether a kernel will start, so start some."""
    total = torch.ones(8, dtype=torch.float32, device=device).add(1).sum().item()
    if total != 16:
        raise ArithmeticError(f"wrong numbers: {device} added eight twos and got {total}")


def _examine_apart(path: str) -> dict[str, Any]:
    """In a process of its own, since a first contact with a driver may print, hang or abort."""
    import subprocess

    done = subprocess.run(
        [sys.executable, path],
        env={**os.environ, "PYTHONPATH": os.pathsep.join(sys.path)},
        stdin=subprocess.DEVNULL,
        capture_output=True,
        timeout=_PATIENCE,
    )
    if done.returncode:
        return {"fault": done.stderr.decode(errors="replace").strip()[-500:] or f"exit status {done.returncode}"}
    return dict(json.loads(done.stdout.splitlines()[-1]))


def _usage(torch: Any) -> list[dict[str, int]]:
    """The allocator's own counts, for each GPU on which it has counted anything."""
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


def _driver() -> str | None:
    for module in ("nvidia", "amdgpu"):
        with contextlib.suppress(OSError), open(f"/sys/module/{module}/version") as file:
            return file.read().strip()
    return None


def _observe(answer: dict[str, Any], path: str) -> None:
    """Add what this process has done with torch."""
    answer["environment"] = {name: os.environ[name] for name in _ENVIRONMENT if name in os.environ}
    torch: Any = sys.modules.get("torch")
    # A folder that happens to be called torch can be imported too, but has no file.
    if not getattr(torch, "__file__", None):
        if not answer["child"]:
            from importlib.util import find_spec

            answer["installed"] = bool(getattr(find_spec("torch"), "origin", None))
        return
    hip, cuda = getattr(torch.version, "hip", None), torch.version.cuda
    answer["torch"] = str(torch.__version__)
    answer["build"] = f"ROCm {hip}" if hip else f"CUDA {cuda}" if cuda else "CPU"
    if not (hip or cuda):
        return
    answer["driver"] = _driver()
    answer["usage"] = _usage(torch)  # before `examine`, whose work is not the script's
    if answer["usage"]:
        # Here, since a GPU in exclusive mode would refuse a second process.
        answer.update(examine(torch, [gpu["index"] for gpu in answer["usage"]]))
    elif not answer["child"]:
        answer.update(_examine_apart(path))


def _called_from(*files: str) -> bool:
    frame: Any = sys._getframe()
    while frame and not frame.f_code.co_filename.endswith(files):
        frame = frame.f_back
    return frame is not None


class _Witness:
    """Writes one process's answer: at its start, so that being killed shows, and again at its end."""

    def __init__(self, path: str, folder: str) -> None:
        self.path, self.folder = path, folder
        self.pid: int | None = None

    def begin(self, child: bool) -> None:
        self.pid = os.getpid()
        host = os.uname().nodename
        self.name = f"{host}-{self.pid}-{os.urandom(4).hex()}"
        self.answer = {"format": 1, "host": host, "python": sys.executable, "child": child, "finished": False}
        self._write()

    def forked(self) -> None:
        # A DataLoader forks new workers for every epoch, and they have nothing to tell.
        if not _called_from("torch/utils/data/dataloader.py"):
            self.begin(child=True)

    def end(self) -> None:
        if self.pid != os.getpid() or not os.path.isdir(self.folder):
            return
        self.pid = None
        try:
            with warnings.catch_warnings():
                warnings.simplefilter("ignore")
                _observe(self.answer, self.path)
        except Exception as error:
            self.answer["trouble"] = f"{type(error).__name__}: {error}"
        self.answer["finished"] = True
        self._write()

    def _write(self) -> None:
        draft = os.path.join(self.folder, f".{self.name}.draft")
        with contextlib.suppress(Exception):
            with open(draft, "w") as file:
                file.write(json.dumps(self.answer) + "\n")
            os.replace(draft, os.path.join(self.folder, f"{self.name}.json"))


def watch(path: str, folder: str) -> None:
    """Have this process, and those that it forks, answer in `folder`. `path` is this file."""
    path, folder = os.path.abspath(path), os.path.abspath(folder)
    real_exit = os._exit
    watched = getattr(real_exit, "watched", ())
    if folder in watched:  # the script has imported itself
        return
    witness = _Witness(path, folder)
    witness.begin(child=_called_from("multiprocessing/spawn.py", "multiprocessing/process.py"))

    # atexit misses os._exit, which is how multiprocessing ends a forked child.
    def _exit(status: int) -> None:
        try:
            witness.end()
        finally:
            real_exit(status)

    _exit.__module__, _exit.__qualname__ = "os", "_exit"  # so that it can still be pickled
    _exit.watched = (*watched, folder)  # type: ignore[attr-defined]
    os._exit = _exit  # type: ignore[assignment]
    atexit.register(witness.end)
    os.register_at_fork(after_in_child=witness.forked)


if __name__ == "__main__":
    print("\n" + json.dumps(examine(__import__("torch"))))
