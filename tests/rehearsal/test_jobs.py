"""Further clusters, and what a job may not do."""

import socket

import pytest

from guidecheck.rehearsal import Cluster, offline
from guidecheck.sites.rehearsal import Rehearsal

pytestmark = pytest.mark.cluster

SPEC = {
    "clusters": {"east": {"partitions": {"fast": {"gpus": {"v100": 1}}}}, "west": None},
    "modules": {"cluster/home": None, "cluster/east": {"cluster": "east"}, "cluster/west": {"cluster": "west"}},
    "default_modules": ["cluster/home"],
}


@pytest.fixture(scope="module")
def cluster():
    with Cluster("several", Rehearsal(**SPEC)) as running:
        yield running


def test_a_module_chooses_the_cluster(cluster, login):
    script = """
        sinfo -ho '%P %N'
        module -q swap cluster/east; sinfo -ho '%P %N'
        module -q swap cluster/west; sinfo -ho %N"""
    assert login(cluster, script).splitlines() == ["batch* node01", "fast* node02", "node03"]


def test_qsub_follows_the_module_and_the_job_keeps_it(cluster, login):
    script = """
        printf '%s\\n' '#!/bin/bash -l' 'echo $SLURM_CLUSTER_NAME $LOADEDMODULES >draft; mv draft out' >job
        module -q swap cluster/east
        id=$(qsub -V job)
        until [ -e out ]; do sleep .1; done; echo $id; cat out
        module -q swap cluster/west; squeue -h --states=all | wc -l"""
    assert login(cluster, script).splitlines() == ["1", "east cluster/east", "0"]


def test_a_job_that_exceeds_its_memory_is_killed(cluster, login):
    script = """
        hog() { srun --mem=$1 python3 -c "import time; x = b'x' * 200_000_000; time.sleep($2); print('survived')"; }
        hog 400M 2 >enough &
        hog 50M 60 || echo ended
        wait; cat enough"""
    output = login(cluster, script)
    assert "exceeded memory limit" in output.lower()
    assert output.splitlines()[-2:] == ["ended", "survived"]
    assert output.count("survived") == 1


@pytest.mark.skipif(not offline.possible(), reason="this kernel's Landlock cannot hold back TCP")
def test_only_the_login_node_has_internet(cluster, login):
    with socket.create_server(("127.0.0.1", 0)) as server:
        port = server.getsockname()[1]
        dial = f"bash -c 'if (: <>/dev/tcp/127.0.0.1/{port}) 2>&-; then echo open; else echo shut; fi'"
        assert login(cluster, f"srun -Q {dial}") == "open"
        with Cluster("cut-off", Rehearsal(compute_internet=False)) as cut_off:
            script = f"""
                {dial}; srun -Q {dial}
                cat >job <<'END'\n#!/bin/bash\n{dial}; srun {dial}; touch done\nEND
                sbatch -Q -o out job; until [ -e done ]; do sleep .1; done; cat out"""
            assert login(cut_off, script).split() == ["open", "shut", "shut", "shut"]
