"""The limits of partitions, QoS and accounts, on a real Slurm with accounting, which queues what is over them."""

import shlex
import time
from collections import Counter
from functools import cache

import pytest

from guidecheck.done import Done, Lasting
from guidecheck.rehearsal import Cluster
from guidecheck.runner.jobs.queue import Queue
from guidecheck.schedulers.base import Answer
from guidecheck.schedulers.slurm.backend import Slurm
from guidecheck.shell import Route, logged_in
from guidecheck.sites import Rehearsal

from support.harness import Guide, Remote, block

SPEC = {
    "partitions": {
        "short": {"nodes": 2, "max_time": "1h"},
        "gpu": {"gpus": {"a100": 4}, "max_time": "12h", "qos": "onegpu"},
        "owned": {"allow_accounts": "physics"},
        "single": {"nodes": 2},
        "mending": {"nodes": 2, "drained": 1},
    },
    "qos": {
        "debug": {"MaxWall": "10m", "MaxTRESPerJob": "cpu=4"},
        "wide": {"MinTRESPerJob": "cpu=4", "MaxTRESPerNode": "cpu=6"},
        "fair": {"MaxTRESPerUser": "cpu=4,mem=4G", "MaxTRESMinsPerJob": "cpu=60"},
        "long": {"Flags": ["PartitionTimeLimit", "OverPartQOS"], "MaxTRESPerJob": "gres/gpu=3"},
        "onegpu": {"MaxTRESPerJob": "gres/gpu=1"},
        "few": {"MaxSubmitJobsPerUser": 3},
    },
    "accounts": {
        "demo": {"QOS": ["normal", "debug", "wide", "fair", "long", "few"], "DefaultQOS": "normal"},
        "physics": {"QOS": ["debug"], "DefaultQOS": "debug"},
        "brief": {"MaxWall": "5m", "GrpTRES": "cpu=6", "QOS": ["normal"], "DefaultQOS": "normal"},
        "spent": {"GrpTRESMins": "cpu=0"},
        "closed": {"GrpSubmitJobs": 0},
    },
    "slurm": {
        "JobSubmitPlugins": "lua",
        "KillWait": 2,
        "SchedulerParameters": "batch_sched_delay=0,sched_interval=1,bf_interval=1",
    },
}
#: Each request, with the limit that keeps it waiting.
REQUESTS = {
    "-t 60": "",
    "-t 61 -q normal": "MaxTime",
    "-t 0 -q normal": "MaxTime",
    "-t 61 -q long": "",
    "-t 61 -p short,gpu": "",
    "-t 61 --time-min 30": "",
    "-t 10 -q debug -n 4": "",
    "-t 10:01 -q debug": "MaxWall",
    "-t 30 --time-min 5 -q debug": "MaxWall",
    "-q debug -n 5": "MaxTRESPerJob",
    "-q debug -n 8 -O -N 1": "",
    "-q debug -N 2 -c 3": "MaxTRESPerJob",
    "-q debug --exclusive": "MaxTRESPerJob",
    "-q debug -p single": "QoS debug",
    "-q wide": "MinTRESPerJob",
    "-q wide -c 4": "",
    "-q wide -c 7": "MaxTRESPerNode",
    "-q wide -N 2 -n 8": "",
    "-q fair -n 5 -t 1": "MaxTRESPerUser",
    "-q fair --mem 5G -t 1": "MaxTRESPerUser",
    "-q fair -n 4 -t 16": "MaxTRESMinsPerJob",
    "-q fair -n 2 -t 30": "",
    "-p gpu -G 1": "",
    "-p gpu -q normal --gres gpu:a100:2": "QoS onegpu",
    "-p gpu -q normal -n 2 --gpus-per-task 1": "QoS onegpu",
    "-p gpu -q long -G 2": "",
    "-p single -N 1-2": "MaxNodes",
    "-p single --mem 3001": "MaxMemPerNode",
    "-p single -c 2 --mem-per-cpu 2G": "MaxMemPerNode",
    "-p single --mem 3000": "",
    "-p owned": "account demo",
    "-p owned -A physics": "",
    "-A brief -t 6": "MaxWall",
    "-A brief -t 5 -n 7": "GrpTRES",
    "-A physics -t 11": "MaxWall",
}


