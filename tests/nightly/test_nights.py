"""The command itself, as cron runs it."""

import html
import json
import os
import re
import signal
import subprocess
import threading

from typer.testing import CliRunner

from guidecheck.cli import app
from guidecheck.cli.nightly import run as nightly_run
from guidecheck.cli.nightly.notify import queue_notices
from guidecheck.cli.nightly.site_run import Settings, SiteOutcome
from guidecheck.publish.notify.state import NotifyState
from guidecheck.sites import Project

from support.harness import BIN, block
from support.processes import family, is_alive, until
from support.records import result

MKDOCS = "site_name: Demo\ndocs_dir: site_docs\nplugins: [guidecheck]\nmarkdown_extensions: [pymdownx.superfences]\n"


def test_three_nights_give_two_notifications_and_the_right_guide(local_guide, inbox, monkeypatch, tmp_path_factory):
    guide = local_guide
    guide.write("mkdocs.yml", MKDOCS)
    guide.write(
        "site_docs/page.md", "---\nguidecheck: {owner: Waves}\n---\n# Waves\n\n" + block("module load wave/5.1")
    )
    (addresses := tmp_path_factory.mktemp("outside") / "notify.yml").write_text(f"owners: {{waves: '{inbox.url}/w'}}")
    monkeypatch.setenv("GUIDECHECK_NOTIFY", f"{inbox.url}/default")
    monkeypatch.setenv("GUIDECHECK_NOTIFY_FILE", str(addresses))

    def night(*modules):
        rehearsal = {"modules": {name: {} for name in modules}}
        guide.site(connect="rehearsal", workspace="~/guidecheck", rehearsal=rehearsal, limits={"keep": 0})
        done = guide.cli("nightly", "--allow-rehearsal", "--report=report")
        page = guide.root / ".guidecheck/guide/page/index.html"
        assert page.exists(), done.stderr
        return done, re.sub(r"<[^>]*>", "", page.read_text())

    done, page = night("wave/5.1")
    assert (done.returncode, done.stdout, done.stderr, inbox.messages) == (0, "", "", [])
    assert "Rehearsed only" in page and "Failing" not in page

    done, page = night("wave/5.4")
    assert done.returncode == 1 and "Failing" in page and "Rehearsed only" not in page
    (broken,) = inbox.messages
    assert (broken["path"], broken["title"]) == ("/w", "Broken: site_docs/page.md on demo (rehearsal)")
    for text in ("site_docs/page.md:7: module load wave/5.1", "module wave/5.1: gone", "module wave/5.4: new"):
        assert text in broken["message"]
    for status in ("report/index.html", ".guidecheck/guide/status/index.html"):
        assert "<li>module wave/5.1: gone</li>" in html.unescape((guide.root / status).read_text())

    done, page = night("wave/5.1", "wave/5.4")
    assert done.returncode == 0 and "Rehearsed only" in page and "Failing" not in page
    assert [each["title"].split(":")[0] for each in inbox.messages] == ["Broken", "Mended"]
    assert len(list(guide.root.glob(".guidecheck/results/2*.json"))) == 3
    assert len(list(guide.root.glob(".guidecheck/guide.guidecheck-builds/*"))) == 1


def test_trouble_in_one_place_stops_nothing_else(local_guide, monkeypatch):
    guide = local_guide
    guide.page(block('test -z "$SLURM_JOB_ID$SBATCH_ACCOUNT"'))
    guide.page(block("true", "no-such-key=1"), name="bad.md")
    guide.site("away", connect="ssh://away.example.org", run=["page.md"])
    guide.write("checks/sites/typo.yml", "conect: local://\n")
    # This ssh dials nothing.
    config = guide.write("ssh_config", "ProxyCommand false\n")
    monkeypatch.setenv("SLURM_JOB_ID", "7")
    monkeypatch.setenv("SBATCH_ACCOUNT", "cron")
    done = guide.cli("nightly", f"--ssh-config={config}")
    records = [json.loads(path.read_text()) for path in guide.root.glob(".guidecheck/results/2*.json")]
    assert {(each["site"], each["path"], each["status"]) for record in records for each in record["results"]} == {
        ("demo", "site_docs/page.md", "passed"),
        ("demo", "site_docs/bad.md", "failed"),
        ("away", "site_docs/page.md", "error"),
    }
    assert done.returncode == 1 and "typo.yml:1" in done.stderr and "Cannot log in" in done.stderr
    assert re.findall("^Broken: .*", done.stdout, re.M) == ["Broken: site_docs/bad.md on demo"]
    assert done.stdout.count("site_docs/bad.md:") == done.stderr.count("site_docs/bad.md:") == 1


