import pytest

from support.checks import as_named
from support.harness import Guide

SEVERAL = {
    "clusters": {"east": {"partitions": {"fast": {"nodes": 1}}}},
    "modules": {"cluster/home": None, "cluster/east": {"cluster": "east"}},
    "default_modules": ["cluster/home"],
}


@pytest.mark.parametrize("scheduler", ["slurm", "pbs"])
def test_before_chooses_the_cluster_for_one_task(tmp_path, own_cluster, scheduler):
    guide = Guide(tmp_path, own_cluster(**SEVERAL))
    guide.site(scheduler=scheduler)
    found = as_named(
        guide,
        """
        - name: passed job
          job:
            before: &east "true; module swap cluster/east; # a; b"
            partition: fast
            script: echo $SLURM_CLUSTER_NAME
        - {name: passed partition, partition: {before: *east, name: fast}}
        - {name: failed at home, partition: fast}
        - name: passed by environment
          partition: fast
          environment: {SLURM_CONF: /etc/slurm/clusters/east/slurm.conf}
        - {name: failed torch, torch: {before: *east, setup: exit 7, device: cpu, nodes: each}}
        """,
    )
    assert found["job"].output == "east"
    assert "status 7" in found["torch"].message
    assert [job.node for job in found["torch"].jobs] == [job.node for job in found["job"].jobs]


def test_nothing_is_submitted_after_a_failure_in_before(guide):
    found = as_named(
        guide,
        """
        - {name: failed line, job: {before: "module swap cluster/nope\\ntrue", script: ls}, failed_when: false}
        - {name: failed list, job: {before: "false; true", script: ls}}
        - {name: failed exit, job: {before: exit 0, script: ls}}
        - {name: failed job, job: {before: srun true, script: ls}}
        """,
    )
    assert "cluster/nope" in found["line"].message
    assert [len(result.jobs) for result in found.values()] == [0, 0, 0, 1]
