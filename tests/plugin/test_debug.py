"""`--site-debug`, with its commands on a pipe."""

import os
import re
import signal
import subprocess

import pytest

from support.harness import block
from support.processes import family, is_alive, until

OPENED = "To leave, type `exit`"


def debug(guide, typed, *args):
    commands = guide.write("typed", "")
    commands.write_bytes(typed.encode(errors="surrogateescape"))
    with commands.open() as file, subprocess.Popen(["cat"], stdin=file, stdout=subprocess.PIPE) as pipe:
        run = guide.finish(guide.start("--site-debug", *args, stdin=pipe.stdout))
    assert "INTERNALERROR" not in run.output and "A fault in guidecheck" not in run.output, run.output
    return run


def queued(guide):
    return guide.remote.sh("squeue -h -t PD,R").strip()


def test_the_shell_is_the_pages_own_and_the_run_stops_after_it(guide):
    setup = "module load wavelib/5.4\nmkdir run\ncd run\nsize=12\ngreet() { echo hello-$1; }"
    guide.page(block(setup), block("cat input", "id=read"), block("true"))
    guide.page(block("true"), name="second.md")
    typed = 'echo "$WAVELIB $size ${PWD#$HOME}"\ngreet you\nmodule swap wavelib/5.1\nfalse\necho $?-$WAVELIB\nexit\n'
    run = debug(guide, typed + "echo too-late\n")
    assert (run.returncode, run.statuses, run.record["whole"]) == (1, ["passed", "failed"], False), run.output
    before, after = run.output.split(OPENED)
    assert "the step read of site_docs/page.md did not pass (failed)" in before
    assert "site_docs/page.md:13: `input` does not exist." in before
    for text in ("\n5.4 12 /run\n", "demo:~/run$ greet you\nhello-you\n", "[status 1]", "\n1-5.1\n"):
        assert text in after
    assert "too-late" not in after and "hello-you" not in str(run.record)


@pytest.mark.parametrize("args", [(), ("-s",), ("-v",), ("-n0", "-q"), ("-p", "no:capture")], ids=str)
def test_commands_of_several_lines_and_bad_ones(local_guide, args):
    local_guide.page(block("set -eu\nfalse"))
    typed = (
        "for n in 1 2; do\necho n$n\ndone\ncat <<E\nexit\nE\n\nfi\n}\necho $unset\nfalse\necho \udcff\0\nnano x\nhtop\n"
    )
    run = debug(local_guide, typed + "read line\nprintf 'no-%s' end\necho $((6 * 7))\necho 'open", *args)
    for text in (
        "n1\nn2\n",
        "> E\nexit\n",
        "unbound",
        "An editor needs a terminal",
        "`htop` needs",
        "no-end\n",
        "\n42\n",
    ):
        assert text in run.output
    assert run.output.count("bash cannot read this") == 3
    assert "new login" not in run.output and run.statuses == ["failed"]


def test_what_is_typed_makes_nothing_pass_and_the_page_still_cleans_up_in_its_own_folder(local_guide):
    proof = local_guide.root / "cleaned"
    local_guide.site(vars={"token": "s3cr3t-value"}, secrets=["token"], replace={"TOKEN": "{{ token }}"})
    cleanup = block(f"cat input > /dev/null && basename $PWD | tee {proof}", "always")
    local_guide.page(block("mkdir run; cd run; key=TOKEN"), block("cat input"), block("cat input"), cleanup)
    run = debug(local_guide, "touch input\necho $key\ncd ..\nbash\n")
    assert run.statuses == ["passed", "failed", "unchecked"], run.output
    assert "does not count" in run.results[2]["message"] and proof.read_text() == "run\n"
    assert "<secret>" in run.output and "s3cr3t-value" not in run.output
    assert debug(local_guide, "").statuses == ["passed", "failed", "failed"]


def test_a_step_that_was_not_chosen_is_debugged_before_any_cleaning_up(local_guide):
    local_guide.page(block("echo kept-$((6 * 7)) > f; false"), block("rm f", "always"), block("true", "id=last"))
    run = debug(local_guide, "cat f\n", "site_docs/page.md::demo::last")
    assert "$ cat f\nkept-42\n" in run.output
    assert run.statuses == ["unchecked", "failed"] and "The earlier step" in run.results[1]["message"]


