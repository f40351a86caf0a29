"""Unedited pages on a real cluster: what passes, and whose fault a failure is."""

import pytest

from support.harness import block

HEAD = "#!/bin/bash\n#SBATCH -t 5\n"
PART = "## Next\n\n"


@pytest.fixture(autouse=True)
def inferring(guide):
    guide.site(infer=True, tabs="*")


def verdicts(results):
    return [f"{each.status} {each.reason}".strip() for each in results]


@pytest.mark.parametrize(
    ("body", "verdict", "line"),
    [
        ("module load wavelib/5.4\necho $WAVELIB", "passed", 3),
        ("date\nmodule load wavelib/3.2\nsrun ./my_program", "failed", 7),
        ("module load latticer/2", "failed", 6),
        ("#SBATCH --partition=retired\ndate", "failed", 6),
        ("#SBATCH --tiem=5\ndate", "failed", 6),
        ("module load wavelib/5.4\nwavesolve in.dat", "failed", 7),
        ("module load wavelib/5.4\nsrun wavesolve in.dat", "failed", 7),
        ("#SBATCH -N <nodes>\nmodule load wavelib/3.2", "failed", 7),
        ("#SBATCH -N <nodes>\n#SBATCH -p retired\ndate", "failed", 7),
        ("#SBATCH -N <nodes>\nmodule load MyApp/1.0", "unchecked placeholder", 6),
        ("cat /opt/site/data/sample.csv", "failed", 6),
        ("module load wavelib/5.4\nsrun ./my_program input.dat", "unchecked template", 7),
        ("module load mpi-red/4\nsrun solver", "unchecked template", 7),
        ("module load MyApp/1.0", "unchecked template", 6),
        ("cat input.dat", "unchecked template", 6),
        ("#SBATCH --partition=partition_name\ndate", "unchecked placeholder", 6),
        ("date\nsrun <program>", "unchecked placeholder", 7),
        ("cat /scratch/run7/in.dat", "unchecked unsure", 6),
        ("cd /scratch/$USER/run\nsolve", "unchecked outside", 3),
        ("mkdir /home/other/run", "unchecked outside", 4),
        ("false", "unchecked unsure", 6),
    ],
)
def test_a_job_script_that_nothing_submits(guide, body, verdict, line):
    results = guide.follow(block(HEAD + body))
    assert (verdicts(results), results[0].line) == ([verdict], line), results.messages
    assert results[0].inferred.startswith("jobs: #SBATCH")


def test_a_shrunken_template_is_still_a_template(guide):
    guide.site(infer=True, shrink=True, limits={"array": 1})
    assert verdicts(guide.follow(block(HEAD + "#SBATCH -a 1-9\n./myapp"))) == ["unchecked template"]


def test_a_lone_job_that_fails_blocks_nothing(guide):
    assert guide.follow(block(HEAD + "module load gone/1"), block("true")).statuses == ["failed", "passed"]


@pytest.mark.parametrize(
    ("code", "verdict"),
    [
        ("print(1)", "passed"),
        ("print(1 / 0)", "failed"),
        ("pritn(1)", "failed"),
        ("print 1", "failed"),
        ("import sys\nprint(sys.argv[1])", "unchecked unsure"),
    ],
)
def test_a_program_that_the_page_gives_whole_is_the_pages(guide, code, verdict):
    results = guide.follow("Save this as `a.py`:\n\n", block(code, label="python"), "Run `python3 a.py`.")
    assert verdicts(results) == ["passed", verdict], results.messages


def test_a_script_under_the_wrong_name_fails_but_the_readers_own_does_not(guide):
    assert verdicts(guide.follow(block("sbatch job.sh"))) == ["unchecked template"]
    saved = block("#!/bin/bash\ndate", title="jobs.sh")
    assert guide.follow(saved, block("sbatch job.sh")).statuses == ["passed", "failed"]


@pytest.mark.parametrize(
    "page",
    [
        "Save this as `job.sh`:\n\n" + block(HEAD + "date") + "Run `sbatch job.slurm`.",
        "Type `mkdir ~/first`, and then `cd ~/frist`.",
        "Save this as `sum.py`:\n\n" + block("print(1)", label="python") + block(HEAD + "python3 summ.py"),
    ],
)
def test_a_slip_of_a_name_is_the_pages(guide, page):
    assert "failed" in guide.follow(page).statuses


def test_output_that_a_block_of_its_own_promises_is_compared(guide):
    job = block(HEAD + "echo CPU only")
    for lead, shown, verdict in [
        ("The output file should contain:", "CPU only", "passed"),
        ("The output file should contain:", "Using GPU", "passed output"),
        ("You should see something like:", "Using GPU", "passed"),
    ]:
        assert verdicts(guide.follow(job, f"{lead}\n\n", block(shown, label="text"))) == [verdict]


