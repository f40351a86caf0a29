"""Which blocks are saved, which job scripts are submitted, and which names are filled."""

import pytest

from guidecheck.plan import JOB_ID
from guidecheck.plan.infer.stand_ins import is_stand_in

from support.harness import block
from support.planning import actions, planned

PYTHON = block("print(1)", label="python")
JOB = "#!/bin/bash\n#SBATCH -t 5\n"


@pytest.mark.parametrize(
    "page",
    [
        f"Save this as `a.py`:\n\n{PYTHON}",
        f"Create a file called a.py with these lines:\n\n{PYTHON}",
        f"Open an editor with `nano a.py`.\n\n{PYTHON}",
        f"{PYTHON}Save it as `a.py`.",
        block("# a.py\nprint(1)", label="python"),
    ],
)
def test_a_file_is_named_by_the_words_beside_it(tmp_path, page):
    [step] = planned(tmp_path, page).steps
    assert (step.file.name, step.file.data[-9:]) == ("a.py", b"print(1)\n")
    assert step.inferred.startswith("files: ") and "a.py" in step.inferred


@pytest.mark.parametrize(
    "page",
    [
        f"Add this to `a.py`:\n\n{PYTHON}",
        f"Install the `Wave.py` package as follows:\n\n{PYTHON}",
        "The file `a.py` is:\n\n" + block("model.fit(data)", label="python"),
        "The job creates a file called `job.out`:\n\n" + block("done", label="text"),
        "Create a `pod.yaml` file.\n\n" + block("maker create", label="text"),
    ],
)
def test_an_excerpt_or_output_is_no_file(tmp_path, page):
    assert not any(step.file for step in planned(tmp_path, page).steps)


def test_the_command_that_needs_a_file_names_it(tmp_path):
    page = PYTHON + block(JOB + "python3 a.py") + block("sbatch j.sh")
    assert actions(planned(tmp_path, page)) == ["> a.py", "> j.sh", "sbatch j.sh"]


def test_a_script_that_is_shown_below_its_submission_is_saved_first(tmp_path):
    assert actions(planned(tmp_path, block("sbatch j.sh") + block(JOB + "true"))) == ["> j.sh", "sbatch j.sh"]


def test_two_readings_are_named_with_the_lines_that_settle_them(tmp_path):
    [step] = planned(tmp_path, PYTHON + block("print(2)", label="python") + block("python3 a.py")).steps
    assert step.refusal.reason == "ambiguous"
    assert "line 1 or that on line 5" in step.refusal.message
    assert step.refusal.message.endswith("blocks:\n  - match: 'print(2)'\n    file: a.py")


def test_a_bare_name_goes_to_the_files_folder(tmp_path):
    page = f"Save this as `~/demo/a.py`:\n\n{PYTHON}" + block("python3 a.py")
    assert actions(planned(tmp_path, page)) == ["> ~/demo/a.py", "cd ~/demo; python3 a.py"]


@pytest.mark.parametrize(
    ("body", "runs", "reason"),
    [
        ("module load a\nsrun a", "module load a\nsrun a\n", None),
        ("module load a\nsrun a \\\n  <input>", "module load a\ntrue\n", "placeholder"),
        ("module load a\nif true; then\n  ...\nfi", "module load a\ntrue\n", "template"),
        ("date\nrm -rf $SCRATCH/run", "date\ntrue\n", "unsafe"),
    ],
)
def test_a_lone_job_runs_up_to_what_the_reader_must_complete(tmp_path, body, runs, reason):
    [step] = planned(tmp_path, block(JOB + body)).steps
    assert (step.file.data.decode(), step.cut and step.cut.reason) == (JOB + runs, reason)
    assert step.commands[0].text == "sbatch job-script.sh"


@pytest.mark.parametrize(
    ("page", "expected"),
    [
        (block("#SBATCH -t 5\nsrun a", label="slurm"), []),
        (block("#!/bin/bash\n#$ -cwd\ndate"), ["qsub job-script.sh"]),
        (block("#!/bin/bash\n#flux: -N1\ndate"), ["! scheduler"]),
        (block("#!/bin/bash\n#SBATCH -N <nodes>\ndate"), ["! placeholder"]),
        ("This will fail:\n\n" + block(JOB + "date"), ["! example"]),
        (block(JOB + "date", title="j.sh"), ["> j.sh", "sbatch job-script.sh"]),
        (block(JOB + "date", title="j.sh") + block("sbatch j.sh"), ["> j.sh", "sbatch j.sh"]),
    ],
)
def test_which_job_scripts_are_submitted(tmp_path, page, expected):
    assert actions(planned(tmp_path, page)) == expected


def test_annotation_markers_are_not_submitted(tmp_path):
    [step] = planned(tmp_path, block("#!/bin/bash\n#SBATCH -t 5 (1)\ndate \\ # (2)!\n -u")).steps
    assert step.file.data.decode() == JOB + "date \\\n -u\n"


@pytest.mark.parametrize(
    ("written", "typed"),
    [
        ("squeue -u <your username>", "squeue -u USER"),
        ("ls /scratch/<project_id>/YOUR_USERNAME", "ls /scratch/p7/USER"),
        ("srun -A [budget code] -J <name> true", "srun -A p7 -J job true"),
        ("ls /scratch/project_2001234", "ls /scratch/p7"),
        ("seff <jobid>", f"seff {JOB_ID}"),
        ("cat slurm-JOBID.out", f"cat slurm-{JOB_ID}.out"),
        ("echo $USERNAME user", "echo $USERNAME user"),
        ("vault-delete /scratch/<project>", "! unsafe"),
        ("mesher <input>", "! placeholder"),
    ],
)
def test_the_usual_names_are_filled(tmp_path, written, typed):
    assert actions(planned(tmp_path, block(written), submit={"account": "p7"})) == [typed]


def test_what_is_not_filled_comes_with_its_line(tmp_path):
    account, other = planned(tmp_path, block("srun -A <project> true") + block("cat <input>")).steps
    assert account.refusal.message.endswith("submit: {account: NAME}")
    assert other.refusal.message.endswith('replace: {"<input>": VALUE}')


def test_made_up_names_are_told_from_real_ones():
    made_up = ["./my_program", "MyApp/1.2.3", "apps/gcc/foo", "a.out", "partition_name", "hh:mm:ss", "example.inp"]
    real = ["mysql/8", "python/3.11", "mesher", "apptainer", "gpu", "/cluster/data/sample.csv", "00:10:00", "myriad"]
    real += ["apps/idl/8.8/binary", "partition/G", "/etc/profile.d/site.sh", "zlib/1.2.3", "env/bin/activate"]
    assert [name for name in made_up + real if is_stand_in(name)] == made_up


def test_the_command_of_a_binary_job_is_no_script(tmp_path):
    script = block("#!/bin/bash\n#$ -cwd\nhostname")
    assert not any(
        step.file
        for step in planned(tmp_path, script + block("qsub -b y -N last true")).steps
        if "files" in step.inferred
    )
    assert planned(tmp_path, script + block("qsub -b y bash run.sh")).steps[0].file.name == "run.sh"


@pytest.mark.parametrize("opener", ["shell /apps/a.sif", "exec /apps/a.sif /bin/bash"])
def test_a_containers_prompt_is_opened_on_a_guess(tmp_path, opener):
    [step] = planned(tmp_path, f"To get a shell, run `apptainer {opener}`.").steps
    assert not step.refusal and step.commands[0].opens_container
