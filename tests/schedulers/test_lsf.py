"""LSF's lint, and its back end on set text.

No real LSF was seen. Each text is marked DOCUMENTED, if IBM's manuals for 10.1 show or describe it, or REMEMBERED.
"""

from contextlib import suppress
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from guidecheck.done import Done
from guidecheck.errors import SiteError
from guidecheck.lint import lint_page
from guidecheck.pages import parse_page
from guidecheck.schedulers.base import Answer, Phase, Terms
from guidecheck.schedulers.lsf.backend import Lsf
from guidecheck.sites import Submit

from support.harness import block


def findings(text):
    found = lint_page(parse_page(block(text), Path("/nowhere/page.md")))
    return [(each.rule, each.severity) for each in found]


def header(line):
    return f"#!/bin/bash\n#BSUB {line}\nhostname"


# DOCUMENTED: each keeps to its option's synopsis, or to an example of IBM's.
SOUND = [
    *("-W 3:30", "-W 210", "-W 10/hostA", "-We 20", "-n 4,6", "-n4", "-nnodes 2", "-M 4GB", "-M 4000", "-x", "-rn"),
    *('-J "a[1-1000]"', "-J a[1-9:2,20]%5", "-J plain", "-o out.%J.%I", "-oo logs/", "-eo e.%J", '-cwd "%U/%J_%I"'),
    *("-gpu -", '-gpu "num=2/task:mode=exclusive_process:mps=yes,share"', "-gpu \"gtile='!':gmem=8G\""),
    *('-R "select[mem>100] rusage[mem=4000] span[hosts=1]"', "-R span[ptile=4]", '-w "done(a) && ended(12)"'),
    *('-env "all, A=1, ~B"', '-f "in > there"', '-q "short normal"', "-B -N -u me@example.org", "-n 4  # four"),
    *("-W HH:MM", "-n <tasks>", "-J name[1-N]", "-gpu num=N", "-P <project>", "-J name[start-end]"),
]
WRONG = {
    **dict.fromkeys(["-W 01:00:00", "-W 2h", "-n four", "-n 2-4", "-nnodes 0", "-M 4GiB", "-q"], "option-value"),
    **dict.fromkeys(["-J a[0-9]", "-J a[9-1]", '-gpu "num=two"', "-gpu 2", "-gpu mode=sole"], "option-value"),
    **dict.fromkeys(['-R "span[ptile=4"', '-w "done(12"'], "option-value"),
    **dict.fromkeys(["-K -Is", "-N -Ne"], "option-conflict"),
    **dict.fromkeys(["--time=10", "-nnode 2", "-gpus 1"], "unknown-option"),
    "-n=4": "option-syntax",
    "-n $CORES": "directive-variable",
}


@pytest.mark.parametrize("line", SOUND)
def test_lint_leaves_a_sound_directive_alone(line):
    assert findings(header(line)) == []


@pytest.mark.parametrize(("line", "rule"), WRONG.items())
def test_lint_finds_what_breaks_the_synopsis(line, rule):
    assert findings(header(line)) == [(rule, "error")]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        # DOCUMENTED: a directive counts below a command too.
        ("#!/bin/sh\n#BSUB -n 2\nhostname\n#BSUB -P mine", []),
        ("bsub -n 4 -Is bash -l\nbsub -o log ./a.out -W never", []),
        ("bsub -W 1:00:00 < job.sh", [("option-value", "error")]),
        ("bsub <<EOF\n#BSUB -W 1h\nhostname\nEOF", [("option-value", "error")]),
        ("#!/bin/bash\n#BUSB -n 2\nhostname", [("directive-prefix", "error")]),
        ("#!/bin/bash\n #BSUB -n 2\nhostname", [("directive-position", "warning")]),
        (header("-yolo 1"), [("unknown-option", "warning")]),
        (header("-o $HOME/log"), [("directive-variable", "warning")]),
        (header("-n 2") + "\necho $SLURM_JOB_ID", [("variable-name", "warning")]),
    ],
)
def test_lint_gives_an_error_only_where_the_manual_is_plain(text, expected):
    assert findings(text) == expected


def test_a_program_on_the_line_is_not_a_misnamed_script():
    page = block(header("-n 2"), title="job.lsf") + block("bsub -n 2 hostname")
    assert not lint_page(parse_page(page, Path("/nowhere/page.md")))


def request(*words, script=""):
    return Lsf().request("bsub", words, script, {})


def answering(**answers):
    """An `Ask` that gives each command its text, or its status and complaint. It notes what it is asked."""

    def ask(argv):
        ask.asked.append(list(argv))
        answer = answers.get(argv[0], "")
        return Done(0, answer.encode(), b"") if isinstance(answer, str) else Done(answer[0], b"", answer[1].encode())

    ask.asked = []
    return ask


