"""Names and places inside the cluster. The state folder mirrors them: /home inside is STATE/home outside."""

from importlib.resources import files
from pathlib import Path

USER = "student"
UID = 1000  # not 0, or Slurm tries setgroups, which a user namespace forbids
LOGIN_NODE = "login01"

APPS = "/rehearsal/apps"  # read-only inside
MODULES = f"{APPS}/modules"
RUN = "/rehearsal/run"  # the daemons' keys, state and logs; init.sh names it too
PIP_CACHE = "/rehearsal/run/pip"


def slurm_conf(cluster: str | None) -> str:
    """The configuration of a further cluster, or of the first. init.sh starts a Slurm for each that it finds."""
    return f"/etc/slurm/clusters/{cluster}/slurm.conf" if cluster else "/etc/slurm/slurm.conf"


def outside(root: Path, path: str) -> Path:
    """Where a path of the cluster lies on this machine."""
    return root / path.lstrip("/")


def write(root: Path, path: str, *lines: str, mode: int = 0o644) -> None:
    """Write a file of the cluster, given its path inside."""
    file = outside(root, path)
    file.parent.mkdir(parents=True, exist_ok=True)
    file.touch(mode)
    file.write_text("".join(f"{line}\n" for line in lines), encoding="utf-8", errors="surrogateescape")
    file.chmod(mode)


def provide(root: Path, script: str, path: str) -> None:
    """Put one of this package's scripts into the cluster."""
    write(root, path, files("guidecheck.rehearsal").joinpath(script).read_text(encoding="utf-8"), mode=0o755)
