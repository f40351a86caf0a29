"""Turns the check's answer, or the answers of a script's processes, into one verdict with advice."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from pydantic import JsonValue, ValidationError

from guidecheck.gpu import proof, ranks
from guidecheck.gpu.answer import ProcessAnswer
from guidecheck.gpu.check import CROWDED
from guidecheck.regex import lazy_regex

_Status = Literal["passed", "failed", "error"]

# torch has no error codes, only the messages of CUDA and HIP.
_OLD_DRIVER = lazy_regex(r"driver on your system is too old|driver version is insufficient|Error 804")
_NO_KERNELS = lazy_regex(r"no kernel image|invalid device function|NoBinaryForGpu")
_NO_DRIVER = lazy_regex(r"Found no NVIDIA driver")
_NO_GPU = lazy_regex(r"No (CUDA|HIP) GPUs|no (CUDA|ROCm)-capable device")


class _Finding(NamedTuple):
    status: _Status
    cause: str
    cure: str = ""
    #: What PyTorch said of it.
    said: str = ""


@dataclass(frozen=True)
class Verdict:
    status: _Status
    message: str
    details: dict[str, JsonValue] = field(default_factory=dict)
    metrics: dict[str, float] = field(default_factory=dict)
    #: The parts of the message that give the cause and the cure, where a cure is known.
    cause: str = ""
    cure: str = ""


def judge_check(stdout: str) -> Verdict:
    """Return the verdict on the output of check.py, run by itself. A scheduler's epilogue may follow the answer."""
    lines = [line for line in stdout.splitlines() if line.lstrip().startswith('{"format"')]
    if not lines:
        return Verdict("error", "The PyTorch check gave no answer. It needs Python 3.8 or later; see the output.")
    try:
        answer = ProcessAnswer.model_validate_json(lines[-1])
    except ValidationError:
        return Verdict("error", "The answer of the PyTorch check is cut off or garbled. Check the workspace's quota.")
    return _verdict(_assess_check(answer), [answer])


def _assess_check(answer: ProcessAnswer) -> _Finding:
    # The machine itself is being tested here, so its faults are failures.
    if found := _fault(answer, hardware="failed"):
        return found
    if not (answer.finished and answer.examined):
        return _Finding("error", f"The PyTorch check did not finish on {answer.host}.", "Give it more time or memory.")
    if not answer.torch:
        return _not_installed(answer)
    devices = ", ".join(answer.devices)
    return _Finding(
        "passed", f"torch {answer.torch} ({answer.build}) computes correctly on {devices}.{proof.untested([answer])}"
    )


def _verdict(finding: _Finding, answers: Sequence[ProcessAnswer]) -> Verdict:
    speeds = [each.gflops for answer in answers for each in answer.proofs if each.gflops]
    metrics = {"matmul_gflops": float(f"{min(speeds):.4g}")} if speeds else {}
    message = " ".join(filter(None, finding[1:]))
    return Verdict(finding.status, message, _details(answers), metrics, finding.cause, finding.cure)


def judge(answers: Sequence[str]) -> Verdict:
    """Return the verdict on a hooked script, given the text of each `*.json` file that it left."""
    if not answers:
        return Verdict(
            "failed",
            "The script never ran. Check that `gpu=` names the file that this step or its job runs, "
            "with Python 3.8 or later, where the workspace can be seen: in a container too.",
        )
    try:
        read = [ProcessAnswer.model_validate_json(text) for text in answers]
    except ValidationError:
        return Verdict("error", "An answer of the GPU check is cut off or garbled. Check the workspace's quota.")
    return _verdict(_assess_script(read), read)


def _assess_script(answers: Sequence[ProcessAnswer]) -> _Finding:
    mains = [answer for answer in answers if not answer.child]
    # One task on a good node does not make up for another that fell back to the CPU.
    if faults := [found for answer in answers if (found := _fault(answer, hardware="error"))]:
        return min(faults, key=lambda found: found.status != "failed")
    if not mains or not all(answer.finished for answer in mains):
        return _Finding(
            "error", "The script was killed, or is still running, so its GPU use is unknown.", "Let it run to its end."
        )
    if workers := [answer for answer in answers if answer.computed]:
        if host := _unexamined(answers):
            return _Finding(
                "error", f"The script used a GPU on {host}, but the tests did not run there.", "Let every task finish."
            )
        if idle := ranks.idle(answers):
            why = _unproved(idle.answers)
            lead = f"Rank {idle.number}, on {idle.node}, gave no proof of GPU use, though others did."
            return why._replace(cause=f"{lead} {why.cause}")
        if absent := ranks.absent(answers):
            return _Finding(
                "error",
                f"Rank {absent[0]} of {absent[1]} left no answer, so its GPU use is unknown.",
                "Every node must run the same file, and see the workspace.",
            )
        devices = ", ".join(sorted({name for answer in workers for name in answer.used}))
        return _Finding(
            "passed",
            f"The script computed on {devices}, with torch {workers[0].torch} ({workers[0].build}), "
            f"and every visible GPU gave the right numbers.{ranks.summary(answers)}{proof.untested(answers)}",
        )
    return _unproved(answers)


