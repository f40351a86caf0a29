import json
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
        # The stand-in cannot compute, so it supplies the measurements. test_numbers.py takes real ones.
        self.amend(
            "_use_plain_arithmetic = lambda torch: None\n"
            "_DeviceTests = lambda torch, place, seed: torch.Trial(place, BOUNDS)\n"
            "_all_reduce_on_gpus = lambda *_: {'error': 0.0}\n"
            "_memory_left = lambda: float(os.environ.get('MEMORY_LEFT', 'inf'))\n"
        )

    def amend(self, code):
        ending = 'if __name__ == "__main__":'
        self.check.write_text(self.check.read_text().replace(ending, code + ending))

    def trials(self):
        """Each GPU that the stand-in was tested on, and whether by the script's own process."""
        return (self.folder / "trials").read_text().splitlines()

    def alone(self, *options, flags=(), **env):
        """The verdict on check.py, run by itself."""
        env = {**os.environ, "PYTHONPATH": str(self.folder), **env}
        command = [sys.executable, *flags, self.check, *options]
        done = subprocess.run(command, env=env, capture_output=True, text=True, timeout=120, check=True)
        self.answer = json.loads(done.stdout.splitlines()[-1])
        return gpu.judge_check(done.stdout)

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
