"""Scripts and pages on a real GPU. Without one these are skipped, and test_verdict.py's stand-in has to do."""

import subprocess
import sys
from pathlib import Path

import pytest
import torch

from guidecheck.blocks.writes import here_scripts
from guidecheck.pages import read_page

from support.harness import block

pytestmark = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")

START = "# Train.\nimport os, sys, torch\n"
WORK = "x = torch.ones(64, 64, device='cuda'); print((x @ x).sum().item())"
FALLS_BACK = START + "x = torch.ones(4, device='cuda' if torch.cuda.is_available() else 'cpu'); print(x + x)\n"
PAGES = sorted((Path(__file__).parents[2] / "site_docs").glob("*/pytorch.md"))


def assert_verdict(verdict, status, words):
    assert verdict.status == status, verdict.message
    assert words in verdict.message


@pytest.mark.parametrize("env", [{}, {"NVIDIA_TF32_OVERRIDE": "1"}, {"NVIDIA_TF32_OVERRIDE": "0"}])
def test_the_check_alone_passes(bench, env):
    verdict = bench.alone(**env)
    assert_verdict(verdict, "passed", torch.cuda.get_device_name())
    assert verdict.metrics["matmul_gflops"] > 0


def test_the_check_alone_does_not_fall_back(bench):
    assert_verdict(bench.alone(CUDA_VISIBLE_DEVICES=""), "failed", "No GPU was granted")


def test_tensor_cores_that_stand_in_for_float32_are_caught(bench):
    if torch.version.hip or torch.cuda.get_device_capability()[0] < 8:
        pytest.skip("needs TF32")
    bench.amend("_set = lambda owner, flag, value: setattr(owner, flag, True) if flag == 'allow_tf32' else None\n")
    assert_verdict(bench.alone(), "failed", "failed float32_matmul (error")


@pytest.mark.parametrize("ending", ["", "1 / 0", "sys.exit(3)", "sys.stdout.flush(); os._exit(4)"])
def test_a_script_that_computed_passes_and_behaves_as_before(bench, ending):
    source = f"{START}{WORK}\n{ending}"
    assert bench.run(source) == bench.plain(source)
    assert_verdict(bench.verdict(), "passed", f"computed on {torch.cuda.get_device_name()}")


@pytest.mark.parametrize("is_cramped", [False, True])
@pytest.mark.parametrize(
    "setting",
    [
        "torch.set_float32_matmul_precision('medium')",
        "torch.backends.fp32_precision = 'tf32'",
        "torch.backends.cuda.matmul.fp32_precision = torch.backends.cudnn.fp32_precision = 'tf32'",
        "torch.set_default_device('cuda'); torch.set_default_dtype(torch.float16)",
        "cast = torch.autocast('cuda'); cast.__enter__()",
        "mode = torch.inference_mode(); mode.__enter__()",
        "os.environ['CUBLAS_WORKSPACE_CONFIG'] = ':4096:8'; torch.use_deterministic_algorithms(True)",
    ],
)
def test_what_a_script_has_set_raises_no_false_alarm(bench, setting, is_cramped):
    """In a cramped job the tests share the script's process."""
    bench.amend("_memory_left = lambda: 0\n" if is_cramped else "")
    assert bench.run(f"{START}{setting}\n{WORK}")[0] == 0
    assert_verdict(bench.verdict(), "passed", "right numbers")


@pytest.mark.parametrize(
    ("code", "words"),
    [
        ("print(torch.cuda.is_available(), torch.cuda.get_device_name())", "never touched it"),
        ("torch.zeros(1).cuda()", "computed no other"),
        ("x = torch.ones(4); x.to('cuda'); x.to('cuda'); print(x + x)", "computed no other"),
        ("x = torch.ones(4).to('cuda'); y = torch.ones(4, device='cuda'); print(x.device)", "computed no other"),
        ("x = torch.randn(4).cuda(); print(x)", "computed no other"),
        ("model = torch.nn.Linear(4, 4).cuda()", "computed no other"),
    ],
)
def test_a_gpu_that_did_no_work_is_no_pass(bench, code, words):
    assert bench.run(START + code)[0] == 0
    assert_verdict(bench.verdict(), "failed", words)


