"""`shrink: true`: a job that is over a limit runs at the limit's size."""

import pytest

from support.checks import check
from support.harness import Guide, block

SHOW = "scontrol show job $SLURM_JOB_ID"


def job(text, name="job.sh"):
    """Return a job script. As a page's first block, its second line is line 5."""
    return block(f"#!/bin/bash\n{text}", title=name)


@pytest.fixture
def small(guide):
    guide.site(shrink=True, limits={"nodes": 1, "gpus": 2, "array": 2})
    return guide


def test_it_is_off_unless_asked_for(guide):
    guide.site(limits={"nodes": 1})
    (result,) = guide.follow(block("sbatch -N 2 --wrap true"))
    assert (result.status, result.reason, result.jobs) == ("unchecked", "limits", ())


def test_a_job_that_fits_is_a_full_pass(small):
    (result,) = small.follow(block("sbatch -a 1-2 --wrap true"))
    assert (result.status, result.reason) == ("passed", ""), result.message
    assert not any("shrunk" in each for each in result.adaptations)


@pytest.mark.parametrize(
    ("header", "words", "shown"),
    [
        ("-N 2 --ntasks-per-node=3", "1 of its 2 nodes", ["NumNodes=1 ", "NumTasks=3 "]),
        ("-N 2 -n 8", "1 of its 2 nodes", ["NumNodes=1 ", "NumTasks=4 "]),
        ("-n 128", "1 of its 2 nodes", ["NumNodes=1 ", "NumTasks=64 "]),
        ("-N 1-2", "1 of its 2 nodes", ["NumNodes=1 "]),
        ("-p gpu --gres=gpu:a100:4", "2 of its 4 GPUs", ["gpu:a100:2"]),
        ("-p gpu --gpus=4 -N 1", "2 of its 4 GPUs", ["gpu:2"]),
        ("-p gpu --gpus-per-node=4 --ntasks-per-node=4", "2 of its 4 GPUs", ["gpu:2", "NumTasks=2 "]),
        ("-p gpu -N 1 -n 4 --gpus-per-task=1", "2 of its 4 GPUs", ["NumTasks=2 "]),
    ],
)
def test_slurm_gives_the_smaller_size(small, header, words, shown):
    results = small.follow(job(f"#SBATCH {header}\n{SHOW}"), block("sbatch job.sh"))
    assert (results.statuses[1], results[1].reason) == ("passed", "shrunk"), results.messages
    assert f"the job is shrunk to {words}" in results[1].adaptations
    assert all(text in results[1].jobs[0].log for text in shown), results[1].jobs[0].log


def test_a_list_of_nodes_is_cut(small, remote):
    names = remote.sh("sinfo -h -p short -o %N").strip()
    (result,) = small.follow(block(f"srun -w '{names}' printenv SLURM_JOB_NUM_NODES"))
    assert (result.status, result.reason, result.output) == ("passed", "shrunk", "1\n"), result.message


def test_an_array_keeps_its_first_indices_and_the_script_stays_as_it_is(small):
    results = small.follow(
        job("#SBATCH --array=10-500:5%3\ntouch part-$SLURM_ARRAY_TASK_ID"),
        block("sbatch job.sh"),
        block("echo part-*; grep -c 10-500 job.sh"),
    )
    assert results.statuses == ["passed"] * 3, results.messages
    assert "the job is shrunk to 2 of its 99 array tasks" in results[1].adaptations
    assert results[2].output == "part-10 part-15\n1\n"


def test_a_size_from_the_environment_is_lowered_too(small):
    results = small.follow(block("SBATCH_ARRAY_INX=1-9 sbatch --wrap 'touch p$SLURM_ARRAY_TASK_ID'"), block("echo p?"))
    assert (results[0].reason, results[1].output) == ("shrunk", "p1 p2\n"), results.messages


@pytest.mark.parametrize("options", ["-N 3", "-p gpu --gres=gpu:9", "-a 1-9999999", "-N 2 -t 99:00:00"])
def test_a_request_that_is_refused_as_written_fails_though_a_smaller_one_would_do(small, options):
    (result,) = small.follow(block(f"sbatch {options} --wrap true"))
    assert (result.status, result.jobs) == ("failed", ()), result.message


