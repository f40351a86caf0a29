"""From the answers of a script's processes to one verdict, with its cure."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Literal

from pydantic import JsonValue, ValidationError

from guidecheck.gpu.answer import Answer

_Status = Literal["passed", "failed", "error"]
_Finding = tuple[_Status, str]

# torch has no error codes, only the words of CUDA and HIP.
_OLD_DRIVER = re.compile(r"driver on your system is too old|driver version is insufficient|Error 804")
_NO_KERNELS = re.compile(r"no kernel image|invalid device function|NoBinaryForGpu")
_NO_DRIVER = re.compile(r"Found no NVIDIA driver")
_NO_GPU = re.compile(r"No (CUDA|HIP) GPUs|no (CUDA|ROCm)-capable device")


@dataclass(frozen=True)
class Verdict:
    status: _Status
    message: str
    details: dict[str, JsonValue] = field(default_factory=dict)


def judge(answers: Sequence[str]) -> Verdict:
    """`answers` holds the text of each `*.json` file that the hooked script left."""
    if not answers:
        return Verdict(
            "failed",
            "The script never ran. Check that `gpu=` names the file that this step or its job runs, "
            "with Python 3.8 or later, where the workspace can be seen.",
        )
    try:
        read = [Answer.model_validate_json(text) for text in answers]
    except ValidationError:
        return Verdict("error", "An answer of the GPU check is cut off or garbled. Check the workspace's quota.")
    return Verdict(*_weigh(read), _details(read))


def _weigh(answers: Sequence[Answer]) -> _Finding:
    mains = [answer for answer in answers if not answer.child]
    # One task on a good node does not make up for another that fell back to the CPU.
    if faults := [found for answer in answers if (found := _fault(answer))]:
        return min(faults, key=lambda found: found[0] != "failed")
    if not mains or not all(answer.finished for answer in mains):
        return "error", "The script was killed, or is still running, so it has not said whether it used a GPU."
    if workers := [answer for answer in answers if answer.computed]:
        devices = ", ".join(sorted({name for answer in workers for name in answer.devices}))
        return "passed", f"The script computed on {devices}, with torch {workers[0].torch} ({workers[0].build})."
    if any(answer.uncounted for answer in answers):
        return "error", (
            "PyTorch's allocator has no counts, so GPU use cannot be seen. Leave out PYTORCH_NO_CUDA_MEMORY_CACHING, "
            "the cudaMallocAsync back end, and a closing reset_peak_memory_stats()."
        )
    if not all(answer.finished for answer in answers):
        return "error", (
            "A child of the script was killed before it said whether it used a GPU, and no other process used one. "
            "End a Pool with close() and join()."
        )
    return "failed", _why_unused(answers, mains[0])


def _fault(answer: Answer) -> _Finding | None:
    """What kept this process from a GPU, if anything did."""
    torch = f"torch {answer.torch} ({answer.build})"
    if answer.build == "CPU":
        return "failed", (
            f"torch {answer.torch} is a CPU-only build. Install a CUDA or ROCm build, or load the site's GPU module."
        )
    if answer.trouble:
        return "error", f"The GPU check could not finish on {answer.host}: {answer.trouble}"
    fault = answer.fault or ""
    said = fault.partition("\n")[0]
    if _OLD_DRIVER.search(fault):
        driver = f"The driver {answer.driver}" if answer.driver else "The driver"
        return "failed", (
            f"{driver} on {answer.host} is too old for {torch}. Install a build for an older CUDA, "
            f"or have the driver updated. PyTorch said: {said}"
        )
    if _NO_KERNELS.search(fault):
        device = answer.devices[-1] if answer.devices else "this GPU"
        return (
            "failed",
            f"{torch} has no kernels for {device}. Install a build that supports it, or ask for another GPU.",
        )
    if _NO_DRIVER.search(fault) and {"SLURM_JOB_GPUS", "SLURM_STEP_GPUS"} & set(answer.environment):
        return "error", f"The job was granted a GPU, but {answer.host} has no working driver. Tell the site's staff."
    looked = answer.torch and answer.finished and not answer.child
    if _NO_DRIVER.search(fault) or _NO_GPU.search(fault) or (looked and not fault and not answer.devices):
        masks = "".join(f", {name}={value!r}" for name, value in answer.environment.items() if "VISIBLE" in name)
        return "failed", (
            f"No GPU was granted to the script (on {answer.host}{masks}). Run it in a job that asks for one, "
            "as with --gres=gpu:1 on a partition with GPUs, and leave CUDA_VISIBLE_DEVICES as the scheduler sets it."
        )
    if fault:
        return "error", f"The GPU on {answer.host} did not work with {torch}: {said}"
    return None


def _why_unused(answers: Sequence[Answer], main: Answer) -> str:
    cure = "Move the model and its data there, and keep the result: x = x.to('cuda')."
    if any(answer.usage for answer in answers):
        return f"The script put a tensor on a GPU, but computed no other from it. {cure}"
    if any(answer.torch for answer in answers):
        devices = ", ".join(sorted({name for answer in answers for name in answer.devices}))
        there = f"A GPU was there ({devices}), but the script never touched it."
        return f"{there if devices else 'The script never touched a GPU.'} {cure}"
    if main.installed:
        return (
            "The script never imported torch, or the import failed. "
            "Look at its output, and check that `gpu=` names the script that uses PyTorch."
        )
    return (
        f"torch is not installed for {main.python}. "
        "Install it, and load its module or activate its environment in the job too."
    )


def _details(answers: Sequence[Answer]) -> dict[str, JsonValue]:
    best = max(answers, key=lambda answer: (answer.computed, bool(answer.devices), bool(answer.torch)))
    details: dict[str, JsonValue] = {"torch": best.torch, "build": best.build, "driver": best.driver}
    details["devices"] = [*sorted({name for answer in answers for name in answer.devices})]
    details["hosts"] = [*sorted({answer.host for answer in answers})]
    return {key: value for key, value in details.items() if value}
