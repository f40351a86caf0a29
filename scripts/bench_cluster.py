"""The rows that need the rehearsal. It is started beforehand, and both sides reach it over ssh."""

import re
import shutil
import subprocess
import tempfile
import time
from collections import Counter
from contextlib import closing
from functools import partial
from pathlib import Path

import testinfra
from bench_tools import Bench, Cost, Unmeasured, peers, pytest, run, transcript

from guidecheck.pages import read_page
from guidecheck.plan import plan_page
from guidecheck.rehearsal import Cluster
from guidecheck.results import Status
from guidecheck.runner import Access, PageRun, Run
from guidecheck.shell import logged_in
from guidecheck.sites import Project, Rehearsal

_AT_ONCE = 4
_REQUESTS = {
    "jobs": r"JOB_INFO\w*|JOB_USER_INFO|JOB_STATE",
    "nodes": r"NODE_INFO\w*",
    "dry": "JOB_WILL_RUN",
    "submitted": "SUBMIT_BATCH_JOB",
}

_REFRAME_SITE = """
partition = dict(name="batch", scheduler="squeue", launcher="local", environs=["builtin"], max_jobs={})
site_configuration = dict(systems=[dict(name="demo", hostnames=[".*"], partitions=[partition])])
"""
_REFRAME_TESTS = """
import reframe as rfm
import reframe.utility.sanity as sn

@rfm.simple_test
class Job(rfm.RunOnlyRegressionTest):
    number = parameter(range(20))
    valid_systems = valid_prog_environs = ["*"]
    executable = "echo done"
    time_limit = "1m"

    @sanity_function
    def has_run(self):
        return sn.assert_found("done", self.stdout)
"""
_JOB_PAGE = """```bash title="job.sh"
#!/bin/bash
#SBATCH --time=1
echo done
```

<!-- guidecheck: expect=done -->
```bash
sbatch job.sh
```
"""


def cluster_project(bench: Bench, cluster: Cluster, name: str, files: dict[str, str], **site: object) -> Path:
    return bench.project(name, files, connect=f"ssh://{cluster.host}", workspace="~/guidecheck", **site)


def _ssh(cluster: Cluster, command: str) -> list[str]:
    return ["ssh", "-F", str(cluster.ssh_config), cluster.host, command]


def ssh(bench: Bench) -> bool:
    """A step is timed twice: with no pytest in its time, and as a pytest item with its record."""
    with Cluster("bench", Rehearsal()) as cluster:
        host = testinfra.get_host(f"ssh://{cluster.host}", ssh_config=str(cluster.ssh_config))

        def command() -> Cost:
            start = time.perf_counter()
            if any(host.run(f"echo {number}").stdout != f"{number}\n" for number in range(5)):
                raise Unmeasured("testinfra did not give a command's output.")
            return Cost((time.perf_counter() - start) / 5, 0)

        def page(count: int) -> Path:
            return cluster_project(bench, cluster, str(count), {"site_docs/page.md": transcript(count)}, run=["*.md"])

        items = [partial(pytest, page(count), count, f"--ssh-config={cluster.ssh_config}") for count in (20, 2020)]
        step, theirs, few, many = bench.best(partial(_step, page(500), cluster), command, *items)
    ratio, item = theirs.seconds / step.seconds, (many.seconds - few.seconds) / 2000
    print(f"  a step: {step.seconds * 1000:.1f} ms, {ratio:.0f} times faster than testinfra's", end=" ")
    print(f"{theirs.seconds * 1000:.0f} ms (at least 50)")
    print(f"  as a pytest item, from reading to the record: {item * 1000:.1f} ms,", end=" ")
    print(f"{theirs.seconds / item:.0f} times faster (at least 60)")
    return ratio >= 50 and theirs.seconds / item >= 60


def _step(root: Path, cluster: Cluster) -> Cost:
    """The mean of a page's steps but the first, which logs in. Each is guarded, run and compared."""
    site = Project(root).site("demo")
    plan = plan_page(read_page(root / "site_docs/page.md"), site)
    with tempfile.TemporaryDirectory() as scratch, logged_in(cluster.route) as route:
        page = PageRun(Access(Run(Run.new_id(), root, Path(scratch)), site, route), plan, "page.md")
        with closing(page):
            page.result(plan.steps[0].name)
            start = time.perf_counter()
            results = [page.result(step.name) for step in plan.steps[1:]]
            seconds = time.perf_counter() - start
    if any(result.status is not Status.PASSED for result in results):
        raise Unmeasured("A step did not pass.")
    return Cost(seconds / len(results), 0)