@pytest.mark.parametrize(
    ("words", "nodes", "gpus"),
    [
        (["-n", "16", "-R", "span[hosts=1]", "-gpu", "-"], 1, 1),
        (["-n", "4,9", "-R", "rusage[ngpus_physical=2]", "-R", "span[ptile=4]"], 3, 6),
        (["-nnodes", "5"], 5, 0),
        (["-n", "3", "-x"], 3, 0),
        (["-n", "4", "-R", "span[hosts=1]", "-gpu", "num=2/task"], 1, 8),
        (["-n", "4", "-gpu", "num=2"], None, 8),
    ],
)
def test_a_size_is_the_most_that_the_request_may_take(words, nodes, gpus):
    asked = request(*words, "true")
    assert (asked.nodes, asked.size_on(nodes or 1).gpus) == (nodes, gpus)


def test_the_line_overrides_a_directive_wherever_that_stands():
    asked = request("-W", "90", script="#BSUB -W 5 -q a\ntrue\n#BSUB -J x[1-4]\r\n")
    assert (asked.walltime, asked.array, asked.values["partition"]) == (5400, 4, "a")


@pytest.mark.parametrize(
    "words",
    [["-pack", "jobs"], ["-E", "x", "a"], ["-cwd", "$HOME", "a"], ["-R", "2*{a}+{b}", "a"], []],
)
def test_a_request_that_cannot_be_limited_is_not_even_held(words):
    assert request(*words).unbounded and not Lsf().can_hold(answering(), request(*words))


@pytest.mark.parametrize("command", ["tcsh", "python3 -i", "env A=1 bash", "bash --rcfile x", "apptainer shell a.sif"])
def test_a_prompt_that_is_no_session_is_not_run(command):
    with pytest.raises(SiteError, match="needs a terminal"):
        Lsf().completed(answering(), request("-Is", *command.split()))
    assert Lsf().completed(answering(), request("-Is", *command.split(), "run.x", "--help")).waits


def test_both_ends_of_a_copy_count_as_writes():
    asked = request(*(word for each in ["a > /b", "/c << d", "/e <>"] for word in ("-f", each)), "true")
    assert {*Lsf().destinations(asked, "me")[1]} == {"/b", "/c", "/e"}


# DOCUMENTED: the states, and the reasons' keywords and sentences. REMEMBERED: how bjobs -o prints them.
@pytest.mark.parametrize(
    ("state", "code", "reason", "phase"),
    [
        ("DONE", "-", "-", Phase.COMPLETED),
        ("DONE", "3", "-", Phase.FAILED),
        ("DONE", "-", "TERM_OWNER: job killed by owner", Phase.CANCELLED),
        ("DONE", "?", "-", Phase.LOST),
        ("EXIT", "-", "-", Phase.LOST),
        ("EXIT", "0", "-", Phase.LOST),
        ("EXIT", "140", "job killed after reaching LSF run time limit", Phase.TIMED_OUT),
        ("EXIT", "130", "TERM_MEMLIMIT: job killed after reaching LSF memory usage limit", Phase.FAILED),
        ("EXIT", "130", "TERM_ADMIN: job killed by root or LSF administrator", Phase.LOST),
        ("EXIT", "1", "TERM_NOVEL", Phase.LOST),
        ("ZOMBI", "-", "-", Phase.LOST),
        ("SSUSP", "-", "-", Phase.QUEUED),
        ("USUSP", "-", "-", Phase.HELD),
    ],
)
def test_only_done_with_no_status_and_no_reason_has_worked(state, code, reason, phase):
    ask = answering(bjobs=f"7^2^{state}^{code}^00:01:05^hostA^1^{reason}^$HOME/w^-^a^b\n", printenv="/home/me\n")
    (task,) = Lsf().tasks(ask, "me", [])
    assert (task.phase, task.index, task.elapsed, task.folder, task.tag) == (phase, "2", 65, "/home/me/w", "a^b")


@pytest.mark.parametrize("answer", ["JOBID USER STAT\n7 me DONE\n", (255, "jobindex: Illegal field name"), (124, "")])
def test_an_answer_that_is_no_listing_is_an_error(answer):
    with pytest.raises(SiteError):
        Lsf().tasks(answering(bjobs=answer), "me", [])


# REMEMBERED, all of it.
HISTORY = """Job <7[1]>, Job Name <a[1]>, User <me>, Command <true>
Tue May  6 15:45:11: Dispatched 1 Task(s) on Host(s) <hostA>;
Tue May  6 15:45:20: Done successfully. The CPU time used is 0.1 seconds;
Tue May  6 15:45:20: Post job process done successfully;

Summary of time in seconds spent in various states by  Tue May  6 15:45:20
  PEND     PSUSP    RUN      USUSP    SSUSP    UNKWN    TOTAL
  1        0        9        0        0        0        10
Job <7[2]>, Job Name <a[2]>, User <me>, Command <true>
Tue May  6 15:46:20: Exited with exit code 140. The CPU time used is 0.1 seconds;
Tue May  6 15:46:20: Completed <exit>; TERM_RUN
                     LIMIT: job killed after reaching LSF run time limit;
Job <7[3]>, Job Name <a[3]>, User <me>, Command <true>
Tue May  6 15:46:20: Exited with exit code 9. The CPU time used is 0.1 seconds;
Tue May  6 15:46:21: Pending: Job has been requeued;
Job <77>, User <me>, Command <true>
Tue May  6 15:45:20: Done successfully. The CPU time used is 0.1 seconds;
"""


