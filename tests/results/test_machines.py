"""A verdict is about one machine, however many ways lead to it."""

import json

import pytest

from guidecheck.publish.guide import CheckedGuide
from guidecheck.results import Record, SiteRecord
from guidecheck.results.history import History
from guidecheck.results.machines import machines
from guidecheck.sites import Project

from support.harness import block
from support.records import PAGE, steps

OLD, NEW = "ssh://ada@old.example.org", "ssh://ada@new.example.org"


def project(root, connect, local=None):
    (root / "checks/sites").mkdir(parents=True, exist_ok=True)
    (root / "checks/sites/demo.yml").write_text(f"connect: {connect}\n")
    (root / "checks/local.yml").write_text(f"demo:\n  connect: {local}\n" if local else "demo:\n")
    return Project(root)


def counts(folder, noted, now):
    sites = {"demo": SiteRecord("Demo", "live", machines=noted)}
    Record("run", "2026-01-01", "2026-01-01", tuple(steps("p")), sites).write(folder / "run.json")
    history = History(folder, now)
    assert bool(history.runs(1)) == bool(history.latest("demo", PAGE))
    return bool(history.runs(1))


@pytest.mark.parametrize(
    ("then", "hosts", "now", "here", "elsewhere"),
    [
        ([OLD], None, [NEW], False, False),
        ([OLD], None, [f"{OLD}:2222"], False, False),
        (["local://"], None, [NEW], False, False),
        ([OLD], "local://", [NEW], False, False),
        (["rehearsal", OLD], None, [NEW], False, False),
        # Elsewhere, another person's way in cannot be told from another machine.
        (["rehearsal", OLD], None, ["rehearsal", NEW], False, True),
        ([OLD], None, [OLD, "ssh://alias"], False, True),
        ([OLD], None, ["ssh://bob@OLD.example.org:22"], True, True),
        ([OLD], "local://", [OLD], True, True),
        ([OLD], NEW, [NEW], True, True),
        ([OLD, "local://"], None, [OLD, "local://"], True, True),
        ([OLD, "local://"], None, [OLD], True, True),
        (["rehearsal"], OLD, ["rehearsal"], True, True),
        (["rehearsal", OLD], None, ["rehearsal"], True, True),
        (["rehearsal", OLD], None, [OLD], True, True),
        ([OLD], None, ["rehearsal"], True, True),
    ],
)
def test_which_runs_count(tmp_path, then, hosts, now, here, elsewhere):
    """`then` and `now` are the site file's `connect`, and local.yml's. The guide is built here, and elsewhere."""
    before = project(tmp_path / "here", *then)
    site = before.site("demo")
    noted = machines(before, site.connected_by(hosts) if hosts else site, hosts)
    assert [counts(tmp_path, noted, project(tmp_path / name, *now)) for name in ("here", "else")] == [here, elsewhere]


def test_a_record_that_names_no_machine_counts_and_none_names_a_user(tmp_path):
    assert counts(tmp_path, {}, project(tmp_path, NEW))
    ada, bob = (project(tmp_path, url).site("demo") for url in (OLD, OLD.replace("ada", "bob")))
    assert machines(Project(tmp_path), ada, None) == machines(Project(tmp_path), bob, None)


@pytest.mark.parametrize("edit", [NEW, "nonsense"])
def test_an_edit_during_a_run_does_not_move_its_verdicts(tmp_path, edit):
    site = project(tmp_path, OLD).site("demo")
    noted = machines(project(tmp_path, edit), site, None)
    assert [counts(tmp_path, noted, project(tmp_path, url)) for url in (OLD, NEW)] == [True, False]


def test_runs_stop_counting_once_a_later_one_finds_another_host_behind_the_alias(tmp_path):
    here, folder = project(tmp_path, "ssh://alias"), tmp_path / "results"
    for day, (host, counted) in enumerate([("old", [1]), ("OLD", [1, 2]), ("new", [3]), ("old", [1, 2, 4])], 1):
        sites = {"demo": SiteRecord("Demo", "live", machines=machines(here, here.site("demo"), None, host))}
        Record(str(day), f"2026-01-0{day}", "", tuple(steps("p")), sites).write(folder / f"{day}.json")
        assert [int(run.id) for run in History(folder, here).runs(9)] == counted


def test_a_real_run_verifies_only_until_the_site_is_pointed_elsewhere(local_guide):
    def state():
        (check,) = CheckedGuide(local_guide.root).report(local_guide.root / PAGE).checks
        return check.status.state

    local_guide.page(block("true"))
    local_guide.site(connect=OLD)
    local_guide.pytest("--hosts=local://")
    assert state() == "verified"
    local_guide.site(connect=NEW)
    assert state() == "never"
    assert json.loads(local_guide.cli("history", "--format=json").stdout) == []
