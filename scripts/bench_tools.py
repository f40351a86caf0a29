"""What the rows share: the peers' environment, small projects, and runs that count only if they did their work."""

import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache
from importlib.metadata import entry_points
from pathlib import Path

PEERS = ("byexample==11.0.0", "ansible-core==2.19.*", "reframe-hpc==4.*")
#: The release that a row with no peer is measured against.
BASELINE = "4df69e0a78e71d674908cd2b6ebaa6d580d7b8d7"
_ROOT = Path(__file__).resolve().parents[1]
_KEPT = _ROOT / ".guidecheck" / "bench"
_OURS = ("guidecheck", "xdist", "xdist.looponfail", "pytest11.testinfra")


class Unmeasured(Exception):
    """A run failed, so its time means nothing."""


@dataclass(frozen=True)
class Cost:
    seconds: float
    #: The peak of the largest process.
    megabytes: float


@dataclass(frozen=True)
class Bench:
    folder: Path
    rounds: int
    pages: Path | None

    def best(self, *runs: Callable[[], Cost]) -> list[Cost]:
        """Taken in turn, so that a busy spell of the machine falls on all of them."""
        rounds = [[each() for each in runs] for _ in range(self.rounds)]
        return [min(costs, key=lambda cost: cost.seconds) for costs in zip(*rounds, strict=True)]

    def project(self, name: str, files: dict[str, str], **site: object) -> Path:
        """Its one site is `demo`, by default this machine."""
        root = self.folder / name
        site = {"connect": "local://", "workspace": str(root / "work"), **site}
        for path, text in {"pytest.ini": "[pytest]\n", "checks/sites/demo.yml": json.dumps(site), **files}.items():
            (root / path).parent.mkdir(parents=True, exist_ok=True)
            (root / path).write_text(text)
        return root


def run(argv: Sequence[str | Path], folder: Path, says: str = "") -> Cost:
    """The whole process, by the clock. It must succeed, and print `says`."""
    environment = {name: value for name, value in os.environ.items() if not name.startswith("PYTEST_")}
    environment.pop("PYTHONDONTWRITEBYTECODE", None)
    with tempfile.TemporaryFile("w+", errors="replace") as log:
        start = time.perf_counter()
        process = subprocess.Popen(argv, cwd=folder, env=environment, stdin=subprocess.DEVNULL, stdout=log, stderr=log)
        _, status, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - start
        process.returncode = os.waitstatus_to_exitcode(status)
        log.seek(0)
        if says not in (output := log.read()) or process.returncode:
            raise Unmeasured(f"{' '.join(map(str, argv))} ended with status {process.returncode}:\n{output[-2000:]}")
    return Cost(seconds, usage.ru_maxrss / 1024)


def pytest(root: Path, passed: int, *args: str) -> Cost:
    return run([*pytest_command(), "--site", "demo", *args], root, f" {passed} passed in ")


@cache
def pytest_command() -> tuple[str, ...]:
    """Without the plugins that only guidecheck's developers have."""
    others = [each.name for each in entry_points(group="pytest11") if each.name not in _OURS]
    return (str(Path(sys.executable).with_name("pytest")), *(f"-pno:{name}" for name in others))


@cache
def peers() -> Path:
    """Their own environment, which is kept for the next run."""
    stamp = _KEPT / "installed"
    if not stamp.exists() or stamp.read_text() != " ".join(PEERS):
        print(f"  installing {', '.join(PEERS)} in {_KEPT}", flush=True)
        run([sys.executable, "-m", "venv", "--clear", _KEPT], Path.cwd())
        run([_KEPT / "bin/pip", "install", *PEERS], Path.cwd())
        stamp.write_text(" ".join(PEERS))
    return _KEPT


@cache
def baseline() -> tuple[str, ...]:
    """Gives the words that, put before a command, make it use the baseline's guidecheck. That comes from git."""
    source = _KEPT.with_name(f"bench-{BASELINE[:7]}")
    if not source.exists():
        source.parent.mkdir(exist_ok=True)
        with tempfile.TemporaryDirectory(dir=source.parent) as draft:
            run(["git", "archive", f"--output={draft}/src.tar", BASELINE, "src"], _ROOT)
            run(["tar", "-xf", "src.tar"], Path(draft))
            run([sys.executable, "-m", "compileall", "-q", "src"], Path(draft))
            Path(draft, "src").rename(source)
    words = ("env", f"PYTHONPATH={source}")
    run([*words, sys.executable, "-c", "import guidecheck; print(guidecheck.__file__)"], _ROOT, str(source))
    return words


def transcript(count: int, label: str = "console") -> str:
    """A page of steps, each with output to compare."""
    return "".join(f"```{label}\n$ echo step {number}\nstep {number}\n```\n\n" for number in range(count))
