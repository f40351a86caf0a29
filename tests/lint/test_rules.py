import textwrap
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from guidecheck.errors import GuidecheckError
from guidecheck.lint import RULES, lint_page
from guidecheck.pages import parse_page
from guidecheck.sites import Site

from support.harness import block


def lint(*blocks, **keys):
    return lint_page(parse_page("".join(blocks), Path("/nowhere/page.md")), **keys)


def verdicts(*blocks, **keys):
    """For one block with no annotation, lines count from 1 in its text."""
    return [(finding.line - 1, finding.rule, finding.severity) for finding in lint(*blocks, **keys)]


def job(*lines):
    return "\n".join(["#!/bin/bash", *lines, "hostname"])


def table(text):
    return [tuple(cell.strip() for cell in row.split(" | ")) for row in textwrap.dedent(text).strip().split("\n")]


REFUSED = table("""
    #SBATCH --time=01: 30:00 | directive-text
    #SBATCH --time=1h | option-value
    #SBATCH --gres:gpu=1 | option-syntax
    #SBATCH --cpus_per_task=2 | unknown-option
    #SBATCH --partion=short | unknown-option
    #SBATCH --node=2 | unknown-option
    #SBATCH --pty | unknown-option
    #SBATCH --mem=4GiB | option-value
    #SBATCH --mem=1.5G | option-value
    #SBATCH --nodes=two | option-value
    #SBATCH --mem=1G --mem-per-cpu=1G | option-conflict
    #SBATCH --nodes = 2 | option-syntax
    #SBATCH --job-name= x | option-syntax
    #SBATCH -N=2 | option-syntax
    #SBATCH -time=5 | option-syntax
    #SBATCH -J my job | directive-text
    #SBATCH --job-name="a | directive-text
    #SBATCH --ntasks=2 (two workers) | directive-text
    #SBATCH nodes=2 | directive-text
    #SBATCH --ntasks=$N | directive-variable
    #SBATCH --mail-type=FINISH | option-value
    #SBATCH --time | option-value
    #SBATCH --no-requeue=1 | option-syntax
    #SBATCH --account=<project> charged for it | directive-text
    #SBATCH — time=5 | typography
    #SBATCH –-time=5 | typography
    #SBATCH --job-name=“a” | typography
    #SBTACH --time=5 | directive-prefix
    #sbatch --time=5 | directive-prefix
    SBATCH --time=5 | directive-prefix
    #PBS -l walltime=1h | option-value
    #PBS -l walltme=1:00:00 | unknown-option
    #PBS -l walltime:1:00:00 | option-syntax
    #PBS -l select=1:ncpus=4:mem=4GiB | option-value
    #PBS -l select=1 -l nodes=1 | option-conflict
    #PBS -l nodes=1, walltime=1:00:00 | directive-text
    #PBS -j both | option-value
    #PBS --nodes=2 | unknown-option
    #$ -l h_rt=1:00 | option-value
    #$ -l h_vmem=4GB | option-value
    #$ -pe smp | option-value
    #$ -t 0-9 | option-value
    #$ -cdw | unknown-option
    srun --time=1h ./a.out | option-value
    salloc --gres:gpu=1 | option-syntax
    id=$(sbatch --dependency=after_ok:1 a.sh) | option-value
    qsub -I -l walltime=2h | option-value
    qsub -cwd -l h_rt=2h a.sh | option-value
""")
SOUND = r"""
    #SBATCH --mem=4GB -t 5 --nodes=1-2 --array=1-4%2 # it's a comment
    #SBATCH -t 0-00:30 --ntasks-per-n=2#two
    #SBATCH --account=<budget code> --time=hh:mm:ss --ntasks=N --mem=XXG --array=1-LAST --gres=gpu:<n>
    #SBATCH --account=[budget code] --nodes={{ site.nodes }} --mail-type=TYPE
    #SBATCH --nodes=2 (1)
    #SBATCH -C a&b --job-name="two words – dashed" --comment='a # b'
    #SBATCH ...
    #SBATCH [options]
    ##SBATCH --time=never
    #PBS -l select=2:ncpus=4:mem=4gb+1:ncpus=1,walltime=1:00:00 -j oe -o $PBS_JOBID.out
    #PBS -l nodes=1:ppn=4:fast -m abe
    #$ -pe smp 4 -l h_rt=8:00:00,h_vmem=1.5G -cwd -o $HOME/logs -j y
    #$ is how a directive starts
    sbatch [OPTIONS...] script [args...]
    srun -n $N --time=$T ./a.out --time=1h
    srun --mem=1G a : --mem-per-cpu=1G b
    sbatch --array
    echo "a – b" 'it’s' it’s – so # “quoted”
    make \ # (1)!
"""


