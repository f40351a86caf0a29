"""A page that is run keeps the probes of what its steps do not try."""

import pytest
from bs4 import BeautifulSoup
from mkdocs.commands.build import build
from mkdocs.config import load_config

from guidecheck.pages import read_page
from guidecheck.plan import plan_page
from guidecheck.plan.coverage import remaining_probes
from guidecheck.plan.probes.planner import plan_probes
from guidecheck.publish.guide import CheckedGuide
from guidecheck.results.timeline import timelines
from guidecheck.sites import Project

from support.harness import Guide, block

JOB = "#!/bin/bash\n#SBATCH -p gpu\nhostname"


@pytest.mark.parametrize(
    ("text", "wanted"),
    [
        (block("module load wavelib/5.1"), []),
        (block("module load wavelib/5.1", label="text"), ["modules"]),
        (block("module load wavelib/5.1", 'skip="old"'), []),
        (block("module use /apps/extra/modules"), ["paths"]),
        ("Long jobs need `--partition=long`.\n", ["partition-names"]),
        (block(JOB, title="job.sh"), ["sbatch"]),
        (block(JOB, title="job.sh") + block("sbatch job.sh"), []),
    ],
)
def test_which_probes_remain(tmp_path, text, wanted):
    page, site = read_page(Guide(tmp_path).page(text)), Project(tmp_path).site("demo")
    found = remaining_probes(plan_page(page, site), site, plan_probes(page, site))
    assert [each.name.removeprefix("guide::") for each in found] == wanted


def test_only_pages_in_both_lists_are_probed_and_only_with_the_key(tmp_path):
    guide = Guide(tmp_path)
    both, _, _ = (guide.page(name=name) for name in ("both.md", "run.md", "probed.md"))
    for is_on in (False, True):
        guide.site(run=["both.md", "run.md"], probe=["*.md", "!run.md"], probe_run_pages=is_on)
        project = Project(tmp_path)
        assert project.pages_also_probed(project.site("demo")) == ({both} if is_on else set())


def test_a_page_fails_for_what_no_step_tries_until_that_is_mended(guide):
    def status():
        return CheckedGuide(guide.root).statuses()["demo", "site_docs/page.md"]

    def was_only_probed():
        (timeline,) = timelines(CheckedGuide(guide.root).history, "demo", "site_docs/page.md")
        return timeline["last_pass_was_probes"]

    page = guide.page(block("module load wavelib/5.1"), "GPU jobs need `--partition=gpu`.\n")
    guide.site(run=[], probe=["*.md"])
    assert guide.pytest().returncode == 0 and was_only_probed()
    guide.site(probe=["*.md"], probe_run_pages=True)
    assert guide.pytest().statuses == ["passed", "passed"]
    assert status().label == "Verified" and not was_only_probed()

    page.write_text(page.read_text().replace("=gpu", "=gone"))
    done = guide.pytest()
    assert (done.returncode, done.statuses) == (1, ["passed", "failed"])
    first = status()
    assert (first.label, first.failing.name) == ("Failing", "guide::partition-names")
    guide.write("mkdocs.yml", "site_name: Demo\ndocs_dir: site_docs\nplugins: [guidecheck]\n")
    build(load_config(str(guide.root / "mkdocs.yml")))
    html = BeautifulSoup((guide.root / "site/page/index.html").read_text(), "html.parser")
    assert "gone" in html.find(id=html.select_one("a.gc-go")["href"][1:]).parent.text

    # A run of the steps alone, as by `adopt`, hides nothing.
    assert guide.pytest("--site-depth=run", "site_docs/page.md").statuses == ["passed"]
    assert (status().label, status().since) == ("Failing", first.since)

    page.write_text(page.read_text().replace("=gone", "=short"))
    assert status().state == "verified"


def test_a_failed_step_hides_no_failed_probe_and_the_baseline_sees_it_mended(guide):
    page = guide.page(block("module load wavelib/3.2"), "GPU jobs need `--partition=gone`.\n")
    guide.site(probe=["*.md"], probe_run_pages=True)
    assert guide.pytest().statuses == ["failed", "failed"]
    status = CheckedGuide(guide.root).statuses()["demo", "site_docs/page.md"]
    assert [each.status for each in status.results.values()] == ["failed", "failed"]

    assert "2 added" in guide.cli("baseline", "--site=demo").stdout
    page.write_text(page.read_text().replace("=gone", "=gpu"))
    assert guide.pytest().statuses == ["known", "passed"]
    assert "1 dropped" in guide.cli("baseline", "--site=demo", "--prune").stdout
