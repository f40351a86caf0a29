"""The wheel holds all that a run needs, and a run needs no extra."""

import importlib.util
import os
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

from support.harness import block

pytestmark = pytest.mark.heavy
ROOT = Path(__file__).parent.parent
EXTRAS = ("apprise", "bs4", "docutils", "hypothesis", "jsonschema", "markdown", "material", "mkdocs", "torch", "yaml")
CONFTEST = """
import guidecheck

def pytest_report_header():
    return f"from {guidecheck.__file__}"
"""


@pytest.fixture(scope="module")
def unpacked(tmp_path_factory):
    folder = tmp_path_factory.mktemp("wheel")
    quick = ["--no-build-isolation"] if importlib.util.find_spec("hatchling") else []
    command = [sys.executable, "-m", "pip", "wheel", "--disable-pip-version-check", "--no-deps", *quick]
    subprocess.run([*command, "--wheel-dir", folder, ROOT], check=True, timeout=300)
    with zipfile.ZipFile(next(folder.glob("*.whl"))) as wheel:
        wheel.extractall(folder / "installed")
    return folder / "installed"


def data_files(top):
    files = (path for path in (top / "guidecheck").rglob("*") if path.is_file())
    return {str(path.relative_to(top)) for path in files if path.suffix != ".py" and "__pycache__" not in path.parts}


def test_the_wheel_holds_every_file_that_is_not_python(unpacked):
    assert data_files(unpacked) == data_files(ROOT / "src") >= {"guidecheck/shell/relay.sh", "guidecheck/py.typed"}


def test_the_wheel_runs_a_job_and_lints_without_the_extras(unpacked, guide, monkeypatch):
    for name in EXTRAS:
        guide.write(f".absent/{name}.py", f"raise ModuleNotFoundError('No module named {name}', name='{name}')")
    monkeypatch.setenv("PYTHONPATH", os.pathsep.join([str(unpacked), str(guide.root / ".absent")]))
    guide.write("conftest.py", CONFTEST)
    guide.page(block("#!/bin/bash\necho $((6 * 7))", title="job.sh"), block("sbatch job.sh", note="expect=42"))

    run = guide.pytest()
    assert (run.returncode, run.statuses) == (0, ["passed", "passed"]), run.output
    assert f"from {unpacked}/guidecheck" in run.output
    assert [job["state"] for job in run.results[1]["jobs"]] == ["COMPLETED"]
    assert guide.cli("lint", "site_docs").stdout == "0 errors and 0 warnings in 1 page\n"