@pytest.mark.parametrize(("line", "rule"), REFUSED)
def test_a_fault_is_one_error_on_its_line(line, rule):
    assert verdicts(block(job(line))) == [(2, rule, "error")]


@pytest.mark.parametrize("line", textwrap.dedent(SOUND).strip().split("\n"))
def test_what_only_looks_wrong(line):
    assert verdicts(block(job(line))) == []


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (job("umask 027", "#SBATCH -t 5"), [(3, "directive-position", "error")]),
        (job("umask 027", "#PBS -N a"), [(3, "directive-position", "error")]),
        (job("umask 027", "#$ -N a"), []),
        (job("...", "<more options>", "#SBATCH -t 5"), []),
        (job("#SBATCH --mem=1") + "\n\n" + job("#SBATCH --mem-per-cpu=1"), []),
        (job("#SBATCH --mem=1", "#SBATCH hetjob", "#SBATCH --mem-per-cpu=1"), []),
        (job("#SBATCH --mem=1", "#SBATCH --mem-per-cpu=1"), [(3, "option-conflict", "error")]),
        ("#SBATCH --mem=1\n#SBATCH --mem-per-cpu=1", [(2, "option-conflict", "warning")]),
        (job("#SBATCH -N 2", "#SBATCH -n 1"), [(3, "option-conflict", "warning")]),
        (job("#SBATCH -N 2", "#SBATCH --nodes=1"), [(3, "repeated-option", "warning")]),
        (job("  #SBATCH -t 5"), [(2, "directive-position", "error")]),
        (job("# SBATCH -t 5"), [(2, "directive-prefix", "warning")]),
        (job("#SBATCH --mail-type=END,FINISH"), [(2, "option-value", "warning")]),
        ("#!/bin/bsh\nls", [(1, "shebang", "error")]),
        (job("# sbatch -t 5 job.sh"), []),
        (job("#SBATCH -o $HOME/a"), [(2, "directive-variable", "warning")]),
        ("\n" + job("#SBATCH -t 5"), [(2, "shebang", "error")]),
        ("#!/usr/bin/env python3\n#SBATCH -t 1h\nprint(“a”)", [(2, "option-value", "error")]),
        (f"cat > a.sh <<'EOF'\n{job('#SBATCH -n $N')}\nEOF", [(3, "directive-variable", "error")]),
        (job(f"sbatch <<EOF\n{job('#SBATCH -n $N', '#SBATCH -t 1h')}\nEOF"), [(5, "option-value", "error")]),
        (job(f'echo "{job("#SBATCH -n $N")}" > a.sh'), []),
        ("cat > notes <<EOF\nmkdir –p “a”\nEOF", []),
        (f"$ cat a.sh\n{job('#SBATCH -t 1h')}\n$ sbatch a.sh", [(3, "option-value", "error")]),
        ("$ sbatch -t 1h a.sh\nsbatch: error: Invalid --time specification", []),
        ("$ ls a\nls –l “a”", []),
        ("ls a\nls: cannot access ‘a’: No such file\nThen use the “–x” option", []),
        ("gcc -O2 \\ # fast\n  a.c", [(1, "continuation", "error")]),
        ("cmake \\\n  -DA=1\n  -DB=1", [(2, "continuation", "error")]),
        ("cmake \\\n\n  -DB=1", [(1, "continuation", "error")]),
        ("cmake -DA=1 \\", [(1, "continuation", "warning")]),
        ("tool [options]\n  -a  all\n  -b  brief", []),
    ],
)
@pytest.mark.parametrize("label", ["bash", ""])
def test_blocks(text, expected, label):
    assert verdicts(f"```{label}\n{text}\n```\n") == expected


