"""Probes, snapshots and the ledger, on the stand-in for OpenPBS."""

import json
import os
import re
import signal
import time

import pytest

from guidecheck.sites import Rehearsal
from guidecheck.sites.snapshot import read_snapshot
from guidecheck.sites.snapshot_changes import changes
from guidecheck.sites.twin import twin

from support.harness import block
from support.openpbs import StandIn

#: Each header, with its verdict from the limits alone and from a held job. The option at fault is on its first line.
HEADERS = {
    "-l select=1:ncpus=2\n-l walltime=10:00": ("unchecked", "passed"),
    "-l walltime=2:00:00\n-l select=1:ncpus=2": ("failed", "failed"),
    "-l walltime=10:00\n-l select=1:ncpus=2\n-q long": ("failed", "failed"),
    "-l select=1:ncpus=48\n-l walltime=10:00": ("failed", "failed"),
    "-l walltime=3:00:00\n-l select=1:ncpus=1\n-q route": ("failed", "failed"),
    "-q inner": ("failed", "failed"),
    "-j oe # both": ("failed", "failed"),
    "-l gpu_type=a100\n-j oe": ("unchecked", "failed"),
    "-q staff": ("unchecked", "unchecked"),
}
#: The line of each header's first directive.
LINE = 5


@pytest.fixture
def pbs(local_guide, tmp_path):
    for number, header in enumerate(HEADERS):
        local_guide.page(block("#!/bin/bash\n" + re.sub("(?m)^", "#PBS ", header) + "\ntrue"), name=f"{number}.md")
    return StandIn(tmp_path / "pbs")


def probed(guide, pbs, **keys):
    guide.site(setup=pbs.setup, run=[], probe=["*.md"], **keys)
    done = guide.pytest()
    assert {each["line"] for each in done.results if each["status"] == "failed"} == {LINE}, done.output
    return done.statuses


def test_a_probe_submits_nothing_and_lint_says_the_same_from_a_snapshot(local_guide, pbs):
    expected = [static for static, _ in HEADERS.values()]
    assert probed(local_guide, pbs) == expected
    assert local_guide.cli("snapshot", "--site", "demo").returncode == 0
    assert not pbs.jobs

    said = local_guide.cli("lint", "--site", "demo", "site_docs").stdout
    failing = [f"{number}.md:{LINE}" for number, status in enumerate(expected) if status == "failed"]
    assert re.findall(r"(\d\.md:\d+): error", said) == failing, said

    snapshot = read_snapshot(local_guide.root / "checks/snapshots/demo.json")
    assert (snapshot.format, snapshot.nodes[0].cpus, snapshot.nodes[0].memory) == (3, 32, 65536)
    assert "workq" in twin(snapshot, Rehearsal(), "demo.json").partitions
    partitions = {name: each.model_copy(update={"limits": {}}) for name, each in snapshot.partitions.items()}
    nodes = tuple(each.model_copy(update={"cpus": None, "memory": None}) for each in snapshot.nodes)
    older = snapshot.model_copy(update={"flavour": None, "partitions": partitions, "nodes": nodes})
    assert (older.format, changes(older, snapshot)) == (1, [])


def test_where_the_site_file_allows_it_a_probe_holds_a_job_and_removes_it(local_guide, pbs):
    assert probed(local_guide, pbs, probes_may_submit=True) == [held for _, held in HEADERS.values()]
    assert pbs.jobs and all(job["_purged"] and "exec_host" not in job for job in pbs.jobs.values())
    assert not list(local_guide.root.glob(".guidecheck/ledger/*"))


def test_a_held_job_that_a_killed_run_left_is_cleaned_up(local_guide, tmp_path):
    pbs = StandIn(tmp_path / "pbs")
    local_guide.write("slow/qdel", f"#!/bin/sh\ntouch {tmp_path}/asked\nexec sleep 60\n").chmod(0o755)
    local_guide.site(setup=f"{pbs.setup}; PATH={tmp_path}/slow:$PATH")
    local_guide.page(block("echo true | qsub"))
    process, deadline = local_guide.start(), time.monotonic() + 120
    while not (tmp_path / "asked").exists() and time.monotonic() < deadline:
        time.sleep(0.1)
    os.killpg(process.pid, signal.SIGKILL)
    process.communicate()
    (tmp_path / "slow/qdel").unlink()

    (job,), (entry,) = pbs.jobs.values(), local_guide.root.glob(".guidecheck/ledger/*")
    assert job["job_state"] == "H" and json.loads(entry.read_text())["tag"] in job["Variable_List"]
    done = local_guide.cli("clean", "--site", "demo")
    assert [job["job_state"] for job in pbs.jobs.values()] == ["F"], done.stdout + done.stderr
    assert not entry.exists()
