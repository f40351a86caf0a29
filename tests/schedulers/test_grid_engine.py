"""Answers of Grid Engine's that a rehearsal does not give on demand. These are modelled on its real ones."""

import time

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from guidecheck.cluster import SCHEDULERS, Phase
from guidecheck.errors import SiteError
from guidecheck.schedulers.base import Answer
from guidecheck.schedulers.grid_engine.options import QALTER
from guidecheck.shell import Done


def answering(text, status=0, **others):
    """An `Ask` that gives this text, but for the commands named."""

    def ask(argv):
        ask.asked.append(list(argv))
        return Done(status, others.get(argv[0], text).encode(), b"")

    ask.asked = []
    return ask


def record(**changed):
    values = {
        "qname": "all.q",
        "jobnumber": 7,
        "taskid": "undefined",
        "qsub_time": time.asctime(),
        "granted_pe": "NONE",
    }
    values |= {"slots": 1, "failed": 0, "exit_status": 0, "ru_wallclock": "9s", **changed}
    return "=" * 60 + "\n" + "".join(f"{name:12} {value}  \n" for name, value in values.items())


@pytest.fixture
def scheduler():
    return SCHEDULERS["grid_engine"]()


@pytest.mark.parametrize(
    ("text", "phases"),
    [
        (record(), [Phase.COMPLETED]),
        (record(qsub_time=time.strftime("%m/%d/%Y %H:%M:%S.120")), [Phase.COMPLETED]),
        # An old job of the same number.
        (record(qsub_time="Mon Mar  2 10:00:00 2020"), []),
        (record(failed="26  : opening input/output file"), [Phase.FAILED]),
        (record(failed="8   : in prolog"), [Phase.LOST]),
        (record(failed="fine"), [Phase.LOST]),
        (record(failed="25  : rescheduling", exit_status=99), [Phase.QUEUED]),
        (record(failed="25  : rescheduling", exit_status=99) + record(), [Phase.COMPLETED]),
        (record(failed=100, exit_status="137 (Killed)"), [Phase.CANCELLED]),
        (record(failed=100, exit_status=137, category="-l h_rt=8"), [Phase.TIMED_OUT]),
        (record(failed=37, exit_status=137, category="-l h_rt=60,h_vmem=1G", maxvmem="1.2GB"), [Phase.FAILED]),
    ],
)
def test_only_a_fresh_record_with_two_zeros_is_a_pass(scheduler, text, phases):
    assert [task.phase for task in scheduler.recall(answering(text), "7")] == phases


def test_the_record_of_a_parallel_jobs_task_is_not_taken_for_the_jobs(scheduler, monkeypatch):
    environment = "pe_name mpi\naccounting_summary FALSE\n"
    task, own = record(granted_pe="mpi"), record(granted_pe="mpi", exit_status=4)
    assert scheduler.recall(answering(task, qconf=environment), "7") == []
    later = time.monotonic() + 20
    monkeypatch.setattr(time, "monotonic", lambda: later)
    assert [each.exit_code for each in scheduler.recall(answering(task + own, qconf=environment), "7")] == [4]


@pytest.mark.parametrize(
    ("text", "status"), [("1\nerror: commlib error", 1), ("1\n<job_info><queue_info>", 0), ("", 0)]
)
def test_a_listing_that_is_not_whole_is_no_empty_queue(scheduler, text, status):
    with pytest.raises(SiteError):
        scheduler.tasks(answering(text, status), "me", ["7"])


def test_a_dry_run_that_the_site_queues_is_held_and_deleted(scheduler):
    ask = answering('Your job 7 ("j.sh") has been submitted\n')
    trial = scheduler.dry_run(ask, scheduler.request("qsub", ["-w", "e", "-clear", "j.sh"], "true\n", {}), "j.sh")
    assert trial.answer is Answer.UNSURE
    assert ask.asked == [["qsub", "-clear", "-h", "-w", "v", "j.sh"], ["qdel", "7"]]


def test_a_dry_run_that_says_nothing_known_is_not_accepted(scheduler):
    request = scheduler.request("qsub", ["j.sh"], "true\n", {})
    assert scheduler.dry_run(answering("all is well"), request, "j.sh").answer is Answer.UNAVAILABLE


WORDS = st.lists(
    st.sampled_from(
        [
            *(
                "-pe",
                "-l",
                "-t",
                "-u",
                "-q",
                "-f",
                "-h",
                "-b",
                "-soft",
                "-clear",
                "-C",
                "-cj",
                "--",
                "-",
                "y",
                "*",
                "me",
            ),
            *(
                "7",
                "99",
                "7.1-3",
                "7,99",
                "1-",
                "9" * 30,
                "h_rt=1:",
                "gpu=infinity",
                "gpu=x",
                "'",
                '"',
                "#",
                "",
                "\n#$",
            ),
        ]
    ),
    max_size=7,
)


@settings(derandomize=True, deadline=None, max_examples=300)
@given(WORDS, WORDS, st.sampled_from(["qsub", "qrsh", "qlogin"]))
def test_any_request_can_be_read_and_keeps_its_lines(typed, written, command):
    scheduler, script = SCHEDULERS["grid_engine"](), f"#!/bin/bash\n#$ {' '.join(written)}\ntrue\n"
    request = scheduler.completed(answering("/home\0\0\0\0", qconf=""), scheduler.request(command, typed, script, {}))
    assert request.script.count("\n") == script.count("\n") and min(request.nodes, request.gpus + 1) >= 1


@settings(derandomize=True, deadline=None, max_examples=500)
@given(WORDS, st.sampled_from(["qdel", "qhold", "qalter", "qmod"]))
def test_no_other_job_and_no_filter_reaches_a_command_that_changes_jobs(typed, command):
    listed = "".join(
        f"<job_list><JB_job_number>{job}</JB_job_number><JB_name>y</JB_name></job_list>" for job in (7, 99)
    )
    ask = answering(f"1\n<job_info>{listed}</job_info>", id="me\n")
    confined = SCHEDULERS["grid_engine"]().confine_call(ask, command, typed, ["7"], ["7"])
    options, jobs = QALTER.parse([each for each in confined.arguments or () if each != "-cj"], permute=True)
    assert {job.partition(".")[0] for job in jobs} <= {"7"} and not any(
        each.value for each in options if each.name == "u"
    )
