"""Failures that leave a status of 0 behind them, and sound pages that look as if they had failed."""

import pytest

from support.harness import block


def job(text, shell="bash"):
    """The script's first command is on line 5."""
    return block(f"#!/bin/{shell}\n{text}", title="job.sh") + block("sbatch job.sh")


def verdict(results):
    return next(((str(each.status), each.line) for each in results if each.status != "passed"), "passed")


@pytest.mark.parametrize(
    "command",
    ["bash run.sh", "sh run.sh", "chmod +x run.sh && ./run.sh", "source run.sh", "timeout 9 bash ~/run.sh | cat"],
)
def test_a_failure_in_the_pages_own_script_is_found_at_its_line(local_guide, command):
    results = local_guide.follow(block("echo one\ncat absent\necho three", title="run.sh"), block(command))
    assert verdict(results) == ("failed", 5)
    assert "Line 2 of run.sh, `cat absent`" in results.messages


@pytest.mark.parametrize(
    "command",
    [
        "bash run.sh || true",
        "if . ./run.sh; then :; fi",
        "sed -i s/absent/run.sh/ run.sh\nbash run.sh",
        "touch absent\nbash run.sh\n! grep -q __gc run.sh",
    ],
)
def test_a_script_that_is_guarded_or_mended_passes(local_guide, command):
    assert verdict(local_guide.follow(block("cat absent\necho three", title="run.sh"), block(command))) == "passed"


def test_a_script_finds_its_own_folder_and_the_scripts_in_it(local_guide):
    results = local_guide.follow(
        block('cd "$(dirname "$0")"\n. "$(dirname "${BASH_SOURCE[0]}")/lib.sh"\necho done', title="lab/run.sh"),
        block('echo "in ${PWD##*/} as ${0##*/}"\ncat absent\ntrue', title="lab/lib.sh"),
        block("bash ~/lab/run.sh"),
    )
    assert verdict(results) == ("failed", 11)
    assert "in lab as run.sh" in results[-1].output


def test_a_script_that_could_not_run_still_cannot(local_guide):
    assert "Permission denied" in local_guide.follow(block("true", title="run.sh"), block("./run.sh")).messages


def test_of_a_start_up_file_only_the_pages_lines_count(local_guide):
    stock = block("printf 'fal%s\\n' se >~/.profile")
    assert verdict(local_guide.follow(stock, block("echo 'export A=1' >>~/.profile\n. ~/.profile"))) == "passed"
    added = block("echo 'cd /absent/place' >>~/.profile\necho true >>~/.profile\n. ~/.profile")
    assert verdict(local_guide.follow(stock, added))[0] == "failed"


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("nohup cat absent >log 2>&1 &", ("failed", 4)),
        ("(sleep 0.1; cat absent; true) &", ("failed", 4)),
        ("sleep 30 &\nkill $!", "passed"),
        ("wc -l <(cat absent)", ("failed", 4)),
        ("set -e\ncat absent | tee log", ("failed", 5)),
        ("set -e\ngrep x /dev/null | wc -l", "passed"),
        ("cat absent\nif [ $? -ne 0 ]; then echo 'It failed'; fi", ("failed", 4)),
        ("cat absent\nif [ $? -ne 0 ]; then touch absent; fi", "passed"),
        ("timeout 1 no_such_program\nif [ $? -eq 124 ]; then echo more; fi", ("failed", 4)),
        ('f() { [ -n "$1" ] || return 1; [ -n "$V" ] && echo; }\nf', ("failed", 4)),
        ("f() { false; true; }\nif f; then :; fi\nf", ("failed", 4)),
        ("cat absent &\na=$!\nsleep 0.1 &\nb=$!\nwait $a $b", ("failed", 4)),
        ("(trap 'cp absent ~; true' EXIT; true)", ("failed", 4)),
        ("(trap 'kill 4194304; true' EXIT; true)", "passed"),
        ("true\nif pyhton3 -c pass; then echo yes; fi", ("failed", 5)),
        ("if fastmake; then :; else echo slow; fi\nfastmake || true", "passed"),
        ("true\nbash -c 'exprot A=1; true'", ("failed", 5)),
        ("bash -c 'echo $((1 / 0))\ntrue'", ("unchecked", 3)),
        ("grep -q a absent && echo found", ("failed", 4)),
        ('have() { command -v "$1"; }\nhave absent && echo there', "passed"),
        ("for i in 1 2; do cat f && break; touch f; done", "passed"),
        ("$ echo a >a; echo b >b\n$ diff a b\n1c1\n$ test -f c\n$ echo $?\n1", "passed"),
        ("echo a >a; echo b >b\ndiff a b", ("failed", 5)),
        ('true\necho "one\nhello!world"', ("failed", 6)),
        ('set +H\necho "hello!world"', "passed"),
        ('#!/bin/bash\necho "hello!world"', "passed"),
        ('echo "Hello, world!" # so!me', "passed"),
        ("echo needle\nhistory | grep 'echo needle'", "passed"),
    ],
)
def test_at_a_prompt(local_guide, text, expected):
    results = local_guide.follow(block(text))
    assert verdict(results) == expected, results.messages


WORKER = "import threading\nthreading.Thread(target=lambda: open('absent')).start()"


def test_a_workers_traceback_is_no_pass_unless_the_page_expects_it(local_guide):
    script = block(WORKER, label="python", title="w.py")
    doubted = local_guide.follow(script, block("python3 w.py"))[-1]
    assert (doubted.status, doubted.reason) == ("unchecked", "printed")
    assert "FileNotFoundError" in doubted.message
    assert verdict(local_guide.follow(script, block("python3 w.py", 'expect="Traceback"'))) == "passed"


