"""Measure guidecheck and its peers in one run. Exit status: 1 if a row misses its target, 2 if one cannot be taken."""

import argparse
import os
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

import bench_changed
import bench_cluster
import bench_history
import bench_infer
import bench_lint
import bench_local
import bench_page
import bench_sweep
import bench_twin
from bench_tools import Bench, Unmeasured

from guidecheck.errors import GuidecheckError

#: Each prints its figures, and says whether they reach the target.
ROWS: dict[str, Callable[[Bench], bool]] = {
    "steps": bench_local.steps,
    "tasks": bench_local.tasks,
    "ssh": bench_cluster.ssh,
    "page": bench_page.page,
    "jobs": bench_cluster.jobs,
    "sweep": bench_sweep.sweep,
    "nodes": bench_sweep.nodes,
    "confine": bench_cluster.confine,
    "probes": bench_cluster.probes,
    "twin": bench_twin.twin,
    "idle": bench_local.idle,
    "growth": bench_local.growth,
    "lint": bench_lint.lint_row,
    "changed": bench_changed.changed,
    "infer": bench_infer.infer,
    "history": bench_history.history,
}


def main() -> int:
    parser = argparse.ArgumentParser(prog="scripts/bench", description=__doc__)
    parser.add_argument("rows", nargs="*", metavar="ROW", help=f"{', '.join(ROWS)} (default: all)")
    parser.add_argument("--rounds", type=int, default=3, help="how often each is run; the best counts (default: 3)")
    parser.add_argument(
        "--pages", type=Path, metavar="FOLDER", help="for lint and infer: pages in place of generated ones"
    )
    options = parser.parse_args()
    if unknown := [name for name in options.rows if name not in ROWS]:
        parser.error(f"there is no row {unknown[0]!r}. Choose from {', '.join(ROWS)}.")
    if options.rounds < 1:
        parser.error("--rounds must be 1 or more.")
    status = 0
    for name in options.rows or ROWS:
        print(name, flush=True)
        with tempfile.TemporaryDirectory(prefix="guidecheck-bench-") as scratch:
            try:
                is_met = ROWS[name](Bench(Path(scratch), options.rounds, options.pages))
            except (Unmeasured, GuidecheckError) as error:
                print(f"  NOT MEASURED: {error}", flush=True)
                status = 2
                continue
        print(f"  {'met' if is_met else 'MISSED'}; load {os.getloadavg()[0]:.1f} on {os.cpu_count()} cores", flush=True)
        status = max(status, int(not is_met))
    return status


if __name__ == "__main__":
    sys.exit(main())
