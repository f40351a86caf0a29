"""The longer tests, with real torch on the CPU, on any real GPU, and on two imitated GPUs."""

import ast
import contextlib
import json
import subprocess
import sys
import time
from types import SimpleNamespace

import pytest
import torch

from guidecheck.gpu import check
from guidecheck.gpu.node import bandwidth, burn, sensors, worker
from guidecheck.gpu.stress import Asked, judge_stress, program_files

SMI = """#!/bin/bash
cd "${0%/*}"
[[ $* = *clocks_event_reasons.active* ]] || { echo 'Field "x" is not a valid field to query.'; exit 2; }
echo >> calls
echo "GPU-1, 00000000:5E:00.0, 0x0000000000000004, 70, 0, 0"
echo "GPU-0, 00000000:3B:00.0, ${REASONS-0x0000000000000000}, 75, $((${ERRORS-0} * $(wc -l < calls))), 0"
exit "${STATUS-0}"
"""
needs_gpu = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")


class Imitation:
    """Real torch, whose two GPUs are the CPU. They are slow to finish, and refuse what CUDA would."""

    def __init__(self):
        self.current, self.pinned = None, []
        self.cuda = SimpleNamespace(
            init=lambda: None,
            device_count=lambda: 2,
            device=self.choose,
            synchronize=lambda place: time.sleep(0.002),
            Event=self.event,
            get_device_properties=lambda place: SimpleNamespace(total_memory=2**18),
            can_device_access_peer=lambda origin, target: origin == 0,
        )

    def __getattr__(self, name):
        return getattr(torch, name)

    def device(self, name):
        return torch.device(name.replace("cuda", "cpu"))

    def empty(self, *size, pin_memory=False, **keys):
        self.pinned.append(pin_memory)
        return torch.empty(*size, **keys)

    @contextlib.contextmanager
    def choose(self, place):
        before, self.current = self.current, place
        yield
        self.current = before

    def event(self, enable_timing):
        def record():
            own.time, own.place = time.perf_counter(), self.current

        def elapsed_time(end):
            assert enable_timing and end.query() and own.place == end.place and own.place is not None
            return 1000 * (end.time - own.time)

        own = SimpleNamespace(record=record, elapsed_time=elapsed_time)
        own.query = lambda: time.perf_counter() > own.time + 0.001
        return own


@pytest.fixture
def gpus(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "torch", imitation := Imitation())
    monkeypatch.setattr(burn, "_SMALL_SIZE", 64)
    monkeypatch.setattr(bandwidth, "_GPU_WORDS", 1000)
    monkeypatch.setattr(sensors, "_GAP", 0.01)
    places = {"cuda:0": ["GPU-0", "0000:3B:00.0"], "cuda:1": ["GPU-1", "0000:5E:00.0"]}
    monkeypatch.setattr(sensors, "addresses", lambda count: places)
    (tmp_path / "nvidia-smi").write_text(SMI)
    (tmp_path / "nvidia-smi").chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path), prepend=":")
    return imitation


def good_check(host="n1", gpus=2):
    tests = {test: {"error": 0.0} for test in check.BOUNDS}
    proofs = [{"device": f"cuda:{index}", "tests": tests, "gflops": 9.0} for index in range(gpus)]
    found = {"torch": "2", "build": "CUDA 12", "devices": ["H100"] * gpus, "proofs": proofs, "host": host}
    return json.dumps({**check._blank(), **found, "all_reduce": {"error": 0.0}, "examined": True, "finished": True})


def judged(asked, *nodes):
    return judge_stress(json.dumps({"stress": 1, "nodes": nodes}), asked)


def tried(test, **keys):
    """Run a worker's test in this process, and judge it."""
    asked, found = Asked(**keys), {}
    order = {"test": test, "device": "cuda", "seconds": asked.burn, "watch": bool(asked.watch)}
    worker._test(order, lambda **more: found.update(more))
    return judged(asked, {"check": good_check(), test: found})


def test_a_sustained_run_loads_and_watches_every_gpu(gpus):
    verdict = tried("burn", burn=0.5)
    assert verdict.status == "passed", verdict.message
    assert "cuda:1 (H100) at 0000:5E:00.0 was at its power limit" in verdict.message
    assert verdict.metrics["burn_celsius"] == 75 and verdict.metrics["burn_gflops"] > 0
    assert [list(each) for each in verdict.details["burn"]["devices"].values()] == [["float32", "float16"]] * 2


@pytest.mark.parametrize(
    ("name", "value", "status", "words"),
    [
        ("REASONS", "0x0000000000000048", "failed", "cuda:0 (H100) at 0000:3B:00.0 was throttled for heat"),
        ("ERRORS", "1", "failed", "new corrected ECC errors"),
        ("REASONS", "[N/A]", "error", "not understood"),
        ("STATUS", "15", "error", "status 15"),
        ("PATH", "/nonexistent", "error", "nvidia-smi gave no answer"),
    ],
)
def test_what_nvidia_smi_says_decides(gpus, monkeypatch, name, value, status, words):
    monkeypatch.setenv(name, value)
    verdict = tried("burn", burn=0.5)
    assert verdict.status == status and words in verdict.message, verdict.message
    assert tried("burn", burn=0.01, watch=()).status == "passed"


@pytest.mark.parametrize("fault", ["once", "always", "nan", "nothing"])
def test_a_wrong_product_is_caught(gpus, fault):
    calls = []

    def matmul(left, right, out=None):
        calls.append(left.dtype)
        is_due = left.dtype == torch.float32 and calls.count(torch.float32) == 13
        if is_due and fault == "nothing":
            return out
        result = torch.matmul(left, right, out=out)
        if is_due or fault == "always":
            result[3, 3] += float("nan") if fault == "nan" else 1
        return result

    gpus.matmul = matmul
    verdict = tried("burn", burn=0.05, watch=())
    assert verdict.status == "failed" and "float32 products" in verdict.message, verdict.message


