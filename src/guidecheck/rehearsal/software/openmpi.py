"""Provides Debian's Open MPI, and keeps it on loopback."""

import platform
from importlib.resources import files
from pathlib import Path

from guidecheck.rehearsal.layout import APPS, NODE_TMP, OPENMPI_BIN, outside, write
from guidecheck.rehearsal.nodes import nodes
from guidecheck.rehearsal.store import Store
from guidecheck.sites.rehearsal import Rehearsal

PACKAGES = ("openmpi-bin", "libopenmpi-dev", "gcc", "g++", "gfortran", "libc6-dev")

_COMMANDS = ("mpirun", "mpiexec", "mpicc", "mpicxx", "mpic++", "mpifort", "mpif90")
_SETTINGS = (
    # Each node takes itself for a machine of its own, so their files of shared memory would have the same names.
    "btl = self,tcp",
    "pml = ob1",
    "mtl = ^ofi,psm,psm2",
    "osc = ^ucx",
    # The nodes claim more cores than this machine has.
    "hwloc_base_binding_policy = none",
    "mpi_yield_when_idle = 1",
)


def configure(root: Path, spec: Rehearsal, store: Store) -> list[str]:
    """Provide the commands and their settings, if the site has Open MPI, and say what they stand in for."""
    if not spec.has_software("openmpi"):
        return []
    for place in (OPENMPI_BIN, *[f"{APPS}/bin"] * spec.openmpi):
        outside(root, place).mkdir(parents=True, exist_ok=True)
        for name in _COMMANDS:
            outside(root, f"{place}/{name}").symlink_to(f"/usr/bin/{name}.openmpi")
    # Grid Engine's hosts have a network of their own, and an address each.
    devices = () if spec.grid_engine else ("oob_tcp_if_include = lo", "btl_tcp_if_include = lo")
    write(root, "/etc/openmpi/openmpi-mca-params.conf", *devices, *_SETTINGS)
    write(root, "/etc/openmpi/openmpi-default-hostfile")
    if spec.grid_engine:
        return ["MPI is Debian's Open MPI, over TCP"]
    for node in nodes(spec):
        outside(root, NODE_TMP.replace("%n", node.name)).mkdir(parents=True)
    # Open MPI and torchrun listen on every address, whichever they are told to use.
    source = files(__package__).joinpath("loopback.c").read_text(encoding="utf-8")
    folder = store.install(
        "loopback",
        (source, platform.machine(), platform.libc_ver()),
        "software/compile.sh",
        source,
        failure="The library that keeps Open MPI on loopback could not be compiled.",
    )
    write(root, "/etc/ld.so.preload", f"{folder}/library.so")
    return ["MPI is Debian's Open MPI, over TCP on loopback"]
