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
