"""Refusals, clearing up, pruning and the swap, without a run."""

import re
import socket
import sys
import tempfile
from datetime import UTC, datetime

import pytest
from typer.testing import CliRunner

from guidecheck.cli import app
from guidecheck.cli.nightly import run
from guidecheck.cli.nightly.guide import find_guide, publish
from guidecheck.cli.nightly.notify import queue_notices
from guidecheck.cli.nightly.prune import prune
from guidecheck.cli.nightly.site_run import REFUSED, Settings, SiteOutcome, run_site
from guidecheck.errors import GuidecheckError
from guidecheck.files import write_whole
from guidecheck.publish.notify.state import NotifyState
from guidecheck.results import Record, Result, Status
from guidecheck.results.history import History
from guidecheck.runner.ledger import Entry, Ledger
from guidecheck.sites import Project

from support.harness import block
from support.records import night, result, steps, write_record

BANNER = '<aside class="gc-banner">'


@pytest.mark.parametrize(
    ("words", "missing", "said"),
    [
        ([], None, "--allow-rehearsal"),
        (["--allow-rehearsal"], "apprise", "guidecheck[notify]"),
        (["--allow-rehearsal"], "mkdocs", "guidecheck[docs]"),
        (["--allow-rehearsal", "--guide=checks"], None, "was not made by guidecheck"),
    ],
)
def test_it_refuses_before_anything_runs(local_guide, inbox, monkeypatch, words, missing, said):
    local_guide.site(connect="rehearsal")
    local_guide.write("mkdocs.yml", "site_name: Demo\n")
    monkeypatch.chdir(local_guide.root)
    monkeypatch.setenv("GUIDECHECK_NOTIFY", inbox.url)
    if missing:
        monkeypatch.setitem(sys.modules, missing, None)
    error = CliRunner().invoke(app, ["nightly", *words]).exception
    assert isinstance(error, GuidecheckError) and said in str(error)
    assert not (local_guide.root / ".guidecheck").exists()


class Scripted:
    """Stands for the night's processes: each ends with `status`, and a build writes `text`."""

    is_stopped = False

    def __init__(self, status, text=""):
        self.status, self.text, self.started = status, text, []

    def run(self, module, log, more=None, held=()):
        self.started.append(module)
        if module[0] == "mkdocs":
            (log.parent / module[-1] / "index.html").write_text(self.text)
        return self.status


def test_leftovers_are_cleared_first_and_a_refused_login_is_the_last(local_guide):
    project = Project(local_guide.root)
    Ledger(project.root).write(Entry("run", "demo", "guidecheck-run"))
    settings, children = Settings(project, project.root / "results", None, None), Scripted(REFUSED)
    settings.folder.mkdir()
    assert run_site(settings, children, project.site("demo")).problems
    assert [words[-1] for words in children.started] == ["clean"]


def test_a_failed_build_leaves_the_old_guide_and_only_builds_are_removed(tmp_path):
    (tmp_path / "mkdocs.yml").write_text("site_name: Demo\n")
    guide = find_guide(tmp_path, tmp_path / "www" / "guide")
    guide.log.parent.mkdir(parents=True)
    (guide.builds / "mine").mkdir(parents=True)
    for status, text, shown in [(0, "one", "one"), (1, "half", "one"), (0, "two", "two")]:
        assert bool(publish(guide, tmp_path, Scripted(status, BANNER + text))) == bool(status)
        assert (guide.link / "index.html").read_text() == BANNER + shown
        assert {path.name for path in guide.builds.iterdir()} == {"mine", guide.link.resolve().name}


def test_pruning_keeps_the_last_result_the_last_pass_and_the_first_failure(tmp_path):
    statuses = ["passed", "passed", "failed", "failed", "failed", "error", "error"]
    for day, status in enumerate(statuses, 1):
        result = Result("a.md::demo::x", "demo", "live", "step", "a.md", 1, Status(status), digest="d")
        date = f"2026-01-0{day}T02:00:00Z"
        Record(str(day), date, date, (result,)).write(tmp_path / f"{day}.json")
    (tmp_path / "notes.json").write_text("{}")
    prune(tmp_path, datetime(2026, 1, 7, tzinfo=UTC))
    assert sorted(path.stem for path in tmp_path.glob("[!.]*.json")) == ["2", "3", "5", "7", "notes"]


