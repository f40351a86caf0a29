"""Names the places inside the cluster. The state folder mirrors them: /home inside is STATE/home outside."""

import os
from collections.abc import Iterable, Sequence
from contextlib import suppress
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
    file = outside(root, path)
    file.parent.mkdir(parents=True, exist_ok=True)
    _create(str(file), "".join(f"{line}\n" for line in lines), mode)


def write_all(root: Path, texts: Iterable[tuple[Sequence[str], str]]) -> None:
    """Write new files that anyone may read. Each text comes with its paths, which become links to one file.

    A twin has tens of thousands, over which pathlib would take seconds.
    """
    top = str(root)
    made = {top}

    def make(folder: str) -> None:
        if folder not in made:
            make(folder.rpartition("/")[0])
            with suppress(FileExistsError):
                os.mkdir(folder)  # noqa: PTH102
            os.chmod(folder, 0o755)  # noqa: PTH101
            made.add(folder)

    for paths, text in texts:
        for number, path in enumerate(paths):
            make(top + path.rpartition("/")[0])
            if number:
                os.link(top + paths[0], top + path)
            else:
                _create(top + path, text, 0o644)


def _create(path: str, text: str, mode: int) -> None:
    file, data = os.open(path, os.O_WRONLY | os.O_CREAT | os.O_TRUNC, mode), text.encode(errors="surrogateescape")
    try:
        while data:
            data = data[os.write(file, data) :]
        os.fchmod(file, mode)
    finally:
        os.close(file)


def provide(root: Path, script: str, path: str) -> None:
    """Put one of this package's scripts into the cluster."""
    write(root, path, files("guidecheck.rehearsal").joinpath(script).read_text(encoding="utf-8"), mode=0o755)
