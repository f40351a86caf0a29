import math

import pytest

from guidecheck.cluster import INVENTORIES
from guidecheck.errors import SiteError
from guidecheck.schedulers.inventory import JobSpec
from guidecheck.shell import Done

from support.checks import as_named
from support.scripted import Site

QUEUES = """Queue: work
    queue_type = Execution
    resources_max.walltime = 02:00:00
    {work}
    enabled = True
    started = True

Queue: gpu
    queue_type = Execution
    {gpu}
    enabled = True
    started = False

"""
WRITTEN = {
    "torque": (
        QUEUES.format(work="resources_default.neednodes = thin", gpu="resources_default.neednodes = fat"),
        "n1\n     state = job-exclusive\n     np = 8\n     properties = ib,thin\n\n"
        "n2\n     state = offline,job-exclusive\n     properties = thin\n     note = fan\n     gpus = 0\n\n"
        "g1\n     state = free\n     properties = fat\n     gpus = 2\n\n",
    ),
    "openpbs": (
        QUEUES.format(work="default_chunk.Qlist = work", gpu="default_chunk.ncpus = 4"),
        "n1\n     Mom = n1\n     state = job-busy\n     resources_available.Qlist = long,work\n\n"
        "n2\n     state = offline\n     resources_available.Qlist = work\n     comment = fan\n\n"
        "n3\n     state = free\n     resources_available.Qlist = long\n\n"
        "g1\n     state = free\n     queue = gpu\n     resources_available.ngpus = 2\n\n",
    ),
}


@pytest.mark.parametrize("dialect", WRITTEN)
def test_queues_and_their_nodes(dialect):
    answers = dict(zip([("qstat", "-Q", "-f"), ("pbsnodes", "-a")], WRITTEN[dialect], strict=True))

    def ask(argv):
        return Done(0, answers[tuple(argv)].encode(), b"") if tuple(argv) in answers else Site(dialect)(argv)

    work, gpu = INVENTORIES["pbs"]().partitions(ask)
    assert (work.name, work.state, work.max_time, work.is_default) == ("work", "up", 7200, True)
    assert (gpu.state, gpu.max_time, gpu.is_default) == ("down", math.inf, False)
    assert [(node.name, node.is_up, node.gpus) for node in work.nodes] == [("n1", True, 0), ("n2", False, 0)]
    assert work.nodes[0].is_full
    assert work.nodes[1].state.endswith(": fan")
    assert [(node.name, node.is_full, node.gpus) for node in gpu.nodes] == [("g1", False, 2)]


def test_a_silent_server():
    site = Site("torque")
    site.is_away = True
    with pytest.raises(SiteError, match="Connection refused"):
        INVENTORIES["pbs"]().partitions(site)


@pytest.mark.parametrize(
    ("dialect", "resources"),
    [("torque", "nodes=g1:gpus=2"), ("site wrapper", "nodes=g1:gpus=2"), ("openpbs", "select=1:vnode=g1:ngpus=2")],
)
def test_submission(dialect, resources):
    words = INVENTORIES["pbs"]().submission(Site(dialect), JobSpec("s", "o", "e", "gpu", "g1", gpus=2, time=90))
    assert " ".join(words) == f"qsub -V -q gpu -l {resources},walltime=00:01:30 -o o -e e s"


def test_on_slurms_wrapper(guide):
    guide.site(scheduler="pbs")
    first, second = guide.remote.sh("sinfo -hN -p short -o %N").split()
    found = as_named(
        guide,
        f"""
        - {{name: passed queue, partition: {{name: gpu, state: up, gres: "gpu:4"}}}}
        - name: passed gpus
          job: {{script: echo $A $SLURM_GPUS_ON_NODE, partition: gpu, gpus: 2, time: 2m}}
          environment: {{A: b}}
        - name: failed sweep
          job: {{script: test $SLURMD_NODENAME = {first}, partition: short, nodes: each}}
        """,
    )
    assert found["gpus"].output == "b 2"
    assert f"1 of 2 nodes passed. Failed: {second}." in found["sweep"].message