@pytest.mark.parametrize("note", ["exit=1", "strict=false"])
def test_a_step_that_may_fail_excuses_no_other_steps_traceback(local_guide, note):
    script, lenient = block(WORKER, label="python", title="w.py"), block("false" if "exit" in note else "true", note)
    results = local_guide.follow(script, block("python3 w.py"), lenient, block("cat w.py\npython3 w.py"))
    assert [each.status for each in results] == ["passed", "unchecked", "passed", "unchecked"]


def test_an_error_that_was_meant_may_be_shown_again_from_its_file(local_guide):
    meant = block("python3 -c 'int(\"x\")' 2>errors", "exit=1")
    assert verdict(local_guide.follow(meant, block("echo look\ntail -n 20 errors"))) == "passed"


def test_a_new_home_holds_what_the_skeleton_does(guide):
    assert verdict(guide.follow(block("cmp /etc/skel/.bashrc ~/.bashrc"))) == "passed"


@pytest.mark.parametrize(
    ("page", "expected"),
    [
        (job("true\ncat absent\necho done", "sh"), ("failed", 6)),
        (job("set -e\ncat absent\necho done", "sh"), ("failed", 6)),
        (job("(srun cat absent >log 2>&1) &\nwait"), ("failed", 5)),
        (job("cat absent &\np=$!\nsleep 0.1 &\nwait $p $!"), ("failed", 5)),
        (block("cat absent\ntrue", title="part.sh") + job("srun bash part.sh"), ("failed", 4)),
        (block("sbatch --wrap 'cat absent | sort; echo done'"), ("failed", 4)),
        (
            job("sleep 30 &\np=$!\ntrap 'kill $p; wait $p' USR1\n(sleep 0.2; kill -USR1 $$) &\nwait\necho done"),
            "passed",
        ),
        (job("test \"$(scontrol show job $SLURM_JOB_ID | sed -n 's/.*Command=//p')\" -ef job.sh"), "passed"),
        (job("true\nsrun sleep 20 &\necho started"), ("failed", 6)),
        (job("sleep 20 &\nsrun true"), "passed"),
        (job("cat >w.sh <<END\ncat \\$1\ntrue\nEND\nbash w.sh absent"), ("failed", 6)),
    ],
    ids=[
        "sh",
        "sh-e",
        "srun",
        "two-waits",
        "own-script",
        "wrap",
        "signal",
        "own-path",
        "no-wait",
        "monitor",
        "unquoted",
    ],
)
def test_in_a_job(guide, page, expected):
    results = guide.follow(page)
    assert verdict(results) == expected, results.messages


def test_the_queue_shows_the_job_in_the_same_block_and_the_next(guide):
    results = guide.follow(
        block("sbatch -J relax --wrap 'sleep 2; echo done >result'\nsqueue --me | grep relax"),
        block("squeue --me", 'expect="relax"'),
        block("squeue --me", 'reject="relax"'),
        block("cat result"),
    )
    assert verdict(results) == "passed", results.messages


@pytest.mark.parametrize(("later", "status"), [("module load absent/1", "failed"), ("cat part9", "blocked")])
def test_a_plain_fault_is_not_excused_by_a_job_that_was_withheld(guide, later, status):
    results = guide.follow(block("sbatch --array=1-500 --wrap 'touch part9'"), block(later))
    assert results.statuses == ["unchecked", status]


@pytest.mark.parametrize(
    "shell", ["dash", "/bin/dash -i", "env A=1 bash", "bash --rcfile /dev/null", "bash -c 'cd; exec bash'"]
)
def test_what_is_typed_into_any_session_stays_off_the_login_node(guide, shell):
    results = guide.follow(block(f"srun --pty {shell}"), block('echo "job=${SLURM_JOB_ID:-none}"'), block("exit"))
    assert "job=none" not in "".join(each.output for each in results)
    assert results.statuses[0] != "failed", results.messages


@pytest.mark.parametrize(
    "opener", [block("salloc -n 1", 'skip="no"'), block("$ srun --pty bash", 'skip="no"', "console")]
)
def test_the_steps_of_a_session_that_is_skipped_are_not_run(local_guide, opener):
    results = local_guide.follow(opener, block("touch inside"), block("exit"), block("test ! -e inside"))
    assert results.statuses == ["unchecked", "unchecked", "unchecked", "passed"]


def test_the_message_has_what_a_command_in_the_background_said(local_guide):
    results = local_guide.follow(block("PS1='mine> '\ncat absent &\nsleep 0.5"))
    assert "No such file" in results.messages and "mine>" not in results[0].output


def test_a_program_without_a_suffix_is_saved_under_its_title(local_guide):
    results = local_guide.follow(block("#!/bin/sh\necho hi", title="bin/hello"), block("sh bin/hello"))
    assert (results.statuses, results[0].output) == (["passed", "passed"], "")


def test_what_fails_in_the_background_while_a_job_runs_is_seen(guide):
    results = guide.follow(
        block("(until test -e begun; do sleep 0.1; done; cat absent) &\nsbatch --wrap 'sleep 2; touch begun; sleep 1'")
    )
    assert verdict(results) == ("failed", 4)


@pytest.mark.parametrize("listing", ["squeue --nonsense 2>/dev/null | wc -l", 'echo "$(squeue --nonsense)"'])
def test_a_listing_that_fails_is_not_excused_by_being_typed_ahead(guide, listing):
    assert guide.follow(block("sbatch --wrap 'sleep 1'"), block(listing)).statuses == ["passed", "failed"]
