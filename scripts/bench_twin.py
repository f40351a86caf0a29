"""The row on a twin's start, against the baseline's. Run as a program, this file times one start in its folder."""

import json
import subprocess
import sys
import time
from pathlib import Path

from bench_tools import Bench, Unmeasured, baseline

from guidecheck.rehearsal import Cluster
from guidecheck.sites import Project

_MODULES = 10_000
#: The first commands of a reader, each with a module that it must name. The last is visible only under a toolchain.
_FIRST = {
    "module load gcc/12 openmpi/4 tool2 && module -t list": "tool0/2.0",
    "module -t avail": "tool2497/3.0",
    "module -t spider": "tool2498/3.0",
}


def twin(bench: Bench) -> bool:
    files = {"checks/snapshots/demo.json": json.dumps(snapshot(_MODULES))}
    root = bench.project("twin", files, connect="rehearsal", workspace="~/guidecheck")
    rounds = [[_timed(words, root) for words in ((), baseline())] for _ in range(bench.rounds)]
    ours, theirs = ({key: min(each[key] for each in side) for key in side[0]} for side in zip(*rounds, strict=True))
    ratios = {key: ours[key] / theirs[key] for key in ours}
    for key, target in {"ready": " (at most 0.2)", "load, avail and spider": " (at most 1.2)", "stopped": ""}.items():
        print(f"  {key}: {ours[key]:.2f} s, {ratios[key]:.2f} times the baseline's {theirs[key]:.2f} s{target}")
    return ratios["ready"] <= 0.2 and ratios["load, avail and spider"] <= 1.2


def _timed(words: tuple[str, ...], root: Path) -> dict[str, float]:
    done = subprocess.run([*words, sys.executable, __file__], cwd=root, capture_output=True, text=True)
    if done.returncode:
        raise Unmeasured(f"The twin did not work:\n{done.stderr[-2000:]}")
    return dict(json.loads(done.stdout))


def _start() -> dict[str, float]:
    began = time.perf_counter()
    with Cluster.of(Project(Path.cwd()).site("demo")) as cluster:
        ready = time.perf_counter()
        for command, module in _FIRST.items():
            login = ["ssh", "-F", str(cluster.ssh_config), cluster.host, f"bash -lc '{command}' 2>&1"]
            if module not in (said := subprocess.run(login, capture_output=True, text=True).stdout).split():
                sys.exit(f"`{command}` does not name {module}:\n{said}")
        answered = time.perf_counter()
    stopped = time.perf_counter()
    return {"ready": ready - began, "load, avail and spider": answered - ready, "stopped": stopped - answered}


def snapshot(count: int) -> dict[str, object]:
    """Returns a site with four versions of each package. A third are built with each of three toolchains."""
    chains = [[f"gcc/{version}", "openmpi/4"] for version in (11, 12, 13)]
    modules: dict[str, object] = {chain[0]: {"family": "compiler"} for chain in chains}
    modules["openmpi/4"] = {"requires": [chain[:1] for chain in chains]}
    for number in range(count - len(modules)):
        package, version = divmod(number, 4)
        modules[f"tool{package}/{version}.0"] = {
            "requires": chains if package % 3 == 2 else [[]],
            "default": version == 2,
            "loads": [f"tool{package - 1}/{version}.0"] if package % 3 else [],
        }
    return {
        "format": 1,
        "target": "live",
        "scheduler": "slurm",
        "module_system": "lmod",
        "partitions": {"batch": {"default": True}},
        "nodes": [{"partitions": ["batch"], "count": 1000, "cpus": 128, "memory": 256_000}],
        "default_modules": [],
        "aliases": {},
        "modules": modules,
    }


if __name__ == "__main__":
    print(json.dumps(_start()))
