"""How jobs are followed: the queries, the ledger, and jobs that the scheduler has forgotten."""

import json

import pytest

from guidecheck.runner.ledger import Ledger
from guidecheck.schedulers.slurm.backend import Slurm

from support.harness import Guide, block

# As a released version wrote it. A later one must still be able to clear up after it.
FORMAT_1 = {
    "format": 1,
    "run": "20260131-020000-ab12",
    "site": "demo",
    "tag": "guidecheck-20260131-020000-ab12-cd34",
    "folders": ["/home/me/guidecheck/20260131-020000-ab12-cd34-page"],
    "queues": [{"scheduler": "slurm", "environment": {"PATH": "/usr/bin"}, "jobs": ["17"]}],
    "connect": "ssh://login.example.org",
    "machine": "laptop",
    "pid": 4242,
    "written": 1769824800.0,
}


def test_a_ledger_in_format_1_is_read(local_guide):
    local_guide.write(f".guidecheck/ledger/{FORMAT_1['tag']}.json", json.dumps(FORMAT_1))
    (entry,) = Ledger(local_guide.root).entries()
    assert {name: getattr(entry, name, 1) for name in FORMAT_1} == FORMAT_1


def test_the_ledger_comes_first_and_one_query_serves_all_jobs(guide, monkeypatch):
    command, tasks, noted, asked = Slurm.command, Slurm.tasks, [], []

    def spy_on_command(self, request, terms, operands):
        (entry,) = Ledger(guide.root).entries()
        noted.append(terms.tag.startswith(entry.tag) and bool(entry.queues))
        return command(self, request, terms, operands)

    def spy_on_tasks(self, ask, user, jobs):
        asked.append(len(jobs))
        return tasks(self, ask, user, jobs)

    monkeypatch.setattr(Slurm, "command", spy_on_command)
    monkeypatch.setattr(Slurm, "tasks", spy_on_tasks)
    results = guide.follow(block("for i in 1 2 3; do sbatch -H --wrap true; done\nscancel --me"))
    assert [result.reason for result in results] == ["cancelled"]
    assert noted == [True] * 3
    assert max(asked) == 3
    assert not list(Ledger(guide.root).entries())


@pytest.mark.parametrize(("accounting", "statuses"), [(True, ["passed", "failed"]), (False, ["error", "error"])])
def test_a_forgotten_job_is_read_from_accounting_or_is_an_error(
    tmp_path, own_cluster, monkeypatch, accounting, statuses
):
    # The queue drops a job as soon as it ends, as it does between two polls at a site with a short MinJobAge.
    tasks = Slurm.tasks
    monkeypatch.setattr(Slurm, "tasks", lambda *args: [task for task in tasks(*args) if not task.phase.is_over])
    guide = Guide(tmp_path, own_cluster(accounting=accounting))
    guide.site(limits={"poll": "2s"})
    results = guide.follow(
        block("sbatch -a 1-2 --wrap 'echo fine'", "wait=false expect=fine"), block("sbatch --wrap false", "wait=false")
    )
    assert results.statuses[2:] == statuses, results.messages
    assert ("vanished" in results.messages) is not accounting


def test_scancel_does_not_reach_the_same_number_on_another_cluster(guide, own_cluster):
    guide.remote = own_cluster(clusters={"far": {"partitions": {"distant": {}}}}, modules={"far/1": {"cluster": "far"}})
    owners = guide.remote.sh("module load far; sbatch --parsable --hold --wrap true").strip()
    results = guide.follow(
        block("job=$(sbatch --parsable --hold --wrap true); echo is $job", f'wait=false expect="is {owners}"'),
        block("module load far\nscancel $job"),
    )
    assert results.statuses[1] == "error" and "did not submit" in results.messages
    assert guide.remote.sh("module load far; squeue -h -o '%i %T'").split() == [owners, "PENDING"]
