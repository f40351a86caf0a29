"""The row on a page's fixed cost, against the baseline's."""

from functools import partial

from bench_cluster import cluster_project
from bench_tools import Bench, baseline, pytest_command, run, transcript

from guidecheck.rehearsal import Cluster
from guidecheck.sites import Rehearsal

_MORE = 40


def page(bench: Bench) -> bool:
    """A page has one step. The time of a run with one page is taken off, and with it the start and the login."""
    with Cluster("bench", Rehearsal(modules={"tool/1.0": {}})) as cluster:
        command = [*pytest_command(), "--site", "demo", f"--ssh-config={cluster.ssh_config}"]
        runs = []
        for side, words in enumerate(((), baseline())):
            for count in (1, 1 + _MORE):
                files = {f"site_docs/{number}.md": transcript(1) for number in range(count)}
                root = cluster_project(bench, cluster, f"{side}-{count}", files, run=["*.md"])
                runs.append(partial(run, [*words, *command], root, f" {count} passed in "))
        costs = bench.best(*runs)
    ours, theirs = ((many.seconds - one.seconds) / _MORE for one, many in (costs[:2], costs[2:]))
    ratio = ours / theirs
    print(f"  a page: {ours * 1000:.0f} ms, {ratio:.2f} times the baseline's {theirs * 1000:.0f} ms (at most 0.5)")
    return ratio <= 0.5