def test_other_languages_are_not_shell_unless_they_begin_like_it():
    assert verdicts(block("srun –x “a” \\ \nb", label="python")) == []
    assert verdicts(block(job("ls –l"), label="python")) == [(2, "typography", "error")]


@pytest.mark.parametrize(
    ("wrong", "right"),
    [
        ("!/bin/bash\nls", "#!/bin/bash\nls"),
        ("#!bin/bash -l\nls", "#!/bin/bash -l\nls"),
        ('export A="*:b=2,c=4”', 'export A="*:b=2,c=4"'),
        ("git commit -m “a b”", 'git commit -m "a b"'),
        ("mkdir –p a", "mkdir -p a"),
        ("$ squeue —me", "$ squeue --me"),
        ("module\u00a0load a", "module load a"),
        ("tool --fast \\  \n  ./a", "tool --fast \\\n  ./a"),
        ("#SBATCH --mail-user= a@example.org", "#SBATCH --mail-user=a@example.org"),
        ("#SBATCH --nodes = 2", "#SBATCH --nodes=2"),
        ("#SBATCH --gres:gpu=2", "#SBATCH --gres=gpu:2"),
        ("#SBATCH --cpus_per_task=2", "#SBATCH --cpus-per-task=2"),
        ("srun -mpi=pmix a", "srun --mpi=pmix a"),
    ],
)
def test_a_correction_mends_the_block(wrong, right):
    (finding,) = lint(block(wrong))
    assert wrong.replace(finding.correction.old, finding.correction.new, 1) == right
    assert lint(block(right)) == []


@pytest.mark.parametrize("text", ["find . –name a", "#SBATCH --time=1h", "#SBATCH --partion=a", "echo '–p'; ls –p"])
def test_a_guess_is_no_correction(text):
    assert [finding.correction for finding in lint(block(text))] == [None]


@pytest.mark.parametrize(
    "saving",
    [
        block(job("#SBATCH -t 5"), title="job.sh"),
        block(job("#SBATCH -t 5"), "file=job.sh"),
        block("nano job.sh") + block(job("#SBATCH -t 5")),
        block(f"cat > job.sh <<EOF\n{job('#SBATCH -t 5')}\nEOF"),
    ],
)
def test_a_script_submitted_under_another_name(saving):
    (finding,) = lint(saving, block("sbatch -t 5 run.sh"))
    assert (finding.rule, finding.severity, finding.line) == ("script-name", "error", saving.count("\n") + 2)
    for sound in ("sbatch ./job.sh", "cp job.sh run.sh\nsbatch run.sh", "sbatch <script>", "sbatch a\nsbatch job.sh"):
        assert lint(saving, block(sound)) == []


def test_a_submitted_script_needs_a_shebang():
    saving = block("#SBATCH -t 5\nhostname", title="job.sh")
    assert verdicts(saving) == []
    assert verdicts(saving, block("sbatch job.sh")) == [(1, "shebang", "error")]


def test_a_site_may_have_options_of_its_own():
    page = block(job("#SBATCH --uenv=a", "srun --uenv b ./a.out"))
    assert {(rule, severity) for _, rule, severity in verdicts(page)} == {("unknown-option", "warning")}
    assert verdicts(page, site=Site(connect="local://", lint={"options": ["--uenv"]})) == []


