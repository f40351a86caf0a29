"""Tests what lint says of a module hierarchy and of a default partition, from a snapshot and against its twin."""

import json

import pytest
from typer.testing import CliRunner

from guidecheck.cli import app
from guidecheck.cli.lint import findings

from support.harness import block

SNAPSHOT = {
    "format": 1,
    "target": "live",
    "scheduler": "slurm",
    "module_system": "lmod",
    "partitions": {"cpu": {"default": True}},
    "nodes": [{"partitions": ["cpu"], "count": 1, "cpus": 4, "memory": 4000}],
    "default_modules": ["gcc/12"],
    "aliases": {},
    "modules": {
        "gcc/10": {},
        "gcc/12": {"default": True},
        "editor/1": {},
        "bundle/1": {"loads": ["gcc/10", "mpi/4"]},
        "fft/3": {"requires": [["gcc/12"]]},
        "mpi/4": {"requires": [["gcc/10"]]},
        "solver/2": {"requires": [["gcc/10", "mpi/4"]]},
    },
}

# The blocks of each page, and the severity of lint's one finding.
PAGES = {
    "bare": (["module load solver/2"], "error"),
    "half": (["module load gcc/10 solver"], "error"),
    "late": (["module load mpi/4 gcc/10"], "error"),
    "replaced": (["module load gcc/10\nmodule load fft/3"], "error"),
    "purged": (["module purge\nmodule load fft/3"], "warning"),
    "other": (["module load editor\nmodule load mpi/4"], "warning"),
    "whole": (["module load gcc/10 mpi/4 solver/2"], None),
    "earlier": (["module load gcc/10", "module load mpi"], None),
    "login": (["module load fft"], None),
    "afresh": (["module load gcc/10", "module load fft/3"], None),
    "bundled": (["module load bundle\nmodule load solver/2"], None),
    "allowed": (["module load editor\nmodule try-load solver/2"], None),
}


def linted(guide, monkeypatch, **keys):
    guide.write("checks/snapshots/demo.json", json.dumps(SNAPSHOT | keys))
    monkeypatch.chdir(guide.root)
    return json.loads(CliRunner().invoke(app, ["lint", "site_docs", "--site", "demo", "--format", "json"]).stdout)


@pytest.mark.cluster
def test_lint_and_a_twin_agree_on_what_is_visible(local_guide, monkeypatch):
    local_guide.site(connect="rehearsal", run=[], probe=["*.md"], rehearsal={})
    for name, (texts, _) in PAGES.items():
        local_guide.page(*map(block, texts), name=f"{name}.md")
    found = linted(local_guide, monkeypatch)
    wanted = {f"site_docs/{name}.md": severity for name, (_, severity) in PAGES.items() if severity}
    assert sorted((each["path"], each["severity"]) for each in found) == sorted(wanted.items())
    assert found[0]["message"] == "solver/2 is not visible yet: load gcc/10 mpi/4 first."
    results = local_guide.pytest().results
    failed = [(each["id"].partition("::")[0], each["line"]) for each in results if each["status"] != "passed"]
    assert sorted(failed) == sorted((each["path"], each["line"]) for each in found)


@pytest.mark.parametrize(
    ("text", "severities"),
    [
        ("module use /site/more\nml solver/2", ["warning"]),
        ("ml $TOOLS\nml mpi/4", ["warning"]),
        ("ml gc mpi", ["error"]),
    ],
)
def test_what_a_snapshot_cannot_follow_may_make_a_module_visible(local_guide, monkeypatch, text, severities):
    local_guide.page(block(text))
    assert [each["severity"] for each in linted(local_guide, monkeypatch)] == severities


@pytest.mark.parametrize(
    ("text", "keys", "count"),
    [
        ("salloc -t 5", {}, 1),
        ("salloc -t 5", {"submit_plugin": True}, 0),
        ("salloc -t 5 -p cpu\nsalloc -t 5 -p <partition>", {}, 0),
        ("#SBATCH -t 5", {}, 0),
        ("#!/bin/bash\n#PBS -l walltime=5:00\nls", {"scheduler": "pbs"}, 0),
    ],
)
def test_a_request_needs_a_partition_where_none_is_the_default(local_guide, monkeypatch, text, keys, count):
    local_guide.page(block(text))
    found = linted(local_guide, monkeypatch, partitions={"cpu": {}}, **keys)
    assert [(each["rule"], each["severity"]) for each in found] == [("unknown-partition", "warning")] * count


def test_the_snapshot_is_read_once(local_guide, monkeypatch):
    read, calls = findings.snapshot_of, []
    monkeypatch.setattr(findings, "snapshot_of", lambda *given: calls.append(given) or read(*given))
    local_guide.page(block("module load nope"))
    assert (len(linted(local_guide, monkeypatch)), len(calls)) == (1, 1)