def test_no_time_limit_applies(local_guide):
    local_guide.site(limits={"step": "2s"})
    local_guide.page(block("kept=yes; sleep 30", "timeout=1s"))
    run = debug(local_guide, "sleep 9; echo slept-$kept\n", "-o", "faulthandler_timeout=8")
    assert "slept-yes" in run.output and "Timeout (" not in run.output
    assert run.statuses == ["failed"] and run.results[0]["seconds"] < 9


def test_a_step_of_a_page_that_this_one_comes_after(local_guide):
    local_guide.site(run=["page.md"])
    local_guide.page(block("from=first\nfalse"), block("from=cleanup", "always"), name="first.md")
    local_guide.page(block("true"))
    local_guide.write("checks/pages/page.yml", "after: [first.md]\n")
    run = debug(local_guide, "echo from-$from\n")
    assert [(each["status"], each["reason"]) for each in run.results] == [("blocked", "after")], run.output
    assert "site_docs/first.md:5: `false` exited" in run.output.split(OPENED)[0] and "from-first" in run.output


@pytest.mark.parametrize(
    ("text", "status", "reason"),
    [
        (block("mkdir a; nano") + "## Next\n\n" + block("ls a"), "blocked", "doubt"),
        ("Then run `ls --no-such-option`.\n", "unchecked", "unsure"),
    ],
    ids=["doubt", "unsure"],
)
def test_a_failure_that_is_not_blamed_on_the_page(local_guide, text, status, reason):
    local_guide.site(infer=True)
    local_guide.page(block("x=6"), text)
    run = debug(local_guide, "echo is-$((x * 7))\n")
    assert (run.results[-1]["status"], run.results[-1]["reason"]) == (status, reason), run.output
    assert f"did not pass ({status})" in run.output and "is-42" in run.output and run.returncode == 1


def test_no_shell_opens_without_a_failure_of_a_step(local_guide):
    local_guide.page(block("true"), block("false", "known=broken"), block("false", "skip=later"))
    run = debug(local_guide, "echo typed\n")
    assert (run.returncode, run.record["whole"]) == (0, True) and "--site-debug" not in run.output
    local_guide.site(workspace="/proc/nowhere")
    run = debug(local_guide, "echo typed\n")
    assert run.statuses[0] == "error" and OPENED not in run.output and "opened no shell" in run.output


@pytest.mark.parametrize("text", ["mkdir run; cd run\nexit 3", "echo <YOUR_NAME>"])
def test_there_is_a_shell_though_the_page_has_none(local_guide, text):
    local_guide.page(block(text))
    run = debug(local_guide, "echo in-${PWD##*/}\ntrue; exit\necho too-late\n")
    assert run.statuses == ["failed"] and "too-late" not in run.output
    assert ("in-run" in run.output and "a new login" in run.output) if "exit" in text else "in-home" in run.output


def test_a_job_script_is_mended_and_submitted_again(guide):
    guide.page(block("#!/bin/bash\nmodule load wavelib/9\necho ran-$((6 * 7))", title="job.sh"), block("sbatch job.sh"))
    typed = "sbatch -W job.sh\nsed -i s,/9,/5.4, job.sh\nsbatch -o new.out job.sh\ntail -f new.out\n"
    run = debug(guide, typed)
    [job] = run.results[1]["jobs"]
    before, after = run.output.split(OPENED)
    assert re.search(rf"Job {job['id']} wrote to /\S+/slurm-{job['id']}.out", before)
    assert after.index("line 2 of its script") < after.index("ran-42") < after.index("has ended as COMPLETED")
    assert run.statuses == ["passed", "failed"]


def test_jobs_are_capped_and_cleared_up(guide):
    guide.site(limits={"nodes": 1, "walltime": "2m"})
    other = guide.remote.sh("sbatch --parsable -H --wrap true").strip()
    guide.page(block("false"))
    typed = (
        "sbatch -N 2 --wrap true\nid=$(sbatch --parsable -t 50 --wrap 'sleep 300')\nsqueue -h -j $id -o limit=%l\n"
        f"scancel {other}\nenv -i $(PATH=${{PATH#*:}} type -P sbatch) -H --wrap true\n"
        "srun --pty bash\necho on-$SLURMD_NODENAME\n"
    )
    try:
        run = debug(guide, typed)
        assert queued(guide).split()[::8] == [other]
    finally:
        guide.remote.sh(f"scancel {other}")
    for text in ("limits.nodes", "capped at 2m", "limit=2:00", "did not submit", "on-node0"):
        assert text in run.output
    assert run.output.count("is cancelled.") == 2, run.output
    assert not list((guide.root / ".guidecheck/ledger").iterdir())