@pytest.fixture(scope="module")
def site():
    with (
        Cluster("limited", Rehearsal(**SPEC)) as cluster,
        logged_in(Route(cluster.host, ("-F", str(cluster.ssh_config)))) as route,
    ):
        remote = Remote(cluster, route)
        remote.sh("scontrol update partition=single MaxNodes=1 MaxMemPerNode=3000 DenyQos=debug")
        yield remote


@pytest.fixture
def guide(tmp_path, site):
    return Guide(tmp_path, site)


pytestmark = pytest.mark.cluster


def script(*directives, body="true"):
    return block("\n".join(["#!/bin/bash", *(f"#SBATCH {each}" for each in directives), body]), title="job.sh")


def test_just_the_requests_that_slurm_never_starts_are_refused(site):
    def run(argv):
        text, _, status = site.sh(f"{shlex.join(argv)} 2>&1; printf '\\0%s' $?").rpartition("\0")
        return Done(int(status), text.encode(), b"")

    once = cache(run)

    def ask(argv):
        return once(argv) if isinstance(argv, Lasting) else run(argv)

    for options, limit in REQUESTS.items():
        trial = Slurm().dry_run(ask, Slurm().request("sbatch", [*options.split(), "--wrap=true"], "", {}), None)
        assert trial.answer is (Answer.REFUSED if limit else Answer.ACCEPTED), (options, trial)
        assert limit in trial.message and bool(trial.at_fault) == bool(limit), (options, trial)

    site.sh("\n".join(f"sbatch -J '{options}' -o /dev/null {options} --wrap true" for options in REQUESTS))
    legal = {options for options, limit in REQUESTS.items() if not limit}
    try:
        deadline = time.monotonic() + 90
        while not legal <= (ran := set(site.sh("squeue -h -t R,CG,CD -o %j").splitlines())):
            assert time.monotonic() < deadline, site.sh("squeue -o '%j: %r'")
            time.sleep(0.5)
        assert ran & REQUESTS.keys() == legal
        # The reason for each wait gives the same verdict, as it must for a job that got past the dry run.
        waiting = [task for task in Slurm().tasks(ask, "student", []) if task.state == "PENDING"]
        assert len(waiting) == len(REQUESTS) - len(legal)
        missed = [task for task in waiting if task.phase != "hopeless" or not Slurm().obstacle(ask, task)]
        assert not missed
    finally:
        site.sh("scancel --me")


@pytest.mark.parametrize(
    ("command", "says"),
    [
        ("sbatch -q debug -t 30 --wrap true || true", "MaxWall of the QoS debug"),
        ("SBATCH_QOS=debug sbatch -t 30 --wrap true", "MaxWall of the QoS debug"),
        ("salloc -q normal -t 2:00:00", "MaxTime of the partition short"),
        ("sbatch -q few -a 1-4 --wrap true", "MaxSubmitJobs"),
        ("sbatch -q normal -t 5 : -t 61 --wrap true", "MaxTime"),
        ("srun -q fair -t 1 -n 3 true : -n 2 true", "cpu=5, above cpu=4, the MaxTRESPerUser"),
        ("sbatch -A closed --mem 9T --wrap true", "No nodes of short"),
        ("sbatch -p mending --mem 9T --wrap true", "No nodes of mending"),
    ],
)
def test_a_job_that_can_never_start_fails_and_is_not_submitted(guide, command, says):
    guide.site(limits={"walltime": "5m"})
    (result,) = guide.follow(block(command))
    assert (result.status, result.jobs) == ("failed", ()), result.message
    assert says in result.message


def test_a_job_of_a_job_fails_by_the_reason_for_its_wait(guide):
    (result,) = guide.follow(block("sbatch --wrap 'sbatch -q debug -n 5 --wrap true'"))
    assert result.status == "failed" and "can never start: QOSMaxCpuPerJobLimit" in result.message


