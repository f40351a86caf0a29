"""What the runner relies on, whichever the scheduler. Real commands are tried in tests/runner."""

import pytest

from guidecheck.cluster import SCHEDULERS, Phase, Terms
from guidecheck.errors import SiteError
from guidecheck.sites import Submit

from support.scripted import VERSIONS, Site, record

TAG = "guidecheck-1:1"
BACK_ENDS = {"slurm": "slurm", **dict.fromkeys(["slurm's wrapper", "site wrapper", "torque", "openpbs"], "pbs")}
SCRIPTS = {
    "slurm": "#!/bin/bash\n#SBATCH -t 60 -N 2 --gres=gpu:2 -a 1-3\n#SBATCH --mail-user=me@example.org\ntrue\n",
    "pbs": "#!/bin/bash\n#PBS -l walltime=1:00:00,nodes=2:gpus=2 -t 1-3\n#PBS -m abe -M me@example.org\ntrue\n",
}


@pytest.fixture(params=BACK_ENDS)
def dialect(request):
    return request.param


@pytest.fixture
def scheduler(dialect):
    return SCHEDULERS[BACK_ENDS[dialect]]()


def request_of(scheduler):
    return scheduler.request(scheduler.submitters[0], ["j.sh"], SCRIPTS[scheduler.name], {})


def listing(dialect, status):
    """Job 7: running, or ended with this status."""
    if dialect not in VERSIONS:
        state = {None: "RUNNING", 0: "COMPLETED"}.get(status, "FAILED")
        return "\x1f".join(["1", "7", "7", state, "None", "0:09", "n1", TAG, "/w"]) + "\n"
    if status is None:
        return record("7.srv", "R")
    return record("7.srv", *(("C", {"exit_status": status}) if dialect == "torque" else ("F", {"Exit_status": status})))


def test_every_scheduler_is_held_to_this():
    assert set(BACK_ENDS.values()) == set(SCHEDULERS)


def test_a_request_shows_its_size_and_loses_its_mail(scheduler):
    request = request_of(scheduler)
    assert scheduler.script_of(scheduler.submitters[0], ["j.sh"]) == "j.sh"
    gpus = max(request.gpus, request.gpus_per_node * request.nodes)
    assert (request.walltime, request.nodes, gpus, request.array) == (3600, 2, 4, 3)
    assert "example.org" not in request.script and request.script.count("\n") == 4


def test_the_terms_are_in_the_command(scheduler, dialect):
    request = request_of(scheduler)
    scheduler.dry_run(Site(dialect), request, "j.sh")
    forced = Submit(account="acct", partition="part", qos="quick", reservation="held")
    *options, script = scheduler.command(request, Terms(TAG, "/h", 120, forced), ["copy/j.sh"])
    assert script == "copy/j.sh"
    assert all(any(word.endswith(value) for word in options) for value in (TAG, "acct", "part", "quick", "held"))
    assert {"--time=2", "walltime=00:02:00"} & set(options)


@pytest.mark.parametrize(("status", "phase"), [(None, Phase.RUNNING), (0, Phase.COMPLETED), (3, Phase.FAILED)])
def test_a_job_is_found_by_its_tag_without_its_id(scheduler, dialect, status, phase):
    (task,) = scheduler.tasks(Site(dialect, listing(dialect, status)), "me", [])
    assert (task.job, task.phase, task.tag, task.folder, task.elapsed) == ("7", phase, TAG, "/w", 9)


def test_nothing_is_said_of_a_job_that_is_forgotten(scheduler, dialect):
    assert scheduler.tasks(Site(dialect), "me", ["7"]) + scheduler.recall(Site(dialect), "7") == []


def test_a_scheduler_that_is_away_is_no_empty_queue(scheduler, dialect):
    site = Site(dialect)
    site.is_away = True
    with pytest.raises(SiteError):
        scheduler.tasks(site, "me", ["7"])


def test_an_id_is_read_only_from_an_answer_that_gives_one(scheduler):
    assert scheduler.submitted("a warning about 3 things\n7\n").job == "7"
    assert scheduler.submitted("error 15: refused\n") is None


def test_a_cancel_reaches_only_our_jobs(scheduler):
    confined = scheduler.confine(["7", "99"], ["7"], ["7"])
    assert (confined.arguments, confined.own, confined.foreign) == (["7"], ["7"], ["99"])