@pytest.mark.parametrize(
    ("env", "status", "words"),
    [
        ({"CUDA_VISIBLE_DEVICES": ""}, "failed", "No GPU was granted"),
        ({"CUDA_VISIBLE_DEVICES": "99"}, "failed", "CUDA_VISIBLE_DEVICES='99'"),
        ({"PYTORCH_NO_CUDA_MEMORY_CACHING": "1"}, "error", "no counts"),
        ({"PYTORCH_CUDA_ALLOC_CONF": "backend:cudaMallocAsync"}, "error", "no counts"),
        ({"PYTORCH_CUDA_ALLOC_CONF": "expandable_segments:True"}, "passed", "computed on"),
    ],
)
def test_environments(bench, env, status, words):
    assert bench.run(FALLS_BACK, **env)[0] == 0
    assert_verdict(bench.verdict(), status, words)


@pytest.mark.parametrize("method", ["fork", "spawn"])
def test_work_in_a_child_counts(bench, method):
    start = f"child = torch.multiprocessing.get_context({method!r}).Process(target=work); child.start(); child.join()"
    assert bench.run(f"{START}def work():\n    {WORK}\nif __name__ == '__main__':\n    {start}\n")[0] == 0
    assert_verdict(bench.verdict(), "passed", "computed on")


def test_a_data_loader_with_workers(bench):
    loader = "torch.utils.data.DataLoader(range(10), num_workers=2, pin_memory=True)"
    assert bench.run(f"{START}print(sum(batch.cuda().sum() for batch in {loader}).item())")[:2] == (0, "45\n")
    assert_verdict(bench.verdict(), "passed", "computed on")


@pytest.mark.parametrize("is_cramped", [False, True])
def test_a_script_with_a_cuda_error_of_its_own_does_not_blame_the_gpu(bench, is_cramped):
    bench.amend("_memory_left = lambda: 0\n" if is_cramped else "")
    assert bench.run(f"{START}{WORK}\nprint(x[torch.tensor([99], device='cuda')])")[0] != 0
    assert "did not work" not in bench.verdict().message


def test_torchrun(bench):
    bench.run(
        f"{START}if 'RANK' in os.environ:\n"
        "    torch.distributed.init_process_group('nccl')\n"
        f"    {WORK}; torch.distributed.all_reduce(x); torch.distributed.destroy_process_group()\n"
    )
    for answer in bench.answers.iterdir():
        answer.unlink()
    command = [sys.executable, "-m", "torch.distributed.run", "--master-addr=127.0.0.1", "train.py"]
    subprocess.run(command, cwd=bench.folder, check=True, timeout=120)
    assert_verdict(bench.verdict(), "passed", "computed on")


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.parent.name)
def test_the_shipped_scripts(bench, page):
    blocks = read_page(page).blocks
    [note] = [each.annotation for each in blocks if each.annotation.gpu]
    saved = {each.title or each.annotation.file: each.text for each in blocks}
    script = saved.get(note.gpu) or next(filter(None, (here_scripts(each.text).get(note.gpu) for each in blocks)))
    status, output, errors = bench.run(script)
    assert status == 0, errors
    assert all(text in output for text in note.expect if text != "Job finished")
    assert_verdict(bench.verdict(), "passed", "computed on")


@pytest.mark.parametrize(("mask", "status"), [("", "passed"), ("CUDA_VISIBLE_DEVICES= ", "failed")])
def test_a_page(local_guide, mask, status):
    local_guide.page(
        block(FALLS_BACK, label="python", title="train.py"), block(f"{mask}{sys.executable} train.py", "gpu=train.py")
    )
    run = local_guide.pytest()
    assert run.statuses == ["passed", "passed", status], run.output
