import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from guidecheck import gpu


class Bench:
    """A folder in which scripts run, plain and hooked."""

    def __init__(self, folder):
        self.folder = folder
        self.check = folder / "it's a chéck" / "check.py"
        self.answers = folder / 'the "answers"'
        self.answers.mkdir()
        self.check.parent.mkdir()
        self.check.write_text(gpu.check_source())

    def stand_in(self):
        shutil.copy(Path(__file__).parents[1] / "support/stand_in_torch.py", self.folder / "torch.py")

    def plain(self, source, flags=(), **env):
        (self.folder / "train.py").write_bytes(source if isinstance(source, bytes) else source.encode())
        clean = {name: value for name, value in os.environ.items() if not name.startswith(("SLURM_", "CUDA_"))}
        command = [sys.executable, *flags, "train.py"]
        done = subprocess.run(command, cwd=self.folder, env=clean | env, capture_output=True, text=True, timeout=120)
        return done.returncode, done.stdout, done.stderr

    def run(self, source, flags=(), **env):
        source = source if isinstance(source, bytes) else source.encode()
        return self.plain(gpu.hooked(source, str(self.check), str(self.answers)), flags, **env)

    def texts(self):
        return [file.read_text() for file in sorted(self.answers.glob("*.json"))]

    def verdict(self):
        return gpu.judge(self.texts())


@pytest.fixture
def bench(tmp_path):
    return Bench(tmp_path)
