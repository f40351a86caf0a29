"""Pages as centres really mark them up: nothing is dropped in silence, and a failure names the cure."""

import pytest

from support.harness import block

SCRIPT = "#!/bin/bash\n#SBATCH -t 2\necho hi"


def test_a_transcript_that_shows_a_job_script_is_run(local_guide):
    results = local_guide.follow(
        block(SCRIPT, title="job.sh"), block(f"$ cat job.sh\n{SCRIPT}\n$ false", label="console")
    )
    assert (results.statuses, results[1].command) == (["passed", "failed"], "false")


def test_a_transcript_titled_with_its_host_is_run(local_guide):
    assert local_guide.follow(block("$ false", label="console", title="login.example.org")).statuses == ["failed"]


def test_a_page_without_steps_is_unchecked(local_guide):
    results = local_guide.follow(block("module load x", label=""))
    assert [(result.name, result.status) for result in results] == [("no-steps", "unchecked")]


@pytest.mark.parametrize(
    ("blocks", "cure"),
    [
        ([block(SCRIPT), block("cat job.sh")], 'title="job.sh"'),
        ([block("42", label="console")], "label it `text`"),
        ([block("$ printf 'a\\nb\\n'\nb\na")], "did not print at that place"),
        ([block("$ echo 1.02 s\n1.01 s")], "output=ignore"),
    ],
)
def test_a_failure_of_the_markup_names_its_cure(local_guide, blocks, cure):
    results = local_guide.follow(*blocks)
    assert results.statuses[-1] == "failed"
    assert cure in results.messages


def test_a_background_srun_that_fails_fails_its_job(guide):
    results = guide.follow(block("#!/bin/bash\nsrun -n1 false &\nwait", title="job.sh"), block("sbatch job.sh"))
    assert (results.statuses, results[1].line) == (["passed", "failed"], 5)


def test_the_id_that_salloc_shows_is_bound(guide):
    shown = "$ salloc\nsalloc: Granted job allocation 778812\n$ echo $SLURM_JOB_ID\n778812\n$ exit"
    results = guide.follow(block(shown))
    assert results.statuses == ["passed"], results.messages


def test_qsub_on_a_rehearsal_behaves_as_pbs_with_no_scheduler_named(local_guide):
    local_guide.site(connect="rehearsal", workspace="~/work", limits={"keep": 0})
    local_guide.page(
        block("#!/bin/bash\n#PBS -N hello\n#PBS -l nodes=1:ppn=3\nwc -l <$PBS_NODEFILE", title="j.pbs"),
        block("$ qsub j.pbs\n123456.pbs01\n$ cat hello.o123456\n3"),
    )
    run = local_guide.pytest()
    assert run.statuses == ["passed", "passed"], run.output


def test_a_failure_in_an_included_script_is_at_the_includes_line(guide):
    guide.write("mkdocs.yml", "site_name: x\ndocs_dir: site_docs\nmarkdown_extensions: [pymdownx.snippets]\n")
    guide.write("body.sh", "true\ntrue\nfalse\ntrue\n")
    results = guide.follow(block('#!/bin/bash\n--8<-- "body.sh"', title="job.sh"), block("sbatch job.sh"))
    assert (results.statuses, results[1].line) == (["passed", "failed"], 5)


def test_output_shown_for_a_statement_with_no_command_fails(local_guide):
    assert local_guide.follow(block("$ x=1\nfoo", label="console")).statuses == ["failed"]
