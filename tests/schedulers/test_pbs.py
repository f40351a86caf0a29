"""Torque and a site's own wrapper, on output written after their manuals and source. test_openpbs.py has recordings."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from guidecheck.cluster import SCHEDULERS, Answer, Phase, Terms
from guidecheck.errors import SiteError
from guidecheck.schedulers.pbs import options as pbs
from guidecheck.sites import Submit

from support.scripted import Site, record


def read(*arguments, script=""):
    return SCHEDULERS["pbs"]().request("qsub", [*arguments, "j.sh"], f"#!/bin/bash\n{script}\ntrue\n", {})


@pytest.mark.parametrize(
    ("dialect", "attributes", "phase", "code"),
    [
        ("torque", {"exit_status": -11}, Phase.TIMED_OUT, None),
        ("openpbs", {"Exit_status": -11}, Phase.LOST, -11),
        ("torque", {"exit_status": -10}, Phase.FAILED, None),
        ("torque", {"exit_status": -1}, Phase.LOST, -1),
        ("openpbs", {"Exit_status": 267}, Phase.FAILED, 139),
        ("torque", {"exit_status": 271}, Phase.CANCELLED, None),
        ("torque", {"exit_status": 265, "Resource_List.walltime": "00:00:05"}, Phase.TIMED_OUT, None),
        ("torque", {"exec_host": "n1/0"}, Phase.LOST, None),
        ("torque", {}, Phase.CANCELLED, None),
    ],
)
def test_how_a_job_ended_is_in_its_exit_status(dialect, attributes, phase, code):
    site = Site(dialect, record("7.srv", "C" if dialect == "torque" else "F", attributes))
    (task,) = SCHEDULERS["pbs"]().tasks(site, "me", ["7"])
    assert (task.phase, task.exit_code) == (phase, code)


@pytest.mark.parametrize(("dialect", "log"), [("torque", "/w/j.sh.o7-2"), ("openpbs", "/w/j.sh.o7.2")])
def test_an_array_has_a_task_and_a_log_for_each_index(dialect, log):
    site = Site(dialect, record("7[].srv", "B") + record("7[1].srv", "R") + record("7[2].srv", "E"))
    scheduler = SCHEDULERS["pbs"]()
    assert scheduler.submitted("7[].srv\n").job == "7[]"
    tasks = scheduler.tasks(site, "me", ["7[]"])
    assert [(t.job, t.index, t.phase) for t in tasks] == [("7[]", "1", Phase.RUNNING), ("7[]", "2", Phase.ENDING)]
    assert scheduler.logs(site, read("-j", "oe"), tasks[1], "/w", "me") == [log]


@pytest.mark.parametrize(
    ("options", "answer"),
    [("-l walltime=2:00:00", "unsure"), ("-l walltime=2:00:01", "refused"), ("-l walltime=1h", "refused")],
)
def test_with_no_dry_run_the_walltime_is_held_against_the_queue(options, answer):
    trial = SCHEDULERS["pbs"]().dry_run(Site("openpbs"), read(script=f"#PBS {options}"), "j.sh")
    assert trial.answer == answer and ("no dry run" in trial.note) == (answer == "unsure")


def test_a_sites_own_wrapper_is_dry_run_through_slurm():
    site = Site("site wrapper")
    assert SCHEDULERS["pbs"]().dry_run(site, read(), "j.sh").answer is Answer.ACCEPTED
    assert ["sbatch", "--test-only", "--time=02:30:00", "--wrap=true"] in site.asked


def test_a_session_that_needs_a_terminal_is_an_error():
    with pytest.raises(SiteError, match="needs a terminal"):
        SCHEDULERS["pbs"]().dry_run(Site("torque"), read("-I"), None)


def test_our_terms_come_after_options_that_follow_the_script():
    scheduler = SCHEDULERS["pbs"]()
    request = scheduler.request("qsub", ["j.sh", "-l", "walltime=9:00:00"], "#!/bin/sh\n#PBS -v A=1\ntrue", {})
    scheduler.dry_run(Site("torque"), request, "j.sh")
    argv = scheduler.command(request, Terms("t", "/h", 60, Submit()), request.operands)
    assert " ".join(argv) == "qsub -l walltime=9:00:00 -m n -l walltime=00:01:00 -v A=1,GUIDECHECK_JOB=t j.sh"


@pytest.mark.parametrize(
    ("directive", "size"),
    [
        ("#PBS -l nodes=2:ppn=4:gpus=2+n07", (3, 4, 0)),
        ("#PBS -l select=3:ncpus=8:ngpus=1 -J 1-9:2", (3, 3, 5)),
        ("#PBS -t 1-20%2 # -l nodes=9", (1, 0, 20)),
        ("#SBATCH -N 6", (6, 0, 0)),
    ],
)
def test_a_requests_size(directive, size):
    request = read(script=directive)
    assert (request.nodes, request.gpus, request.array) == size


@pytest.mark.parametrize(
    ("arguments", "confined"),
    [
        (["all"], ["8[]"]),
        (["7.srv", "70.srv", "8[2]"], ["7.srv", "8[2]"]),
        (["7@other"], None),
        (["-W", "7", "9"], None),
    ],
)
def test_qdel_is_confined(arguments, confined):
    assert SCHEDULERS["pbs"]().confine(arguments, ["7", "8[]"], ["8[]"]).arguments == confined


@settings(derandomize=True, deadline=None, max_examples=200)
@given(st.lists(st.sampled_from([*"019:=,+[]. '\"\n²", "-l ", "-t", "nodes=", "walltime=", "gpus=", "\n#PBS "])))
def test_any_directive_is_read_and_its_lines_stay(pieces):
    text = "#PBS " + "".join(pieces)
    assert read(script=text).script.count("\n") == text.count("\n") + 3


@settings(derandomize=True, deadline=None, max_examples=100)
@given(st.integers(0, 10**8))
def test_a_time_comes_back(seconds):
    assert pbs.parse_time(pbs.format_time(seconds)) == seconds