def test_copies_are_pinned_waited_for_and_checked(gpus, monkeypatch):
    verdict = tried("bandwidth", bandwidth=True)
    assert verdict.status == "passed", verdict.message
    assert gpus.pinned == [True, False, False]
    # An imitated GPU takes 2 ms to finish, so a figure above this was taken without waiting for it.
    assert all(verdict.metrics[f"{name}_gb_s"] <= 0.032 for name in ("to_device", "from_device", "peer"))
    assert [each["is_direct"] for each in verdict.details["copies"] if "host" not in each.values()] == [True, False]
    real = torch.Tensor.copy_
    monkeypatch.setattr(torch.Tensor, "copy_", lambda to, of, non_blocking=False: real(to, of ^ int(non_blocking)))
    verdict = tried("bandwidth", bandwidth=True)
    assert verdict.status == "failed" and "from cuda:0 to cuda:1 gave 4000 wrong words" in verdict.message


@pytest.mark.parametrize("asked", [Asked(burn=1), Asked(burn=1, watch=()), Asked(bandwidth=True), Asked(nodes=2)])
def test_an_answer_that_leaves_out_what_was_asked_is_no_pass(asked):
    assert judged(asked, {"check": good_check()}).status == "error"
    assert {judge_stress(text, asked).status for text in ("", '{"stress": 1, "nodes": []}', '{"stress"')} == {"error"}


def test_an_all_reduce_needs_every_rank_of_distinct_nodes():
    def node(host, *numbers, **more):
        rank = {"ranks": 4, "rounds": 10, "wrong": 0, "gb_s": 20.0, "seconds": 1e-5}
        return {"check": good_check(host), "ranks": [{"rank": {**rank, "rank": at}, **more} for at in numbers]}

    asked, first = Asked(nodes=2), node("n1", 0, 1)
    assert judged(asked, first, node("n2", 2, 3)).metrics["all_reduce_us"] == 10
    for second in (node("n1", 2, 3), node("n2", 2), node("n2", 2, 2), node("n2", 2, 3, trouble="no NCCL")):
        assert judged(asked, first, second).status == "error"
    verdict = judged(asked, first, node("n2", 2, 3, fault="NCCL error: unhandled system error", at="the all-reduce"))
    assert verdict.status == "failed" and "cuda:0 (H100) of n2 stopped at the all-reduce: NCCL" in verdict.message


@pytest.mark.parametrize(
    ("ending", "key", "words"),
    [
        ("os._exit(134)", "fault", "status 134"),
        ("os.kill(os.getpid(), 9)", "trouble", "memory"),
        ("", "fault", "no answer"),
    ],
)
def test_a_worker_that_dies_or_hangs_is_reported(tmp_path, monkeypatch, ending, key, words):
    said = worker._FINDINGS + '{"at": "cuda:1"}'
    (tmp_path / "dies.py").write_text(f"import os, time\nprint({said!r}, flush=True)\n{ending}\ntime.sleep(60)\n")
    monkeypatch.setattr(sys, "argv", [str(tmp_path / "dies.py")])
    [found] = worker.run([{}], 60 if ending else 2)
    assert found["at"] == "cuda:1" and words in found[key]


def test_what_is_shipped_is_python_3_8():
    assert all(ast.parse(text, feature_version=(3, 8)) for text in program_files().values())


@pytest.fixture
def program(tmp_path):
    for name, text in program_files().items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)

    def run(*options):
        return subprocess.run(
            [sys.executable, tmp_path, *options], stdout=subprocess.PIPE, text=True, timeout=600
        ).stdout

    return run


@needs_gpu
@pytest.mark.parametrize("asked", [Asked(burn=10, watch=()), Asked(burn=10), Asked(bandwidth=True)], ids=str)
def test_a_real_gpu_passes(program, asked):
    verdict = judge_stress(program(*asked.options), asked)
    assert verdict.status == "passed", verdict.message
    # No link is this fast, and no GPU that much faster than in the short check: the work was not waited for.
    assert all(0.5 < rate < 2000 for name, rate in verdict.metrics.items() if name.endswith("gb_s"))
    assert not asked.burn or 0.3 < verdict.metrics["burn_gflops"] / verdict.metrics["matmul_gflops"] < 3


@needs_gpu
def test_a_wrong_product_is_caught_on_a_real_gpu(monkeypatch):
    real = torch.matmul

    def matmul(left, right, out=None):
        result = real(left, right, out=out)
        result[3, 3] += out is not None
        return result

    monkeypatch.setattr(torch, "matmul", matmul)
    worker._test({"test": "burn", "device": "cuda", "seconds": 1, "watch": False}, (found := {}).update)
    assert all(run["wrong"] == run["products"] for run in found["burn"]["devices"]["cuda:0"].values())


@needs_gpu
def test_nccl_sums_over_the_real_gpus(program, tmp_path, monkeypatch):
    monkeypatch.setattr(sys, "argv", [str(tmp_path)])
    count = torch.cuda.device_count()
    order = {"test": "all_reduce", "device": "cuda", "ranks": count, "address": (tmp_path / "store").as_uri()}
    found = worker.run([{**order, "local": at, "rank": at} for at in range(count)], 240)
    assert [each.get("rank", {}).get("wrong") for each in found] == [0] * count, found