def test_a_job_that_is_no_longer_listed_is_recalled_by_its_last_event():
    tasks = [(task.index, task.phase, task.elapsed) for task in Lsf().recall(answering(bhist=HISTORY), "7")]
    assert tasks == [("1", Phase.COMPLETED, 9), ("2", Phase.TIMED_OUT, 0)]


# REMEMBERED, but for the receipt, which is DOCUMENTED.
@pytest.mark.parametrize(
    ("said", "answer"),
    [
        ("Job <7> is submitted to queue <a>.\n", Answer.ACCEPTED),
        ((255, "Request aborted by esub. Job not submitted."), Answer.REFUSED),
        ((255, "Queue has been closed. Job not submitted."), Answer.UNAVAILABLE),
        ((1, "something new"), Answer.UNAVAILABLE),
        ("taken, in a wrapper's own words", Answer.UNAVAILABLE),
    ],
)
def test_a_held_job_has_another_name_and_is_killed_at_once(said, answer):
    ask, asked = answering(bsub=said), request("-K", "-J", "mine[1-3]", "-qa", "./run")
    assert Lsf().held_dry_run(ask, asked, str, Terms("tag", "/h", None, Submit())).answer is answer
    assert " ".join(ask.asked[0]) == "bsub -H -J guidecheck-dry-run[1-3] -o /dev/null -Jd tag -q a true"
    assert ask.asked[1:] == [["bkill", "7"]] * (answer is Answer.ACCEPTED)


# DOCUMENTED: 0 is every job that the options choose, and with no id they choose the last.
@pytest.mark.parametrize(
    ("typed", "run"),
    [
        ("bkill 0", "7 8 10"),
        ("bkill -u all -q a 0", "7 8"),
        ("bkill -J name", "8"),
        ("bkill -stat pend", "7 8"),
        ("bkill -s 10 7[2] 99", "-s 10 7[2]"),
        ("bkill", None),
        ("bkill -d 7", None),
        ("bstop -a", "7 8 10"),
        ("bswitch long 0", "long 7 8 10"),
        ("bbot 99 7", None),
        ("bmod -W 5 -q a 7", "-W 5 -q a 7"),
        ("bmod -Jd x 7", None),
        ("bmod -o /etc/x 7", None),
        ("lsrun hostname", None),
    ],
)
def test_no_command_reaches_a_job_that_is_not_the_pages(typed, run):
    command, *words = typed.split()
    own = ["7", "8", "10"]
    confined = Lsf().confine_call(answering(bjobs="7\n8\n99\n"), command, words, own, own)
    assert confined.arguments == (run and run.split())


# REMEMBERED: the layout of bqueues -l. DOCUMENTED: the meaning of TASKLIMIT's numbers, and the columns of bhosts.
def test_a_queue_has_its_own_hosts_and_limits():
    queue = "QUEUE: a\n 30 20 Closed:Active\n CPULIMIT  RUNLIMIT\n 5.0 min of x  20.0 min of x\n\n TASKLIMIT\n 2 4 8\n"
    ask = answering(bqueues=f"{queue}HOSTS:  big/+2 n9\n", bhosts="HOST_NAME STATUS JL/U MAX\nn9 closed_Adm - 8\n")
    (found,) = Lsf().partitions(ask)
    assert (found.state, found.max_time, found.nodes[0].is_up) == ("drain", 1200, False)
    assert ["bhosts", "-w", "-X", "big", "n9"] in ask.asked
    assert Lsf().capacity(ask).partitions["a"]["limits"] == {"TASKLIMIT": "2-8"}


WORDS = st.sampled_from([*" ".join([*SOUND, *WRONG]).split(), "-", "--", "", "0", "7", "²", "bash"]) | st.text(
    max_size=5
)


@settings(max_examples=200, derandomize=True, deadline=None)
@given(st.lists(WORDS, max_size=6))
def test_any_words_are_read_and_reach_no_other_job(words):
    script = f"#BSUB {' '.join(words)}\ntrue\n"
    assert request(script=script).script.count("\n") == script.count("\n")
    assert request(*words).tasks >= 1
    with suppress(SiteError):
        assert {*Lsf().confine_call(answering(bjobs="7\n99\n"), "bkill", words, ["7"], ["7"]).own} <= {"7"}
        assert all(each.phase is not Phase.COMPLETED for each in Lsf().tasks(answering(bjobs="^".join(words)), "", []))


@pytest.mark.parametrize(
    ("line", "is_reported"),
    [
        ("bsub job.lsf", True),
        ("bsub ./job.sh", True),
        ("bsub < job.sh", False),
        ("bsub -W 5 ./run.sh", False),
        ("bsub ./a.out", False),
    ],
)
def test_lint_warns_of_a_script_whose_directives_would_not_be_read(line, is_reported):
    page = block("#!/bin/bash\n#BSUB -W 5\ntrue") + block(line)
    found = lint_page(parse_page(page, Path("/nowhere/page.md")))
    assert [(each.rule, each.severity) for each in found] == [("script-name", "warning")] * is_reported