@pytest.mark.parametrize(
    ("limits", "options", "says"),
    [
        ({"gpus": 0}, "-p gpu --gres=gpu:1", "cannot be made small enough"),
        ({"nodes": 1}, "-N 1 : -N 1", "only dry-run"),
    ],
)
def test_what_cannot_be_shrunk_is_only_dry_run(guide, limits, options, says):
    guide.site(shrink=True, limits=limits)
    results = guide.follow(job("true"), block(f"sbatch {options} job.sh"))
    assert (results.statuses[1], results[1].jobs) == ("unchecked", ()), results.messages
    assert says in results[1].message


def test_gpus_on_many_nodes_and_a_partition_that_wants_several(own_cluster, tmp_path):
    remote = own_cluster(partitions={"wide": {"nodes": 3, "gpus": {"a100": 4}}})
    guide = Guide(tmp_path, remote)
    guide.site(shrink=True, limits={"nodes": 2, "gpus": 4})
    page = block("sbatch -N 3 --gres=gpu:4 --wrap true")
    (whole_node,) = guide.follow(page)
    assert "the job is shrunk to 1 of its 3 nodes and 4 of its 12 GPUs" in whole_node.adaptations, whole_node.message

    remote.sh("scontrol update partition=wide MinNodes=2")
    (spread,) = guide.follow(page)
    assert spread.status == "passed", spread.message
    assert "the job is shrunk to 2 of its 3 nodes and 4 of its 12 GPUs" in spread.adaptations

    remote.sh("scontrol update partition=wide MinNodes=3")
    (refused,) = guide.follow(page)
    assert (refused.status, refused.reason, refused.jobs) == ("unchecked", "shrunk", ()), refused.message
    assert "it was refused" in refused.message


@pytest.mark.parametrize(
    ("body", "status"),
    [
        ("srun -N 2 true", "unchecked"),
        ('test "$SLURM_JOB_NUM_NODES" = 2', "unchecked"),
        ("srun bash -c 'touch rank-$SLURM_PROCID'\ncat rank-1", "unchecked"),
        ("module load wavelib/9.9\nsrun true", "failed"),
        ("srun true\nno-such-solver", "failed"),
        ("module load wavelib/5.4\ncd /no/such/folder\nsrun true", "failed"),
    ],
)
def test_a_failure_is_the_pages_only_if_the_size_cannot_explain_it(small, body, status):
    results = small.follow(job(f"#SBATCH -N 2\n{body}"), block("sbatch job.sh"))
    assert results.statuses[1] == status, results.messages
    assert ("ran with only 1 of its 2 nodes" in results[1].message) == (status == "unchecked")


def test_later_steps_may_miss_what_the_full_job_would_have_made(small):
    results = small.follow(
        block("sbatch -a 1-5 --wrap 'touch part-$SLURM_ARRAY_TASK_ID'"),
        block("cat part-5"),
        block("cat part-1"),
        block("module load wavelib/9.9"),
    )
    assert results.statuses == ["passed", "unchecked", "passed", "failed"], results.messages
    assert results[1].reason == "shrunk"
    assert "2 of its 5 array tasks" in results[1].message


def test_a_failure_before_any_job_was_shrunk_stands(small):
    assert small.follow(block("false"), block("sbatch -N 2 --wrap true")).statuses == ["failed", "blocked"]


def test_a_failure_that_is_meant_shows_nothing_at_a_smaller_size(small):
    """At full size this job works, so the page is wrong."""
    (result,) = small.follow(block("sbatch -N 2 --wrap 'srun -N 2 true'", "exit=nonzero"))
    assert (result.status, result.reason) == ("unchecked", "shrunk"), result.message


def test_a_failure_that_is_meant_may_need_the_full_size(small):
    (result,) = small.follow(block("sbatch -N 2 --wrap 'test $SLURM_JOB_NUM_NODES = 1'", "exit=nonzero"))
    assert (result.status, result.reason) == ("unchecked", "shrunk"), result.message


def test_a_known_failure_is_not_called_mended(small):
    (result,) = small.follow(block("sbatch -N 2 --wrap true", 'known="the fabric is down"'))
    assert (result.status, result.reason) == ("unchecked", "shrunk"), result.message


