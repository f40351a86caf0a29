"""The mark that a job's script leaves as it ends says when to ask the scheduler, and nothing more."""

import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import pytest

from guidecheck.runner.jobs import ends, tracker
from guidecheck.runner.jobs.job import Job
from guidecheck.schedulers.base import Phase, Task

from support.harness import block


@pytest.fixture
def polls(guide, monkeypatch):
    """For each poll, whether a mark caused it. No other is due for a minute."""
    guide.site(limits={"poll": "60s"})
    monkeypatch.setattr(tracker, "_FIRST_GAP", 60)
    poll, seen = tracker.Tracker.poll, []

    def spy(self, fresh=False, since=None):
        seen.append(since is not None)
        poll(self, fresh, since)

    monkeypatch.setattr(tracker.Tracker, "poll", spy)
    return seen


def test_a_scripts_end_brings_the_query_forward(guide, polls):
    results = guide.follow(
        block("sbatch -a 1-2 --wrap 'echo fine'", "expect=fine"), block("sbatch --wrap 'set -eu; exit 3'")
    )
    assert results.statuses == ["passed", "failed"], results.messages
    assert "with status 3" in results.messages
    assert polls
    assert all(polls)


def test_a_mark_is_no_verdict(guide, polls):
    results = guide.follow(block("""sbatch --wrap 'echo >>"$__gc_ended"; sleep 1; kill -9 $$'"""))
    assert results.statuses == ["failed"], results.messages
    assert 2 <= len(polls) <= 5


def worker(folder):
    def run(command):
        return subprocess.run(["bash", "-c", command], capture_output=True, text=True)

    access = SimpleNamespace(shared=folder.joinpath, site=SimpleNamespace(limits=SimpleNamespace(poll=60)))
    return ends.Ends(access, SimpleNamespace(relay=SimpleNamespace(run=run, link=SimpleNamespace(is_open=True))))


def marked_job(ago, phase=Phase.RUNNING):
    queue = SimpleNamespace(scheduler=SimpleNamespace(history_lag=0), was_listed_as_over=lambda job, since: False)
    return Job(
        "tag", queue, "step", id="1", end_mark="/none", marked=time.time() - ago, tasks={"": Task("1", phase, "")}
    )


def test_a_query_waits_a_while_for_the_jobs_of_other_workers(tmp_path, monkeypatch):
    monkeypatch.setattr(ends, "PATIENCE", 100)
    with ThreadPoolExecutor(1) as other:
        other.submit(worker(tmp_path).expect, 1000).result()
        assert worker(tmp_path).since([marked_job(10)]) is None
        assert worker(tmp_path).since([marked_job(200)])
        other.submit(worker(tmp_path).expect, 0).result()
        assert worker(tmp_path).since([marked_job(10)])


def test_after_a_query_that_came_too_soon_every_worker_waits_longer(tmp_path):
    worker(tmp_path).learn([marked_job(100, Phase.ENDING)])
    assert worker(tmp_path).since([marked_job(200)]) is None
    assert worker(tmp_path).since([marked_job(400)])


@pytest.mark.parametrize(("phase", "misses"), [(Phase.QUEUED, 0), (Phase.RUNNING, 1)])
def test_a_job_that_is_queued_again_or_no_longer_listed_is_left_to_the_usual_polls(tmp_path, phase, misses):
    watch, job = worker(tmp_path), marked_job(100, phase)
    job.misses = misses
    watch.learn([job])
    assert (watch.since([job]), watch.rest([job])) == (None, 3600)
    assert watch.since([marked_job(10)])
