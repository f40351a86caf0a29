"""Sessions within the login shell: allocations, shells and Python's prompt."""

import pytest

from support.harness import block

IN_JOB = 'test -n "$SLURM_STEP_ID"'
NO_JOB = 'test -z "$SLURM_JOB_ID"'


@pytest.mark.parametrize("opener", ["srun -n 2 --pty $SHELL", "srun --pty /bin/bash -l", "salloc -N 1 srun --pty bash"])
def test_a_session_is_on_the_node_until_exit(guide, opener):
    results = guide.follow(block(opener), block(f"{IN_JOB}\nexit"), block(NO_JOB))
    assert results.statuses == ["passed"] * 3, results.messages
    assert [job.state for job in results[1].jobs] == ["COMPLETED"]


def test_one_within_another_and_none_left_at_the_end(guide):
    results = guide.follow(
        block('salloc\ntest -z "$SLURM_STEP_ID"\nsrun --pty bash\nbash\npython3\nprint(6 * 7)\nexit()', "expect=42"),
        block(f"exit\n{IN_JOB}\nsbatch --wrap 'echo inner'", "expect=inner"),
        block('echo "$SLURM_JOB_ID"'),
    )
    assert results.statuses == ["passed"] * 3, results.messages
    assert not guide.remote.sh(f"squeue -h -t PD,R -j {results[2].output.strip()}")


def test_salloc_lands_on_the_node_where_the_site_has_an_interactive_step(guide, own_cluster):
    guide.remote = own_cluster(slurm={"LaunchParameters": "use_interactive_step"})
    guide.site()
    results = guide.follow(
        block('salloc\ntest -n "$SLURMD_NODENAME"\nsrun true\nexit'),
        block('salloc bash\ntest -z "$SLURMD_NODENAME"\nexit'),
    )
    assert results.statuses == ["passed"] * 2, results.messages


@pytest.mark.parametrize("opener", ["srun --pty bash", "salloc", "salloc srun --pty bash", "srun --pty bash\nbash"])
def test_nothing_runs_after_an_allocation_is_cancelled(guide, opener):
    cancel = '$(PATH=${PATH#*:} type -P scancel) "$SLURM_JOB_ID"; sleep 20\necho on-the-login-node'
    results = guide.follow(block(opener), block(cancel), block("echo on-the-login-node", "always"))
    assert results.statuses == ["passed", "error", "blocked"], results.messages
    assert "on-the-login-node" not in results[1].output


def test_nothing_runs_after_an_allocation_has_had_its_time(guide):
    guide.site(limits={"walltime": "2s"})
    results = guide.follow(block("salloc"), block("sleep 30"), block("true", "always"))
    assert results.statuses == ["passed", "error", "blocked"], results.messages
    assert "limits.walltime" in results[1].message


def test_a_page_may_cancel_the_session_that_it_is_in(guide):
    results = guide.follow(block("srun --pty bash"), block("scancel $SLURM_JOB_ID"), block(NO_JOB))
    assert results.statuses == ["passed"] * 3, results.messages


def test_a_refused_request_opens_nothing(guide):
    results = guide.follow(block("srun -p nope --pty bash\necho on-the-login-node"))
    assert (results.statuses, results[0].line) == (["failed"], 4)
    assert "on-the-login-node" not in results[0].output


def test_the_steps_of_a_session_that_is_too_large_do_not_run_on_the_login_node(guide):
    guide.site(limits={"nodes": 1})
    results = guide.follow(block("salloc -N 2"), block("touch ran"), block("exit"), block("test ! -e ran"))
    assert results.statuses == ["unchecked"] * 3 + ["passed"], results.messages


def test_a_timeout_spares_the_session(guide):
    results = guide.follow(block("srun --pty bash"), block("sleep 30", "timeout=1s"), block(IN_JOB, "always"))
    assert results.statuses == ["passed", "failed", "passed"], results.messages


def test_pythons_prompt_on_a_node(guide):
    results = guide.follow(
        block("srun -n 2 --pty python3"),
        block(">>> import os\n>>> os.environ['SLURM_PROCID']\n'0'\n>>> exit()", label="pycon"),
        block(NO_JOB),
    )
    assert results.statuses == ["passed"] * 3, results.messages


def test_nothing_runs_after_pythons_allocation_is_cancelled(guide):
    cancel = "os.system('$(PATH=${PATH#*:}; which scancel) $SLURM_JOB_ID; sleep 20')"
    results = guide.follow(
        block("srun --pty python3"), block(f">>> import os\n>>> {cancel}", label="pycon"), block("true", "always")
    )
    assert results.statuses == ["passed", "error", "blocked"], results.messages


def test_python_without_prompts_goes_on_into_the_next_block(local_guide):
    results = local_guide.follow(
        block("echo 'top = 3' > start.py\npython3 -i start.py"),
        block("for n in range(top):\n    print(n * 21)\nexit()\necho back", "expect=42 expect=back"),
    )
    assert results.statuses == ["passed"] * 2, results.messages


@pytest.mark.parametrize("line", ["1 / 0", "os._exit(0)", "os.abort()", "exit(3)", "input()", "print("])
def test_python_fails_on_its_line(local_guide, line):
    results = local_guide.follow(block(f">>> import os\n>>> {line}", label="pycon"))
    assert (results.statuses, results[0].line) == (["failed"], 5)


def test_a_timeout_ends_python_and_spares_the_shell(local_guide):
    results = local_guide.follow(
        block("kept=yes"),
        block(">>> import time\n>>> time.sleep(30)", "timeout=1s", "pycon"),
        block('test "$kept" = yes', "always"),
    )
    assert results.statuses == ["passed", "failed", "passed"], results.messages


def test_exec_bash_keeps_only_what_is_exported(local_guide):
    results = local_guide.follow(
        block("lost=1; export kept=2\nexec bash"), block('echo "[$lost$kept]"\nexit', "expect=[2]"), block("true")
    )
    assert results.statuses == ["passed"] * 3, results.messages


def test_a_page_may_cancel_its_salloc(guide):
    text = "$ salloc -t 2\n$ scancel $SLURM_JOB_ID\nsalloc: Job allocation 31 has been revoked."
    results = guide.follow(block(text, label="console"), block(NO_JOB))
    assert results.statuses == ["passed"] * 2, results.messages
