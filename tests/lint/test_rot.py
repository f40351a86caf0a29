"""Tests the rules for shell faults, slips of a name and job sizes, and how the text around a block weighs on them."""

import json
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from typer.testing import CliRunner

from guidecheck.cli import app
from guidecheck.lint import RULES, lint_page
from guidecheck.lint.fix.corrections import corrected
from guidecheck.lint.fix.source import Source
from guidecheck.pages import parse_page, read_page

from support.harness import block


def lint(*parts, **keys):
    return lint_page(parse_page("".join(parts), Path("page.md")), **keys)


def verdicts(*parts, **keys):
    """For one block, lines count from 1 in its text."""
    return [(finding.line - 1, finding.rule, finding.severity) for finding in lint(*parts, **keys)]


def job(body, header="#SBATCH --time=5"):
    """The body starts on line 3."""
    return f"#!/bin/bash\n{header}\n{body}"


def sized(options, body):
    return job(body, f"#SBATCH {options}")


ERRORS = {
    "shell-syntax": [
        (job("if [ -f a ]\n  ls\nfi"), 3),
        (job("if [ -f a ]; then\n  ls\nelif [ -f b ]\n  pwd\nfi"), 5),
        (job("if [ -f a ]; then\n  ls\nelse [ -f b ]; then\n  pwd\nfi"), 5),
        (job("for a in 1 2; do\n  ls\necho done"), 3),
        (job("for a in 1 2; do\n  if true; then\n    ls\ndone"), 4),
        (job("while read a\n  ls\ndone"), 3),
        (job("ls\ndone"), 4),
        (job("case $a in\n  x) ls ;;\nls"), 3),
        (job('echo "start\n./a <input>\necho "end"'), 3),
        (job("echo it's over"), 3),
        (job("n=$(wc -l < a\n./a $n"), 3),
        (job("cd ${HOME/run\n./a"), 3),
        (job("./a &;\nwait"), 3),
        (job("module load gcc (or another)\n./a"), 3),
        (job("if [$a = 1 ]; then\n  ls\nfi"), 3),
        (job("if [ $a = 1]; then\n  ls\nfi"), 3),
        (job('...\necho "a'), 4),
        (job("if [ -f a; then\n  ls\nfi"), 3),
        ("#SBATCH -t 5\nfor a in 1 2; do\n  ./a $a\nls", 2),
        ("if [ -f a ]\n  ls\nfi", 1),
        ("for a in 1 2 do\n  echo $a\ndone", 1),
        ('cd a\nexport B="c', 2),
        ("lfs setstripe -c 1 <folder>`", 1),
        ('$ echo "a\n$ ls', 1),
        (f"cat > a.sh <<'E'\n{job('if true; then')}\nls\nE", 4),
    ],
    "pasted-markup": [
        ("wget [data](https://example.org/a)", 1),
        (job("curl -O [https://example.org/a](https://example.org/a)"), 3),
        ("make &amp;&amp; make install", 1),
    ],
    "assignment": [
        (job("N = 4"), 3),
        (job("N= 4"), 3),
        ("export N =4", 1),
        ("export DATA= /scratch/a", 1),
        ("export $PATH=/a/bin:$PATH", 1),
        (job("$N=4"), 3),
        ("export FLAGS=-O2 -g", 1),
        ("export DATA /scratch/a", 1),
        ("export MY-DATA=a", 1),
    ],
    "redirection": [
        ("pip install a >= 2", 1),
        ("pip install --user a b>=2.1,<3", 1),
        ("conda create -n a \\\n  python>3.9", 2),
    ],
    "command-usage": [("python3 -m pip install --user a=1.0", 1)],
    "continuation": [("cmake \\\n-DA=yes\\\n-DB=no", 2)],
    "variable-name": [
        ("export OMP_NUM_THREAD=4", 1),
        ("OMP_NUMTHREADS=4 ./a", 1),
        ("export OPM_NUM_THREADS=4", 1),
        ("export OMP_STACK_SIZE=1G", 1),
        (job("./a > log.$SLURM_ARRAY_TASKID"), 3),
        (job("./a $SLURM_NTASK"), 3),
        (job("./a ${Slurm_JOBID}"), 3),
        (job("cd $SLRUM_SUBMIT_DIR"), 3),
        (job("./a $(SLURM_NTASKS)"), 3),
        (job("cd $PBS_OWORKDIR", "#PBS -N a"), 3),
        (job("./a $SGE_TASKID", "#$ -cwd"), 3),
    ],
    "module-command": [
        ("module gcc/13", 1),
        ("module -q laod gcc", 1),
        ("module pruge", 1),
        ("module Load gcc", 1),
        ("module load load gcc", 1),
        ("module load a module load b", 1),
        ("module load gcc, openmpi", 1),
    ],
    "command-name": [
        ("sbacth a.sh", 1),
        ("$ squeu --me", 1),
        (job("surn ./a"), 3),
        ("qsbu a.sh", 1),
        ("moudle list", 1),
    ],
    "job-size": [(sized("-N 2", "srun --nodes=3 ./a"), 3), (sized("--nodes=1-2 --exclusive", "srun -N3-4 ./a"), 3)],
}
WARNINGS = {
    "shell-syntax": [
        ("for a in 1 2; do\n  echo $a", 1),
        ("module load gcc (optional)", 1),
        (job("cat > a <<E\nb\n  E\n./a"), 3),
        (job("for a in 1 2; do"), 3),
    ],
    "pasted-markup": [("git clone <https://git.test/a.git>", 1)],
    "assignment": [("N = 4\n./a $N", 1)],
    "redirection": [("./a > log 2&>1", 1)],
    "continuation": [("ab -n 2 -c 1\n  https://example.org/", 1)],
    "tilde": [("./configure --prefix=~/a", 1), ('cd "~/my work"', 1), (job("./a", "#SBATCH -o ~/log"), 2)],
    "variable-name": [
        ("IN_FILE=a\n./a $INFILE", 2),
        ("outdir=a\n./a $OUTDIR\n./b $OUTDIR", 2),
        ("RESULTS=a\n./a $RESULT", 2),
        ("CASE=a\n./a $CASE_out", 2),
        (job("./a $SLURM_JOB_ID_$USER"), 3),
        ("OUT=a\ncd OUT", 2),
        ("OUT=a\n./a -o OUT/b", 2),
        ("export PATH=/a/bin:PATH", 1),
        ("export OMP_THREADS=4", 1),
        ("./a $SLURM_TASKID", 1),
        ("cd $SLURM_TMP_DIR", 1),
        ("./a $NSLOT", 1),
        ("WORK_DIR=/a\ncd $WORKDIR", 2),
        ("MESH=a\n./a $MSEH", 2),
        ("out_dir=a\nmkdir out_dir", 2),
        ("N_STEPS=4\n./a --steps N_STEPS", 2),
        (job("cd $PBS_O_WORKDIR"), 3),
        (job("./a $SLURM_ARRAY_TASK_ID", "#$ -t 1-4"), 3),
        (job("./a $SLURM_ARRAY_TASK_ID"), 3),
        (job("export OMP_NUM_THREADS=$SLURM_CPUS_PER_TASK"), 3),
    ],
    "module-command": [("module gcc", 1), ("module load Java/Java/11", 1)],
    "command-usage": [
        ("./env/bin/activate", 1),
        ("scp a.txt me@login.example.org", 1),
        ("export PATH=/opt/a/bin", 1),
        ("ls\nsbatch a.sh --partition=short", 2),
        (job("for a in 1 2; do\n  ./a &\ndone"), 4),
    ],
    "file-name": [
        ("wget https://example.org/tool-1.2.tar.gz\ntar xzf tool-1.1.tar.gz", 2),
        ("$ git clone --depth 1 https://example.org/wave-tool.git\n$ cd wave_tool", 2),
        ("mkdir -p results\ncd result", 2),
        ("python3 -m venv my-env\nsource myenv/bin/activate", 2),
        ("conda create -n torch2 python\nconda activate torch", 2),
    ],
    "command-name": [("sbetch a.sh", 1), ("sbatchh a.sh", 1)],
    "job-size": [
        (sized("-n 4", "srun -n 8 ./a"), 3),
        (sized("-n 4 -c 2", "srun -n 4 -c 4 ./a"), 3),
        (sized("-N 2 --ntasks-per-node=4", "mpiexec --bind-to core -n 9 ./a"), 3),
        (sized("-n 4 -c 2", "OMP_NUM_THREADS=4 srun ./a"), 3),
        (sized("-c 2", "./a --threads 8"), 3),
        (sized("-c 2", "srun -c 8 ./a"), 3),
        (sized("-n 1", "export OMP_NUM_THREADS=8"), 3),
        (sized("-n 4 -c 2", "export OMP_NUM_THREADS=8\nmpirun ./a"), 3),
        (sized("-N 2 --ntasks-per-node=4", "srun --ntasks-per-node=8 ./a"), 3),
        (job("mpirun -np 16 ./a", "#PBS -l select=2:ncpus=4"), 3),
        (job("mpirun -np 16 ./a", "#PBS -l nodes=2:ppn=4,walltime=1:00:00"), 3),
        (job("export OMP_NUM_THREADS=8", "#$ -pe smp 4"), 3),
    ],
}
SOUND = [
    job("for a in <list>; do\n  ...\n"),
    job("./a [--fast] <in file> > <log>  # it's quick\n./b {{ size }} (1)"),
    job("x=(a b\n  c)\ncase $1 in\n  a|b) ls ;;\n  *) ;;\nesac\nf() { ls; }\n[[ $a =~ ^(b|c)$ ]] && ls !(a)"),
    job("cat > a <<E\n#!/bin/bash\nexport A=\\$((B % 2))\nE"),
    job("python3 -c '\nn = 4\nprint(n)'\nawk '{print $SLURM_NTASK}' a"),
    job("if [ ${a[0]} = b ] && [[ -f c ]]; then ls; fi"),
    job("IFS= read -r a\nexport A= B\nexport -f f\nexport A=$(ls -l) B=`ls -l`\nexport C=<your folder>"),
    job("for v in A B; do export $v=1; done"),
    job("./a ${SLURM_CPUS_PER_TASK:-1} ${PBS_JOBID:-none} $SLURM_GPUS_ON_NODE $SLURM_SCRATCH"),
    job("JOB_ID=$SLURM_JOB_ID\nSLURM_NTASK=2\n./a $JOB_ID $SLURM_NTASK"),
    job("export KMP_STACKSIZE=1G GOMP_STACKSIZE=1 OMPI_NUM_THREADS=1 OMP_NUM_THREADS_DEV=1 omp_num_threads=1"),
    job("TMP_DIR=$TMPDIR/a\nFILE1=a\n./a $FILE2 $TMP_DIR\nexport OUT=a\nprintenv OUT\nunset OUT"),
    job("Put your program's call here\n./a"),
    job("./a (fast|slow) <number of steps >\n./b <a <b>>"),
    job("n=$(<a) && echo 1>b\necho = start =\nslurmJobId=1"),
    "module example.org/a/b",
    "module gcc/13 is loaded",
    job('case "$1" in\n  -h|--help) usage ;;\n  --size=*) shift ;;\nesac'),
    job("args=(\n  --in $(pwd)  # (here)\n  --out b\n)\nif [[ -f a &&\n  -f b ]]; then ls; fi"),
    job("./a &\nwait"),
    job("monitor &\n./a"),
    "conda install a=1.0\npip install -C jobs=4 a==1\n. env/bin/activate\nscp a me@example.org:",
    "export PATH=/opt/a/bin:/usr/bin:/bin\nsbatch --partition=a b.sh --time=5",
    "wget https://example.org/a-1.tar.gz\ntar xf a-1.tar.gz\nmkdir build\ncd src",
    "mkdir run2\ncp -r old run1\ncd run1",
    "git clone https://example.org/tool.git tool2\ncd tool2",
    "MY_KEY=a\nmpirun -x MY_KEY ./a\nqsub -v MY_KEY a.sh\nsbatch --export=MY_KEY a.sh\nunset -v MY_KEY",
    "#!/bin/zsh\nfor a (b c) ls $a",
    "#!/usr/bin/env python3\nn = 4",
    "#$ -S /bin/csh\nif ($a == 1) then\n  ls\nendif",
    "  ls\ndone",
    "sbatch [OPTIONS(0)...] script(0)",
    "tool: couldn't start (no space)",
    "/dev/vdb on /mnt type ext4 (ro)",
    'source("a.R")',
    "for a in b:\n    print(a)",
    "export CC = $(MPICC)",
    "CC = gcc",
    "pip install 'a>=2' b==1 2>log >1.log",
    "echo '[a](https://example.org)' '&amp;'",
    "export A=~/a PATH=~/bin:$PATH\npip install --prefix=~/a b\nls ~/a",
    "module lo a\nmodule available\nmodule is-loaded a\nmodule spi a\nmodule --version\nmodule <command>\nml a/1",
    "module load is a command that you will use",
    "module a\n  implicit none\nend module a",
    "sbcast a b\nsbatchx a\nbatch a\nmsub a\nprun a\nmpprun a",
    "alias squeu='squeue --me'\nsqueu -l",
    "./a --list=x,\\\n-y",
    "curl -s a.test/url\nhttps://example.org/",
    sized("-N 2", "srun -N $N ./a\nsrun -n 256 ./a\nsrun --jobid=7 -N 4 ./a\nexport OMP_NUM_THREADS=64"),
    sized("-n 2 -c 4", "mpirun -np 8 ./a\nOMP_NUM_THREADS=8 ./b\nmpirun ./c -n 100"),
    sized("-n 2 --exclusive", "srun -n 64 ./a"),
    sized("-n 2", "mpirun --oversubscribe -np 8 ./a"),
    sized("-n 2 -c 2", "export OMP_NUM_THREADS=4\nsrun -n 1 -c 4 ./a"),
    sized("-c 2 --hint=multithread", "export OMP_NUM_THREADS=4"),
    job("srun -N 2 ./a", "#SBATCH -N 1\n#SBATCH hetjob\n#SBATCH -N 1"),
]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (text, (line, rule, severity))
        for severity, table in (("error", ERRORS), ("warning", WARNINGS))
        for rule, cases in table.items()
        for text, line in cases
    ],
)
def test_a_fault_gives_one_finding(text, expected):
    assert verdicts(block(text)) == [expected]