def test_switching_off():
    assert lint(block("ls –l", "nolint=typography"), block("ls –l", 'skip="why"')) == []
    assert lint(block("ls –l"), off=["typography"]) == []
    assert verdicts(block("ls –l", "nolint=shebang")) == [(2, "typography", "error")]
    assert verdicts(block("ls –l", "exit=nonzero")) == [(2, "typography", "warning")]
    assert verdicts(block("ls", "nolint=typograhpy")) == [(0, "annotation", "error")]
    with pytest.raises(GuidecheckError, match="Did you mean 'shebang'"):
        lint(block("ls"), off=["shebnag"])


def test_a_bad_annotation_and_an_open_fence():
    assert verdicts(block("ls", "tiemout=1s"), "```bash\nls\n") == [
        (0, "annotation", "error"),
        (5, "markup", "warning"),
    ]


def test_the_manual_describes_every_rule():
    manual = (Path(__file__).parents[2] / "docs/lint.md").read_text()
    assert [rule for rule in RULES if f"| `{rule}` |" not in manual] == []


PIECES = [
    *"\n\n\n    \t\"'“”’–\u00a0\u200b\x0c\\<>=#;(`$-:,",
    *("#!/bin/bash\n", "\n#SBATCH ", "\n#PBS ", "\n#$ -", "$ ", "cat a\n", "<<EOF\n", "\nEOF\n", "sbatch ", "qsub "),
    *("--time", "-l ", "-pe ", "--mem=", "a.sh", "1", "walltime=", "--", "{{ x }}", "nano b\n"),
]


@settings(derandomize=True, max_examples=400, deadline=None)
@given(st.lists(st.sampled_from(PIECES), max_size=30).map("".join), st.sampled_from(["bash", "", "python"]))
def test_any_text_gives_findings_on_its_own_lines(text, label):
    page = f'~~~{label} title="b.sh"\n{text}\n~~~\n'
    for finding in lint(page):
        assert finding.rule in RULES
        line = page.split("\n")[finding.line - 1]
        assert finding.correction is None or finding.correction.old in line


@pytest.mark.parametrize("line", ["/bin/bash -l # login", "/bin/sh # plain", "/bin/bash -l -e", "/usr/bin/env bash -l"])
def test_a_shebang_takes_one_argument(line):
    assert verdicts(block(f"#!{line}\nhostname")) == [(1, "shebang", "error")]


@pytest.mark.parametrize(
    "line", ["/bin/bash -le  ", "/usr/bin/env -S bash -l", "/bin/bash -l # (1)!", "/usr/bin/perl -w -T"]
)
def test_a_shebang_that_works_is_passed_over(line):
    assert verdicts(block(f"#!{line}\nhostname")) == []


@pytest.mark.parametrize("line", ["#!/bin/bash\u00a0-l", "#!/bin/bash \u2013l", "#!/bin/bash -l\u00a0"])
def test_typography_in_a_shebang_is_corrected(line):
    (finding,) = lint(block(f"{line}\nhostname"))
    assert (finding.correction.old, finding.correction.new) == (line, "#!/bin/bash -l")


def test_a_second_column_is_no_indented_directive():
    assert verdicts(block(job("#SBATCH -N 1      #SBATCH -N 1", " " * 18 + "#SBATCH -c 2"))) == []
    assert verdicts(block(job("#SBATCH -N 1      #SBATCH -N 1", "  #SBATCH -c 2")))[0][1] == "directive-position"


@pytest.mark.parametrize(
    ("line", "said"),
    [
        ("#$\u00a0-l h_rt=1:00:00", "Write `#$ -l h_rt=1:00:00`."),
        ("module\u00a0load a b", "Write `module load a b`."),
        ("#SBATCH -M --cluster iris", "`-M` takes `--cluster` as its value"),
    ],
)
def test_a_message_gives_the_cause_and_the_whole_line(line, said):
    (finding,) = lint(block(job("#$ -cwd", line)))
    assert said in finding.message


@pytest.mark.parametrize("typed", ["cores-per-task", "cpus-per-core", "cpus-per-node"])
def test_no_gpu_option_is_suggested_for_one_about_cores(typed):
    (found,) = lint(block(job(f"#SBATCH --{typed}=2")))
    assert "Did you mean `--cpus-per-task`?" in found.message
