import json

import pytest

from guidecheck import gpu

WORK = "torch.ones(4, device='cuda:1').add(1)"
COMPUTES = f"# Train.\nimport os, sys, torch\n{WORK}\n"
FALLS_BACK = f"""# Train.
import torch
try:
    {WORK}
except RuntimeError:
    torch.ones(4).add(1)
"""
CHILD = """# Train.
import multiprocessing, time, torch
def work(started):
    {work}
if __name__ == "__main__":
    context = multiprocessing.get_context("{method}")
    here, there = context.Pipe()
    child = context.Process(target=work, args=[there])
    child.start()
    {then}
    child.join()
"""


def assert_verdict(verdict, status, words):
    assert verdict.status == status, verdict.message
    assert words in verdict.message


def test_no_answer_means_that_the_script_never_ran():
    assert_verdict(gpu.judge([]), "failed", "never ran")


def test_torch_is_missing(bench):
    (bench.folder / "torch").mkdir()
    assert bench.run("import torch.nn", ["-S"])[0] == 1
    assert_verdict(bench.verdict(), "failed", "not installed")


def test_torch_is_never_imported(bench):
    bench.run("print('Using device: cuda')")
    assert_verdict(bench.verdict(), "failed", "never imported")


def test_real_torch_with_data_loader_workers(bench):
    status, output, _ = bench.run(
        "import torch\n"
        "print(sum(batch.sum().item() for batch in torch.utils.data.DataLoader(range(10), num_workers=2)))\n"
        "print(torch.__version__, bool(torch.version.cuda or torch.version.hip))",
        CUDA_VISIBLE_DEVICES="",
    )
    total, version, gpu_build = output.split()
    assert (status, total, len(bench.texts())) == (0, "45", 1)
    assert_verdict(bench.verdict(), "failed", "No GPU was granted" if gpu_build == "True" else "CPU-only build")
    assert bench.verdict().details["torch"] == version


@pytest.mark.parametrize("ending", ["", "1 / 0", "sys.exit(3)", "os._exit(4)", "os.chdir('/')", "import train"])
def test_a_script_that_computed_passes_however_it_ends(bench, ending):
    bench.stand_in()
    before = bench.plain(COMPUTES + ending, ["-B"])
    assert bench.run(COMPUTES + ending, ["-B"]) == before
    assert len(bench.texts()) == 1
    assert_verdict(bench.verdict(), "passed", "computed on Model 1")


@pytest.mark.parametrize(("mode", "build"), [("", "CUDA 12.4"), ("rocm", "ROCm 6.1")])
def test_details(bench, mode, build):
    bench.stand_in()
    bench.run(COMPUTES, STAND_IN=mode)
    details = json.loads(json.dumps(bench.verdict().details))
    assert (details["torch"], details["build"], details["devices"]) == ("2.4.0", build, ["Model 0", "Model 1"])
    assert bench.verdict().metrics == {"matmul_gflops": 700}


@pytest.mark.parametrize(
    ("code", "words"),
    [
        ("print(torch.cuda.is_available())", "A GPU was there (Model 0, Model 1), but the script never touched it"),
        ("torch.cuda.init(); print(torch.cuda.get_device_name(0))", "never touched it"),
        ("torch.ones(1).to('cuda')", "computed no other"),
        ("print(torch.ones(1).to('cuda'))", "computed no other"),
        ("x = torch.ones(4); x.to('cuda'); x.to('cuda'); x.add(1)", "computed no other"),
        ("x = torch.ones(4).to('cuda'); y = torch.ones(4, device='cuda'); print(x.device)", "computed no other"),
    ],
)
def test_a_gpu_that_did_no_work_is_no_pass(bench, code, words):
    bench.stand_in()
    source = f"import torch\n{code}"
    assert bench.plain(source) == bench.run(source)
    assert_verdict(bench.verdict(), "failed", words)


