import pytest

from guidecheck.runner.ledger import Entry, Ledger

from support.harness import block
from support.processes import until


def test_it_clears_what_a_killed_run_left_and_nothing_else(guide, monkeypatch):
    monkeypatch.setenv("TMPDIR", str(guide.root))  # For what the killed run cannot remove.
    remote = guide.remote
    clean = ("clean", "--site=demo", f"--ssh-config={remote.cluster.ssh_config}")
    own = remote.sh("sbatch --parsable --hold -o /dev/null --wrap true").strip()
    guide.page(block("sbatch -J orphan --wrap 'sleep 300'"))
    with guide.start() as process:
        job, folder = until(lambda: remote.sh("squeue -h -n orphan -o '%i %Z'")).split()
        early = guide.cli(*clean)
        process.kill()
    assert early.returncode == 0 and f"as process {process.pid} " in early.stdout and "Nothing" not in early.stdout
    assert remote.sh("squeue -h -t PD,R -n orphan") and list(guide.root.glob("guidecheck-run-*"))
    done = guide.cli(*clean)
    assert done.returncode == 0 and f"Cancelled job {job}." in done.stdout, done.stderr
    assert not remote.sh(f"squeue -h -t PD,R -n orphan; ls -d {folder}", check=False)
    assert remote.sh(f"squeue -h -j {own} -o %T; scancel {own}") == "PENDING\n"
    assert not list(guide.root.glob(".guidecheck/ledger/*")) and not list(guide.root.glob("guidecheck-run-*"))


def test_an_unknown_site_is_wrong_usage(local_guide):
    done = local_guide.cli("clean", "--site=dmeo")
    assert done.returncode == 2 and "Did you mean 'demo'?" in done.stderr


@pytest.mark.parametrize("damage", ["", '{"format": 1, "run": "2', "[]", '{"format": 1, "run": 1}', "\0" * 9])
def test_a_damaged_ledger_file_is_reported_once_and_hides_no_other(tmp_path, damage):
    ledger = Ledger(tmp_path)
    ledger.write(Entry("2", "demo", "guidecheck-2-a"))
    (damaged := tmp_path / ".guidecheck/ledger/guidecheck-1-a.json").write_text(damage)
    assert [entry.run for entry in ledger.entries()] == ["2"]
    (fault,) = ledger.faults()
    assert fault.path == damaged and "name begins with 1-a" in str(fault)
    assert damaged.with_suffix(".damaged").read_text() == damage and not list(ledger.faults())


def test_it_goes_past_files_that_it_cannot_read_and_keeps_a_later_releases(local_guide):
    local_guide.write(".guidecheck/ledger/guidecheck-0.json", "")
    later = local_guide.write(".guidecheck/ledger/guidecheck-1.json", '{"format": 99}')
    Ledger(local_guide.root).write(Entry("2", "demo", "guidecheck-2-a", connect="rehearsal", pid=2**22 + 1))
    done = local_guide.cli("clean", "--site=demo")
    assert done.returncode == 1 and "guidecheck-0.json: is damaged" in done.stderr and "format 99" in done.stderr
    assert list(later.parent.glob("*.json")) == [later]
