"""Names the places inside the cluster. The state folder mirrors them: /home inside is STATE/home outside."""

import os
from collections.abc import Mapping, Sequence
from importlib.resources import files
from pathlib import Path

USER = "student"
UID = 1000  # not 0, or Slurm tries setgroups, which a user namespace forbids
LOGIN_NODE = "login01"
LOOPBACK = "NoCtldInAddrAny,NoInAddrAny"  # with these, Slurm's daemons listen on no other address

APPS = "/rehearsal/apps"  # read-only inside
MODULES = f"{APPS}/modules"
HIERARCHY = f"{APPS}/hierarchy"  # lmodrc.lua names these two too
APPTAINER_BIN, OPENMPI_BIN = f"{APPS}/apptainer/bin", f"{APPS}/openmpi/bin"
RUN = "/rehearsal/run"  # the daemons' keys, state and logs; init.sh names it too
NODE_TMP = "/tmp/nodes/%n"  # for the folders of PMIx, which Slurm names alike on every node
PIP_CACHE = "/rehearsal/run/pip"


def slurm_conf(cluster: str | None) -> str:
    """Return the path of a further cluster's slurm.conf, or the first's. init.sh starts a Slurm for each."""
    return f"/etc/slurm/clusters/{cluster}/slurm.conf" if cluster else "/etc/slurm/slurm.conf"


def outside(root: Path, path: str) -> Path:
    """Return where a path of the cluster lies on this machine."""
    return root / path.lstrip("/")


def write(root: Path, path: str, *lines: str, mode: int = 0o644) -> None:
    """Write a file of the cluster, given its path inside."""
    write_all(root, {path: lines}, mode)


def write_all(root: Path, texts: Mapping[str, Sequence[str]], mode: int = 0o644) -> None:
    """Write many files of the cluster. A twin has tens of thousands, over which pathlib would take seconds."""
    places = {f"{root}/{path}": lines for path, lines in texts.items()}
    for folder in {place.rpartition("/")[0] for place in places}:
        Path(folder).mkdir(parents=True, exist_ok=True)
    for place, lines in places.items():
        with os.fdopen(os.open(place, os.O_WRONLY | os.O_CREAT | os.O_TRUNC, mode), "wb") as file:
            file.write("".join(f"{line}\n" for line in lines).encode(errors="surrogateescape"))
            os.fchmod(file.fileno(), mode)


def provide(root: Path, script: str, path: str) -> None:
    """Put one of this package's scripts into the cluster."""
    write(root, path, files("guidecheck.rehearsal").joinpath(script).read_text(encoding="utf-8"), mode=0o755)
