"""Tests the rules for misspelt words, everyday programs' options and operands, and damaged text."""

from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from guidecheck.lint import lint_page
from guidecheck.lint.fix.corrections import corrected
from guidecheck.lint.fix.source import Source
from guidecheck.pages import parse_page

from support.harness import block


def lint(text, name="page.md"):
    return lint_page(parse_page(text, Path(name)))


def verdicts(text):
    return [(each.rule, each.severity) for each in lint(text)]


ERRORS = {
    "pip install -user wavelib": ("command-option", "pip install --user wavelib"),
    "python3 -m pip install --no_deps wavelib": ("command-option", "python3 -m pip install --no-deps wavelib"),
    "rsync -a -progress a b": ("command-option", "rsync -a --progress a b"),
    "conda create -name waves": ("command-option", "conda create --name waves"),
    "sacct -format=JobID": ("command-option", "sacct --format=JobID"),
    "module spider module spider gcc": ("command-usage", "module spider gcc"),
    "pip install pip install wavelib": ("command-usage", "pip install wavelib"),
    "export HOSTS=a:1, b:2": ("assignment", None),
}
WARNINGS = {
    "spelling": [
        "Wavelib is fast. See the wavelib manual.\n\nRun `wavleib`.\n",
        block("tidegen --levels 2\ntidegen --levels 3\ntidgen --levels 4"),
        block("seaweed a\nseaweed b\nseaweed c\nseaweed d\nseaveed e"),
        "Set the `enviroment` key.\n",
        "Tidegen is new, and tidegen is fast. If `tidgen` is not found, ask.\n",
        block("qsh -l gpu=1 --l mem=2G"),
        block("./build --full\n./build -full"),
    ],
    "file-name": [
        block("cd /scrach/waves"),
        block("nano run_all.sh\nbash run_all.sh") + "Then remove `runall.sh`.\n",
        block("cat array_job.txt\nwc array_job.txt\nrm job_array.txt"),
        block("cat Model.R\nwc Model.R\nRscript model.r"),
        block("python3 -m venv tide-venv\nsource venv/bin/activate"),
        block("gcc -O2 -o solver solver.c\n./solve"),
    ],
    "command-name": [
        block("tide-conf a\ntide-conf b") + "Run `tide_conf` again.\n",
        block("git chekout main"),
        block("pip instal wavelib"),
        block("cd/work/waves"),
        block("moduleload gcc"),
        block("srun--pty bash"),
    ],
    "command-option": [
        block("pip install --no-debs a"),
        "Type `squeue --usre ann`.\n",
        block("apptainer exec -nv a.sif b"),
    ],
    "command-usage": [
        block("cp -r results"),
        block("chmod run.sh"),
        block("tar -xfv a.tar"),
        block("scp -p 2222 a host:"),
        block("pip install requirements.txt"),
        block("conda create waves python=3.12"),
        block("apptainer -B /data exec a.sif ls"),
        block("cmake .. \\\n  -CMAKE_BUILD_TYPE=Release"),
        block("./configure --enabled-shared"),
        block("module swap a b c"),
        block("wget https://example.org/get.sh\n./get.sh"),
        block("sudo sudo ls"),
    ],
    "continuation": [block("module load gcc \\\nexport CC=gcc"), block("cd build module load gcc")],
    "pasted-markup": ["Open `run\\_1.log`.\n", block("$ ls <b>results</b>")],
    "path-syntax": ["Edit `~.bashrc`.\n", "Go to `\\scratch`.\n", block("ls $HOME.ssh"), block("ls /usr/usr/share")],
    "redirection": [block("echo 'umask 027' > ~/.bashrc")],
    "option-syntax": [block("tool --nodes=1--time=5")],
    "shell-syntax": ['Run `echo "$HOME` to see it.\n', "Run `python -c 'import os` first.\n"],
    "assignment": [block("export LIST=a, b")],
    "unknown-option": [block("sbatch job.sh") + "Raise `--cpus-pre-task` for more.\n"],
    "variable-name": ["Your home is `$(HOME)`.\n", block("#!/bin/bash\n#SBATCH --gpus=4\n./a $SLURM_GPUS_PER_TASK")],
}
CLEAN = [
    block("blastn a\nblastn b\nblastp c"),
    block("score a\nscore b\nscore c\nscore d\nstore e"),
    block("gcc a.c -llapack") + "LAPACK is fast, and LAPACK is old.\n",
    block("tidegen a\ntidegen b\ntidgen c") + "The tidgen tool is another one.\n",
    block("tidegen a\ntidegen b  # or tidgen\nwget https://example.org/tidgen"),
    block("$ tidegen a\n$ tidegen b\ntidgen: done"),
    "Tidegen is new, and tidegen is fast. It is a mistake to type `tidgen`.\n",
    block("cat in_1_2.txt\nwc in_1_2.txt\nrm in_2_1.txt"),
    block("mv my_run.sh myrun.sh\nbash myrun.sh") + "You had `my_run.sh` before.\n",
    block("touch notes.txt\ncat notes.txt") + "Note that `Notes.txt` and `notes.txt` are two files.\n",
    block("#!/bin/bash\n#SBATCH -J tidgen\necho $SLURM_GPUS_PER_TASK\ntidegen a\ntidegen b"),
    block("nano my_job.sh\nbash my_job.sh") + "## Another\n\n" + block("bash myjob.sh"),
    block("tidegen a\ntidegen <tidgen-folder>"),
    block("list_all a\nlist_all b\nall_list c"),
    block("java -version\ngcc --version"),
    block("pip install --pre --no-dep --use-pep517 wavelib"),
    block("apptainer exec a.sif tool -bind x --no_home"),
    block("apptainer exec docker://tool tool -force"),
    block("rsync -e 'ssh -p 22' --delete-after -avz a b"),
    block("git stash\ngit clean\npip lock\nconda env list"),
    block("cp a.txt{,.bak}\ncp $(ls) out\nchmod 600 <key>\nmv <from> <to>\ncp --help"),
    "Copy it with `cp -r folder`.\n",
    block("tar -xvf a.tar\ntar xfv a.tar\nscp -p a host:\npip install -r requirements.txt"),
    block("conda create python=3.12 -n waves\nconda create -yp ./waves python"),
    block("cmake -G Ninja -DUSE_MPI=ON -D USE_GPU=ON ..\n./configure --enable-shared"),
    block("wget https://example.org/get.sh\nchmod +x get.sh\n./get.sh"),
    block("ssh node module load gcc\nmodule purge && \\\nmodule load gcc\necho module load gcc"),
    block("echo 'umask 027' >> ~/.bashrc\nls ~/.ssh /home/t01/t01"),
    'Run `echo it\'s` or `grep "a b" <file>`. A link is `echo [a](https://example.org)`.\n',
    block("export LIST=a,b OTHER=c"),
    block("sbatch job.sh") + "Give `--verbose`, `--nodes` or `--format` to see more.\n",
]