def test_a_second_run_leaves_and_sigterm_cancels_the_jobs_of_the_first(guide):
    guide.page(block("sbatch -J nightly --wrap 'sleep 300'"))
    words = ["nightly", f"--ssh-config={guide.remote.cluster.ssh_config}"]
    environment = {name: value for name, value in os.environ.items() if not name.startswith("PYTEST_")}
    with subprocess.Popen([BIN / "guidecheck", *words], cwd=guide.root, env=environment, stderr=-1) as first:
        try:
            until(lambda: guide.remote.sh("squeue -h -n nightly"))
            second = guide.cli(*words)
        finally:
            first.terminate()
        assert b"Stopped by a signal" in first.communicate()[1] and first.returncode == 1
    assert second.returncode == 1 and f"still going, as process {first.pid} " in second.stderr
    assert not guide.remote.sh("squeue -h -t PD,R -n nightly")


def test_a_killed_night_stops_its_pytest_which_cancels_its_jobs(guide, monkeypatch):
    monkeypatch.setenv("TMPDIR", str(guide.root))
    guide.page(block("sbatch -J killed --wrap 'sleep 300'"))
    config = f"--ssh-config={guide.remote.cluster.ssh_config}"
    environment = {name: value for name, value in os.environ.items() if not name.startswith("PYTEST_")}
    with subprocess.Popen([BIN / "guidecheck", "nightly", config], cwd=guide.root, env=environment) as night:
        try:
            until(lambda: guide.remote.sh("squeue -h -n killed"))
            child = family(night.pid)[0]
            os.kill(child, signal.SIGSTOP)  # So that it is still there for the next night.
        finally:
            night.kill()
    try:
        assert f"was killed, and is still clearing up, as process {child} " in guide.cli("nightly", config).stderr
    finally:
        os.kill(child, signal.SIGCONT)
    until(lambda: not is_alive(child))
    assert not guide.remote.sh("squeue -h -t PD,R -n killed")
    (left,) = guide.root.glob("guidecheck-nightly-*")
    assert guide.cli("clean", "--site=demo", config).returncode == 0 and not left.exists()


def test_staff_are_told_that_a_site_cannot_be_run_and_when_it_can(local_guide, inbox, monkeypatch):
    monkeypatch.setenv("GUIDECHECK_NOTIFY", inbox.url)
    local_guide.write("mkdocs.yml", MKDOCS)
    local_guide.page(block("true"), name="renamed.md")
    local_guide.site(run=["page.md"])
    assert local_guide.cli("nightly").returncode == 1
    (told,) = inbox.messages
    for words in ("Cannot be run: demo", "The guide cannot be published", "'page.md' matches no page"):
        assert words in told["message"]
    settings = Settings(Project(local_guide.root), local_guide.root / "results", None, None)
    state = NotifyState.read(settings.state_file)
    queue_notices(settings, state, [SiteOutcome("demo", "live", (result(),))], "")
    assert [each.title for each in state.unsent] == ["Runs again: demo", "The guide is published again"]


def test_damaged_files_of_ours_are_reported_once_and_stop_nothing(local_guide, inbox, monkeypatch):
    monkeypatch.setenv("GUIDECHECK_NOTIFY", inbox.url)
    local_guide.page(block("false"))
    state = local_guide.write(".guidecheck/nightly/state.json", '{"format": 1, "sit')
    local_guide.write(".guidecheck/ledger/guidecheck-0.json", "")
    done = local_guide.cli("nightly")
    assert "state.json: is damaged" in done.stderr and "guidecheck-0.json: is damaged" in done.stderr
    assert [each["title"].split(":")[0] for each in inbox.messages] == ["Broken"]
    assert NotifyState.read(state).sites

    local_guide.page(block("true"))
    state.write_text('{"format": 99}')
    done = local_guide.cli("nightly")
    assert done.returncode == 1 and "nobody is notified" in done.stderr and "damaged" not in done.stderr
    assert state.read_text() == '{"format": 99}' and len(inbox.messages) == 1
    assert len(list(local_guide.root.glob(".guidecheck/results/2*.json"))) == 2


def test_no_more_sites_run_at_once_than_are_allowed(local_guide, monkeypatch):
    names, running, seen = [f"site{number}" for number in range(9)], set(), []
    for name in names:
        local_guide.site(name)
    together = threading.Barrier(3, timeout=60)

    def run_site(_settings, _children, site):
        running.add(site.name)
        together.wait()
        seen.append((threading.get_ident(), len(running)))
        running.remove(site.name)
        return SiteOutcome(site.name, site.target)

    monkeypatch.setattr(nightly_run, "run_site", run_site)
    monkeypatch.chdir(local_guide.root)
    done = CliRunner().invoke(app, ["nightly", "--at-once=3", *(f"--site={name}" for name in names)])
    assert len(seen) == 9, done.output
    assert len({thread for thread, _ in seen}) == max(count for _, count in seen) == 3
