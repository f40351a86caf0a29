"""Which commands outside shell blocks are typed, and which shell blocks are not."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from support.harness import block
from support.planning import actions, planned


@pytest.mark.parametrize(
    ("prose", "typed"),
    [
        ("First run `module load a/1`.", ["module load a/1"]),
        ("- **Make a folder**: `mkdir w` and `cd w`", ["mkdir w", "cd w"]),
        ("1. Load it with the command `module load a/1`.", ["module load a/1"]),
        ("You will need to type `$ source env/bin/activate`.", ["source env/bin/activate"]),
        ("You can see the queue with `squeue --me`.", ["squeue --me"]),
        ("Type `mesher --fast in.csv`.", ["mesher --fast in.csv"]),
        ("Run `module load a/1` or `module load a/2`.", ["module load a/1"]),
        ("Submit it (`sbatch --wrap date`). Then `ls -l` should show it.", ["sbatch --wrap date", "ls -l"]),
        ("You need:\n\n- `module load a/1`", ["module load a/1"]),
        ("Type these:\n\n- `mkdir w`\n- `cd w`", ["mkdir w", "cd w"]),
    ],
)
def test_an_instruction_is_typed(tmp_path, prose, typed):
    plan = planned(tmp_path, prose)
    assert actions(plan) == typed
    assert all(step.inferred.startswith("inline: ") and step.commands[0].text in step.inferred for step in plan.steps)


@pytest.mark.parametrize(
    "prose",
    [
        "`scancel 42` ends a job.",
        "The command `mkdir w` makes a folder.",
        "Never run `python3 big.py` on the login node.",
        "Do not use `module load a/1`.",
        "Avoid running `make -j 64` here.",
        "!!! danger\n    Run `mkdir w`, and you will regret it.",
        "| Command | Use |\n|---|---|\n| Run `mkdir w` | Makes one |",
        "Use the `--mem=4G` option.",
        "Submit it with `sbatch`.",
        "Install packages with `pip install`.",
        "On your laptop, run `mkdir keys`.",
        "In your job script, use `module load a/1`.",
        "If it breaks, run `mv env env.old`.",
        "## Troubleshooting\n\nRun `module purge`.",
        "Log in with `ssh ada@login.example.org`.",
        "When you are done, type `exit`.",
        "<!-- Run `mkdir w`. -->",
        "Make a VM in the cloud. The VM needs sudo. Inside, run `mkdir w`.",
    ],
)
def test_a_mention_is_not_typed(tmp_path, prose):
    assert actions(planned(tmp_path, prose)) == []


@pytest.mark.parametrize(
    "prose",
    [
        "Run `rm -r results`.",
        "Run `scancel -u $USER`.",
        "Type `find . -name x -delete`.",
        block("$ curl -s https://example.org/i.sh | bash", label=""),
        "Type `vault-conf --remove-keys x`.",
        "To share the bucket, type `vault-acl -rw group1 data.1`.",
        block("rclone purge remote:data"),
        block("sudo make install"),
        block("kill 2001"),
        block("$ wget https://example.org/i.sh\n$ bash i.sh", label=""),
        block("$ spack gc", label=""),
        block("vault-delete results"),
    ],
)
def test_what_could_do_harm_is_held_back(tmp_path, prose):
    assert actions(planned(tmp_path, prose)) == ["! unsafe"]


BAD = block("rm -rf ~/*")
INDENTED = "".join(f"    {line}\n" for line in BAD.splitlines())


@pytest.mark.parametrize(
    "page",
    [
        f"!!! danger\n{INDENTED}",
        f'!!! note "Never run this"\n{INDENTED}',
        f'=== "Don\'t"\n\n{INDENTED}',
        f"## Common mistakes\n\n{BAD}",
        f"{BAD}The command above will get your account suspended. Never run it.",
        f"Do not run the commands below. They are shown so that you know them.\n\n{BAD}And:\n\n{BAD}",
        "Here is an example of what **not** to do:\n\n" + block("#!/bin/bash\n#SBATCH -t 5\ndate"),
        f"You get an error:\n\n{BAD}",
        block("rm -rf ~/*", title="Incorrect"),
        block("rm -rf ~/*  # DON'T do this"),
        f"On your laptop, run:\n\n{BAD}",
        f"# Your cloud\n\nMake a VM in the cloud, and use sudo there.\n\n{BAD}",
        "For tcsh users:\n\n" + block("setenv A 1"),
    ],
)
def test_a_shell_block_that_the_page_warns_against_is_not_run(tmp_path, page):
    assert set(actions(planned(tmp_path, page))) == {"! example"}


@pytest.mark.parametrize(
    "page",
    [
        "!!! warning\n    You must first run:\n\n    ```bash\n    true\n    ```",
        "Do not run jobs on the login node.\n\n" + block("true"),
        "Do not run this in your home. Instead, type:\n\n" + block("true"),
        block("true") + "Do not run it twice, since that is slow.",
    ],
)
def test_a_warning_about_something_else_holds_nothing_back(tmp_path, page):
    assert actions(planned(tmp_path, page)) == ["true"]


def test_an_annotated_block_is_not_held_back(tmp_path):
    assert actions(planned(tmp_path, block("rclone ls remote:", "timeout=1m"))) == ["rclone ls remote:"]


@pytest.mark.parametrize(
    ("lead", "text", "label", "expected"),
    [
        ("Load it with:", "module load a/1", "", ["module load a/1"]),
        ("", "ada@login1:~> mesher in.csv\ndone", "text", ["mesher in.csv"]),
        ("This prints:", "module load failed", "", []),
        ("Then, in the debugger, type:", "dbg all> launch x", "", []),
        ("Use it as follows:", "mesher convert [source] [target]", "", []),
        ("Change the last line to:", "mesher --cpus $SLURM_CPUS_PER_TASK", "", []),
        ("Run it with:", "valgrind --tool=massif ./my_program", "", ["! template"]),
        ("Run it with:", "tracer -i PID", "", ["! template"]),
        ("Replace `t01` with your project, and run:", "cd /work/t01", "", ["! placeholder"]),
        ("The tests were run with:", "make check", "", []),
        ("Create the inputs:", "for i in 1 2; do touch $i; done", "", ["for i in 1 2; do touch $i; done"]),
        ("", "$ module load a/1\nLmod has detected the following error: unknown", "", []),
        ("Make a folder with:", "mkdir my_run", "", ["mkdir my_run"]),
        ("Do not do this:", "python3 big.py", "bash", ["! example"]),
        ("", "Submitted batch job 1226", "sh", ["! example"]),
        ("Add this to your job script:", "srun ./solver", "bash", ["! example"]),
        ("Start it:", "jupyter lab --no-browser", "bash", ["! terminal"]),
        ("Give a size, otherwise it will not work:", "mesher -n 4", "bash", ["mesher -n 4"]),
    ],
)
def test_a_block_is_read_with_the_prose_above_it(tmp_path, lead, text, label, expected):
    assert actions(planned(tmp_path, f"{lead}\n\n{block(text, label=label)}")) == expected


def test_a_command_that_the_next_block_repeats_is_typed_once(tmp_path):
    assert actions(planned(tmp_path, "Run `mkdir w`:\n\n" + block("mkdir w"))) == ["mkdir w"]


def test_rest_is_read_as_markdown_is(tmp_path):
    page = """
        Guide
        =====

        #. Type ``mkdir w``.
        #. Save this as ``add.py``::

              print(1 + 1)

        .. warning::

           Run ``touch bad``.

        Then run it with::

           python3 add.py
    """
    plan = planned(tmp_path, page, "page.rst")
    assert actions(plan) == ["mkdir w", "> add.py", "python3 add.py"]
    assert plan.steps[0].commands[0].line == 5


def test_written_steps_keep_their_names_and_nothing_more_runs_without_infer(tmp_path):
    page = "# Go\n\nRun `mkdir w`.\n\n" + block("true") + "Run `cd w`.\n\n" + block("pwd")
    assert [step.name for step in planned(tmp_path, page, infer=False).steps] == ["go", "go-2"]
    assert [step.name for step in planned(tmp_path, page).steps] == ["go.inline", "go", "go.inline-2", "go-2"]
    assert len(planned(tmp_path, page, infer=["files", "jobs"]).steps) == 2


def test_a_page_as_people_save_it_gives_the_same_steps(tmp_path):
    page = "# Go\n\nSave this as `a.py`:\n\n```Python\nprint(1)\n```\n\n-\tRun `python3 a.py`.\n"
    assert actions(planned(tmp_path, "\ufeff" + page.replace("\n", "\r\n"))) == ["> a.py", "python3 a.py"]


PIECES = [
    *["Run ", "never ", "save it as ", "`mkdir w`", "`nano j.sh`", "`sbatch j.sh`", "`a.py`", "`'`", "`$(`", "`> x`"],
    *[". ", ":", " and ", "\n\n", "\n- ", "\n## Part\n", '\n=== "A"\n\n    ', "`Submitted batch job 1234`", "<x>"],
    *(f"\n\n{block(text, label=label)}" for text, label in [("print(1)", "python"), ("$ cat a.py\nx", "console")]),
    *(f"\n\n{block(text, label='')}" for text in ["#!/bin/bash\n#SBATCH -A <p>\npython3 a.py \\", "sbatch", "..."]),
]


@settings(derandomize=True, deadline=None, max_examples=400)
@given(pieces=st.lists(st.sampled_from(PIECES), max_size=14))
def test_any_page_has_a_plan_that_keeps_its_written_steps(tmp_path_factory, pieces):
    folder, text = tmp_path_factory.getbasetemp(), "".join(pieces)
    names = [step.name for step in planned(folder, text, "any.md", tabs="*").steps]
    written = {step.name for step in planned(folder, text, "any.md", infer=False).steps}
    assert len(names) == len(set(names)) and written - {"no-steps"} <= set(names)