@pytest.mark.parametrize("text", ERRORS)
def test_a_certain_slip_is_an_error_that_fix_mends(text, tmp_path):
    rule, mended = ERRORS[text]
    assert verdicts(block(text)) == [(rule, "error")]
    (path := tmp_path / "page.md").write_text(block(text))
    assert corrected(Source.read(path), lint_page)[0].page.blocks[0].text.strip() == (mended or text)


@pytest.mark.parametrize(("rule", "text"), [(rule, text) for rule, texts in WARNINGS.items() for text in texts])
def test_a_likely_slip_is_one_warning(rule, text):
    assert verdicts(text) == [(rule, "warning")]


@pytest.mark.parametrize("text", CLEAN)
def test_what_only_looks_like_a_slip_is_left_alone(text):
    assert lint(text) == []


CLONE = "git clone https://example.org/sea/tides.git\n"
JOB = "#!/bin/bash\n# {}\n#SBATCH --nodes={}\nsrun ./solve"
LOADS = "Run `module load wavelib` first.\n\n"


@pytest.mark.parametrize(
    ("rule", "wrong", "right"),
    [
        ("command-option", "sacct --format=JobID,MaxRSSs%20", "sacct --format=jobid,MaxRS,Elap%20,Brandnew"),
        ("command-option", "sstat -j 1 -o JobID,AveRRS", "sstat -j 1 -o JobID,AveRSS"),
        ("command-option", "squeue -O JobID:8,TimeLef1", "squeue -o TimeLef1"),
        ("command-option", "sinfo --Format=Memroy", "sinfo --Format=Memory,gres:30"),
        ("command-option", 'trace --args="--nodes=2 \\\n  -ntasks=4" a', 'trace --args="-nodes=2 -ntasks=4" a'),
        ("redirection", 'sudo echo "a b" >> /etc/hosts', "sudo sh -c 'echo a >> /etc/hosts'"),
        ("redirection", "sudo cat a > /etc/motd", 'sudo cat /etc/motd > motd\nsudo echo "a > /etc/motd"'),
        ("file-name", "source ~/.bashrs", "cp ~/.bashrc ~/.bashrc.old\nsource ~/.bash_profile"),
        ("file-name", f"{CLONE}cd ocean", f"mkdir ocean\n{CLONE}cd ocean"),
        ("file-name", f"{CLONE}cd ocean/src", f"{CLONE}cd tides/src\n{CLONE[:-1]} ocean\ncd ocean"),
        ("command-usage", f"{CLONE}git checkout v2", f"{CLONE}cd tides\ngit checkout v2"),
        ("command-usage", f"{CLONE}git submodule init", f"{CLONE[:-1]} .\ngit submodule init"),
        ("job-size", JOB.format("Request 2 nodes", 4), JOB.format("Request 4 nodes", 4)),
        ("job-size", JOB.format("1 node, for an hour", 2), JOB.format("Use 2 nodes per case", 4)),
    ],
)
def test_a_slip_is_told_from_its_sound_neighbour(rule, wrong, right):
    assert (verdicts(block(wrong)), verdicts(block(right))) == ([(rule, "warning")], [])


