"""The PBS back end on the recorded output of OpenPBS 23.06."""

import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from guidecheck.cluster import SCHEDULERS, Answer, Phase, Terms
from guidecheck.errors import SiteError
from guidecheck.schedulers.pbs import header, syntax
from guidecheck.schedulers.pbs import options as pbs
from guidecheck.shell import Done
from guidecheck.sites import Submit

from support.openpbs import Replay, recording

LISTING = "qstat -f -t -x"


def listing(name, number=-1):
    return [call for call in recording(name)["calls"] if call["command"].startswith(LISTING)][number]


def tasks(call):
    job = re.search(r"\d+(\[\])?", call["command"])[0]
    return SCHEDULERS["pbs"]().tasks(Replay(call), "ada", [job])


def request_of(text, *arguments, scheduler=None):
    scheduler = scheduler or SCHEDULERS["pbs"]()
    return scheduler.completed(Replay(), scheduler.request("qsub", [*arguments, "job.sh"], text + "\ntrue\n", {}))


@pytest.mark.parametrize(
    ("name", "number", "ends"),
    [
        ("completed", 0, [(Phase.COMPLETED, 0)]),
        ("exit-3", 0, [(Phase.FAILED, 3)]),
        ("export-all", 0, [(Phase.COMPLETED, 0)]),
        ("signal-script", 0, [(Phase.FAILED, 139)]),
        ("signal-group", 0, [(Phase.FAILED, 143)]),
        ("deleted-at-start", 0, [(Phase.FAILED, 137)]),
        ("no-shell", 0, [(Phase.FAILED, 254)]),
        ("memory", 0, [(Phase.FAILED, None)]),
        ("walltime", 0, [(Phase.TIMED_OUT, None)]),
        ("prologue-fails", 0, [(Phase.LOST, -2)]),
        ("output-lost", 0, [(Phase.LOST, None)]),
        ("keep", 0, [(Phase.COMPLETED, 0)]),
        ("running-deleted", 0, [(Phase.RUNNING, None)]),
        ("running-deleted", 1, [(Phase.CANCELLED, None)]),
        ("held-deleted", 0, [(Phase.CANCELLED, None)]),
        ("dependency-failed", 0, [(Phase.QUEUED, None)]),
        ("dependency-failed", 1, [(Phase.FAILED, None)]),
        ("dependency-unknown", 0, [(Phase.FAILED, None)]),
        ("never-runs", 0, [(Phase.HOPELESS, None)]),
        ("stagein-missing", 0, [(Phase.HOPELESS, None)]),
        ("array", 0, [(Phase.COMPLETED, 0), (Phase.FAILED, 1)]),
        ("array-deleted", 0, [(Phase.CANCELLED, None)] * 2),
        ("array-subjob-deleted", 0, [(Phase.COMPLETED, 0), (Phase.CANCELLED, None)]),
        ("route-rejected", 0, []),
    ],
)
def test_how_a_job_stands(name, number, ends):
    assert [(task.phase, task.exit_code) for task in tasks(listing(name, number))] == ends


@pytest.mark.parametrize(("name", "may_be"), [("deleted-at-start", True), ("exit-3", False), ("signal-script", False)])
def test_only_a_signal_to_the_whole_job_may_be_the_pages_qdel(name, may_be):
    assert tasks(listing(name))[0].may_be_cancelled is may_be


@pytest.mark.parametrize("line", ["    Exit_status = 0", "    substate = 91", "Job Id: 9.head", "    comment = x"])
def test_a_variable_cannot_forge_an_attribute(line):
    call = listing("export-all")
    text = call["stdout"].replace("Exit_status = 0", "Exit_status = 3").replace("\n    job_state = R", f"\n{line}\nx")
    (task,) = tasks({**call, "stdout": text})
    assert (task.phase, task.exit_code, task.folder) == (Phase.FAILED, 3, "/home/ada/export-all")


@pytest.mark.parametrize(
    ("name", "names"),
    [
        ("completed", ["job.sh.o216", "job.sh.e216"]),
        ("start", ["out"]),
        ("keep-direct", ["direct.o227", "direct.e227"]),
        ("output-folder", ["logs/224.head.OU", "run.$PBS_JOBID"]),
        ("array", ["arr.o244.1", "arr.e244.1"]),
        ("array-subjob-deleted", ["logs/247[1].head.OU", "job.sh.e247.1"]),
    ],
)
def test_where_the_output_is(name, names):
    call, scheduler = listing(name), SCHEDULERS["pbs"]()
    request = request_of(recording(name)["files"]["job.sh"], scheduler=scheduler)
    found = scheduler.logs(Replay(call), request, tasks(call)[0], "/elsewhere", "ada")
    assert found == [f"/home/ada/{name}/{each}" for each in names]


def test_a_server_that_is_down_is_no_empty_queue_and_no_refusal():
    calls = {call["command"].split()[0]: call for call in recording("server-down")["calls"]}
    with pytest.raises(SiteError, match="cannot connect"):
        SCHEDULERS["pbs"]().tasks(Replay(calls["qselect"]), "ada", ["1"])
    full = recording("queue-full")["calls"][-1]
    assert all(SCHEDULERS["pbs"]().is_unavailable(call["stderr"]) for call in (calls["qsub"], full))