def test_a_failure_after_a_block_that_was_not_read_as_commands_is_in_doubt(guide):
    results = guide.follow("The usual way is this.\n\n", block("mkdir w\nprepare", label=""), block("ls w"))
    assert verdicts(results) == ["blocked doubt"] and "line 5" in results.messages


def test_a_number_that_srun_prints_is_no_job_id(guide):
    assert guide.follow(block("$ srun -t 5 echo 4242\n4242", label="console")).statuses == ["passed"]


def test_a_written_step_fails_as_it_does_without_inference(guide):
    for text in ("false", "cat result.txt", "cd missing", "$ echo a\nb"):
        assert guide.follow(block(text)).statuses == ["failed"], text


def test_output_that_a_guessed_step_does_not_print_is_no_failure(guide):
    results = guide.follow(block("$ echo a\nb\n$ touch made", label=""), block("ls made"))
    assert verdicts(results) == ["unchecked output", "passed"]


def test_a_filled_name_leads_no_program_into_a_real_folder(guide):
    export = block("export PYTHONUSERBASE=/scratch/<username>/env")
    assert verdicts(guide.follow(export, block("ls /scratch/<username>"))) == ["unchecked outside", "passed"]
    assert verdicts(guide.follow(block("make PREFIX=/scratch/<username>"))) == ["unchecked outside"]
    guide.site(infer=True, isolate="/scratch/$USER")
    assert guide.follow(export).statuses == ["passed"]


def test_example_jobs_that_the_page_never_submitted_are_not_cancelled(guide):
    assert verdicts(guide.follow(block("scancel 2021_1 2021_2"))) == ["unchecked placeholder"]


def test_a_job_id_with_no_job_is_left_unchecked(guide):
    assert verdicts(guide.follow(block("scontrol show job <jobid>"))) == ["unchecked placeholder"]


def test_each_alternative_is_tried_and_the_last_stays(guide):
    loads = "Load one of these:\n\n" + block("module load wavelib/5.1\nmodule load mpi-red/4")
    assert guide.follow(loads, block('test "$LOADEDMODULES" = mpi-red/4')).statuses == ["passed", "passed"]
    [result] = guide.follow(loads.replace("5.1", "3.2"))
    assert (result.status, result.line) == ("failed", 6)


def test_sections_go_on_and_blame_only_what_is_plainly_their_own(guide):
    parts = [block("false"), block("true"), PART, block("true"), block("cat made"), block("true")]
    results = guide.follow(*parts, PART, block("module load gone/1"), PART, block("srun -p retired true"))
    assert verdicts(results) == [
        *["failed", "blocked earlier"],
        *["passed", "blocked doubt", "blocked earlier"],
        *["failed", "failed"],
    ]


def test_a_module_that_an_unrun_step_would_have_brought_is_in_doubt(guide):
    results = guide.follow(block("module use <folder>"), block("module load own/1"))
    assert verdicts(results) == ["unchecked placeholder", "blocked doubt"]


def test_work_for_a_session_that_did_not_open_never_runs_on_the_login_node(guide):
    work = block("python3 -c 'print(1)'")
    for opener in ("srun -p retired --pty bash", "srun -p <partition> --pty bash"):
        results = guide.follow(block(opener), PART, work, PART, block("module load wavelib"), PART, block("exit"), work)
        assert results.statuses[1:] == ["unchecked", "passed", "unchecked", "passed"], results.messages


def test_a_new_session_first_leaves_the_last(guide):
    session = block("srun -t 5 --pty bash\necho $SLURM_JOB_ID")
    first, second = guide.follow(session, PART, session)
    assert (first.status, second.status) == ("passed", "passed")
    assert int(second.output.split()[-1]) > int(first.output.split()[-1])


def test_a_session_that_a_failed_step_would_have_left_is_left(guide):
    opens, outside = block("srun -t 5 --pty bash"), block('test -z "$SLURM_JOB_ID"')
    assert guide.follow(opens, block("false\nexit"), PART, outside).statuses == ["passed", "failed", "passed"]


def test_each_tab_has_a_new_home(guide):
    tabs = "".join(f'=== "{name}"\n\n    ```bash\n    mkdir w; echo {name}\n    ```\n\n' for name in "AB")
    results = guide.follow(tabs)
    assert [(each.name, each.status, each.output.strip()) for each in results] == [
        ("guide", "passed", "A"),
        ("guide[B]", "passed", "B"),
    ]


def test_a_page_comes_after_another_in_the_same_shell(guide):
    guide.site(run=["page.md"])
    guide.write("checks/pages/page.yml", "after: [start.md]\n")
    guide.page(block("mkdir env; X=1"), block("rm -r env", "always"), name="start.md")
    assert guide.follow(block("ls env && test $X = 1")).statuses == ["passed"]

    guide.page(block("module load gone/1"), name="start.md")
    run = guide.pytest()
    assert (run.returncode, run.statuses) == (1, ["blocked"])
    assert "It comes after start.md, which did not pass at line 4" in run.output