@pytest.mark.parametrize("text", SOUND)
@pytest.mark.parametrize("label", ["bash", ""])
def test_what_only_looks_wrong_gives_none(text, label):
    assert lint(f"```{label}\n{text}\n```\n") == []


@pytest.mark.parametrize(
    ("wrong", "right"),
    [
        ("if [ -f a ]\n  ls\nfi", "if [ -f a ]; then\n  ls\nfi"),
        ("if [ -f a ] then\n  ls\nfi", "if [ -f a ]; then\n  ls\nfi"),
        ("for a in 1 2 do\n  ls\ndone", "for a in 1 2; do\n  ls\ndone"),
        ("if a; then\n  b\nelse c; then\n  d\nfi", "if a; then\n  b\nelif c; then\n  d\nfi"),
        ("git clone [https://example.org/a](https://example.org/a) b", "git clone https://example.org/a b"),
        ("make &amp;&amp; ls", "make && ls"),
        ("export N = 4  # four", "export N=4  # four"),
        ("export $N=4", "export N=4"),
        ("export N 4", "export N=4"),
        ("pip install a>=2.1 b[c]<3", 'pip install "a>=2.1" "b[c]<3"'),
        ("cmake -DA=1\\\n-DB=2", "cmake -DA=1 \\\n-DB=2"),
        ("export OMP_NUM_THREAD=$SLURM_NTASK", "export OMP_NUM_THREADS=$SLURM_NTASKS"),
        ("./a $(SLURM_NTASKS)", "./a ${SLURM_NTASKS}"),
        ("moudle gcc/13", "module load gcc/13"),
        ("module laod a, b", "module load a b"),
        ("module load module load a", "module load a"),
        ("surn ./a", "srun ./a"),
        ("pip install a=1.0", "pip install a==1.0"),
        *((text, text) for text in ('echo "a\nls', "export A = b c", "./a --to=~/b", "for a in b; do\nls", "sbetch a")),
    ],
)
def test_fix_makes_only_the_certain_cure(tmp_path, wrong, right):
    path = tmp_path / "page.md"
    path.write_text(block(job(wrong)))
    assert lint_page(read_page(path))
    source, _ = corrected(Source.read(path), lint_page)
    assert source.data.decode() == block(job(right))


