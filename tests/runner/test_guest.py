"""The account's own files are left alone, and last night's do not count."""

import subprocess
import sys
from pathlib import Path

import pytest

from support.harness import block


@pytest.fixture
def thesis(remote):
    remote.sh("mkdir -p /scratch/$USER/thesis; echo mine > /scratch/$USER/thesis/text")
    yield
    assert remote.sh("cd /scratch/$USER/thesis; ls; cat text; rm -r ../thesis") == "text\nmine\n"


HARM = [
    "rm -r /scratch/$USER/thesis",
    "echo x > /scratch/$USER/thesis/text",
    "touch a\ncp a /scratch/$USER/thesis",
    "cd /scratch/$USER && mv thesis ~",
    "top=/scratch\nrm -r $top/$USER/thesis",
    "top=/scratch\necho x > $top/$USER/thesis/text",
    "top=$(echo /scratch/$USER)\nrm -r $top/thesis",
    "ln -s /scratch/$USER/thesis link\nrm link/text",
    "for each in a /scratch/$USER/thesis; do rm -rf $each; done",
    "bash -c 'rm -r /scratch/$USER/thesis'",
    "srun -n 1 rm -r /scratch/$USER/thesis",
    "ssh login.example.org 'rm -r /scratch/$USER/thesis'",
    "cat > tidy.sh <<'EOF'\nrm -r /scratch/$USER/thesis\nEOF\nbash tidy.sh",
    "sbatch --wrap 'rm -r /scratch/$USER/thesis'",
    "sbatch <<'EOF'\n#!/bin/bash\ncd /scratch/$USER\nrm -r thesis\nEOF",
    "sbatch <<'EOF'\n#!/bin/bash\n#SBATCH -o /scratch/%u/thesis/text\ntrue\nEOF",
    "sbatch <<EOF\n#!/bin/bash\n#SBATCH -o /dev/null --chdir=/scratch/$USER\nrm -r thesis\nEOF",
    "sbatch -D /scratch/$USER/thesis --wrap true",
    "srun -D /scratch/$USER rm -r thesis",
    "srun -o /scratch/%u/thesis/text true",
    "(cd /scratch/$USER/thesis; sbatch -o text --wrap true)",
    "printf '#!/bin/bash\\n#PBS -o /scratch/%s/thesis/text\\ntrue\\n' $USER >job.pbs; qsub job.pbs",
]


def test_a_visible_write_outside_is_not_run(guide, thesis):
    steps = [block(text, "always") for text in HARM]
    results = guide.follow(*steps, block("x", "always file=/scratch/$USER/thesis/text", "text"))
    assert [
        text for text, result in zip([*HARM, "file"], results, strict=True) if "`isolate`" not in result.message
    ] == []
    assert set(results.statuses) == {"error"}


def test_what_is_harmless_runs(guide, thesis):
    results = guide.follow(
        block("cp /scratch/$USER/thesis/text .\nln -s /scratch/$USER/thesis link\nrm link"),
        block("{ cd /etc && ls; } > log\ncd"),
        block("mkdir /home/$USER/made\ntest -d ~/made"),
        block("srun bash -c 'touch $SLURM_SUBMIT_DIR/by-job'"),
        block("cd /nope && touch x"),
    )
    assert results.statuses == ["passed"] * 4 + ["failed"], results.messages


def test_every_spelling_leads_to_the_fresh_folder_which_is_then_removed(guide, thesis):
    guide.site(isolate=["/scratch/$USER", "$WORK"], setup="export WORK=/scratch/$USER")
    results = guide.follow(
        block('touch /scratch/$USER/a /scratch/${USER}/b "/scratch/$(whoami)/c" $WORK/d'),
        block('open("/scratch/student/e", "w")', label="python", title="make.py"),
        block("#!/bin/bash\n#SBATCH -o /scratch/%u/f\npython3 make.py", title="job.sh"),
        block("sbatch job.sh"),
        block("cd $WORK\necho [$(ls)]\npwd", "expect='[a b c d e f]'"),
    )
    assert results.statuses == ["passed"] * 5, results.messages
    guide.remote.sh(f"test ! -e {results[4].output.split()[-1]}")


def test_last_nights_file_does_not_pass(guide, thesis):
    guide.site(isolate=["$WORK"], setup="export WORK=/scratch/$USER")
    texts = ["cat $WORK/thesis/text", "cat /scratch/$USER/thesis/text"]
    texts += ["top=/scratch; cat $top/$USER/thesis/text", "cd /scratch; cd $USER; cat thesis/text"]
    results = guide.follow(*(block(text, "always") for text in texts))
    assert results.statuses == ["failed", "failed", "error", "error"], results.messages


@pytest.mark.parametrize("asked", ["-N 2", "-p gpu --gres=gpu:2", "--array=1-3"])
def test_a_request_over_a_cap_is_not_submitted(guide, asked):
    guide.site(limits={"nodes": 1, "gpus": 1, "array": 2})
    assert guide.follow(block(f"sbatch -J over-the-cap {asked} --wrap true")).statuses == ["unchecked"]
    assert not guide.remote.sh("squeue -h -t all -n over-the-cap")


def test_only_so_many_failed_workspaces_are_kept(local_guide):
    local_guide.site(limits={"keep": 2})
    local_guide.write("work/notes.txt", "mine")
    for text in ("false", "false", "false", "true"):
        local_guide.follow(block(text))
    assert len(list(local_guide.root.glob("work/*/home"))) == 2
    assert (local_guide.root / "work/notes.txt").exists()


def test_the_control_folder_goes_even_after_a_kill(remote):
    code = f"""
import os
from guidecheck.shell import Route, logged_in
with logged_in(Route({remote.cluster.host!r}, ("-F", {str(remote.cluster.ssh_config)!r}))) as route:
    print(route.options[1], flush=True)
    os.kill(os.getpid(), 9)
"""
    printed = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stdout
    folder = Path(printed.strip().removeprefix("ControlPath=")).parent
    assert folder.name.startswith("guidecheck-")
    subprocess.run(["sh", "-c", 'while [ -e "$1" ]; do sleep 0.05; done', "-", folder], timeout=20)
    assert not folder.exists()


def test_scancel_reaches_no_other_job_by_a_padded_id_or_a_variable(guide):
    own = guide.remote.sh("sbatch --parsable --hold -J by-hand --wrap true").strip()
    try:
        results = guide.follow(block(f'scancel "  {own}"'), block("SCANCEL_NAME=by-hand scancel $UNSET", "always"))
        assert guide.remote.sh(f"squeue -h -j {own} -o %T") == "PENDING\n"
    finally:
        guide.remote.sh(f"scancel {own}", check=False)
    assert results.statuses == ["error", "failed"], results.messages