def test_pruning_keeps_each_failing_items_onset_and_the_snapshots_of_what_it_keeps(tmp_path):
    history = History(tmp_path)
    for number, letters in enumerate(["pp", "pp", "fp", "fp", "fp", "ff", "ff", "ff"]):
        write_whole(history.snapshot_file("demo", write_record(tmp_path, number, steps(letters), str(number)).name), "")
    prune(tmp_path, night(9))
    for folder in (tmp_path, tmp_path / "snapshots/demo"):
        assert sorted(path.stem for path in folder.glob("[!.]*.json")) == ["1", "2", "4", "5", "7"]


def test_a_page_and_a_task_in_error_are_told_once_and_so_is_a_report_that_cannot_be_written(local_guide, monkeypatch):
    local_guide.page(block("true"))
    local_guide.write("report/index.html", "mine")
    monkeypatch.chdir(local_guide.root)
    told = []
    for status in ["error"] * 5 + ["passed"] * 2:
        results = (result("up", path="up.md"), result("a", status), result("t", status, path="t.yml", kind="task"))
        outcome = SiteOutcome("demo", "live", results)
        monkeypatch.setattr(run, "run_site", lambda *_, outcome=outcome: outcome)
        if status == "passed" and len(told) == 6:
            (local_guide.root / "report/index.html").unlink()
        told.append(
            re.findall(
                r"(?m)^(?:Not checked|Checked|The report).*",
                CliRunner().invoke(app, ["nightly", "--report=report"]).stdout,
            )
        )
    stuck, back = (
        [f"{title}: {path} on demo" for path in ("site_docs/page.md", "t.yml")]
        for title in ("Not checked for 3 nights", "Checked again")
    )
    assert told == [["The report cannot be written"], [], stuck, [], [], back, ["The report is written again"]]


def test_a_guide_that_shows_no_results_replaces_none(tmp_path):
    (tmp_path / "mkdocs.yml").write_text("site_name: Demo\n")
    guide = find_guide(tmp_path, None)
    guide.log.parent.mkdir(parents=True)
    assert not publish(guide, tmp_path, Scripted(0, BANNER))
    assert "Add `guidecheck` to `plugins`" in publish(guide, tmp_path, Scripted(0, "bare"))
    assert (guide.link / "index.html").read_text() == BANNER


def test_a_lone_sites_bad_file_is_told_once_and_dead_folders_go(local_guide, inbox, monkeypatch):
    local_guide.write("checks/sites/demo.yml", "conect: local://\n")
    dead = local_guide.write("guidecheck-run-dead/.alive", socket.gethostname()).parent
    monkeypatch.setattr(tempfile, "tempdir", str(local_guide.root))
    monkeypatch.chdir(local_guide.root)
    monkeypatch.setenv("GUIDECHECK_NOTIFY", inbox.url)
    for _ in range(2):
        assert isinstance(CliRunner().invoke(app, ["nightly"]).exception, GuidecheckError)
    (told,) = inbox.messages
    assert told["title"] == "Cannot be run: demo" and "demo.yml:1" in told["message"]
    assert not dead.exists()


@pytest.mark.parametrize(("label", "title"), [("bash", "Mended"), ("text", "No longer counted as failing")])
def test_a_failed_probe_is_mended_by_a_run_of_its_block(local_guide, label, title):
    local_guide.page(block("true"), block("module load wave/1", label=label))
    settings, state = Settings(Project(local_guide.root), local_guide.root / "results", None, None), NotifyState()
    ran = [result("guide"), result("guide-2")][: 1 + (label == "bash")]
    for results in ([result("guide::modules", "failed", kind="probe")], ran):
        queue_notices(settings, state, [SiteOutcome("demo", "live", tuple(results))])
    assert [each.title.split(":")[0] for each in state.unsent] == ["Broken", title]