@pytest.mark.parametrize(
    ("env", "status", "words"),
    [
        ({"STAND_IN": "no-gpu", "CUDA_VISIBLE_DEVICES": "7"}, "failed", "CUDA_VISIBLE_DEVICES='7'"),
        ({"STAND_IN": "no-driver"}, "failed", "--gres=gpu:1"),
        ({"STAND_IN": "no-driver", "SLURM_JOB_GPUS": "0"}, "error", "no working driver"),
        ({"STAND_IN": "old-driver"}, "failed", "too old for torch 2.4.0 (CUDA 12.4)"),
        ({"STAND_IN": "no-kernels"}, "failed", "no kernels for Model 0"),
        ({"STAND_IN": "broken"}, "error", "ECC"),
        ({"STAND_IN": "wrong"}, "error", "cuda:0 (Model 0) failed float32_matmul (error 0.25, bound 3.81e-06)"),
        ({"STAND_IN": "full"}, "error", "full or held by another process"),
        ({"STAND_IN": "spoilt", "MEMORY_LEFT": "0"}, "error", "the script left an error behind"),
        ({"STAND_IN": "async"}, "error", "no counts"),
    ],
)
def test_each_fault_is_named(bench, env, status, words):
    bench.stand_in()
    assert bench.run(FALLS_BACK, **env)[0] == 0
    assert_verdict(bench.verdict(), status, words)


def test_a_driver_that_aborts_does_not_take_the_script_with_it(bench):
    bench.stand_in()
    assert bench.run("import torch", STAND_IN="abort") == (0, "", "")
    assert_verdict(bench.verdict(), "failed", "no kernels")


@pytest.mark.parametrize("method", ["fork", "spawn", "forkserver"])
def test_work_in_a_child_counts(bench, method):
    bench.stand_in()
    assert bench.run(CHILD.format(method=method, work=WORK, then=""))[0] == 0
    assert_verdict(bench.verdict(), "passed", "Model 1")
    assert bench.trials() == ["cuda:0 apart", "cuda:1 apart"]


def test_a_parent_without_torch_tests_the_gpus_for_its_child(bench):
    bench.stand_in()
    source = CHILD.replace("time, torch", "time").format(method="fork", work=f"import torch; {WORK}", then="")
    assert bench.run(source)[0] == 0
    assert_verdict(bench.verdict(), "passed", "Model 1")


def test_the_last_task_to_end_tests_each_gpu_once(bench):
    bench.stand_in()
    tasks = """
import subprocess
if len(sys.argv) == 1:
    for task in [subprocess.Popen([sys.executable, "train.py", "task"]) for _ in range(3)]:
        task.wait()
    print(os.path.exists("trials"))
"""
    assert bench.run(COMPUTES + tasks)[:2] == (0, "False\n")
    assert bench.trials() == ["cuda:0 apart", "cuda:1 apart"]
    assert_verdict(bench.verdict(), "passed", "right numbers")
    unexamined = [text for text in bench.texts() if not json.loads(text).get("examined")]
    assert_verdict(gpu.judge(unexamined), "error", "did not run")


@pytest.mark.parametrize("env", [{"STAND_IN": "exclusive"}, {"MEMORY_LEFT": "1e9"}])
def test_where_a_second_process_has_no_room_the_script_runs_the_tests(bench, env):
    bench.stand_in()
    bench.run(COMPUTES, **env)
    assert bench.trials() == ["cuda:0 within", "cuda:1 within"]
    assert_verdict(bench.verdict(), "passed", "right numbers")


@pytest.mark.parametrize("method", ["fork", "spawn"])
@pytest.mark.parametrize(("work", "status"), [(WORK, "passed"), ("pass", "error")])
def test_a_killed_child_matters_only_if_nobody_else_computed(bench, method, work, status):
    bench.stand_in()
    bench.run(
        CHILD.format(method=method, work="started.send(1); time.sleep(60)", then=f"here.recv(); child.kill(); {work}")
    )
    assert (len(bench.texts()), bench.verdict().status) == (2, status)


def test_a_killed_script_is_an_error(bench):
    bench.stand_in()
    bench.run(COMPUTES + "os.kill(os.getpid(), 9)")
    assert_verdict(bench.verdict(), "error", "killed")


def test_one_task_on_the_cpu_fails_the_job(bench):
    bench.stand_in()
    bench.run(FALLS_BACK)
    bench.run(FALLS_BACK, STAND_IN="no-gpu", CUDA_VISIBLE_DEVICES="")
    assert_verdict(bench.verdict(), "failed", "No GPU was granted")


def test_a_cut_off_answer_is_never_a_pass(bench):
    bench.stand_in()
    bench.run(COMPUTES)
    [whole] = bench.texts()
    assert gpu.judge([whole]).status == "passed"
    for broken in [*(whole[:end] for end in range(len(whole.strip()))), "{}", "[]", "null"]:
        assert gpu.judge([broken]).status == gpu.judge([whole, broken]).status == "error"
