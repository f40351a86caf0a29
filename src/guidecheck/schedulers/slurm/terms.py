"""Turns guidecheck's terms into options, and keeps those from changing what a job does."""

import math
import posixpath
import re

from guidecheck.schedulers.base import Forced, Request, Terms
from guidecheck.schedulers.slurm import SPEC
from guidecheck.schedulers.slurm import options as slurm
from guidecheck.syntax.options import last_values


def imposed(request: Request, terms: Terms) -> list[str]:
    """Return the options for our terms. They come last, and so win."""
    values = under(request, terms.forced)
    words = _capped(request, terms.walltime, terms.own_walltime) if terms.walltime is not None else []
    if request.has_mail:
        words.append("--mail-type=NONE")
    if request.command == "srun" and (exported := exports_with_home(values.get("export", "ALL"), terms.home)):
        words.append(f"--export={exported}")
    if request.command == "sbatch" and request.values.get("export", "").upper() == "ALL":
        # It has left the script and the line, but still tells the job's steps what to export.
        words.append("--export=ALL")
    if request.shell is not None and "job-name" not in values:
        # Or it would be named after our program. PyTorch Lightning, for one, goes by the name.
        words.append(f"--job-name={posixpath.basename(request.operands[0]) if request.operands else 'interactive'}")
    for name in SPEC.submit_flags:
        if value := getattr(terms.forced, name):
            words.append(f"--{name}={value}")
    comment = " ".join(dict.fromkeys(filter(None, [values.get("comment"), terms.tag])))
    return [*words, *terms.forced.args, f"--comment={comment}"]


def under(request: Request, forced: Forced) -> dict[str, str]:
    """Return the request's options, with the site's over them."""
    return {**request.values, **last_values(slurm.SBATCH.parse(SPEC.options_for(forced), permute=True)[0])}


def tag_in(comment: str) -> str:
    """Return the tag that ends a job's comment or, if there is none, the whole comment."""
    last = comment.rpartition(" ")[2]
    return last if last.startswith("guidecheck-") else comment


def exports_with_home(exported: str, home: str) -> str:
    """Return an --export list that also gives the page's home, or "" if this one does. Else `~` is the real home."""
    if "ALL" in exported.upper().split(","):
        return ""
    return ",".join([f"HOME={home}", *([] if exported.upper() in ("NONE", "NIL") else [exported])])


def _capped(request: Request, seconds: float, own: float | None) -> list[str]:
    """Return the options that lower a job's time limit from `own`, and those that count from it."""
    minutes = math.ceil(seconds / 60)
    words = [f"--time={minutes}"]
    if (slurm.parse_time(request.values.get("time-min", "")) or 0) > minutes * 60:
        words.append(f"--time-min={minutes}")
    if signal := re.fullmatch(r"([^@]+)(?:@(\d{1,30}))?", request.values.get("signal", "")):
        # It comes as long after the start as it would for a reader. Slurm sends none that is due 0 s before the end.
        lead = int(signal[2] or 60) - ((own or math.inf) - minutes * 60)
        words.append(f"--signal={signal[1]}@{int(max(lead, 0))}")
    return words
