"""The Action and the recipes. Their own commands are run, in a clone like the one that the service makes."""

import json
import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest
from ruamel.yaml import YAML

from support.harness import BIN, block
from support.repository import BAD, Repository

ROOT = Path(__file__).parents[2]
PATH = os.pathsep.join([str(BIN), str(ROOT / ".guidecheck/actionlint/bin"), os.environ["PATH"]])
OURS = "OWNER/guidecheck@main"


def load(name):
    return YAML(typ="safe").load(ROOT / name)


@pytest.fixture
def branches(tmp_path, monkeypatch):
    """A guide with an old fault. The branch `good` edits that page, and `bad` adds one that the snapshot refutes."""
    monkeypatch.chdir(tmp_path)
    repo = Repository(tmp_path / "origin")
    (repo.root / "checks/sites/demo.yml").rename(repo.root / "checks/sites/mycluster.yml")
    repo.snapshot("wavelib/5.4")
    (repo.root / "checks/snapshots/demo.json").rename(repo.root / "checks/snapshots/mycluster.json")
    repo.write("docs/old.md", BAD)
    monkeypatch.chdir(repo.root)
    repo.invoke("baseline", "--site=mycluster")
    repo.commit({"docs/untouched.md": BAD})
    repo.git("branch", "-M", "main")
    changes = {"good": {"docs/old.md": "More.\n\n" + BAD}, "bad": {"docs/new.md": block("module load wavelib/3.2")}}
    for name, files in changes.items():
        repo.git("checkout", "-qb", name, "main")
        repo.commit(files)
        repo.git("checkout", "-qb", f"merged-{name}", "main")
        repo.git("merge", "-q", "--no-ff", "--no-edit", name)
    return repo


def clone(repo, branch, depth):
    folder = repo.root.parent / branch
    repo.git("clone", "-q", f"--branch={branch}", *[f"--depth={depth}"] * bool(depth), repo.root.as_uri(), str(folder))
    return folder


def bash(script, folder, **variables):
    env = {**os.environ, "PATH": PATH, **variables}
    return subprocess.run(
        ["bash", "-eo", "pipefail", "-c", script], cwd=folder, env=env, text=True, capture_output=True
    )


def action(folder, **given):
    """Run the Action's last step. The installation before it needs the network, so this environment stands in."""
    definition = load("action.yml")
    inputs = {name: each["default"] for name, each in definition["inputs"].items()} | given
    step = definition["runs"]["steps"][-1]
    env = {name: inputs[re.fullmatch(r"\$\{\{ inputs\.(\S+) }}", text)[1]] for name, text in step["env"].items()}
    if not (link := folder.parent / "guidecheck").exists():
        link.symlink_to(BIN.parent)
    return bash(step["run"], folder, RUNNER_TEMP=str(folder.parent), **env)


def test_the_github_recipe_fails_only_for_a_new_fault(branches):
    checkout, ours = load("recipes/github-pull-request.yml")["jobs"]["lint"]["steps"]
    assert ours["uses"] == OURS
    good, bad = (clone(branches, f"merged-{name}", checkout["with"]["fetch-depth"]) for name in ("good", "bad"))
    done = action(good, **ours["with"])
    assert (done.returncode, "in 1 page; 1 unchanged" in done.stdout) == (0, True), done.stderr
    done = action(bad, **ours["with"], sarif="a b.sarif")
    assert done.returncode == 1
    assert done.stdout.startswith("::error file=docs/new.md,line=2,title=unknown-module::")
    assert len(json.loads((bad / "a b.sarif").read_text())["runs"][0]["results"]) == 1
    done = action(good, paths="docs/old.md\ndocs/untouched.md\n")
    assert (done.returncode, "1 error and 0 warnings in 2 pages" in done.stdout) == (1, True)
    assert action(good, changed="HEAD~5", sarif="a.sarif").returncode == 2


def test_the_gitlab_recipe_fails_only_for_a_new_fault(branches):
    job = load("recipes/gitlab-merge-request.yml")["guide"]
    install, *script = job["script"]
    assert install.startswith("pip install")
    base = branches.git("rev-parse", "main").strip()
    for name, status, paths in (("good", 0, []), ("bad", 1, ["docs/new.md"])):
        folder = clone(branches, name, int(job["variables"]["GIT_DEPTH"]))
        done = bash("\n".join(script), folder, CI_MERGE_REQUEST_DIFF_BASE_SHA=base)
        rows = json.loads((folder / job["artifacts"]["reports"]["codequality"]).read_text())
        assert (done.returncode, [row["location"]["path"] for row in rows]) == (status, paths), done.stderr


@pytest.mark.skipif(not shutil.which("actionlint", path=PATH), reason="actionlint is not installed; .ci/run does that")
def test_actionlint_accepts_the_workflows_and_the_action(repo):
    # As a local action, its inputs are checked against the recipe's. As a workflow, so are its steps and scripts.
    definition = load("action.yml")
    shutil.copy(ROOT / "action.yml", repo.root)
    recipes = sorted(ROOT.glob("recipes/github-*.yml"))
    assert len(recipes) >= 2
    for path in recipes:
        repo.write(f".github/workflows/{path.name}", path.read_text().replace(OURS, "./"))
    inputs = {name: each | {"type": "string"} for name, each in definition["inputs"].items()}
    jobs = {"action": {"runs-on": "ubuntu-latest", "steps": definition["runs"]["steps"]}}
    YAML().dump({"on": {"workflow_call": {"inputs": inputs}}, "jobs": jobs}, repo.root / ".github/workflows/steps.yml")
    repo.git("init", "-q")
    done = bash("actionlint", repo.root)
    assert (done.returncode, done.stdout + done.stderr) == (0, "")

    wrong = repo.root / ".github/workflows/github-pull-request.yml"
    wrong.write_text(wrong.read_text().replace("changed:", "chnaged:"))
    assert "chnaged" in bash("actionlint", repo.root).stdout
