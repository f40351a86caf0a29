"""A link or a scheduler that goes away is never the page's fault, and never a pass."""

import pytest

from support.harness import Guide, block

# From a job, or from the page's shell: the rehearsal's sshd runs as the account.
CUT = "pkill -KILL -f '^sshd: .*@notty'"


@pytest.fixture
def fragile(tmp_path, own_cluster):
    return Guide(tmp_path, own_cluster())


def test_a_link_cut_in_a_step_is_an_error_and_leaves_no_job(fragile):
    results = fragile.follow(
        block("sbatch --wrap 'sleep 300'", "wait=false"),
        block(f"{CUT}; sleep 5"),
        block("true"),
        block("touch /tmp/cleaned", "always"),
    )
    assert results.statuses == ["passed", "error", "blocked", "passed", "blocked"], results.messages
    assert fragile.remote.sh("ls /tmp/cleaned; squeue -h -t PD,R") == "/tmp/cleaned\n"


@pytest.mark.parametrize(("ending", "status"), [("true", "passed"), ("false", "failed")])
def test_a_job_is_judged_after_the_link_is_made_anew(fragile, ending, status):
    script = f"#!/bin/bash\nsleep 1\n{CUT}\nsleep 1\n{ending}\necho done"
    results = fragile.follow(block(script, title="job.sh"), block("sbatch job.sh", "expect=done"), block("true"))
    # The shell's state went with the link, so the page cannot go on.
    assert results.statuses == ["passed", status, "error" if status == "passed" else "blocked"], results.messages


def test_a_paused_controller_is_waited_for(fragile):
    script = "#!/bin/bash\npkill -STOP -x slurmctld\nsleep 3\npkill -CONT -x slurmctld\necho done"
    results = fragile.follow(block(script, title="job.sh"), block("sbatch job.sh", "expect=done"))
    assert results.statuses == ["passed", "passed"], results.messages


def test_an_idle_shell_outlives_a_read_only_tmout(fragile):
    fragile.remote.sh("echo 'echo Welcome; echo Warning >&2' >>~/.bashrc")
    with (fragile.remote.cluster.root / "etc/rehearsal.env").open("a") as profile:
        profile.write("\nreadonly TMOUT=2\n")
    results = fragile.follow(
        block("KEPT=yes; test $TMOUT = 2"), block("sbatch --wrap 'sleep 3'"), block("test $KEPT = yes")
    )
    assert results.statuses == ["passed"] * 3, results.messages


def test_a_shell_that_is_ended_while_idle_is_an_error(guide):
    results = guide.follow(block('sbatch --wrap "sleep 1; kill -HUP $$; sleep 1"'), block("true"), block("true"))
    assert results.statuses == ["passed", "error", "blocked"], results.messages
