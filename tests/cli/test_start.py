import subprocess
import sys


def test_a_command_that_only_reads_pages_loads_nothing_that_runs_them():
    code = "import sys, guidecheck.cli; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout.split()
    assert "guidecheck.cli.lint" in loaded
    assert not {f"guidecheck.{name}" for name in ("runner", "rehearsal", "shell", "cluster", "publish")} & set(loaded)
