"""The shipped pages, through the real command, on their rehearsals."""

import shutil
from pathlib import Path

import pytest

from guidecheck.sites import Project

from support.harness import Guide

pytestmark = pytest.mark.cluster

ROOT = Path(__file__).parents[1]


@pytest.fixture
def project(tmp_path):
    # Without checks/local.yml, which may point the site at the real cluster.
    for folder in ("checks/sites", "site_docs"):
        shutil.copytree(ROOT / folder, tmp_path / folder)
    assert "\nconnect: rehearsal\n" in (tmp_path / "checks/sites/turing.yml").read_text()
    return Guide(tmp_path)


def test_the_turing_page_works_from_login_to_scp(project):
    run = project.pytest(sites=("turing",))
    assert run.returncode == 0, run.output
    assert [(each["kind"], each["status"]) for each in run.results if each["status"] != "passed"] == [
        ("gpu", "unchecked")
    ]
    lines = (ROOT / "site_docs/turing/pytorch.md").read_text().splitlines()
    assert [lines[run.results[end]["line"]].split()[0] for end in (0, -1)] == ["ssh", "scp"]
    (job,) = (job for result in run.results for job in result["jobs"])
    assert job["state"] == "COMPLETED"
    assert "Using device: cpu\nLearned: y = 3.0x + 2.0\nJob finished" in job["log"]
    assert {result["target"] for result in run.results} == {"rehearsal"} and "REHEARSAL" in run.output


@pytest.mark.parametrize("site", ["noctua2", "sissa", "sulis", "ugent"])
def test_a_site_completes_a_pytorch_job(project, site):
    assert "\nconnect: rehearsal\n" in (project.root / f"checks/sites/{site}.yml").read_text()
    run = project.pytest(sites=(site,))
    assert run.returncode == 0, run.output
    assert "\nconfine: true\n" in (project.root / f"checks/sites/{site}.yml").read_text()
    assert "unconfined" not in str(run.results)
    steps = [result["status"] for result in run.results if result["kind"] == "step"]
    assert steps.count("passed") >= 0.8 * len(steps)
    # The step that a GPU item follows is the one whose job runs the PyTorch script.
    names = {result["id"] for result in run.results}
    computing = [result for result in run.results if f"{result['id']}::gpu" in names and result["status"] == "passed"]
    assert [job["exit_code"] for job in computing[0]["jobs"]] == [0]


def test_the_page_with_no_annotation_is_followed_to_its_jobs_output(project):
    assert "guidecheck:" not in (ROOT / "site_docs/larch/first-job.md").read_text()
    run = project.pytest(sites=("larch",))
    assert (run.returncode, set(run.statuses)) == (0, {"passed"}), run.output
    assert all(result["inferred"] for result in run.results)
    assert "After 1000000 throws, pi is about 3.14" in run.results[-2]["output"]
    assert "After 300000 throws" in run.results[-1]["jobs"][0]["log"]


def test_the_grid_engine_page_is_followed_through_a_session_an_array_and_a_hold(project):
    run = project.pytest("site_docs/rowan", sites=("rowan",))
    assert (run.returncode, set(run.statuses)) == (0, {"passed"}), run.output
    assert "283146 primes in 4 slices" in run.results[-1]["output"] and "unconfined" not in str(run.results)


def test_the_container_page_and_the_two_node_page_work_confined(project):
    run = project.pytest(sites=("tamarack",))
    assert run.returncode == 0, run.output
    assert [(each["kind"], each["status"]) for each in run.results if each["status"] != "passed"] == [
        ("gpu", "unchecked")
    ]
    logs = "".join(job["log"] for result in run.results for job in result["jobs"])
    assert "Commonest word: the" in logs and "Rank 1 of 2 uses cpu" in logs
    assert "unconfined" not in str(run.results)


def test_with_its_python_retired_the_page_fails_at_that_line(project):
    site = project.root / "checks/sites/turing.yml"
    site.write_text(site.read_text().replace("python/3.11.10:", "python/3.12.1:"))
    run = project.pytest(sites=("turing",))
    try:
        line = (ROOT / "site_docs/turing/pytorch.md").read_text().splitlines().index("module load python/3.11.10") + 1
        assert (run.returncode, run.statuses[:2], set(run.statuses[2:])) == (1, ["passed", "failed"], {"blocked"})
        assert f"site_docs/turing/pytorch.md:{line}: " in run.output
        assert Path(run.kept).is_dir()
    finally:
        for folder in Path(run.kept).parents:
            if folder.name.startswith("guidecheck-rehearsal-"):
                shutil.rmtree(folder)


def test_the_sites_keep_slurms_defaults_and_one_enforces_its_accounts(project):
    sites = Project(project.root)
    assert not [path for path in (ROOT / "checks/sites").iterdir() if sites.site(path.stem).rehearsal.slurm]
    assert list(sites.site("sulis").rehearsal.accounts) == [sites.site("sulis").vars["budget"]]
