import pytest

from support.harness import block


def test_a_job_is_waited_for_and_its_id_is_bound(guide):
    results = guide.follow(
        block("#!/bin/bash\nmodule load wavelib/5.4\necho wavelib $WAVELIB", title="job.sh"),
        block("$ sbatch job.sh\nSubmitted batch job 123456"),
        block("$ cat slurm-123456.out\nwavelib 5.4"),
    )
    assert results.statuses == ["passed"] * 3
    assert [job.state for job in results[1].jobs] == ["COMPLETED"]


def job(text, name="job.sh"):
    """As a page's first block, its first command is on line 5."""
    return block(f"#!/bin/bash\n{text}", title=name)


def test_every_way_of_submitting_is_seen(guide):
    ways = [
        "id=$(sbatch --parsable job.sh)",
        "for i in 1 2; do sbatch -Q job.sh; done",
        "echo sbatch job.sh >go.sh; bash go.sh",
        "echo job.sh | xargs sbatch",
        """python3 -c 'import subprocess; subprocess.run(["sbatch", "job.sh"])'""",
        "sbatch <job.sh",
        "sbatch --wrap true",
        "/usr/bin/sbatch job.sh",
        "sbatch --wait job.sh",
        "echo x | srun cat",
    ]
    guide.site(limits={"jobs": 12})
    results = guide.follow(job("true"), block("\n".join(ways)))
    assert results.statuses == ["passed"] * 2, results.messages
    assert [each.state for each in results[1].jobs] == ["COMPLETED"] * 11
    assert results[1].output.count("Submitted batch job") == 7


@pytest.mark.parametrize(
    ("script", "line"),
    [
        ("echo\ncd /nope && ls\necho", 6),
        ("trap 'echo oops' ERR\nf() {\n  for i in 1; do ls /nope; done\n  echo\n}\nf", 7),
        ("set -euo pipefail\nfalse | cat\necho", 6),
        ("#SBATCH -a 1-2\n[ $SLURM_ARRAY_TASK_ID = 1 ] || ls /nope\necho", 6),
        ("#SBATCH -J x\n#SBATCH -o logs/%j.out\necho", 6),
        ("echo\nn=$(( $UNSET / 2 ))\n# bash drops the line, and goes on\necho", 6),
        ("echo\necho ${SLURM JOB}\necho", 6),
        ('[ -n "$INNER" ] && exit 0\nls /nope\nINNER=1 bash "$0"', 6),
        ("echo\nfor i in 1; do srun -n 1 \\\n  false >log & done\nwait", 6),
        ("srun sh -c 'kill -SEGV $$' &\nwait", 5),
        ("echo 'trap : ERR' >lib.sh\n[ -f lib.sh ] && . ./lib.sh\nls /nope\necho", 7),
        ("kill -9 $$", 9),
        ("scancel $SLURM_JOB_ID; sleep 9", 9),
    ],
)
def test_a_broken_job_fails_at_its_line(guide, script, line):
    results = guide.follow(job(script), block("sbatch job.sh"), block("true"))
    assert results.statuses == ["passed", "failed", "blocked"], results.messages
    assert results[1].line == line


def test_the_line_is_found_in_a_here_document(guide):
    (result,) = guide.follow(block("cat >j.sh <<EOF\n#!/bin/bash\nls $HOME/nope\necho\nEOF\nsbatch j.sh"))
    assert (result.status, result.line) == ("failed", 6)


@pytest.mark.parametrize(
    "command",
    [
        "sbatch job.sh &",
        "sleep 99 &\n(sleep 1; sbatch job.sh) &",
        "sbatch -p nope job.sh &",
        "srun false &",
        "srun false | cat",
        "if [ -d . ]; then srun false | cat; fi",
        "ls | while read f; do id=$(sbatch -p nope $f | cut -c 21-); done",
        "echo 'sbatch -p nope job.sh; echo' >go.sh; cd . || exit; bash go.sh",
        "a=$(sbatch --parsable --wrap false)\nsbatch -d afterok:$a --wrap true",
        "env /usr/bin/sbatch --wrap false",
        "sbatch --hold job.sh",
    ],
)
def test_a_failure_that_the_shell_does_not_see_fails_its_step(guide, command):
    results = guide.follow(job("false\necho"), block(command), block("true"))
    assert results.statuses == ["passed", "failed", "blocked"], results.messages


def test_a_job_may_fail_where_the_page_says_so(guide):
    results = guide.follow(
        job("false\necho"),
        block("sbatch job.sh", "strict=false"),
        block("sbatch --wrap 'exit 3'", "exit=3"),
        block("srun sh -c 'exit 3'", "exit=3"),
        block("srun false || echo spared"),
        block("if sbatch -p nope job.sh | cat; then :; fi\nsbatch -p nope job.sh 2>&1 | grep Submitted || true"),
        block("sbatch -p nope <<EOF || true\n#!/bin/sh\nEOF\nbash -c 'sbatch -p nope job.sh || true'"),
    )
    assert results.statuses == ["passed"] * 7, results.messages


def test_watching_a_script_changes_nothing_that_it_sees(guide):
    lines = [
        '[ -n "${UNSET}" ] && echo no',
        "echo status $?",
        "mkdir ${SLURM_JOB_NAME}.d",
        "cd $_",
        "(exit 4) | cat - ${UNSET}",
        'echo piped "${PIPESTATUS[0]}"',
        "cat <<EOF\n$((1 + 1))\nin ${PWD##*/}\nEOF",
        "set -eu",
        "echo $((2 * 3)) \\\n  end",
    ]
    results = guide.follow(job("\n".join(lines)), block("sbatch job.sh"))
    assert results.statuses == ["passed"] * 2, results.messages
    assert results[1].jobs[0].log == "status 1\npiped 4\n2\nin job.sh.d\n6 end\n"


def test_a_job_from_a_job_is_watched_and_held_to_the_terms(guide):
    guide.site(submit={"account": "forced"})
    inner = job("#SBATCH --mail-type=ALL\nscontrol show job $SLURM_JOB_ID\nls /nope\necho")
    result = guide.follow(inner, job("#SBATCH --export=NONE\nsbatch job.sh", "outer.sh"), block("sbatch outer.sh"))[2]
    assert (result.status, result.line) == ("failed", 7)
    assert "Account=forced" in result.jobs[1].log
    assert "MailType" not in result.jobs[1].log


def test_output_is_found_under_any_name(guide):
    results = guide.follow(
        job("echo out$SLURM_ARRAY_TASK_ID; echo err >&2"),
        block("sbatch -a 1-2 -o 'o %x_%A_%3a.txt' job.sh", "expect=out1 expect=out2"),
        block("mkdir 'a b'; sbatch -D 'a b' -o %x.%j -e %N.e job.sh", "expect=out expect=err"),
        block("sbatch job.sh", "reject=err"),
    )
    assert results.statuses == ["passed"] * 3 + ["failed"], results.messages


def test_each_job_that_gets_past_the_shims_belongs_to_its_own_step(guide):
    results = guide.follow(block("env /usr/bin/sbatch --wrap true"), block("env /usr/bin/sbatch --wrap false"))
    assert results.statuses == ["passed", "failed"], results.messages


def test_a_shown_id_is_that_of_the_job_that_printed_it(guide):
    text = "$ first=$(sbatch --parsable --wrap true)\n$ sbatch -J second --wrap true\nSubmitted batch job 1002\n"
    results = guide.follow(block(text + "$ squeue -h -t all -j 1002 -o %j\n", "expect=second", "console"))
    assert results.statuses == ["passed"], results.messages
