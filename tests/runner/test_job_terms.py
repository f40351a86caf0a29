"""What guidecheck lays over a job does not change what the job does, and never makes a pass of what did not run."""

import pytest

from guidecheck.runner import Access, Run
from guidecheck.runner.jobs.slots import are_all_stuck, stuck, take_slot
from guidecheck.schedulers.base import Terms
from guidecheck.schedulers.slurm.backend import Slurm
from guidecheck.shell import Route
from guidecheck.sites import Project, Submit

from support.harness import Guide, block

RECORD = "scontrol show job $SLURM_JOB_ID"


def script(directives, body, name="job.sh", shebang="#!/bin/bash"):
    return block(f"{shebang}\n#SBATCH {directives}\n{body}", title=name)


@pytest.mark.parametrize(
    ("options", "own", "added"),
    [
        ("--signal=B:USR1@600", 3600, ["--signal=B:USR1@0"]),
        ("--signal=USR1@600", 720, ["--signal=USR1@180"]),
        ("--signal=TERM", None, ["--signal=TERM@0"]),
        ("--time-min=3", 3600, []),
        ("--time-min=30", 3600, ["--time-min=5"]),
    ],
)
def test_what_counts_from_the_time_limit_follows_the_cap(options, own, added):
    request = Slurm().request("sbatch", [options, "j.sh"], "", {})
    command = Slurm().command(request, Terms("tag", "/h", 300, Submit(), own), ["j.sh"])
    assert command == ["sbatch", options, "--time=5", *added, "--comment=tag", "j.sh"]


def test_a_cap_brings_no_signal_forward(guide):
    guide.site(limits={"walltime": "5m"})
    # Slurm looks for signals that are due every 30 s.
    body = f"trap 'exit 3' USR1\n{RECORD}\nsleep 32 & wait"
    results = guide.follow(script("-t 60 --time-min=3 --signal=B:USR1@600", body), block("sbatch job.sh"))
    assert results.statuses == ["passed"] * 2, results.messages
    assert "TimeMin=00:03:00" in results[1].jobs[0].log


def test_a_comment_reaches_the_job_as_it_is_and_the_job_is_still_followed(guide):
    shown = "squeue -h -j $SLURM_JOB_ID -o '[%k]'"
    results = guide.follow(
        script("--comment='mps=on'", shown),
        block("sbatch job.sh", 'expect="[mps=on]"'),
        block("srun --comment=mps=on bash job.sh", 'expect="[mps=on]"'),
        block("(cd /tmp && srun --comment=mps=on bash ~/job.sh)", 'expect="[mps=on guidecheck-"'),
        block("sbatch --wrap 'sbatch job.sh'", 'expect="[mps=on guidecheck-"'),
    )
    assert results.statuses == ["passed"] * 5, results.messages
    assert [len(result.jobs) for result in results] == [0, 1, 1, 1, 2]
    assert not any("comment" in each for each in results[2].adaptations)


@pytest.mark.parametrize(
    ("export", "printed"),
    [
        ("NONE", "-page/home,,,profile,0"),
        ("NIL", "-page/home,,,,0"),
        ("KEPT,SET=a", "-page/home,kept,a,profile,0"),
        ("ALL,SET=a", "-page/home,kept,a,profile,0"),
        ("ALL", "-page/home,kept,,,0"),
    ],
)
@pytest.mark.parametrize("submit", ["sbatch job.sh", "sbatch --wrap 'sbatch job.sh'"])
def test_a_job_begins_with_a_login_in_the_pages_home_and_never_in_the_real_one(guide, export, printed, submit):
    body = 'module load wavelib\necho "$HOME,$KEPT,$SET,$FROM,${SLURM_GET_USER_ENV:-0}"'
    results = guide.follow(
        script(f"--export={export}", body.partition("\n")[2] if export == "NIL" else body),
        block(f"echo 'export FROM=profile' >>~/.bash_profile\nexport KEPT=kept\n{submit}"),
    )
    assert results.statuses == ["passed"] * 2, results.messages
    assert results[1].jobs[-1].log.strip().endswith(printed)