def test_a_limit_that_other_jobs_use_up_is_waited_for(guide):
    (result,) = guide.follow(block("for i in 1 2; do sbatch -q fair -t 1 -n 3 --mem 1G --wrap 'sleep 2'; done"))
    assert result.status == "passed", result.message


@pytest.mark.parametrize(
    ("submit", "command", "says"),
    [
        ({"account": "spent"}, "sbatch --wrap true", "allocation is spent: AssocGrpCPUMinutesLimit"),
        ({"account": "closed"}, "sbatch --wrap true", "AssocGrpSubmitJobsLimit"),
        ({"account": "closed"}, "srun true", "AssocGrpSubmitJobsLimit"),
        ({"qos": "debug"}, "sbatch -n 5 --wrap true", "`submit.qos` may be the cause"),
        ({"partition": "short"}, "sbatch -p mending -N 2 --wrap true", "One that is down might"),
    ],
)
def test_what_the_site_or_its_file_does_is_an_error_at_once(guide, submit, command, says):
    guide.site(submit=submit)
    (result,) = guide.follow(block(command))
    assert result.status == "error" and says in result.message, result.message


@pytest.mark.parametrize(
    ("submit", "options", "limit"),
    [
        ({}, "-q debug", "10:00"),
        ({"qos": "debug"}, "-t 50", "10:00"),
        ({"account": "brief"}, "-t 50", "5:00"),
        ({"account": "demo"}, "-A closed", "15:00"),
        ({"account": "physics"}, "-p owned", "10:00"),
        ({}, "-p short,gpu -t 2:00:00", "15:00"),
    ],
)
def test_our_terms_do_not_keep_a_job_from_starting(guide, submit, options, limit):
    guide.site(submit=submit)
    (result,) = guide.follow(block(f"sbatch {options} --wrap 'squeue -h -j $SLURM_JOB_ID -o %l'"))
    assert result.status == "passed" and result.jobs[0].log.strip() == limit, result.message


def test_a_qos_that_a_plugin_may_choose_is_not_guessed(guide):
    # This site declares a submit plugin, and this account may use the QoS `long`.
    (result,) = guide.follow(block("sbatch -t 2:00:00 --wrap true"))
    assert (result.status, result.jobs) == ("unchecked", ()) and "another QoS" in result.message


def test_probes_name_the_line_that_is_over_a_limit(guide):
    guide.site(run=[], probe=["*.md"])
    guide.page(
        script("-q debug", "-n 8", "-t 5"),
        script("-q debug", "-t 11"),
        script("-q wide", "-c 4"),
        script("-q wide", "-c <cores>"),
        script("-p owned"),
        script("-p mending", "--mem=9T"),
        script("-p mending", "-N 2"),
        script("-t 5", "--name=x"),
    )
    run = guide.pytest()
    assert run.statuses == ["failed", "failed", "passed", "unchecked", "unchecked", "failed", "error", "failed"]
    commands = [each["command"] for each in run.results if each["status"] == "failed"]
    assert commands == ["-n 8", "-t 11", "--mem=9T", "--name=x"]


def test_a_task_is_held_to_the_limits(guide):
    guide.site(run=[])
    guide.write("checks/site.yml", "- tasks:\n  - {name: long, job: {script: hostname, time: 30m, args: -q debug}}\n")
    (result,) = guide.pytest().results
    assert result["status"] == "failed" and "MaxWall of the QoS debug" in result["message"]


def test_each_limit_is_read_once_a_run(guide, monkeypatch):
    ask, asked = Queue.ask, Counter()
    monkeypatch.setattr(Queue, "ask", lambda self, argv: asked.update([tuple(argv)]) or ask(self, argv))
    assert guide.follow(block("sbatch --wrap true\nsrun -q debug true\nsbatch -p gpu --wrap true")).statuses == [
        "passed"
    ]
    others = {argv: count for argv, count in asked.items() if argv[0] != "squeue"}
    assert set(others.values()) == {1} and len(others) <= 8, others
