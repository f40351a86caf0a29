"""`guidecheck report` and `guidecheck status`, on made-up records."""

import json
import math
import subprocess
import sys
from datetime import UTC, datetime, timedelta

import pytest
from bs4 import BeautifulSoup
from typer.testing import CliRunner

from guidecheck import secrecy
from guidecheck.cli import app
from guidecheck.errors import GuidecheckError
from guidecheck.plan.tasks import plan_checks
from guidecheck.publish.report import folder
from guidecheck.publish.report.folder import MANIFEST, write_files
from guidecheck.runner.actions.registry import load_checks
from guidecheck.sites import Project

from support.harness import block
from support.published import SITE, Published
from support.records import result, sweep, write_record

PAGE = "# Page\n\n" + block("true", "id=first") + block("cd /tmp\nmodule load wave/5.1", "id=load")
HOSTILE = "</samp></pre><script>alert(1)</script>"
DIAGNOSIS = {"diagnosis": {"cause": "There is no `wave/5.1`.", "cure": "Load `wave/5.4`.", "detail": ""}}
BROKEN = {"status": "failed", "command": "module load wave/5.1", "line": 11, "details": DIAGNOSIS}
CHECKS = {"path": "checks/nodes.yml", "kind": "task"}


@pytest.fixture
def guide(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("GUIDECHECK_RESULTS", raising=False)
    monkeypatch.setattr(secrecy, "_declared", set())
    guide = Published(tmp_path, PAGE)
    guide.write("checks/nodes.yml", "")
    return guide


def run(*words):
    done = CliRunner().invoke(app, words, catch_exceptions=False)
    assert done.exit_code == 0, done.output
    return done.stdout


def record_tasks(guide, *results, days_ago=0):
    write_record(guide.root / ".guidecheck/results", datetime.now(UTC) - timedelta(days=days_ago), results, run="tasks")


def details(guide):
    (path,) = guide.root.glob("out/pages/page-*.html")
    return BeautifulSoup(path.read_text(), "html.parser")


def test_a_failure_has_its_command_cause_cure_source_and_output(guide):
    guide.write("checks/sites/demo.yml", SITE.replace("vars: {", "secrets: [token]\nvars: {token: hunter2-abc, "))
    guide.write("site_docs/page.md", PAGE + "Use hunter2-abc.\n")
    guide.record(load={**BROKEN, "output": f"{HOSTILE} hunter2-abc"})
    assert run("report", "out") == "Wrote out/index.html: 1 page on 1 site.\n"
    card = details(guide).select_one("#gc-demo-load")
    assert [each.text for each in card.select("dd")] == [
        "module load wave/5.1",
        "There is no wave/5.1.",
        "Load wave/5.4.",
    ]
    assert card.mark.text == ">   11  module load wave/5.1"
    assert card.select_one("pre samp").text == f"{HOSTILE} <secret>" and not card.select("script")
    assert not [path for path in guide.root.glob("out/**/*.*") if "hunter2" in path.read_text()]


def test_the_source_line_is_found_after_the_prose_above_it_has_grown(guide):
    guide.record(load=BROKEN)
    guide.write("site_docs/page.md", PAGE.replace("# Page\n", "# Page\n\nMore.\n\nWords.\n"))
    run("report", "out")
    assert details(guide).mark.text == ">   15  module load wave/5.1"


def test_it_needs_none_of_the_docs_extra(guide):
    guide.record(load=BROKEN)
    barred = ["mkdocs", "markdown", "material", "pymdownx", "pygments", "yaml"]
    code = f"import sys; sys.modules.update(dict.fromkeys({barred})); from guidecheck.cli import main; main()"
    subprocess.run([sys.executable, "-c", code, "report", "out"], check=True)
    assert "Failing" in details(guide).text


def test_one_site_is_chosen_and_a_page_that_is_gone_leaves_the_report(guide):
    guide.write("checks/sites/other.yml", "title: Other\nconnect: local://\nrun: [more.md]\n")
    guide.write("site_docs/more.md", PAGE)
    run("report", "out")
    assert len(list(guide.root.glob("out/*/*"))) == 6
    run("report", "out", "--site=demo")
    assert sorted(path.name[:5] for path in guide.root.glob("out/*/*")) == ["demo.", "demo.", "page-"]
    assert "Other" not in (guide.root / "out/index.html").read_text()


def test_a_page_with_a_mistake_is_counted_and_explained(guide):
    guide.write("site_docs/page.md", block("true", "no-such-key=1"))
    run("report", "out")
    assert "Cannot be checked" in details(guide).text and "no-such-key" in details(guide).text
    assert "Pages: Cannot be checked: 1" in run("status")


@pytest.mark.parametrize(
    ("words", "said"),
    [
        ([], "Name a folder"),
        (["out", "--format=prometheus"], "takes no folder"),
        (["out", "--site=dem"], "Did you mean 'demo'"),
        (["out", "--stale-after=soon"], "not a duration"),
        (["out", "--stale-after=7"], "Write 7d or 7h"),
        (["mkdocs.yml"], "is not a folder"),
        (["mkdocs.yml/out"], "mkdocs.yml: is not a folder"),
    ],
)
def test_wrong_usage(guide, words, said):
    with pytest.raises(GuidecheckError, match=said):
        run("report", *words)
    assert not (guide.root / "out").exists()


def contents(root):
    return {str(path.relative_to(root)): path.read_text() for path in root.rglob("[!.]*") if path.is_file()}


def test_only_its_own_files_are_replaced_or_removed(tmp_path):
    write_files(tmp_path, {"index.html": "1", "a/gone": "1", "b/gone": "1", "b/edited": "1"})
    (tmp_path / "b/edited").write_text("mine")
    (tmp_path / "notes").write_text("mine")
    assert write_files(tmp_path, {"index.html": "2"}) == [tmp_path / "b/edited"]
    assert contents(tmp_path) == {"index.html": "2", "b/edited": "mine", "notes": "mine"}
    assert not (tmp_path / "a").exists()


@pytest.mark.parametrize(
    ("spoil", "said"),
    [
        (lambda out: (out / "new").write_text("mine"), "new: was not written by guidecheck"),
        (lambda out: (out / "index.html").write_text("mine"), "index.html: was changed after"),
        (lambda out: (out / "new").symlink_to("nowhere"), "new: was not written"),
        (lambda out: (out / "pages").symlink_to(out.parent), "pages: was not written"),
        (lambda out: (out / "pages").write_text("mine"), "pages: was not written"),
        (lambda out: (out / MANIFEST).write_text("{"), "is damaged"),
        (lambda out: (out / MANIFEST).write_text('{"format": 1, "files": {"../x": []}}'), "is damaged"),
        (lambda out: (out / MANIFEST).write_text('{"format": 2}'), "Upgrade"),
    ],
)
def test_nothing_is_written_if_something_else_is_in_the_way(tmp_path, spoil, said):
    write_files(tmp_path / "out", {"index.html": "1", "old": "1"})
    spoil(tmp_path / "out")
    before = contents(tmp_path)
    with pytest.raises(GuidecheckError, match=said):
        write_files(tmp_path / "out", {"pages/a": "2", "new": "2", "index.html": "2"})
    assert contents(tmp_path) == before


def test_an_interrupted_report_is_finished_by_the_next(tmp_path, monkeypatch):
    write_files(tmp_path, {"a": "1", "b": "1"})
    write = folder.write_whole

    def until_b(path, content):
        if path.name == "b":
            raise KeyboardInterrupt
        write(path, content)

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(folder, "write_whole", until_b)
        write_files(tmp_path, {"a": "2", "new": "2", "b": "2"})
    write_files(tmp_path, {"a": "3", "b": "3"})
    assert contents(tmp_path) == {"a": "3", "b": "3"}


def test_format_1_of_the_list_of_files_is_read(tmp_path):
    digest = "6b86b273ff34fce19d6b804eff5a3f5747ada4eaa22f1d49c01e52ddb7875b4b"
    (tmp_path / MANIFEST).write_text(json.dumps({"format": 1, "files": {"old": [digest]}}))
    (tmp_path / "old").write_text("1")
    write_files(tmp_path, {"new": "2"})
    assert contents(tmp_path) == {"new": "2"}


def samples():
    """Each sample's value, by its name without `guidecheck_` and its labels' values, as the real parser reads them."""
    parser = pytest.importorskip("prometheus_client.parser")
    families = list(parser.text_string_to_metric_families(run("report", "--format=prometheus")))
    assert len({each.name for each in families}) == len(families)
    assert all(each.type == "gauge" and each.documentation for each in families)
    found = [sample for family in families for sample in family.samples]
    values = {(each.name.removeprefix("guidecheck_"), *each.labels.values()): each.value for each in found}
    assert len(values) == len(found) and not any(each.timestamp for each in found)
    return values


def states(values, name):
    return [key[2:] for key, value in values.items() if key[0] == name and value]


def test_metrics_hold_each_page_task_node_and_figure(guide):
    odd = 'a "b" \\n\nc'
    guide.record(load=BROKEN)
    twins = [result(f"twin{end}", **CHECKS) for end in ("", "\x07")]
    alone = result(odd, reason="login-alone", metrics={odd: math.inf}, **CHECKS)
    record_tasks(guide, sweep(2, {1: "failed"}), alone, *twins)
    values, file = samples(), "checks/nodes.yml"
    assert states(values, "page_state") == [("site_docs/page.md", "failing")]
    assert states(values, "task_state") == [(file, "memory", "failed"), (file, odd, "passed"), (file, "twin", "passed")]
    assert states(values, "node_state") == [(file, "memory", "n0", "passed"), (file, "memory", "n1", "failed")]
    assert states(values, "task_login_alone") == [(file, odd)]
    assert values["figure", "demo", file, "memory", "triad", "n1"] == 50
    assert values["figure", "demo", file, odd, odd] == math.inf
    assert values["followed_ratio", "demo"] == 0.5
    checked = values["page_checked_timestamp_seconds", "demo", "site_docs/page.md"]
    assert 0 <= values["report_timestamp_seconds",] - checked < 600


def test_no_metric_takes_an_old_pass_for_a_pass(guide):
    guide.record(days_ago=9)
    record_tasks(guide, sweep(1), days_ago=9)
    values = samples()
    assert [states(values, f"{kind}_state")[0][-1] for kind in ("page", "task", "node")] == ["stale"] * 3
    assert values["followed_ratio", "demo"] == 0


def test_no_metric_takes_a_rehearsal_for_the_live_site(guide):
    guide.record(target="rehearsal")
    record_tasks(guide, sweep(1, target="rehearsal"))
    values = samples()
    live = [key for key, value in values.items() if value and not key[0].startswith("rehearsal_")]
    assert live == [("page_state", "demo", "site_docs/page.md", "never"), ("report_timestamp_seconds",)]
    assert states(values, "rehearsal_page_state") == [("site_docs/page.md", "rehearsed")]
    assert states(values, "rehearsal_node_state") == [("checks/nodes.yml", "memory", "n0", "passed")]


def test_a_task_that_was_edited_since_its_pass_is_no_longer_a_plain_pass(guide):
    text = "- environment: {A: b}\n  tasks:\n  - {name: kept, shell: 'true'}\n  - {name: edited, shell: 'true'}\n"
    guide.write("checks/nodes.yml", text)
    items = plan_checks(load_checks(guide.root / "checks/nodes.yml", ["demo"]), Project(guide.root).site("demo"))
    record_tasks(guide, *(result(item.name, digest=item.digest, **CHECKS) for item in items))

    def passed():
        states = [each for each in run("report", "--format", "prometheus").split("\n") if 'state="passed"} 1' in each]
        return [name for name in ("kept", "edited") if any(f'task="{name}"' in each for each in states)]

    assert passed() == ["kept", "edited"]
    guide.write("checks/nodes.yml", text.replace("edited, shell: 'true'", "edited, shell: 'false'"))
    assert passed() == ["kept"]
    assert "Passed earlier" in run("status")
    guide.write("checks/nodes.yml", text.replace("edited, shell", "edited, action_of_a_missing_package"))
    assert passed() == ["kept"]
    guide.write("checks/nodes.yml", text + "  - {name: unclosed\n")
    assert passed() == []


def test_a_report_in_the_docs_folder_is_warned_of(guide):
    said = [CliRunner().invoke(app, ["report", each]).stderr for each in ("out", "site_docs/report")]
    assert not said[0] and "may publish the report's failures" in said[1]