def test_a_loop_may_be_shown_in_parts():
    assert lint(block(job("for a in 1 2; do\n  ls")), block("  pwd\ndone")) == []


def test_the_submit_line_may_supply_what_the_header_lacks():
    script = block(sized("-N 1", "srun -N 2 ./a $SLURM_ARRAY_TASK_ID"))
    assert len(lint(script)) == 2
    assert lint(script, "Run `sbatch -N 2 --array=1-4 a.sh`.\n") == []


@pytest.mark.parametrize("submit", [block("sbatch b.sh"), "Then run `sbatch b.sh`.\n"])
@pytest.mark.parametrize("saving", ["Save this as `a.sh`:\n\n{}", "{}\nSave it as `a.sh`.\n\n"])
def test_the_prose_names_a_script_and_another_is_submitted(saving, submit):
    page = saving.format(block(job("./a")))
    (finding,) = lint(page, submit)
    assert (finding.rule, finding.severity) == ("script-name", "warning")
    assert "`a.sh`" in finding.message
    assert lint(page, submit.replace("b.sh", "a.sh")) == []


@pytest.mark.parametrize(
    ("sentence", "rule"),
    [
        ("Use `sbatch --time=1h a.sh`.", "option-value"),
        ("Add `#SBATCH --gres:gpu=1`.", "option-syntax"),
        ("Give sbatch `--cpus_per_task=2`.", "unknown-option"),
        ("Run `srun --pty bash –i`.", "typography"),
        ("Run `module laod gcc`.", "module-command"),
        ("Run `sbacth a.sh`.", "command-name"),
        ("Run `pip install a>=2`.", "redirection"),
        ("Run `export N = 4`.", "assignment"),
        ("Set `OMP_NUM_THREAD` to 4.", "variable-name"),
        ("Run `squeue -j ${Slurm_JOBID}`.", "variable-name"),
    ],
)
def test_inline_code_gives_warnings(sentence, rule):
    page = f"# Title\n\nSome words\nand more. {sentence}\n"
    assert [(each.line, each.rule, each.severity, each.correction) for each in lint(page)] == [
        (4, rule, "warning", None)
    ]
    assert lint(page, off=["inline-code"]) == []


