"""What a run makes of the baseline."""

import re
from datetime import UTC, datetime

import pytest

from guidecheck.repository.failures import entries_of
from guidecheck.results import Result, Status
from guidecheck.results.history import History
from guidecheck.results.page_status import page_status

from support.harness import block

GONE = block("module load wavelib/3.2")
FINE = block("module load wavelib/5.4")


def test_a_known_probe_excuses_the_run_but_not_the_page(guide):
    guide.site(run=[], probe=["*.md"])
    guide.page(GONE)
    assert guide.pytest().returncode == 1
    assert guide.cli("baseline", "--site=demo").returncode == 0

    guide.page("A new paragraph.\n\n", GONE)
    run = guide.pytest()
    assert (run.returncode, run.statuses) == (0, ["known"]), run.output
    digests = {each["id"].split("::", 2)[2]: each["digest"] for each in run.results}
    history = History(guide.root / ".guidecheck/results")
    assert page_status(history, "demo", "site_docs/page.md", digests, datetime.now(UTC)).label == "Failing"
    assert history.failing_since("demo", "site_docs/page.md")
    assert "1 known fault: 0 added, 0 dropped" in guide.cli("baseline", "--site=demo").stdout

    guide.page(block("module load wavelib/3.2\nmodule load latticer/1"))
    assert guide.pytest().statuses == ["failed"]

    guide.page(FINE)
    run = guide.pytest()
    assert (run.returncode, "mended: site_docs/page.md: wavelib/3.2" in run.output) == (0, True), run.output
    assert "0 known faults" in guide.cli("baseline", "--site=demo", "--prune").stdout


def test_a_known_step_and_the_page_that_comes_after_it(local_guide):
    guide = local_guide
    guide.page(block("ls /no/such/folder"), block("true"), name="first.md")
    guide.page(block("true"), name="second.md")
    guide.write("checks/pages/second.yml", "after: [first.md]\n")
    guide.write("checks/a.yml", "- tasks:\n    - {name: broken, shell: 'false'}\n")
    guide.pytest()
    guide.cli("baseline", "--site=demo")
    run = guide.pytest()
    assert (run.returncode, run.statuses) == (0, ["known", "known", "blocked", "blocked"]), run.output

    # A run of another page says nothing of these.
    guide.page(block("true"), name="third.md")
    assert "mended" not in guide.pytest("site_docs/third.md").output
    assert "0 dropped" in guide.cli("baseline", "--site=demo", "--prune").stdout

    guide.page(block("ls /no/other/folder"), block("true"), name="first.md")
    run = guide.pytest("site_docs/first.md")
    assert (run.returncode, run.statuses) == (1, ["failed", "blocked"])


def test_a_secret_stays_out_of_the_baseline_and_its_failure_is_known(local_guide):
    guide = local_guide
    guide.site(vars={"project": "hush-77"}, secrets=["project"])
    guide.page(block("ls /no/such/hush-77"))
    guide.pytest()
    guide.cli("baseline", "--site=demo")
    assert "hush-77" not in (guide.root / "checks/baseline.json").read_text()
    assert guide.pytest().statuses == ["known"]


@pytest.mark.heavy
def test_a_night_with_a_known_failure_passes_and_publishes_it_as_failing(local_guide, monkeypatch):
    monkeypatch.delenv("GUIDECHECK_NOTIFY", raising=False)
    monkeypatch.delenv("GUIDECHECK_NOTIFY_FILE", raising=False)
    guide = local_guide
    guide.write("mkdocs.yml", "site_name: Demo\ndocs_dir: site_docs\nplugins: [guidecheck]\n")
    guide.page(block("ls /no/such/folder"))
    assert guide.cli("nightly").returncode == 1
    guide.cli("baseline", "--site=demo")
    done = guide.cli("nightly")
    assert (done.returncode, done.stdout + done.stderr) == (0, "")
    assert "Failing" in re.sub(r"<[^>]*>", "", (guide.root / ".guidecheck/guide/page/index.html").read_text())


def test_each_node_is_its_own_fault_and_an_error_is_none():
    def task(status, **nodes):
        details = {"nodes": {name: {"status": each} for name, each in nodes.items()}}
        return Result("a.yml::demo::disk", "demo", "live", "task", "a.yml", 1, status, details=details)

    assert [each.text for each in entries_of(task(Status.FAILED, n1="failed", n2="passed"))] == ["disk on n1"]
    assert not entries_of(task(Status.ERROR, n1="failed"))


def test_each_fault_of_a_probe_is_an_entry_even_if_only_its_message_has_it():
    message, details = "No a.\nLine 4: No b.\nLine 5: No c.", {"cause": "a is gone", "others": [{"cause": "b is gone"}]}
    probe = Result(
        "a.md::demo::p", "demo", "live", "probe", "a.md", 3, Status.FAILED, message, command="a", details=details
    )
    assert [each.text for each in entries_of(probe)] == ["a is gone", "b is gone", "No c."]
