from guidecheck.results import Status
from guidecheck.runner.actions import Outcome
from guidecheck.runner.tasks.nodes import combine_nodes

from support.checks import as_named
from support.harness import Guide


def test_eight_nodes(tmp_path, own_cluster):
    remote = own_cluster(partitions={"all": {"nodes": 8, "cpus": 2}})
    guide = Guide(tmp_path, remote)
    guide.site(limits={"jobs": 2, "queue_wait": "4s"})
    nodes = remote.sh("sinfo -hN -o %N").split()
    bad, drained, full, mixed = nodes[2:6]
    remote.sh(f"scontrol update nodename={drained} state=drain reason=fan")
    remote.sh(f"sbatch -w {full} --exclusive --wrap 'sleep 99'; sbatch -w {mixed} --wrap 'sleep 99'")
    remote.sh("until [ $(squeue -ht R | wc -l) = 2 ]; do sleep 0.1; done")
    found = as_named(
        guide,
        f"""
        - name: failed sweep
          job:
            nodes: each
            args: --exclusive
            script: |
              squeue -h -n guidecheck -t PD,R | wc -l
              test $SLURMD_NODENAME != {bad}
          metric: {{name: at_once, max: 2}}
        """,
    )["sweep"]
    verdicts = {name: node["status"] for name, node in found.details["nodes"].items()}
    unseen = dict.fromkeys([drained, full, mixed], "unchecked")
    assert verdicts == dict.fromkeys(nodes, "passed") | {bad: "failed"} | unseen, found.message
    assert f"Failed: {bad}. Not checked: node[04-06]." in found.message
    assert "fan" in found.message
    assert len(found.metrics) == 4
    assert min(found.metrics.values()) >= 1
    assert remote.sh("squeue -h -t PD,R -o %j").split() == ["wrap", "wrap"]


def timed(speed, device="A100"):
    return Outcome(metrics={"matmul_gflops": speed}, details={"devices": [device]})


def test_a_slow_node_is_pointed_out_among_its_own_kind():
    outcome = combine_nodes({"a": timed(100), "b": timed(98), "c": timed(40), "d": timed(30, "T4")})
    assert not outcome.failure
    assert outcome.remark.startswith("4 of 4 nodes passed. Slow: c.\n")


def test_no_answer_is_no_pass():
    down, hung = Outcome("down", unseen=Status.UNCHECKED), Outcome("hung", unseen=Status.ERROR)
    assert combine_nodes({"a": Outcome(), "b": down}).remark.startswith("1 of 2 nodes passed. Not checked: b.")
    assert combine_nodes({"a": down}).unseen is Status.ERROR
    assert combine_nodes({"a": Outcome(), "b": hung}).unseen is Status.ERROR
    assert combine_nodes({"a": Outcome("wrong"), "b": hung}).unseen is None


def test_words_in_a_reason_decide_nothing():
    assert (
        combine_nodes({"a": Outcome("drained: dry-run of an upgrade", unseen=Status.UNCHECKED)}).unseen is Status.ERROR
    )


def test_a_sweep_that_is_too_large_is_unchecked(guide):
    guide.site(limits={"gpus": 1})
    found = as_named(guide, "- {name: unchecked large, job: {script: ls, partition: gpu, gpus: 2, nodes: each}}")
    assert "`limits.gpus`" in found["large"].message


def test_a_list_of_partitions_is_taken_whole(tmp_path, own_cluster):
    found = as_named(
        Guide(tmp_path, own_cluster(partitions={"a": {"nodes": 1}, "b": {"nodes": 1}})),
        """
        - {name: failed second, job: {script: test $SLURM_JOB_PARTITION = a, partition: "a,b", nodes: each}}
        - {name: failed misspelt, job: {script: ls, partition: "a,c"}}
        """,
    )
    assert found["second"].message.startswith("1 of 2 nodes passed. Failed: node02.")
    assert found["misspelt"].message.startswith("There is no partition c.")