@pytest.mark.parametrize(
    "sentence",
    [
        "`sbatch --time=1h` does not work.",
        "Write `--time=60`, instead of `sbatch --time=1h`.",
        "Use `sbatch --time` or `#SBATCH --mem=<size>`, and `#SBATCH` lines or `srun --site-flag=1 a`.",
        "Give the solver `--time=1h`.",
        "Give srun `--cpu-bind=cores`.",
        "A loop starts with `for a in ./b; do`, and `module load` loads.",
    ],
)
def test_inline_code_that_is_a_pattern_or_is_warned_against(sentence):
    assert lint(sentence) == []


@pytest.mark.parametrize(("head", "count"), [("Command", 1), ("Wrong", 0)])
def test_a_table_is_read_unless_it_lists_faults(head, count):
    assert len(lint(f"| Aim | {head} |\n|---|---|\n| Load | `module laod a` |\n")) == count


def test_a_block_that_the_page_warns_against_gives_no_error():
    assert [each.severity for each in lint("This will fail:\n\n", block("export N = 4"))] == ["warning"]
    assert [each.severity for each in lint("Set it:\n\n", block("export N = 4"))] == ["error"]


def test_output_that_is_labelled_as_shell():
    assert lint(block("ready\u00a0 a.nc")) == []
    assert lint("This prints:\n\n", block("usage –h")) == []
    assert [each.rule for each in lint("The command looks like:\n\n", block("ls –l"))] == ["typography"]


