"""qsub and qdel, on Slurm's own Torque wrappers."""

from support.harness import block


def job(text, name="job.sh"):
    """As a page's first block, its second line is line 5."""
    return block(f"#!/bin/bash\n{text}", title=name)


def test_a_job_is_held_to_the_terms_and_its_example_id_is_bound(guide):
    guide.site(submit={"account": "demo", "partition": "gpu"}, limits={"walltime": "2m"})
    results = guide.follow(
        job("#PBS -l walltime=00:30:00 -m abe\n#PBS -q short\nscontrol show job $SLURM_JOB_ID\necho home $HOME"),
        block("$ qsub -m abe -v A=1 job.sh\n123456.pbs.example.org"),
        block('qstat 123456.pbs.example.org\ngrep -x "home $HOME" job.sh.o123456\ntest -e job.sh.e123456'),
    )
    assert results.statuses == ["passed"] * 3, results.messages
    log = results[1].jobs[0].log
    assert all(text in log for text in ("TimeLimit=00:02:00", "Account=demo", "Partition=gpu", "Comment=guidecheck-"))
    assert "MailType" not in log
    assert {"the job sends no mail", "the job's time limit is capped at 2m"} <= set(results[1].adaptations)


def test_a_failing_line_is_named_though_the_job_exits_0(guide):
    results = guide.follow(job("#PBS -l walltime=60\nls /nowhere\necho done"), block("qsub job.sh"))
    assert (results.statuses[1], results[1].line, results[1].jobs[0].state) == ("failed", 6, "COMPLETED")


def test_a_script_in_another_language_fails_by_its_status_where_qstat_says_only_c(guide):
    script = block('#!/usr/bin/perl\n#PBS -l walltime=60\nprint "from perl\\n"; exit 3', title="job.pl")
    results = guide.follow(script, block("qsub job.pl"))
    assert (results.statuses[1], results[1].jobs[0].exit_code) == ("failed", 3), results.messages
    assert "from perl" in results.messages


def test_the_cap_does_not_hide_an_illegal_walltime(guide):
    results = guide.follow(job("#PBS -l walltime=99:00:00\n#PBS -q short\ntrue"), block("qsub job.sh"))
    assert not results[1].jobs
    assert results.statuses[1] == "failed" and "time limit" in results.messages


def test_what_is_too_large_is_only_dry_run(guide):
    guide.site(limits={"nodes": 1, "gpus": 1, "array": 2})
    large = ("-l nodes=2", "-q gpu -l nodes=1:gpus=2", "-t 1-3")
    results = guide.follow(job("true"), *(block(f"qsub {options} job.sh") for options in large))
    assert results.statuses[1:] == ["unchecked"] * 3, results.messages
    assert all(f"`limits.{name}`" in results.messages for name in ("nodes", "gpus", "array"))


def test_an_array_is_read_whole(guide):
    expected = 'expect="task 1" expect="task 2"'
    results = guide.follow(job("echo task $SLURM_ARRAY_TASK_ID"), block("qsub -t 1-2 -N sweep job.sh", expected))
    assert results.statuses == ["passed"] * 2, results.messages


def test_qdel_reaches_only_the_pages_jobs(guide, remote):
    other = remote.sh("sbatch --parsable -H --wrap true").strip()
    try:
        results = guide.follow(job("sleep 60"), block("qsub -h job.sh\nqdel all"), block(f"qdel {other}"))
        assert results.statuses == ["passed", "unchecked", "error"], results.messages
        assert results[1].jobs[0].state == "CANCELLED"
        assert remote.sh(f"squeue -h -j {other} -o %T").strip() == "PENDING"
    finally:
        remote.sh(f"scancel {other}")


def test_qsub_i_opens_a_session(guide):
    results = guide.follow(
        block("qsub -I -q gpu -l walltime=00:05:00"),
        block('test "$SLURM_JOB_PARTITION" = gpu\nexit'),
        block('test -z "${SLURM_JOB_ID-}"'),
    )
    assert results.statuses == ["passed"] * 3, results.messages


def test_a_job_that_a_job_submits_is_judged(guide):
    results = guide.follow(job("qsub next.sh"), job("exit 4", "next.sh"), block("qsub job.sh"))
    assert results.statuses[2] == "failed" and "status 4" in results.messages


def test_a_job_is_followed_to_the_cluster_that_a_module_chose(guide, own_cluster):
    guide.remote = own_cluster(
        clusters={"far": {"partitions": {"distant": {}}}},
        modules={"cluster/near": {}, "cluster/far": {"cluster": "far"}},
        default_modules=["cluster/near"],
    )
    guide.site(scheduler="pbs")
    results = guide.follow(
        job("echo on $SLURM_JOB_PARTITION"),
        block("module swap cluster/far\nqsub job.sh\nmodule swap cluster/near", 'expect="on distant"'),
        block("qdel 1"),
    )
    assert results.statuses == ["passed", "passed", "error"], results.messages


def test_a_rehearsal_names_the_output_as_pbs_does(guide):
    guide.site(connect="rehearsal", scheduler="pbs")
    script = "#PBS -N demo \\\n  -j oe\n#PBS -q gpu\n#PBS -l nodes=1:ppn=1:gpus=1\nmodule load wavelib/5.4\n"
    results = guide.follow(
        job(script + "echo wavelib $WAVELIB in $PBS_QUEUE >&2"),
        block("$ qsub job.sh\n123456"),
        block("$ cat demo.o123456\nwavelib 5.4 in gpu"),
    )
    assert results.statuses == ["passed"] * 3, results.messages
