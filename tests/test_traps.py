"""Faults that real guides have had. Each is put into a small page, and guidecheck must catch it."""

import shlex
import sys
from pathlib import Path

import pytest

from support.harness import block

pytestmark = pytest.mark.cluster

PYTHON = shlex.quote(sys.executable)  # it has the CPU build of torch
# For the stand-in, which has little of torch: whatever else is asked of it runs a kernel.
ANY_WORK = """
def __getattr__(name):
    if name.startswith("_"):
        raise AttributeError(name)
    return lambda *_, **__: ones(1, device="cuda").add(1)
"""


def job(*lines):
    """As a page's first block, its first command is on line 5."""
    return block("\n".join(["#!/bin/bash", *lines]), title="job.sh")


def assert_fails(results, text, line=None):
    """The last item failed, for this reason, and all before it passed."""
    assert results.statuses == ["passed"] * (len(results) - 1) + ["failed"], results.messages
    assert text in results[-1].message
    assert line in (None, results[-1].line)


class TestTuring:
    def test_tail_of_a_file_that_never_appears(self, guide):
        """One that only appears late is not caught, since `tail -f` is run after the job."""
        results = guide.follow(job("echo done"), block("sbatch job.sh"), block("tail -f log.out"))
        assert_fails(results, "log.out")

    def test_a_failed_load_in_a_job_that_exits_0(self, guide):
        results = guide.follow(job("module load wavelib/3.2", "echo done"), block("sbatch job.sh"))
        assert_fails(results, "wavelib/5.1, wavelib/5.4", line=5)
        assert results[-1].jobs[0].state == "COMPLETED"

    def test_leaving_the_queue_is_not_success(self, guide):
        assert_fails(guide.follow(job("exit 3"), block("sbatch job.sh\nsqueue --me")), "FAILED with status 3")

    def test_the_job_repeats_an_install_where_the_page_rejects_that(self, guide):
        # pip is there already, and has no index, so nothing is installed.
        results = guide.follow(
            job("python3 -m pip install --no-index --break-system-packages pip"),
            block("sbatch job.sh", 'reject="Requirement already satisfied"'),
        )
        assert_fails(results, "which is rejected")


class TestNoctua2:
    def test_a_doubled_module_path(self, guide):
        results = guide.follow(block("module load mpi-red/4\nmodule load mpi-red/latticer/mpi-red/latticer/2"))
        assert_fails(results, "Did you mean latticer/2?", line=5)

    def test_no_mkdir(self, guide):
        guide.site(isolate=["/scratch/$USER"])
        assert_fails(guide.follow(block("cd /scratch/$USER/demo")), "No such file or directory", line=4)

    def test_no_cd(self, guide):
        guide.site(isolate=["/scratch/$USER"])
        results = guide.follow(
            block("#!/bin/bash\ntrue", 'file="/scratch/$USER/demo/job.sh"'),
            block("sbatch job.sh"),
        )
        assert_fails(results, "job.sh")

    def test_an_unfilled_placeholder_is_not_run_as_a_redirection(self, local_guide):
        results = local_guide.follow(block("echo began\nexport PYTHONUSERBASE=/scratch/<PROJECT_NAME>/me/.local"))
        assert_fails(results, "<PROJECT_NAME>", line=5)
        assert "began" not in results[0].output

    def test_the_script_falls_back_to_the_cpu(self, local_guide):
        script = 'import torch\n\nprint(torch.ones(2, device="cuda" if torch.cuda.is_available() else "cpu").sum())'
        results = local_guide.follow(
            block(script, label="python", title="sum.py"),
            block(f"CUDA_VISIBLE_DEVICES= {PYTHON} sum.py", "gpu=sum.py"),
        )
        assert_fails(results, "CPU")
        assert results[-1].kind == "gpu"


class TestSissa:
    def test_the_job_completes_and_writes_false(self, guide):
        results = guide.follow(
            block("sbatch --wrap 'echo False > output.txt'"), block("$ cat output.txt\nTrue", label="console")
        )
        assert_fails(results, "The page shows `True`")

    def test_last_nights_output_does_not_pass_tonight(self, guide):
        guide.site(isolate=["/scratch/$USER"])
        check = block("$ cat /scratch/$USER/output.txt\nTrue", label="console")
        # The first run fails at its end, so that its folders are kept.
        first = guide.follow(block("echo True > /scratch/$USER/output.txt"), check, block("false"))
        assert first.statuses == ["passed", "passed", "failed"]
        assert_fails(guide.follow(check), "No such file or directory")

    def test_an_old_version_was_resolved_where_the_page_shows_the_version(self, local_guide):
        command = f"""{PYTHON} -c 'from importlib.metadata import version; print(version("torch"))'"""
        assert_fails(local_guide.follow(block(f"$ {command}\n99.0...", label="console")), "The page shows `99.0...`")

    @pytest.mark.parametrize(("machine", "text"), [("no-gpu", "No GPU was granted"), ("no-kernels", "no kernels")])
    def test_no_gpu_is_requested_or_the_build_has_dropped_it(self, local_guide, machine, text):
        """Both need a GPU build, so a stand-in for torch plays it."""
        stand_in = (Path(__file__).parent / "support/stand_in_torch.py").read_text() + ANY_WORK
        results = local_guide.follow(
            block(stand_in, label="python", title="torch.py"),
            block("import torch\n\nprint(torch.cuda.is_available())", label="python", title="ask.py"),
            block(f"STAND_IN={machine} {PYTHON} ask.py", "gpu=ask.py"),
        )
        assert_fails(results, text)


class TestSulis:
    def test_no_step_clones_the_repository(self, guide):
        results = guide.follow(job("srun python3 main.py --model resnet50"), block("sbatch job.sh"))
        assert_fails(results, "main.py': [Errno 2]", line=5)

    def test_the_account_is_a_placeholder(self, guide):
        results = guide.follow(job("#SBATCH --account=suxxx-somebudget", "true"), block("sbatch job.sh"))
        assert (results.statuses, results[0].line) == (["failed", "blocked"], 5)
        assert "suxxx" in results[0].message