def _unproved(answers: Sequence[ProcessAnswer]) -> _Finding:
    """Return what it means that none of these processes was seen to compute on a GPU."""
    if any(answer.uncounted for answer in answers):
        return _Finding(
            "error",
            "PyTorch's allocator has no counts, so GPU use cannot be seen.",
            "Leave out PYTORCH_NO_CUDA_MEMORY_CACHING, "
            "the cudaMallocAsync back end, and a closing reset_peak_memory_stats().",
        )
    if not all(answer.finished for answer in answers):
        return _Finding(
            "error",
            "A child of the script was killed before it said whether it used a GPU, and no other process used one.",
            "End a Pool with close() and join().",
        )
    return _why_unused(answers, min(answers, key=lambda answer: answer.child))


def _unexamined(answers: Sequence[ProcessAnswer]) -> str | None:
    """Return a host whose GPU was seen or used but never tested, if there is one."""
    for answer in answers:
        peers = [peer for peer in answers if peer.examined and peer.host == answer.host and peer.device == "cuda"]
        tested = {name for peer in peers for name in peer.devices}
        if set(answer.used) - tested or (answer.usage and not tested):
            return answer.host
        if answer.view and answer.view not in {peer.view for peer in peers}:
            return answer.host
    return None


def _fault(answer: ProcessAnswer, hardware: _Status) -> _Finding | None:
    """Return what kept this process from correct results, if anything. A faulty machine gets the status `hardware`."""
    torch = f"torch {answer.torch} ({answer.build})"
    if wrong := proof.wrong(answer):
        return _Finding(hardware, f"Wrong numbers on {answer.host}, with {torch}. {wrong}", "Tell the site's staff.")
    if answer.broken:
        return _Finding(
            "failed",
            f"torch cannot be imported by {answer.python}: {answer.broken}.",
            "Load the modules that it was built with, or install it again.",
        )
    if answer.build == "CPU" and answer.device == "cuda":
        return _Finding(
            "failed",
            f"torch {answer.torch} is a CPU-only build.",
            "Install a CUDA or ROCm build, or load the site's GPU module.",
        )
    if answer.trouble:
        return _Finding("error", f"The GPU check could not finish on {answer.host}: {answer.trouble}")
    fault = answer.fault or ""
    headline = fault.partition("\n")[0]
    if _OLD_DRIVER.search(fault):
        driver = f"The driver {answer.driver}" if answer.driver else "The driver"
        return _Finding(
            "failed",
            f"{driver} on {answer.host} is too old for {torch}.",
            "Install a build for an older CUDA, or have the driver updated.",
            f"PyTorch said: {headline}",
        )
    if _NO_KERNELS.search(fault):
        device = answer.device_names.get(answer.at or "", "this GPU")
        cure = "Install a build that supports it, or ask for another GPU."
        return _Finding("failed", f"{torch} has no kernels for {device}.", cure)
    if _NO_DRIVER.search(fault) and {"SLURM_JOB_GPUS", "SLURM_STEP_GPUS"} & set(answer.environment):
        return _Finding(
            hardware, f"The job was granted a GPU, but {answer.host} has no working driver.", "Tell the site's staff."
        )
    was_examined = answer.torch and answer.examined
    if _NO_DRIVER.search(fault) or _NO_GPU.search(fault) or (was_examined and not fault and not answer.devices):
        masks = "".join(f", {name}={value!r}" for name, value in answer.environment.items() if "VISIBLE" in name)
        return _Finding(
            "failed",
            f"No GPU was granted to the script (on {answer.host}{masks}).",
            "Run it in a job that asks for one, "
            "as with --gres=gpu:1 on a partition with GPUs, and leave CUDA_VISIBLE_DEVICES as the scheduler sets it.",
        )
    where = f"{proof.label(answer, answer.at) if answer.at else 'The GPU'} on {answer.host}"
    if any(words in fault for words in CROWDED):
        return _Finding(
            "error", f"{where} could not be tested, as a GPU is full or held by another process: {headline}"
        )
    if fault:
        return _Finding(hardware, f"{where} did not work with {torch}: {headline}")
    if was_examined and (missing := proof.missing(answer)):
        return _Finding(
            "error", f"The answer from {answer.host} leaves out {missing}, so it proves nothing.", "Run it again."
        )
    return None


def _why_unused(answers: Sequence[ProcessAnswer], main: ProcessAnswer) -> _Finding:
    cure = "Move the model and its data there, and keep the result: x = x.to('cuda')."
    if any(answer.usage for answer in answers):
        return _Finding("failed", "The script put data on a GPU, but computed no other tensor from it.", cure)
    if any(answer.torch for answer in answers):
        devices = ", ".join(sorted({name for answer in answers for name in answer.devices}))
        there = f"A GPU was there ({devices}), but the script never touched it."
        return _Finding("failed", there if devices else "The script never touched a GPU.", cure)
    if main.installed:
        return _Finding(
            "failed",
            "The script never imported torch, or the import failed.",
            "Look at its output, and check that `gpu=` names the script that uses PyTorch.",
        )
    return _not_installed(main)


def _not_installed(answer: ProcessAnswer) -> _Finding:
    return _Finding(
        "failed",
        f"torch is not installed for {answer.python}.",
        "Install it, and load its module or activate its environment in the job too.",
    )


def _details(answers: Sequence[ProcessAnswer]) -> dict[str, JsonValue]:
    best = max(answers, key=lambda answer: (bool(answer.devices), answer.computed, bool(answer.torch)))
    details: dict[str, JsonValue] = {"torch": best.torch, "build": best.build, "driver": best.driver}
    details["devices"] = [name for answer in answers for name in answer.devices]
    details["hosts"] = [*sorted({answer.host for answer in answers})]
    details["tests"] = [row for answer in answers for row in proof.table(answer)]
    return details
