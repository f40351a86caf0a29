from guidecheck import gpu

from support.checks import as_named
from support.harness import Guide


def test_real_torch(tmp_path, own_cluster):
    modules = {"PyTorch/2": {"python": True, "packages": ["torch==2.13.0", "numpy"]}, "bare/3": {"python": True}}
    found = as_named(
        Guide(tmp_path, own_cluster(modules=modules)),
        """
        - {name: passed cpu, torch: {setup: module load PyTorch, device: cpu, partition: gpu, nodes: each}}
        - {name: failed missing, torch: {setup: module load bare, device: cpu}, failed_when: false}
        - {name: failed setup, torch: {setup: "module load absent\\nexit 0", device: cpu}}
        - {name: error silent, torch: {setup: "echo nothing; exit 0", device: cpu}}
        - {name: failed no gpu, torch: {setup: module load PyTorch, partition: gpu, gpus: all}}
        """,
    )
    [(name, node)] = found["cpu"].details["nodes"].items()
    assert node["torch"].startswith("2.13.0")
    assert found["cpu"].metrics[f"matmul_gflops.{name}"] > 0
    assert "not installed" in found["missing"].message
    assert "module load absent" in found["setup"].message
    assert found["silent"].output == "nothing"
    assert "CPU-only build" in found["no-gpu"].message


def test_a_gpu_that_was_given_and_is_not_seen(guide, monkeypatch):
    monkeypatch.setattr(gpu, "check_source", lambda: "")
    monkeypatch.setattr(gpu, "judge_check", lambda stdout: gpu.Verdict("passed", "", {"devices": ["A100"] * 3}, {}))
    found = as_named(
        guide,
        """
        - {name: failed four, torch: {partition: gpu, gpus: all}}
        - {name: passed three, torch: {partition: gpu, gpus: 3}}
        """,
    )
    assert found["four"].message == "The job was given 4 GPUs, but torch sees 3."
