"""Provides real Apptainer, from conda-forge, and one small image that is built from this machine's programs."""

import platform
from pathlib import Path

from guidecheck.files import script
from guidecheck.rehearsal.layout import APPS, APPTAINER_BIN, write
from guidecheck.rehearsal.store import Store
from guidecheck.sites.rehearsal import Rehearsal

IMAGE = "/rehearsal/base.sif"
PACKAGES = ("fuse2fs",)  # of Debian; Apptainer complains at each start if it is missing
#: bubblewrap's options.
DEVICES = ("--dev-bind-try", "/dev/fuse", "/dev/fuse")
# Without FUSE, an image has to be unpacked each time that it is run.
_WITHOUT_FUSE = "[ -w /dev/fuse ] || export APPTAINER_UNSQUASH=1"


def configure(root: Path, spec: Rehearsal, store: Store) -> list[str]:
    """Provide the commands and the image, if the site has Apptainer, and say what they stand in for."""
    if not spec.has_software("apptainer"):
        return []
    folder = store.install(
        "apptainer",
        (script("rehearsal.software", "apptainer.sh"), platform.machine(), platform.libc_ver()),
        "software/apptainer.sh",
        failure="Apptainer could not be fetched. `apptainer: true` needs a way to conda-forge, and to pip's index.",
    )
    for place in (APPTAINER_BIN, *[f"{APPS}/bin"] * spec.apptainer):
        for name in ("apptainer", "singularity", "run-singularity"):
            command = f'exec {folder}/base/bin/{name} "$@"'
            write(root, f"{place}/{name}", "#!/bin/sh", _WITHOUT_FUSE, command, mode=0o755)
    for path in (IMAGE, *spec.images):
        store.mounts[path] = store.mounts[folder] / "base.sif"
    stand_ins = [f"{path} holds only bash, Python and the basic tools" for path in spec.images]
    return ["Apptainer is conda-forge's, and runs without setuid", *stand_ins]
