"""The rows on sweeps: 64 rehearsal nodes against ReFrame's --distribute, and 10,000 nodes of a simulated Slurm."""

from collections import Counter
from functools import partial

from bench_cluster import cluster_project, reframe_on, requests
from bench_tools import Bench, Cost, Unmeasured, pytest_command, run

from guidecheck.rehearsal import Cluster
from guidecheck.sites import Rehearsal

_NODES, _FEW = 64, 8
_CHECKS = "- tasks:\n  - job: {script: echo done, nodes: each, time: 1m}\n"
_REFRAME_TEST = """
import reframe as rfm
import reframe.utility.sanity as sn

@rfm.simple_test
class Job(rfm.RunOnlyRegressionTest):
    valid_systems = valid_prog_environs = ["*"]
    executable = "echo done"
    time_limit = "1m"

    @sanity_function
    def has_run(self):
        return sn.assert_found("done", self.stdout)
"""
# A job is not run. It leaves at once what a good one would, and is listed as completed by the next three queries.
_SIMULATED = {
    "sinfo": r"""
[[ $* == *-N* ]] || exec echo 'batch*|up|infinite'
seq -f 'batch|n%05g|idle|(null)|64|256000|(null)|none' "$nodes"
""",
    "sbatch": r"""
for word; do
  [[ $word != --test-only ]] || exit 0
  [[ ! $word =~ ^--(nodelist|output|comment)=(.*) ]] || declare "${BASH_REMATCH[1]}=${BASH_REMATCH[2]}"
done
id=$((10#${nodelist#n})) folder=${output%/*}
echo done >"$output" && echo armed >"$folder/trace.$id" && printf '0\n\n%s\n' "$nodelist" >"$folder/facts"
echo 0 1 >"${folder%/*}/ended/${folder##*/}"
{ printf '%s\x1f' 1 "$id" "$id" COMPLETED None 0:01 "$nodelist" "$comment" && echo "$PWD"; } >>"$own/0"
echo "Submitted batch job $id"
""",
    "squeue": 'cd "$own" && touch 0 1 2 && cat 0 1 2 && mv 1 2 && mv 0 1 && echo >>asked\n',
    "scontrol": "",
    "scancel": "",
}


def sweep(bench: Bench) -> bool:
    with Cluster("bench", Rehearsal(partitions={"batch": {"nodes": _NODES}})) as cluster:
        reframe = reframe_on(cluster, _REFRAME_TEST, _NODES, "--distribute=avail")
        root = cluster_project(bench, cluster, "sweep", {"checks/sweep.yml": _CHECKS}, limits={"sweep": _NODES})
        ours = [*pytest_command(), "--site", "demo", f"--ssh-config={cluster.ssh_config}"]
        runs = {
            f"guidecheck, {_NODES} nodes": partial(run, ours, root, f"{_NODES} of {_NODES} nodes passed"),
            f"ReFrame, {_NODES} nodes": partial(run, reframe, root, f"Ran {_NODES}/{_NODES} test case(s)"),
            f"guidecheck, {_FEW} nodes": partial(
                run, [*ours, f"--site-nodes=node[01-{_FEW:02}]"], root, f"{_FEW} of {_FEW} nodes passed"
            ),
        }
        asked: dict[str, list[Counter[str]]] = {name: [] for name in runs}

        def counted(name: str) -> Cost:
            before, cost = requests(cluster), runs[name]()
            asked[name].append(requests(cluster) - before)
            return cost

        costs = bench.best(*(partial(counted, name) for name in runs))
    queries = []
    for (name, rounds), cost in zip(asked.items(), costs, strict=True):
        fewest = min(rounds, key=lambda each: each["jobs"] + each["nodes"])
        if fewest["submitted"] not in (_NODES, _FEW) or not fewest["jobs"]:
            raise Unmeasured(f"sdiag's counts cannot be right: {fewest}")
        queries.append(fewest["jobs"] + fewest["nodes"] + fewest["dry"])
        print(f"  {name}: {cost.seconds:.1f} s; {fewest['jobs']} queries of jobs,", end=" ")
        print(f"{fewest['nodes']} of nodes; {fewest['dry']} dry runs")
    ratio = costs[1].seconds / costs[0].seconds
    print(f"  {ratio:.1f} times as fast as ReFrame (at least 2)")
    print(f"  {queries[0]} queries for {_NODES} nodes, {queries[2]} for {_FEW} (at most 2 more, for the longer time)")
    return ratio >= 2 and queries[0] <= queries[2] + 2


def nodes(bench: Bench) -> bool:
    """All of guidecheck runs, on local://. The scheduler and its jobs are made up."""
    one, few, many = bench.best(*(partial(_simulated, bench, count) for count in (1, 1000, 10_000)))
    ratios = (
        (many.seconds - one.seconds) / (few.seconds - one.seconds),
        ((many.megabytes - one.megabytes) / (few.megabytes - one.megabytes)),
    )
    print(f"  from 1,000 nodes to 10,000: {ratios[0]:.1f} times the time, {ratios[1]:.1f} the memory (at most 13)")
    return max(ratios) <= 13


def _simulated(bench: Bench, count: int) -> Cost:
    own = bench.folder / f"slurm-{count}"
    (own / "bin").mkdir(parents=True, exist_ok=True)
    for name in ("0", "1", "2", "asked"):
        (own / name).write_text("")
    for name, text in _SIMULATED.items():
        (own / "bin" / name).write_text(f"#!/bin/bash\nown='{own}' nodes={count}\n{text}")
        (own / "bin" / name).chmod(0o755)
    site = {"setup": f"PATH='{own}/bin':$PATH", "scheduler": "slurm", "limits": {"sweep": 200}}
    root = bench.project(f"nodes-{count}", {"checks/sweep.yml": _CHECKS}, **site)
    cost = run([*pytest_command(), "--site", "demo", "--junitxml=junit.xml"], root, f"{count} of {count} nodes passed")
    queries = len((own / "asked").read_text())
    print(f"  {count:,} nodes: {cost.seconds:.1f} s, {cost.megabytes:.0f} MB, {queries} queries of jobs", flush=True)
    return cost
