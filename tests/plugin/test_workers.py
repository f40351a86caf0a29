"""Runs that are shared among xdist's workers, and -x."""

import os
import signal
from pathlib import Path

import pytest

from support.harness import block
from support.processes import family, until


def test_workers_share_one_rehearsal_and_one_limit_and_keep_pages_whole(local_guide):
    local_guide.site(connect="rehearsal", workspace="~/guidecheck", limits={"jobs": 1})
    # The job fails if it has company in the queue.
    job = "sbatch --wrap 'sleep 0.3; test $(squeue -h -t PD,R | wc -l) = 1'"
    for name in "abc":
        local_guide.page(block(f"X={name}"), block(job), block(f"test $X = {name}"), name=f"{name}.md")
    run = local_guide.pytest("-n", "2", "-v")
    assert (run.returncode, run.statuses) == (0, ["passed"] * 9), run.output
    assert len({job["id"] for result in run.results for job in result["jobs"]}) == 3
    assert [(result["path"][-4], result["line"]) for result in run.results] == [
        (p, n) for p in "abc" for n in (3, 7, 11)
    ]
    ran = {(line.split()[0], line.split("::")[0][-4]) for line in run.output.splitlines() if " PASSED " in line}
    assert len(ran) == 3 and len({worker for worker, _ in ran}) == 2


@pytest.mark.parametrize("workers", ["0", "1"])
def test_after_x_the_steps_that_clean_up_run_and_are_recorded(local_guide, workers):
    local_guide.page(block("false", "id=bad"), block("true", "id=next"), block("echo tidied", "id=tidy always"))
    run = local_guide.pytest("-x", "-n", workers)
    assert run.returncode != 0 and not run.record["interrupted"]
    assert (run.statuses[0], run.statuses[-1], run.results[-1]["output"]) == ("failed", "passed", "tidied\n")
    assert "passed" not in run.statuses[:-1]


def test_a_bad_page_is_in_the_record_beside_the_sound_ones(local_guide):
    local_guide.page(block("true"), name="a.md")
    local_guide.page(block("true", "timeuot=1s"), name="b.md")
    run = local_guide.pytest("-n", "1")
    assert (run.returncode, run.statuses, run.results[1]["line"]) == (1, ["passed", "failed"], 3)


def test_a_refused_login_is_tried_once_and_stops_no_other_site(guide):
    cluster = guide.remote.cluster
    guide.site(connect=f"ssh://stranger@{cluster.host}")
    guide.site("here", connect="local://", workspace=str(guide.root / "work"))
    for name in "abcd":
        guide.page(block("true"), name=f"{name}.md")
    before = cluster.log("sshd").count("Connection from")
    run = guide.pytest("-n", "4", sites=("demo", "here"))
    assert cluster.log("sshd").count("Connection from") == before + 1
    assert (run.returncode, sorted(run.statuses[:4]), run.statuses[4:]) == (
        1,
        ["blocked"] * 3 + ["error"],
        ["passed"] * 4,
    )
    assert "Permission denied" in run.output and "Traceback" not in run.output


def test_a_killed_worker_s_page_is_not_run_again_and_its_job_is_cancelled(guide):
    guide.page(block("true"), name="sound.md")
    guide.page(block("true", "id=first"), block("sbatch -J doomed --wrap 'sleep 300'", "id=job"))
    process = guide.start("-n", "1")
    until(lambda: guide.remote.sh("squeue -h -n doomed"))
    os.kill(
        next(pid for pid in family(process.pid) if "python" in Path(f"/proc/{pid}/comm").read_text()), signal.SIGKILL
    )
    run = guide.finish(process)
    assert (run.returncode, run.statuses) == (1, ["passed", "error", "passed"]), run.output
    assert run.results[1]["line"] == 9 and "died" in run.results[1]["message"]
    assert guide.remote.sh("squeue -h -t all -n doomed -o %T").split() in (["CANCELLED"], ["COMPLETING"])