def in_mkdocs(folder, config, text):
    (folder / "mkdocs.yml").write_text(f"site_name: a\n{config}\n")
    (folder / "docs").mkdir()
    (folder / "docs/a.md").write_text(text)
    return [(each.line, each.severity) for each in lint_page(read_page(folder / "docs/a.md"))]


@pytest.mark.parametrize(("extension", "expected"), [("pymdownx.superfences", []), ("admonition", [(3, "error")])])
def test_a_blank_first_line_counts_only_where_it_is_shown(tmp_path, extension, expected):
    assert in_mkdocs(tmp_path, f"markdown_extensions: [{extension}]", f"```bash\n\n{job('ls')}\n```\n") == expected


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("{% if a() %}\n```bash\nls –l\n```\n{% endif %}\n", [(3, "warning")]),
        ("```bash\n{% if a() %}\nls –l\n{% endif %}\nls –a\n```\n", [(3, "warning"), (5, "error")]),
    ],
)
def test_a_line_that_a_template_may_hide_gives_no_error(tmp_path, text, expected):
    assert in_mkdocs(tmp_path, "plugins: [macros]", text) == expected


PIECES = [
    *"\n\n\n   \"'`\\<>=#;()${}[]~/&|,",
    *(
        "#!/bin/bash\n",
        "#SBATCH -N 1 -n 2 -c 1\n",
        "#PBS -l select=1:ncpus=1\n",
        "#$ -pe a 1\n",
        "$ ",
        "<<E\n",
        "\nE\n",
    ),
    *("if ", "then ", "fi", "for a in ", "do ", "done", "export ", "module ", "load ", "srun -N 2 ", "mpirun -np 9 "),
    *("OMP_NUM_THREAD", "$SLURM_NTASK", "OUT", "--threads 4", "pip install a>=1", "sbacth ", "sbatch a.sh", "-a"),
]


