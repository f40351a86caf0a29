import json
import os
import signal
import time

import pytest

from guidecheck.results import Status
from guidecheck.runner.actions import Outcome
from guidecheck.runner.tasks.nodes import combine_nodes

from support.checks import as_named, play
from support.harness import Guide
from support.openpbs import StandIn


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
    tasks = """
        - {name: unchecked large, job: {script: ls, partition: gpu, gpus: 2, nodes: each}}
        - {name: passed all, job: {script: 'test $SLURM_JOB_GPUS = 0,1,2,3', partition: gpu, gpus: all, nodes: each}}
    """
    found = as_named(guide, tasks)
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


def statuses(result):
    return {name: node["status"] for name, node in result["details"]["nodes"].items()}


def test_what_the_jobs_are_given_and_where_they_ran(guide):
    guide.write("checks/parts/say.sh", "#!/bin/sh\necho made\n").chmod(0o755)
    guide.write("checks/100% data", "\0\\n")
    found = as_named(
        guide,
        """
        - name: passed once
          job: {files: [parts, 100% data], build: parts/say.sh >>log, script: 'wc -c <100*; cat log', nodes: 2}
          register: out
          failed_when: out.stdout_lines != ['3', 'made']
        - {name: failed missing, job: {files: [gone.c], script: ls, nodes: each}}
        - {name: failed build, job: {build: "false | cat\\ntrue", script: ls, nodes: each}}
        - {name: failed hidden, job: {build: ":", script: "true\\nfalse\\ntrue", nodes: each}}
        - name: passed python
          job:
            nodes: each
            script: |
              #!/usr/bin/python3
              #SBATCH -J own
              import os
              assert os.getenv("SLURM_JOB_NAME") == "own"
        - {name: error elsewhere, job: {script: ls, nodes: each, args: --nodelist=node01}}
        - {name: failed late, job: {script: 'test $SLURMD_NODENAME = node01 || sleep 99', nodes: each}, timeout: 5s}
        - {name: error reservation, job: {script: ls, nodes: each, args: --reservation=none}}
        """,
    )
    assert "gone.c" in found["missing"].message
    assert (found["build"].jobs, "`build` exited" in found["build"].message) == ((), True)
    assert "node[01-02] (such as node01): Job" in found["hidden"].message
    assert "line 2 of its script, `false`" in found["hidden"].message
    assert statuses(vars(found["elsewhere"])) == {"node01": "passed", "node02": "error"}
    assert "ran on node01 instead" in found["elsewhere"].message
    assert "Failed: node02.\nnode02: Job" in found["late"].message
    assert "does not exist" in found["reservation"].message


def test_pairs_in_a_reservation(tmp_path, own_cluster):
    remote = own_cluster(partitions={"all": {"nodes": 8}})
    remote.sh(
        "scontrol create reservation reservationname=r starttime=now duration=9 users=$USER nodes=node[01-07]\n"
        "until [ $(sinfo -hNt reserved | wc -l) = 7 ]; do sleep 0.1; done"
    )
    guide = Guide(tmp_path, remote)
    guide.site(submit={"reservation": "r"})
    found = as_named(
        guide,
        """
        - {name: passed up, partition: {name: all, min_nodes: 8}}
        - name: failed pairs
          job:
            nodes: pairs
            script: |
              case $(scontrol show hostnames) in *node02*) exit 3 ;; *node03*) echo 40 ;; *) echo 100 ;; esac
          metric: {name: speed, peers: 10%}
        """,
    )["pairs"]
    assert found.message.startswith("5 of 8 nodes passed. Failed: node[02-03]. Not checked: node08.\n"), found.message
    assert "speed is 40, over 10% below the median of its peers, 100." in found.message
    assert "outside the reservation r" in found.message
    assert len(found.jobs) == 8


def test_verdicts_outlive_a_kill_and_a_drain(tmp_path, own_cluster):
    remote = own_cluster(partitions={"all": {"nodes": 3}})
    guide = Guide(tmp_path, remote)
    guide.site(run=[])
    script = "case $SLURMD_NODENAME in *1) exit 3 ;; *3) test -e /scratch/$USER/go || sleep 99 ;; esac"
    guide.write("checks/site.yml", play(f"- job: {{nodes: each, script: '{script}'}}"))

    def recorded():
        records = [json.loads(path.read_text()) for path in guide.root.glob(".guidecheck/results/[!.]*.json")]
        return [(record["interrupted"], statuses(each)) for record in records for each in record["results"]]

    so_far = [(True, {"node01": "failed", "node02": "passed", "node03": "unchecked"})]
    with guide.start() as process:
        while recorded() != so_far and process.poll() is None:
            time.sleep(0.1)
        os.killpg(process.pid, signal.SIGKILL)
    assert recorded() == so_far
    remote.sh(
        "scancel --me; touch /scratch/$USER/go; scontrol update nodename=node01 state=drain reason=fan\n"
        'while [ -n "$(squeue -h)" ]; do sleep 0.1; done'
    )
    run = guide.pytest("--lf", "-n1")
    [result] = run.results
    assert statuses(result) == {"node01": "failed", "node02": "passed", "node03": "passed"}, run.output
    assert (run.returncode, [job["node"] for job in result["jobs"]]) == (1, ["node03"])
    assert "Not checked again (drained: fan)" in run.output
    run = guide.pytest("--site-nodes=node[02,99]")
    assert (run.statuses, run.results[0]["reason"], run.returncode) == (["passed"], "narrowed", 1)
    assert "--site-nodes names node99" in run.output
    assert "checks/site.yml::demo::job" in (guide.root / ".pytest_cache/v/cache/lastfailed").read_text()


@pytest.mark.cluster
def test_on_pbs_a_node_is_known_by_its_host(tmp_path):
    """The stand-in runs every job on `head`, which is the host of all nodes but the last."""
    pbs, guide = StandIn(tmp_path / "pbs"), Guide(tmp_path / "project")
    site = json.loads((pbs.folder / "site.json").read_text())
    hosts = {"v1": "head.example.org", "v2": "head", "v3": "other"}
    size = "     state = free\n     resources_available.ncpus = 4\n     resources_available.mem = 8gb\n"
    site["answers"]["pbsnodes -a"] = "".join(f"{name}\n     Mom = {host}\n{size}\n" for name, host in hosts.items())
    (pbs.folder / "site.json").write_text(json.dumps(site))
    guide.site(setup=pbs.setup)
    task = "- {name: error swept, job: {script: 'true', nodes: each}}"
    found = as_named(guide, task)["swept"]
    assert statuses(vars(found)) == {"v1": "passed", "v2": "passed", "v3": "error"}, found.message


def test_pairs_on_grid_engine(grid_engine_guide):
    found = as_named(
        grid_engine_guide,
        """
        - {name: passed pair, job: {script: 'test $NHOSTS = 2', partition: short, nodes: pairs}}
        - {name: error alone, job: {script: 'true', partition: gpu, nodes: pairs}}
        """,
    )
    assert (found["pair"].message, len(found["pair"].jobs)) == ("2 of 2 nodes passed.", 1)
    assert "no partner" in found["alone"].message
