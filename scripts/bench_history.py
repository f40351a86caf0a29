"""The time to build the guide from a year of nights, against the time from one night."""

import json
import os
import random
import resource
import subprocess
import sys
import tempfile
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Any

from bench_tools import Bench, Unmeasured

from guidecheck.pages import read_page
from guidecheck.plan import plan_page
from guidecheck.sites import Project

PAGES, STEPS, NIGHTS = 100, 10, 365


def make_project(root: Path) -> list[dict[str, Any]]:
    """Gives one night's results."""
    for folder in ("checks/sites", "site_docs", "year", "night"):
        (root / folder).mkdir(parents=True)
    (root / "checks/sites/demo.yml").write_text('connect: local://\nrun: ["*.md"]\n')
    (root / "mkdocs.yml").write_text("site_name: Bench\ndocs_dir: site_docs\ntheme: material\nplugins: [guidecheck]\n")
    site, results = Project(root).site("demo"), []
    for number in range(PAGES):
        path = f"site_docs/{number}.md"
        (root / path).write_text("".join(f"## Part {n}\n\n```bash\necho {number} {n}\n```\n\n" for n in range(STEPS)))
        for step in plan_page(read_page(root / path), site).steps:
            place = {"id": f"{path}::demo::{step.name}", "site": "demo", "path": path, "line": step.block.line}
            results.append({**place, "target": "live", "kind": "step", "digest": step.digest, "output": "words\n" * 40})
    return results


def write_night(folder: Path, results: list[dict[str, Any]], age: int) -> None:
    """One result in 500 fails, and one in 25 has a figure."""
    dice, date = random.Random(age), datetime.now(UTC) - timedelta(days=age)
    results = [
        {
            **result,
            "status": "failed" if dice.random() < 0.002 else "passed",
            "metrics": {} if place % 25 else {"speed": dice.gauss(790, 20)},
        }
        for place, result in enumerate(results)
    ]
    record = {"format": 1, "started": f"{date:%Y-%m-%dT%H:%M:%SZ}", "whole": True, "results": results}
    (folder / f"{age}.json").write_text(json.dumps(record))


def build(root: Path, records: str) -> float:
    """Seconds of processor time."""
    before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
    environment = {**os.environ, "GUIDECHECK_RESULTS": str(root / records)}
    done = subprocess.run([sys.executable, "-m", "mkdocs", "build"], cwd=root, env=environment, capture_output=True)
    if done.returncode or json.loads((root / "site/status/demo.json").read_text())["state"] == "never":
        raise Unmeasured(f"The guide was not built from the records.\n{done.stderr.decode()}")
    return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before


def history(bench: Bench) -> bool:
    with tempfile.TemporaryDirectory() as scratch:
        root = Path(scratch)
        results = make_project(root)
        for age in range(NIGHTS):
            write_night(root / "year", results, age)
        cold = one = year = 0.0
        for _ in range(bench.rounds):
            (root / "year/.index").unlink(missing_ok=True)
            cold += build(root, "year") / bench.rounds
            # As each morning: the newest record is not in the index yet.
            for folder in ("night", "year"):
                write_night(root / folder, results, 0)
            one += build(root, "night") / bench.rounds
            year += build(root, "year") / bench.rounds
    print(
        f"  {NIGHTS} nights of {len(results)} results: the guide takes {year / one:.2f} times one night's (at most 2)"
    )
    print(f"  The first build, which makes the index, takes {cold / one:.2f} times one night's ({one:.1f} s)")
    return max(year, cold) <= 2 * one