@settings(derandomize=True, max_examples=400, deadline=None)
@given(st.lists(st.sampled_from(PIECES), max_size=25).map("".join))
def test_any_text_gives_findings_on_its_own_lines(text):
    page = f"~~~bash\n{text}\n~~~\n\nRun ``{' '.join(text.split())} ``.\n"
    for finding in lint(page):
        assert finding.rule in RULES
        assert finding.correction is None or finding.correction.old in page.split("\n")[finding.line - 1]


def test_an_option_that_may_be_the_centres_own_is_one_warning_a_run(tmp_path):
    for name in "ab":
        (tmp_path / f"{name}.md").write_text(block(sized("--image=a", "srun --image=a --partion=b ./a")))
    done = CliRunner().invoke(app, ["lint", str(tmp_path), "--format=json"])
    assert sorted(each["severity"] for each in json.loads(done.stdout)) == ["error", "error", "warning"]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (job("module load a\n$ srun ./a\necho done"), [(4, "pasted-prompt", "error")]),
        (job("\n$ module load a\n$ ./a"), [(4, "pasted-prompt", "error"), (5, "pasted-prompt", "error")]),
        (f"cat > a.sh <<E\n{job('$ srun ./a')}\nE", [(4, "pasted-prompt", "error")]),
        (job("./a\n\n$ srun ./a"), [(5, "pasted-prompt", "warning")]),
        (job("./a\n$ module load a\n$ sbatch a.sh"), []),
        (job("./a\n$ cat out.txt\n3"), []),
        (job("cat > notes <<E\n$ srun a\nE"), []),
        ("#!/bin/bash\necho a\n$ ./a\na", []),
        (job("LOG_FILE=a\n./a > LOG_FILE\n./a 2>>LOG_FILE"), [(4, "variable-name", "warning")]),
        (job('OUT=/a\n./a <"OUT/in"'), [(4, "variable-name", "warning")]),
        (job('OUT=a\n./a <OUT> > $OUT\necho "see > OUT now"\n((N > OUT ))\n./a <in> OUT'), []),
        (job("OUT=$PWD/OUT\n./a > OUT"), []),
        ("cc -L{ROOT}/lib -I${ROOT}/include a.c", [(1, "variable-name", "warning")]),
        ('echo "\\${ROOT}" ${ROOT} {OTHER} {{ROOT}}', []),
        ("export OPENMP_PLACES=cores", [(1, "variable-name", "warning")]),
        ("export OPENMP_FLAGS=-fopenmp", []),
        ('export CASES=("a", "b")', [(1, "assignment", "warning")]),
        ('export CASES=("a, b" "c")\nshape=(1, 2)', []),
        ("wget https://example.org/get?id=1&part=2", [(1, "command-usage", "error")]),
        ('wget "https://example.org/get?id=1&part=2"\nwget https://example.org/get?id=1 &', []),
        ("upload a -b box - o b", [(1, "command-usage", "warning")]),
        ("tar -c -f - a\ngzip -c - a\nlet n = m - k", []),
        ("module use mesh/2.1", [(1, "module-command", "warning")]),
        ("module use modules/2024\nmodule use apps/all", []),
        ("module load mesh/2 or\nmodule load mesh/3", [(1, "module-command", "warning")]),
        ("quota -s", []),
        ("apptaner exec a.sif ls", [(1, "command-name", "error")]),
        ("ls /bigstore/a\ncd /bigstore/a\ncd /bigstroe/a", [(3, "file-name", "warning")]),
        ("cat service.yaml\ncp service.yaml b\nrm sevice.yaml", [(3, "file-name", "warning")]),
        ("ls $INSTANCE\ncd $INSTANCE\ncd $INSTNACE", [(3, "variable-name", "warning")]),
        ("cat result.txt result.txt results.txt result2.txt result.tex", []),
        ("#!/bin/bash\n#PBS -l select=1\n#PBS -l nodes=1\n#PBS -l nodes=1\nls", [(3, "option-conflict", "error")]),
    ],
)
def test_slips_and_what_only_looks_like_them(text, expected):
    assert verdicts(block(text)) == expected


def test_fix_removes_prompts_and_quotes_a_url(tmp_path):
    (page := tmp_path / "page.md").write_text(block(job("$ module load a\n$ curl https://example.org/?a=1&b=2")))
    assert CliRunner().invoke(app, ["fix", str(page), "--write"]).exit_code == 0
    assert page.read_text() == block(job('module load a\ncurl "https://example.org/?a=1&b=2"'))


@pytest.mark.parametrize(
    ("part", "rules"),
    [
        (block("./a -n $NSLOTS"), ["variable-name"]),
        (block("qsub -V a.sh\nsbatch a.sh\n./a -n $NSLOTS"), []),
        ("Grid Engine has `$NSLOTS`.\n", []),
        ("Submit it with `qsub a.sh`.\n", ["command-usage"]),
        ("Add `--partion=big`.\n", ["unknown-option"]),
        ("Give the solver `--threads=4`, `--outputs=2` and `--time=1h`.\n", []),
        ("If you do not need a GPU, run `module laod a`.\n", ["module-command"]),
        ("Do not run `module laod a`.\n", []),
    ],
)
def test_what_counts_on_a_page_with_a_slurm_script(part, rules):
    assert [each.rule for each in lint(block(job("./a")), "\n", part)] == rules