def test_a_job_that_outruns_its_cap_is_ended_and_the_shell_goes_on(guide):
    guide.site(limits={"walltime": "2s"})
    guide.page(block("x=6; false"))
    run = debug(guide, "srun sleep 100\necho is-$((x * 7))\n")
    assert run.output.count("`limits.walltime` of 2s") == 1 and "is-42" in run.output, run.output


def test_a_failure_in_an_allocation_is_debugged_there_and_cleaned_up_there(guide):
    guide.page(block("srun --pty bash"), block("x=6; false"), block("echo $SLURMD_NODENAME", "always"))
    run = debug(guide, "echo $x-on-$SLURMD_NODENAME\nbash\nexit\necho $x-again\nexit\n")
    assert "inside the page's allocation" in run.output and re.search(r"demo\[job \d+\]:~\$ ", run.output)
    assert "6-on-node0" in run.output and "6-again" in run.output
    assert run.results[2]["output"].startswith("node0") and not queued(guide)


def test_nothing_is_cleaned_up_on_the_login_node_once_the_allocation_is_given_up(guide):
    guide.page(block("srun --pty bash"), block("false"), block("true", "always"))
    run = debug(guide, "scancel $SLURM_JOB_ID\necho job-[$SLURM_JOB_ID]\n")
    assert "has ended" in run.output and "job-[]" in run.output, run.output
    assert run.statuses == ["passed", "failed", "blocked"]


@pytest.mark.parametrize("opener", ["salloc", "srun --pty bash"])
def test_an_allocation_that_the_step_lost_leaves_the_login_shell(guide, opener):
    guide.site(limits={"walltime": "2s"})
    guide.page(block(f"x=6\n{opener}"), block("sleep 30"))
    run = debug(guide, "echo $x-job-[$SLURM_JOB_ID]\n")
    assert "allocation has ended" in run.output and "6-job-[]" in run.output, run.output


def test_pythons_prompt_has_the_pages_names_and_leads_to_its_shell(local_guide):
    local_guide.page(block("x=shell\npython3"), block(">>> top = 2\n>>> 1 / 0", label="pycon"))
    typed = (
        "for n in range(top):\n    print('n', n)\n\ntop * 21\nexit()\necho in-$x\npython3\n7 * 7\nexit\necho $x-too\n"
    )
    run = debug(local_guide, typed)
    for text in ("page's Python prompt", "n 0\nn 1\n", ">>> top * 21\n42\n", "in-shell", "\n49\n", "shell-too"):
        assert text in run.output
    assert run.statuses == ["passed", "failed"]


def test_a_lost_connection_gives_a_new_login_in_the_same_folder(local_guide):
    local_guide.page(block("mkdir run; cd run; x=6; false"))
    process = local_guide.start("--site-debug", stdin=subprocess.PIPE)
    assert any(OPENED in line for line in process.stdout)
    [relay] = (pid for pid in family(process.pid)[:2] if os.getsid(pid) == pid)
    os.kill(relay, signal.SIGTERM)
    until(lambda: not is_alive(relay))
    process.stdin.write("echo typed-$((6 * 7))\necho [$x]-${PWD##*/}\n")
    run = local_guide.finish(process)
    assert "a new login" in run.output and "[]-run" in run.output, run.output
    assert "That was not run" in run.output and "typed-42" not in run.output


def test_a_signal_cancels_the_shells_jobs_and_keeps_the_result(guide):
    guide.page(block("false"))
    process = guide.start("--site-debug", stdin=subprocess.PIPE)
    process.stdin.write("sbatch --wrap 'sleep 300'\n")
    process.stdin.flush()
    until(lambda: queued(guide))
    process.send_signal(signal.SIGTERM)
    process.wait(60)
    run = guide.finish(process)
    assert run.record["interrupted"] and run.statuses == ["failed"] and not queued(guide)


@pytest.mark.parametrize(
    ("args", "sites", "said"),
    [
        (["-n2"], ["demo"], "does not go with -n"),
        (["-nauto"], ["demo"], "does not go with -n"),
        (["--site-depth=probe"], ["demo"], "Leave out --site-depth probe"),
        ([], [], "Name it with --site"),
    ],
)
def test_wrong_usage_is_told_its_cure(local_guide, args, sites, said):
    local_guide.page(block("false"))
    run = local_guide.pytest("--site-debug", *args, sites=sites)
    assert run.returncode == 4 and said in run.output and "Traceback" not in run.output, run.output
