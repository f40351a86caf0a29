"""`limits.budget` within one page or checks file: what a job reserves, and what becomes of one that does not fit."""

import json

import pytest

from support.harness import block

FITS, TOO_LONG = "sbatch -t 1 --wrap true", "sbatch -t 5 --wrap true"
SAVE = "echo '#!/bin/bash' >job.sh"


def spent(guide):
    """Return the node seconds that the last run has used, having checked that it holds no more."""
    (account,) = guide.root.glob("scratch-*/*budget.json")
    (page,) = json.loads(account.read_text()).values()
    assert not page["held"]
    return page["used"]


@pytest.mark.parametrize(
    ("command", "needs"),
    [
        (TOO_LONG, "5m"),
        ("sbatch -t 1 -N 2 --wrap true", "2m"),
        ("sbatch -t 1 -a 1-3 --wrap true", "3m"),
        ("sbatch --wrap true", "15m"),
        ("srun -t 2 true", "2m"),
        (f"{SAVE}; qsub -l nodes=2,walltime=00:02:00 job.sh", "4m"),
    ],
)
def test_a_job_must_fit_with_all_its_nodes_tasks_and_time(guide, command, needs):
    guide.site(limits={"budget": "90s"})
    (result,) = guide.follow(block(command))
    assert (result.status, result.reason, result.jobs) == ("unchecked", "budget", ()), result.message
    assert f"at least {needs} of node time" in result.message
    assert spent(guide) == 0


def test_a_job_is_measured_after_it_is_capped_and_shrunk(guide):
    guide.site(shrink=True, limits={"budget": "1m", "walltime": "1m", "nodes": 1})
    (result,) = guide.follow(block("sbatch -t 50 -N 2 --wrap true"))
    assert (result.status, result.reason) == ("passed", "shrunk"), result.message


def test_a_refused_request_fails_whatever_is_left(guide):
    guide.site(limits={"budget": "1s"})
    assert guide.follow(block("sbatch -p nope --wrap true")).statuses == ["failed"]


@pytest.mark.parametrize("command", [FITS, f"{SAVE}; qsub -l walltime=00:01:00 job.sh"])
def test_a_job_waits_for_what_the_one_before_it_gives_back(guide, command):
    guide.site(limits={"budget": "100s"})
    (result,) = guide.follow(block(f"for i in 1 2 3; do {command}; done"))
    assert (result.status, len(result.jobs)) == ("passed", 3), result.message
    assert spent(guide) < 40


@pytest.mark.parametrize(
    "command",
    [
        "sbatch -t 1 -N 2 --wrap 'sleep 3'",
        "sbatch -t 1 -a 1-2 --wrap 'sleep 3'",
        "srun -t 1 -N 2 sleep 3",
        f"{SAVE}; echo sleep 3 >>job.sh; qsub -l nodes=2,walltime=00:01:00 job.sh",
        # These two get past the shims, so nothing is reserved for them.
        "env /usr/bin/sbatch -t 1 -N 2 --wrap 'sleep 3'",
        "sbatch -t 1 --wrap \"sbatch -t 1 -N 2 --wrap 'sleep 3'\"",
    ],
)
def test_a_job_is_charged_for_the_time_that_it_ran_on_each_node(guide, command):
    guide.site(limits={"budget": "10m"})
    (result,) = guide.follow(block(command))
    assert result.status == "passed", result.message
    assert 6 <= spent(guide) < 40


def test_time_in_the_queue_is_not_charged(guide):
    guide.site(limits={"budget": "10m", "queue_wait": "3s"})
    assert guide.follow(block("sbatch -t 1 -p stopped --wrap true")).statuses == ["error"]
    assert spent(guide) < 2


def test_the_steps_after_a_job_that_does_not_fit_wait_with_it_but_for_those_that_clean_up(guide):
    guide.site(limits={"budget": "2m"})
    results = guide.follow(
        block("touch input"),
        block(TOO_LONG),
        block("touch later"),
        block("rm output", "always"),
        block("rm input; test ! -e later", "always"),
    )
    assert results.statuses == ["passed", "unchecked", "unchecked", "unchecked", "passed"], results.messages
    assert [each.reason for each in results] == ["", "budget", "budget", "budget", ""]


def test_the_steps_of_a_session_that_does_not_fit_are_not_run_on_the_login_node(guide):
    guide.site(limits={"budget": "2m"})
    results = guide.follow(block("salloc -t 5"), block("echo inside"), block("exit"))
    assert results.statuses == ["unchecked"] * 3, results.messages
    assert "inside" not in results[1].output


@pytest.mark.parametrize("first", ["sbatch -H -t 1 --wrap true", "salloc -t 1"])
def test_a_page_does_not_wait_for_a_job_that_waits_for_it(guide, first):
    guide.site(limits={"budget": "90s"})
    results = guide.follow(block(first, "wait=false" * first.startswith("sbatch")), block(FITS))
    assert (results.statuses[1], results[1].reason) == ("unchecked", "budget"), results.messages
    assert results[1].seconds < 30
    assert spent(guide) < 60


def test_inference_does_not_go_on_to_the_next_section_or_blame_the_page(guide):
    guide.site(infer=True, limits={"budget": "2m"})
    results = guide.follow(block("#!/bin/bash\n#SBATCH -t 5\ntouch made"), "## Next\n\n", block("cat made"))
    assert [(each.status, each.reason) for each in results[-2:]] == [("unchecked", "budget")] * 2, results.messages
