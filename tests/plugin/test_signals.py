"""However a run ends, it leaves no job and no process."""

import os
import signal
import tempfile
from pathlib import Path
from uuid import uuid4

import pytest

from support.harness import block
from support.processes import family, is_alive, on_terminal, until


def heed_ctrl_c():
    """A shell starts a command in the background with SIGINT ignored, and these tests may be one."""
    signal.signal(signal.SIGINT, signal.SIG_DFL)


@pytest.mark.parametrize(
    ("send", "number", "workers"),
    [
        (os.killpg, signal.SIGINT, "0"),
        (os.killpg, signal.SIGINT, "1"),
        (os.kill, signal.SIGTERM, "0"),
        (os.kill, signal.SIGTERM, "1"),
    ],
    ids=["ctrl-c", "ctrl-c-workers", "term", "term-workers"],
)
def test_a_signal_cancels_the_open_job_and_a_record_is_written(guide, send, number, workers):
    name = uuid4().hex
    guide.page(block(f"sbatch -J {name} --wrap 'sleep 300'"), block("true"))
    process = guide.start("-n", workers, preexec_fn=heed_ctrl_c)
    until(lambda: guide.remote.sh(f"squeue -h -n {name}"))
    send(process.pid, number)
    run = guide.finish(process)
    assert run.returncode == pytest.ExitCode.INTERRUPTED, run.output
    assert run.record["interrupted"] and "passed" not in run.statuses
    assert not guide.remote.sh(f"squeue -h -t PD,R -n {name}")
    assert not list(guide.root.glob(".guidecheck/ledger/*"))
    assert "Traceback" not in run.output and ".py:" not in run.output, run.output


@pytest.fixture
def own_tmpdir(monkeypatch):
    """For what a killed run cannot remove. tmp_path is out of a rehearsal's reach."""
    with tempfile.TemporaryDirectory() as folder:
        Path(folder).chmod(0o755)
        monkeypatch.setenv("TMPDIR", folder)
        yield


@pytest.mark.parametrize("workers", ["0", "1"])
def test_no_process_outlives_a_killed_rehearsal(local_guide, own_tmpdir, workers):
    local_guide.site(connect="rehearsal", workspace="~/guidecheck")
    local_guide.page(block("sbatch --wrap 'sleep 300'"))
    with local_guide.start("-n", workers) as process:
        until(
            lambda: any('"queues": [\n' in path.read_text() for path in local_guide.root.glob(".guidecheck/ledger/g*"))
        )
        started = family(process.pid)
        process.kill()
    assert len(started) > 5
    until(lambda: not any(map(is_alive, started)))


def test_closing_the_terminal_cancels_the_open_job(guide):
    guide.page(block("sbatch -J hung-up --wrap 'sleep 300'"))
    with on_terminal(
        guide.root, "pytest", "--site=demo", f"--ssh-config={guide.remote.cluster.ssh_config}"
    ) as terminal:
        terminal.expect("running")
        until(lambda: guide.remote.sh("squeue -h -n hung-up"))
    assert not guide.remote.sh("squeue -h -t PD,R -n hung-up")
    assert not list(guide.root.glob(".guidecheck/ledger/*"))
    (record,) = guide.root.glob(".guidecheck/results/*")
    assert '"interrupted": true' in record.read_text()
