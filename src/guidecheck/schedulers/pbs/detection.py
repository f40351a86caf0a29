"""Finds out which PBS a site has."""

import re

from guidecheck.schedulers.base import Ask, Unsupported
from guidecheck.schedulers.pbs.native import OPENPBS, TORQUE, Native
from guidecheck.schedulers.pbs.wrappers import SlurmsWrapper, Wrapper


class Detecting:
    """Remember which PBS the site has, so that it is asked only once."""

    def __init__(self) -> None:
        self._found: Native | Wrapper | None = None

    def _dialect(self, ask: Ask) -> Native | Wrapper:
        self._found = self._found or detect(ask)
        return self._found


def detect(ask: Ask) -> Native | Wrapper:
    """Return the site's kind of PBS. The commands have the same names everywhere, so they are asked what they are."""
    done = ask(["qstat", "--version"])
    version = done.stdout + done.stderr
    if "pbs_version" in version:
        return Native(OPENPBS)
    if re.search(r"\b[SUO]?GE \d|Grid Engine", version):
        raise Unsupported("qsub", "Grid Engine")
    if re.search(r"(?m)^Version: \d.*\n(Commit|Revision)", version) or ask(["squeue", "--version"]).status:
        # So is a wrapper whose Slurm is out of reach. With no exit status, none of its jobs passes.
        return Native(TORQUE)
    if re.search(r"--dryrun.*--pass", ask(["qsub", "--help"]).stdout, re.DOTALL):
        return Wrapper(passes=True)
    if re.match(r"\S*sbatch ", ask(["qsub", "--sbatchline", "/dev/null/none"]).stdout):
        return SlurmsWrapper()
    return Native(TORQUE) if re.search(r"(?m)^Version: \d", version) else Wrapper()
