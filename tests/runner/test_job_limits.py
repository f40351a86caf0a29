"""What the site lays over a job, and what a page may do to the queue."""

import pytest

from support.harness import block


def test_terms_are_forced_and_mail_is_dropped(guide):
    guide.site(submit={"account": "a b", "partition": "gpu", "args": ["--nice=3"]})
    script = "#!/bin/bash -l\n#SBATCH --mail-type=ALL --export=NONE\nscontrol show job $SLURM_JOB_ID\necho H=$HOME"
    results = guide.follow(block(script, title="j.sh"), block("sbatch j.sh\nsbatch -t 2 --mail-type END j.sh"))
    assert results.statuses == ["passed"] * 2, results.messages
    for job, limit in zip(results[1].jobs, ("00:15:00", "00:02:00"), strict=True):
        for text in ("Account=a b", "Partition=gpu", "Nice=3", f"TimeLimit={limit}", "-page/home\n"):
            assert text in job.log
        assert "MailType" not in job.log
        assert job.log.rstrip().endswith("-page/home")


@pytest.mark.parametrize(
    ("command", "status"),
    [
        ("sbatch -p nope --wrap true", "failed"),
        ("sbatch -p short -t 99:00:00 --wrap true", "failed"),
        ("sbatch -p gpu --gres=gpu:9 --wrap true", "failed"),
        ("sbatch -a 0-20 --wrap true", "unchecked"),
    ],
)
def test_the_pages_own_request_is_dry_run(guide, command, status):
    guide.site(submit={"partition": "gpu"})
    (result,) = guide.follow(block(command))
    assert (result.status, result.jobs) == (status, ()), result.message


@pytest.mark.parametrize(
    ("rest", "status"),
    [
        (": -N 1 job.sh a", "unchecked"),
        (": -N 1 <job.sh", "unchecked"),
        (": -N 1 --wrap true", "unchecked"),
        (": -p nope job.sh", "failed"),
        (": -N 1 missing.sh", "failed"),
    ],
)
def test_a_heterogeneous_command_line_is_never_submitted(guide, remote, rest, status):
    results = guide.follow(block("#!/bin/bash\ntrue", title="job.sh"), block(f"sbatch -J in-parts -N 1 {rest}"))
    assert results.statuses[1] == status, results.messages
    assert not remote.sh("squeue -h -t all -n in-parts")


@pytest.mark.parametrize(
    ("limits", "note", "options", "status"),
    [
        ({"walltime": "1s"}, "", "", "error"),
        ({}, "walltime=1s", "", "failed"),
        ({}, "timeout=1s", "", "failed"),
        ({"queue_wait": "1s"}, "", "-p stopped", "error"),
    ],
)
def test_a_job_over_a_limit_is_cancelled(guide, remote, limits, note, options, status):
    guide.site(limits=limits)
    (result,) = guide.follow(block(f"sbatch {options} --wrap 'sleep 99'", note))
    assert result.status == status, result.message
    assert not remote.sh(f"squeue -h -t PD,R -j {result.jobs[0].id}")


def test_time_in_the_queue_is_not_the_steps(guide):
    assert guide.follow(block("sbatch --begin=now+5 --wrap true", "timeout=3s")).statuses == ["passed"]


def test_held_jobs_that_fill_every_place_are_not_waited_for(guide):
    guide.site(limits={"jobs": 1})
    (result,) = guide.follow(block("for i in 1 2; do sbatch -H --wrap true; done"))
    assert result.status == "error"
    assert "Raise `limits.jobs`" in result.message


def test_scancel_reaches_only_the_pages_jobs(guide, remote):
    foreign = remote.sh("sbatch --parsable -H -J same --wrap true").strip()
    ways = ["-u $USER", "--me", "-n same", "$(squeue --me -h -o %i)"]
    try:
        results = guide.follow(
            block("\n".join(f"sbatch -H -J same --wrap true\nscancel {way}" for way in ways)),
            block("sbatch --wrap 'sbatch -H --wrap true; scancel -u $USER -t PD'"),
            block(f"sbatch --wrap 'scancel {foreign}'", "exit=nonzero"),
            block(f"scancel {foreign}"),
        )
        assert results.statuses == ["unchecked", "unchecked", "passed", "error"], results.messages
        assert [job.state for job in results[0].jobs] == ["CANCELLED"] * 4
        assert [job.state for job in results[1].jobs] == ["COMPLETED", "CANCELLED"]
        assert remote.sh(f"squeue -h -o %T -j {foreign}") == "PENDING\n"
    finally:
        remote.sh(f"scancel {foreign}")


def test_a_held_job_is_not_given_up_on_while_the_job_that_will_release_it_runs(guide):
    guide.site(limits={"poll": "1s"})
    (result,) = guide.follow(
        block("sbatch --wrap 'id=$(sbatch --parsable -H --wrap true); sleep 4; scontrol release $id'")
    )
    assert (result.status, [job.state for job in result.jobs]) == ("passed", ["COMPLETED"] * 2), result.message


def test_jobs_that_are_not_waited_for_are_judged_at_the_end(guide):
    results = guide.follow(
        block("sbatch -J doomed -H --wrap 'sleep 99'", "wait=false"),
        block("sbatch --wrap false", "wait=false"),
        block("sbatch -J spared -H --wrap true", "wait=false"),
        # The last of these goes round the shim, as someone else's cancel would.
        block("scancel -n doomed\nenv /usr/bin/scancel -n spared"),
    )
    assert results.statuses == ["passed"] * 4 + ["unchecked", "failed", "error"], results.messages
    assert "cancelled, and not by the page" in results[-1].message


def test_a_script_that_used_no_gpu_fails_and_is_restored(guide):
    results = guide.follow(
        block("print('fine')", label="python", title="t.py"),
        block("sbatch -p gpu --gres=gpu:1 --wrap 'python3 t.py'", "gpu=t.py"),
        block("""[ "$(cat t.py)" = "print('fine')" ]"""),
    )
    assert results.statuses == ["passed", "passed", "failed", "passed"], results.messages


def test_an_array_may_be_cancelled_before_it_begins(guide):
    results = guide.follow(
        block("id=$(sbatch --parsable -H -a 1-3 --wrap true)", "wait=false"), block("scancel ${id}_2\nscancel --me")
    )
    assert results.statuses == ["passed", "passed", "unchecked"], results.messages
    assert results[2].reason == "cancelled"