def test_a_block_with_no_label_lacks_a_subcommand_if_the_page_loads_that_name():
    assert verdicts(LOADS + block("module wavelib\nsolve", label="")) == [("module-command", "warning")]
    assert verdicts(LOADS + block("module tides\nsolve", label="")) == []
    assert verdicts(LOADS + block("module wavelib\nend module", label="")) == []


def test_a_file_that_opens_with_a_comment_of_c_is_no_shell():
    assert (
        lint("The file is::\n\n    /*------*\\\n    | Tides |\n    | Waves |\n    \\*------*/\n    n (1 2);\n", "a.rst")
        == []
    )


def test_each_schedulers_variable_may_be_shown_beside_the_others():
    page = block(JOB.format("A job", 1)) + block("solve -t$NSLOTS")
    assert verdicts(page) == [("variable-name", "warning")]
    assert verdicts(page + block("solve -t$SLURM_NTASKS")) == []


def test_a_slip_is_reported_on_its_own_line_in_rest_too():
    (found,) = lint("Wavelib\n=======\n\nUse wavelib, as `wavleib <a.html>`_ says,\nand run ``wavelb``.\n", "page.rst")
    assert (found.line, found.rule) == (5, "spelling")


_PIECES = (
    "cp|pip|install|module load|-user|--no_deps|a_b.sh|ab.sh|wavelib|wavleib|\\\n|\n|'|`|$(|~.a|./a|wget|export A=b,|İ"
)


@settings(max_examples=150, derandomize=True, deadline=None)
@given(st.lists(st.sampled_from(_PIECES.split("|")), max_size=12))
def test_any_jumble_has_its_findings_on_the_page(pieces):
    text = " ".join(pieces)
    page = f"{block(text)}\nRun `{text}`.\n"
    assert all(1 <= each.line <= page.count("\n") for each in lint(page))