def test_a_job_that_is_not_waited_for_is_doubted_when_it_is_judged(small):
    results = small.follow(block("sbatch -N 2 --wrap 'srun -N 2 true'", "wait=false"), block("true"))
    assert results.statuses == ["passed", "passed", "unchecked"], results.messages


def test_steps_in_a_smaller_allocation_pass_in_part(small):
    results = small.follow(
        block("salloc -N 2"), block("srun printenv SLURM_JOB_NUM_NODES"), block("exit"), block("true")
    )
    assert results.statuses == ["passed"] * 4, results.messages
    assert results[1].output == "1\n"
    assert [each.reason for each in results] == ["shrunk", "shrunk", "shrunk", ""]
    assert "it ran in an allocation with 1 of its 2 nodes" in results[1].adaptations


def test_a_task_of_a_checks_file_is_never_shrunk(small):
    (result,) = check(small, "- shell: sbatch -N 2 --wrap true")
    assert (result.status, result.jobs) == ("unchecked", ()), result.message


def test_the_output_of_a_smaller_job_is_not_offered_as_the_pages(small):
    page = small.page(block("$ srun -N 2 printenv SLURM_JOB_NUM_NODES\n2\n2", label="console"))
    before = page.read_text()
    assert small.pytest().statuses == ["unchecked"]
    done = small.cli("fix", "--site", "demo", "--output", "--write")
    assert done.returncode in (0, 1), done.stderr
    assert page.read_text() == before


@pytest.mark.parametrize(
    ("header", "options", "words", "shown"),
    [
        ("-l nodes=2:ppn=3", "", "1 of its 2 nodes", "NumNodes=1 "),
        ("-l walltime=60", "-l nodes=2", "1 of its 2 nodes", "NumNodes=1 "),
        ("-q gpu -l nodes=1:gpus=4", "", "2 of its 4 GPUs", "gpu:2"),
        ("-t 3-9", "", "2 of its 7 array tasks", "ArrayTaskId=4"),
        ("-l walltime=60", "-t 3-9", "2 of its 7 array tasks", "ArrayTaskId=4"),
    ],
)
def test_qsub_gives_the_smaller_size(small, header, options, words, shown):
    results = small.follow(job(f"#PBS {header}\n{SHOW} >>~/seen"), block(f"qsub {options} job.sh"), block("cat seen"))
    assert (results.statuses, results[1].reason) == (["passed"] * 3, "shrunk"), results.messages
    assert f"the job is shrunk to {words}" in results[1].adaptations
    assert shown in results[2].output
    assert "ArrayTaskId=5" not in results[2].output


@pytest.mark.parametrize(
    ("body", "status"), [("ls /nowhere", "failed"), ('test "$(sort -u $PBS_NODEFILE | wc -l)" = 2', "unchecked")]
)
def test_a_failure_under_qsub_keeps_its_line(small, body, status):
    results = small.follow(job(f"#PBS -l nodes=2\n{body}"), block("qsub job.sh"))
    assert (results.statuses[1], results[1].line) == (status, 6), results.messages


@pytest.mark.parametrize(
    ("body", "status", "reason"),
    [("srun true", "passed", "shrunk"), ("srun -N 2 true", "unchecked", "shrunk"), ("ml wavelib/9.9", "failed", "")],
)
def test_a_script_that_only_inference_submits_is_shrunk_too(guide, body, status, reason):
    guide.site(shrink=True, infer=True, limits={"nodes": 1})
    result = guide.follow(block(f"#!/bin/bash\n#SBATCH -N 2\n{body}"))[-1]
    assert (result.status, result.reason) == (status, reason), result.message


@pytest.mark.parametrize("infer", [False, True])
def test_a_session_goes_on_in_its_allocation_after_a_step_in_doubt(guide, infer):
    guide.site(shrink=True, infer=infer, limits={"nodes": 1})
    results = guide.follow(block("salloc -N 2"), block("srun -N 2 true"), block("printenv SLURM_JOB_ID"), block("exit"))
    assert results.statuses == ["passed", "unchecked", "passed", "passed"], results.messages
