"""check.py run by itself, and `judge_check`."""

import copy
import json

import pytest

from guidecheck import gpu
from guidecheck.gpu import check


def status_of(answer):
    return gpu.judge_check(json.dumps(answer)).status


def test_real_torch_passes_on_the_cpu(bench):
    verdict = bench.alone("--device", "cpu", "--seed", "-7")
    assert verdict.status == "passed", verdict.message
    assert verdict.metrics["matmul_gflops"] > 0
    rows = {row["test"]: row for row in verdict.details["tests"]}
    assert list(rows) == [*check.BOUNDS, "all_reduce"]
    assert rows["tf32_matmul"]["unable"]
    assert 0 < rows["float32_matmul"]["error"] < rows["float32_matmul"]["bound"]


def test_it_never_falls_back_to_the_cpu(bench):
    verdict = bench.alone(CUDA_VISIBLE_DEVICES="")
    assert (verdict.status, verdict.metrics, verdict.details["tests"]) == ("failed", {}, [])
    assert "CPU-only build" in verdict.message or "No GPU was granted" in verdict.message


@pytest.mark.parametrize(
    ("source", "status", "words"),
    [
        (None, "failed", "not installed"),
        ("raise OSError('libcudnn.so.9: no such file')", "failed", "libcudnn.so.9"),
        ("import os; print('half a line', end=''); os._exit(132)", "failed", "cannot be imported"),
        ("import os; os.kill(os.getpid(), 9)", "error", "more memory"),
    ],
)
def test_a_missing_or_broken_torch_still_gives_an_answer(bench, source, status, words):
    if source:
        (bench.folder / "torch.py").write_text(source)
    (bench.folder / "sitecustomize.py").write_text("import sys; sys.path = [p for p in sys.path if 'site-p' not in p]")
    verdict = bench.alone()
    assert verdict.status == status
    assert words in verdict.message


@pytest.mark.parametrize(
    ("mode", "status", "words"),
    [
        ("", "passed", "Model 0, Model 1"),
        ("wrong", "failed", "cuda:0 (Model 0) failed float32_matmul (error 0.25, bound 3.81e-06)"),
        ("no-gpu", "failed", "No GPU was granted"),
        ("old-driver", "failed", "too old"),
        ("no-kernels", "failed", "no kernels for Model 0"),
        ("abort", "failed", "no kernels"),
        ("broken", "failed", "ECC"),
        ("full", "error", "full or held"),
        ("hang", "error", "no answer from"),
    ],
)
def test_each_fault_is_named(bench, mode, status, words):
    bench.stand_in()
    if mode == "hang":
        bench.amend("_TIMEOUT = 1\n")
    verdict = bench.alone(STAND_IN=mode)
    assert verdict.status == status
    assert words in verdict.message


def test_only_a_whole_answer_passes(bench):
    bench.stand_in()
    assert bench.alone().metrics == {"matmul_gflops": 700}
    whole, text = bench.answer, json.dumps(bench.answer)
    assert gpu.judge_check(f"Loading torch\r\n{text}\r\nJob 17 used 3 s\r\n").status == "passed"
    assert {gpu.judge_check(text[:end]).status for end in range(len(text))} == {"error"}
    for change in ({"all_reduce": None}, {"proofs": whole["proofs"][:1]}, {"finished": False}, {"examined": False}):
        assert status_of(whole | change) == "error"
    for test, bound in check.BOUNDS.items():
        answer = copy.deepcopy(whole)
        tests = answer["proofs"][1]["tests"]
        for error in (None, float("nan"), -1.0, bound + 1e-9):
            tests[test] = {"error": error, "bound": 1e9}
            assert status_of(answer) == "failed"
        tests[test] = {"unable": "no wish to"}
        assert status_of(answer) == ("passed" if test.startswith(("tf32", "bfloat16")) else "error")
        del tests[test]
        assert status_of(answer) == "error"


@pytest.mark.parametrize(
    ("line", "name"), [("0::/job/step", "job/memory.max"), ("4:memory:/job/step", "memory/job/memory.limit_in_bytes")]
)
def test_a_memory_limit_above_the_task_is_found(tmp_path, line, name):
    (groups := tmp_path / "cgroup").write_text(line + "\n")
    (tmp_path / "memory.max").write_text("max\n")
    assert check._memory_left(str(groups), str(tmp_path)) == float("inf")
    (tmp_path / name).parent.mkdir(parents=True)
    (tmp_path / name).write_text(f"{2**40}\n")
    assert 2**39 < check._memory_left(str(groups), str(tmp_path)) < 2**40