def test_a_step_that_exports_nothing_has_the_pages_home(guide):
    step = """srun --export=NONE /bin/bash -c '[[ ~ == */*-page/home && -z $OWN$SLURM_TASK_PROLOG ]]'"""
    inherited = "export OWN=1\nsrun /bin/bash -c '[[ ~ == */*-page/home && -z $OWN ]]'"
    results = guide.follow(
        script("-t 5", f"export OWN=1\n{step}"),
        script("--export=NONE", f"{inherited}\nunset SLURM_EXPORT_ENV\nsrun printenv OWN", "none.sh"),
        block(f"sbatch job.sh\nsbatch none.sh\n{step}"),
        block(f"salloc\n{step}\nexit"),
    )
    assert results.statuses == ["passed"] * 4, results.messages


@pytest.mark.parametrize(
    ("opener", "name"), [("srun --pty /bin/bash", "bash"), ("salloc", "interactive"), ("salloc -J mine", "mine")]
)
def test_a_session_has_the_name_that_a_readers_would(guide, opener, name):
    (result,) = guide.follow(block(f'{opener}\n[ "$SLURM_JOB_NAME" = {name} ]\nexit'))
    assert result.status == "passed", result.message


def test_a_job_that_is_cancelled_before_it_ran_is_unchecked_and_hides_nothing(guide):
    cancel = "scancel $(sbatch --parsable --begin=now+1hour --wrap false)"
    results = guide.follow(
        block(f"{cancel}\ntouch went-on"),
        block("test -e went-on"),
        block(cancel, 'expect="never printed"'),
    )
    assert results.statuses == ["unchecked", "passed", "failed"], results.messages
    assert results[0].reason == "cancelled"


def test_a_job_that_is_cancelled_while_it_runs_passes(guide):
    results = guide.follow(
        block("id=$(sbatch --parsable --wrap 'touch began; sleep 99')\n", "wait=false"),
        block("until [ -e began ]; do sleep 0.1; done; sleep 1; scancel $id"),
    )
    assert results.statuses == ["passed"] * 3, results.messages


def test_a_second_allocation_does_not_wait_for_the_first(guide):
    guide.site(limits={"jobs": 1})
    results = guide.follow(block("salloc"), block("salloc -p gpu"))
    assert results.statuses == ["passed", "error"] and "Raise `limits.jobs`" in results[1].message


def test_pages_that_all_wait_for_one_more_place_are_told_so(tmp_path):
    guide = Guide(tmp_path)
    guide.site(limits={"jobs": 2})
    access = Access(Run(Run.new_id(), tmp_path, tmp_path), Project(tmp_path).site("demo"), Route())
    first, second = take_slot(access), take_slot(access)
    with stuck([first]):
        assert not take_slot(access) and not are_all_stuck(access)
        with stuck([second]):
            assert are_all_stuck(access)
        assert not are_all_stuck(access)


def test_the_cluster_that_a_job_went_to_is_asked(tmp_path, own_cluster, monkeypatch):
    remote = own_cluster(accounting=True, clusters={"far": {"partitions": {"distant": {"max_time": "5m"}}}})
    # Here, the numbers of the page's jobs are those of others, which completed or are held.
    remote.sh("sbatch -W -o /dev/null --wrap true; for i in 1 2 3 4 5 6 7 8 9; do sbatch -Q -H --wrap true; done")
    tasks = Slurm.tasks
    monkeypatch.setattr(Slurm, "tasks", lambda *args: [task for task in tasks(*args) if not task.phase.is_over])
    guide = Guide(tmp_path, remote)
    guide.site(limits={"poll": "2s"})
    results = guide.follow(
        block("sbatch -M far --wrap 'exit 7'", "exit=7"),
        block("srun -M far sleep 3"),
        block("id=$(sbatch -M far --parsable -H --wrap true)", "wait=false"),
        block("scancel ${id%;*}"),
        block("sbatch -M far -t 30 --wrap true", "always"),
    )
    assert results.statuses[:5] == ["passed"] * 3 + ["error", "failed"], results.messages
    assert len(results[1].jobs) == 1
    assert "did not submit" in results[3].message and "partition distant" in results[4].message
    assert len(remote.sh("squeue -h -t PD -o %i").split()) == 9
