"""Only a listing's own lines are left out when shown output is compared."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from guidecheck.plan.listings import comparable

from support.harness import block

FILE = "-rw-r--r-- 1 ada ada 10 Mar  3 09:15 result.txt"
QUEUE = ("JOBID PARTITION  NAME USER ST", "   42     short solve  ada  R")


@pytest.mark.parametrize(
    "command",
    [
        "python3 train.py | tee train-$(date +%F).log",
        "./solve --started $(date +%s)",
        "NOW=$(date) ./solve",
        "date > started.txt && ./solve",
        "diff <(ls -l a) <(ls -l b)",
        "bash check_install.sh",
        "bash test_miniconda.sh",
        "pip show install",
        "uv run build",
        "git log update",
        "srun -n 1 cat date",
    ],
)
def test_a_listing_that_prints_nothing_excuses_nothing(command):
    assert comparable(command, ("converged",)) == (("converged",), 0)


@pytest.mark.parametrize(
    "command",
    [
        "cd lab && ls -l | head",
        "./solve > log && ls -l",
        "cat ids | squeue -j 1",
        "source env/bin/activate && python3 -m pip -q install numpy",
        "conda env create -f env.yml",
        "git -C lab pull",
        "spack -e mine install",
        "bash Miniforge3-Linux-x86_64.sh -b",
        "wget -O - https://example.org/a > a",
        "for i in 1 2; do date; sleep 1; done",
    ],
)
def test_a_listing_alone_is_an_example(command):
    assert comparable(command, ("anything",)).lines == ()


@pytest.mark.parametrize(
    ("command", "shown", "sought"),
    [
        ("cat result.txt && ls -l", ("converged", "total 4", FILE), ("converged", "...", "...")),
        ("source check.sh; ls -l", ("all is well", FILE), ("all is well", "...")),
        ("squeue; cat log", (*QUEUE, "12 of 12 checks passed"), ("...", "...", "12 of 12 checks passed")),
        ("date; ./solve", ("Wed Mar  3 09:15:00 CET 2021", "converged"), ("...", "converged")),
        ('echo "Today is $(date +%F)"', ("Today is 2021-03-03",), ("Today is ...",)),
    ],
)
def test_other_output_beside_a_listing_is_sought(command, shown, sought):
    assert comparable(command, shown).lines == sought


@settings(derandomize=True, max_examples=200, deadline=None)
@given(st.lists(st.sampled_from([*"|;&>()'\"\n", " ls -l ", " date ", " echo ", " ssh h ", " srun ", "$(", " a "])))
def test_any_text_keeps_each_shown_line_in_its_place(pieces):
    found = comparable("".join(pieces), ("one", FILE))
    assert found.lines in [(), ("one", FILE), ("one", "..."), ("one", FILE.replace("09:15", "..."))]


@pytest.mark.parametrize(
    ("transcript", "status"),
    [
        (f"$ echo converged | tee result.txt && ls -l\nconverged\n{FILE}", "passed"),
        (f"$ echo diverged && ls -l\nconverged\n{FILE}", "unchecked"),
        (f"$ ls -l && echo diverged\n{FILE}\nconverged", "failed"),
        ("$ uptime && echo converged\nup 900 days\nconverged", "unchecked"),
        ("$ uptime && echo diverged\nup 900 days\nconverged", "failed"),
        ("$ echo diverged | tee log-$(date +%F)\nconverged", "failed"),
    ],
)
def test_a_line_that_may_be_the_listings_is_not_the_pages_fault(local_guide, transcript, status):
    results = local_guide.follow(block(transcript, label="console"), block("true"))
    assert results.statuses == [status, "blocked" if status == "failed" else "passed"], results.messages


def test_an_unsure_line_hides_no_later_failure_of_its_block(local_guide):
    results = local_guide.follow(block("$ echo a && date +%A\nb\n$ false", label="console"))
    assert (results.statuses, results[0].command) == (["failed"], "false")