def test_without_a_held_job_only_what_qsub_refuses_or_never_starts_is_refused():
    never = ("select=1:ncpus=48", "place=scatter")  # the site has one node, with 32 processors
    missed = []
    for each in recording("headers"):
        site, scheduler = Replay(), SCHEDULERS["pbs"]()
        trial = scheduler.dry_run(site, request_of(each["header"]), "job.sh")
        assert not [argv for argv in site.asked if argv[0] == "qsub"]
        assert trial.answer in (Answer.REFUSED, Answer.UNSURE)
        if not each["refused"]:
            assert (trial.answer is Answer.REFUSED) == any(text in each["header"] for text in never), each["header"]
        elif not each["everywhere"] and trial.answer is not Answer.REFUSED:
            missed.append(each["header"].split("#PBS ")[1].strip())
    # Nothing that the server shows decides these, or they hang on the account or the day.
    assert missed == [
        *("-N runs/first", "-q closed", "-q staff", "-l select=1:ncpus=2:gpu_type=a100", "-W group_list=physics")
    ]


class Server(Replay):
    """Answers qsub and qdel too, with the calls of dry-run.json."""

    def __init__(self, removal=(0, "")):
        super().__init__({"status": 0, "stdout": "", "stderr": ""})
        self.removal, self.scripts = removal, []

    def save(self, text):
        self.scripts.append(text)
        return "held.sh"

    def __call__(self, argv):
        if argv[0] not in ("qsub", "qdel"):
            return super().__call__(argv)
        self.asked.append(list(argv))
        if argv[0] == "qdel":
            return Done(self.removal[0], b"", self.removal[1].encode())
        return Done(0, recording("dry-run")["calls"][0]["stdout"].encode(), b"")


def held(site, request):
    return SCHEDULERS["pbs"]().held_dry_run(site, request, site.save, Terms("tag:1", "/h", None, Submit()))


def test_a_held_job_has_no_commands_and_neither_waits_nor_keeps_quiet():
    site = Server()
    request = request_of("#!/bin/sh\n#PBS -z -W block=true\n#PBS -v A=1\nrm -r data", "-z", "-W", "block=true")
    assert held(site, request).answer is Answer.ACCEPTED
    assert site.scripts == ["#!/bin/bash\n#PBS -W block=false\n#PBS -v A=1\ntrue\n"]
    assert [" ".join(argv) for argv in site.asked if argv[0] in ("qsub", "qdel")] == [
        "qsub -h -W block=false -m n -v A=1,GUIDECHECK_JOB=tag:1 held.sh",
        "qdel -x 294.head",
    ]


def test_a_held_job_that_cannot_be_removed_is_an_error():
    with pytest.raises(SiteError, match=r"Cannot remove the held job 294\.head"):
        held(Server(removal=(162, "Connection refused")), request_of(""))


@pytest.mark.parametrize("text", ["-q workq@far", "-W depend=beforeok:7", "-W depend=runone:7"])
def test_no_job_is_held_on_another_server_or_where_its_removal_would_touch_another(text):
    site, scheduler = Replay(), SCHEDULERS["pbs"]()
    assert not scheduler.can_hold(site, request_of(f"#PBS {text}"))
    assert scheduler.dry_run(site, request_of(f"#PBS {text}"), "job.sh").answer is Answer.UNSURE
    assert "far" not in str(site.asked)


@pytest.mark.parametrize(
    ("text", "arguments", "size"),
    [
        ("#PBS -l select=9\n#PBS -l select=1", [], 9),
        ("#PBS -l select=9", ["-l", "select=2"], 2),
        ("#PBS -N a \\\n -l select=9", [], 9),
        ("#PBS -l select=9:ncpus=1 -l place=pack:excl", [], 1),
    ],
)
def test_nodes_are_counted_as_openpbs_reads_the_request(text, arguments, size):
    assert request_of(text, *arguments).nodes == size


@pytest.mark.parametrize(
    ("line", "arguments", "is_refused"),
    [
        ("qhold 7.head 99.head", ["7.head"], False),
        ("qalter -N 99 -m be 99 7", ["-N", "99", "-m", "be", "-m", "n", "7"], False),
        ("qsig -s 15 99", None, False),
        ("qmove long 7 99", ["long", "7"], False),
        ("qmove long@far 7", None, True),
        ("qalter -l select=99 7", None, True),
        ("qalter -o /etc/x 7", None, True),
        ("qrls all", None, True),
        ("qdel -u ada", None, True),
    ],
)
def test_the_commands_that_change_jobs_are_confined(line, arguments, is_refused):
    command, *words = line.split()
    found = SCHEDULERS["pbs"]().confine_call(Replay(), command, words, ["7"], ["7"])
    assert (found.arguments, bool(found.unbounded or found.complaint)) == (arguments, is_refused)


PIECES = [
    *"019:=,+@ '\"\\\n²#",
    "-l ",
    "-W ",
    "-q ",
    "-p ",
    "select=",
    "place=",
    "nodes=",
    "ncpus=",
    "mem=",
    "pack",
    "route",
]


@settings(derandomize=True, deadline=None, max_examples=300)
@given(st.lists(st.sampled_from([*PIECES, "depend=", "walltime=", "\n#PBS ", "\\\n"])))
def test_any_header_is_read_and_judged_and_its_lines_stay(pieces):
    text = "#PBS " + "".join(pieces)
    request = request_of(text)
    assert request.script.count("\n") == text.count("\n") + 2
    assert header.unfolded(request.script) == request.script
    assert SCHEDULERS["pbs"]().dry_run(Replay(), request, "job.sh").answer is not Answer.ACCEPTED
    assert all(fault.message for fault in syntax.faults(pbs.QSUB.parse(text.split(), permute=True)[0], True))