def reframe_on(cluster: Cluster, tests: str, at_once: int, options: str = "") -> list[str]:
    """Gives the command that runs these tests. ReFrame has to run on the login node, with the system's Python."""
    home = cluster.root / "home" / cluster.user
    (packages,) = peers().glob("lib/*/site-packages")
    shutil.copytree(packages, home / "peers", ignore=shutil.ignore_patterns("ansible*", "pip"))
    shutil.copy(peers() / "bin/reframe", home / "start_reframe")
    (home / "suite").mkdir()
    (home / "suite/settings.py").write_text(_REFRAME_SITE.format(at_once))
    (home / "suite/jobs.py").write_text(tests)
    start = "PYTHONPATH=peers python3 start_reframe -C suite/settings.py -c suite/jobs.py --nocolor"
    return _ssh(cluster, f"{start} {options} -r")


def jobs(bench: Bench) -> bool:
    with Cluster("bench", Rehearsal(partitions={"batch": {"nodes": _AT_ONCE}})) as cluster:
        reframe = reframe_on(cluster, _REFRAME_TESTS, _AT_ONCE)
        files = {f"site_docs/{number}.md": _JOB_PAGE for number in range(20)}
        root = cluster_project(bench, cluster, "jobs", files, run=["*.md"], limits={"jobs": _AT_ONCE})
        asked: dict[str, list[Counter[str]]] = {"guidecheck": [], "ReFrame": []}

        def counted(whose: str, work: partial[Cost]) -> Cost:
            before, cost = requests(cluster), work()
            asked[whose].append(requests(cluster) - before)
            return cost

        ours, theirs = bench.best(
            partial(
                counted, "guidecheck", partial(pytest, root, 40, f"--ssh-config={cluster.ssh_config}", f"-n{_AT_ONCE}")
            ),
            partial(counted, "ReFrame", partial(run, reframe, root, "Ran 20/20 test case(s)")),
        )
    ratio, queries = ours.seconds / theirs.seconds, []
    print(f"  20 jobs: {ours.seconds:.1f} s, {ratio:.2f} times ReFrame's {theirs.seconds:.1f} s (at most 0.8)")
    for whose, rounds in asked.items():
        fewest = min(rounds, key=lambda each: each["jobs"] + each["nodes"])
        if fewest["submitted"] != 20 or not fewest["jobs"]:
            raise Unmeasured(f"sdiag's counts cannot be right: {fewest}")
        queries.append(fewest["jobs"] + fewest["nodes"])
        print(f"  {whose}: {fewest['jobs']} queries of jobs, {fewest['nodes']} of nodes; {fewest['dry']} dry runs")
    return ratio <= 0.8 and queries[0] <= queries[1]


def confine(bench: Bench) -> bool:
    """The same pages with `confine` and without: short ones, where its fixed cost weighs most, and jobs."""
    kinds = {"20 steps": (transcript(20), 10, 20), "a job": (_JOB_PAGE, 5, 2)}
    ratios = []
    with Cluster("bench", Rehearsal(modules={"tool/1.0": {}})) as cluster:
        for name, (page, pages, steps) in kinds.items():
            files = {f"site_docs/{number}.md": page for number in range(pages)}
            roots = [
                cluster_project(bench, cluster, f"{pages}-{on}", files, run=["*.md"], confine=on)
                for on in (False, True)
            ]
            config = f"--ssh-config={cluster.ssh_config}"
            plain, confined = bench.best(*(partial(pytest, root, pages * steps, config) for root in roots))
            if any("unconfined" in record.read_text() for record in roots[1].glob(".guidecheck/results/*.json")):
                raise Unmeasured("This machine offers no confinement.")
            ratios.append(confined.seconds / plain.seconds)
            print(f"  {pages} pages of {name}: {confined.seconds:.2f} s, {ratios[-1]:.2f} times", end=" ")
            print(f"the {plain.seconds:.2f} s without (at most 1.1)")
    return max(ratios) <= 1.1


def requests(cluster: Cluster) -> Counter[str]:
    """As the controller counts them, whichever command asked."""
    said = subprocess.run(_ssh(cluster, "bash -lc sdiag"), capture_output=True, text=True)
    if said.returncode:
        raise Unmeasured(f"sdiag failed: {said.stderr}")
    return Counter(
        {
            kind: sum(map(int, re.findall(rf"REQUEST_(?:{names}) .*? count:(\d+)", said.stdout)))
            for kind, names in _REQUESTS.items()
        }
    )


def probes(bench: Bench) -> bool:
    with Cluster("bench", Rehearsal(modules={f"tool{number}/1.0": {} for number in range(100)})) as cluster:
        files = {
            f"site_docs/{n}.md": f"# Page {n}\n\n```bash\nmodule load tool{n % 100}/1.0\n```\n" for n in range(1000)
        }
        root = cluster_project(bench, cluster, "probes", files, probe=["*.md"])
        loop = "bash -lc 'for n in {0..99}; do (module load tool$n/1.0) || exit; done'"
        ours, theirs = bench.best(
            partial(pytest, root, 1000, f"--ssh-config={cluster.ssh_config}"), partial(run, _ssh(cluster, loop), root)
        )
    ratio = ours.seconds / theirs.seconds
    print(f"  1,000 pages: {ours.seconds:.1f} s, {ratio:.2f} times the loop's {theirs.seconds:.1f} s (under 1)")
    return ratio < 1
