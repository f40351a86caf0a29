"""Writes the bsub commands that guidecheck runs: a page's with our terms or at a smaller size, and a check's."""

import math
import re
from collections.abc import Sequence

from guidecheck.regex import lazy_regex
from guidecheck.schedulers.base import Request, Terms
from guidecheck.schedulers.inventory import JobSpec
from guidecheck.schedulers.lsf import SPEC
from guidecheck.schedulers.lsf.options import ARRAY
from guidecheck.schedulers.lsf.request import DROPPED, BsubRequest
from guidecheck.schedulers.sizes import Size, first_indices
from guidecheck.syntax.options import words_of

RECEIPT = lazy_regex(r"(?m)^Job <(\d+)> is submitted to ")


def imposed(request: Request, terms: Terms) -> list[str]:
    """Return the options that hold a job to our terms. On the line, they override its directives."""
    words = ["-Jd", terms.tag]
    if terms.walltime:
        minutes = str(math.ceil(terms.walltime / 60))
        words += ["-W", minutes, *["-We", minutes] * ("We" in request.values)]
    elif request.walltime:
        # Its own limit is said again, since it may be in a directive that LSF does not read.
        words += ["-W", request.values["W"]]
    return [*words, *SPEC.options_for(terms.forced)]


def command(request: BsubRequest, terms: Terms, operands: Sequence[str]) -> list[str]:
    ours = imposed(request, terms)
    if request.is_interactive:
        ours.append("-I")
    elif not {"o", "oo"} & request.values.keys():
        # Or LSF would mail the output. launch.sh keeps a copy.
        ours += ["-o", "/dev/null"]
    # A script that is named on the line gives way to our launcher, so its directives go there too.
    options = request.options if request.named_script is None else request.merged
    replaced = {word[1:] for word in ours if word.startswith("-")} - {"R"}
    return ["bsub", *words_of(options, without=DROPPED | replaced), *ours, *request.launcher, *operands]


def shrink(request: Request, script: str, asked: Size, size: Size) -> tuple[list[str], str]:
    """Return arguments that ask for less, and override the directives. The script stays as it is."""
    assert isinstance(request, BsubRequest)
    values, lower, tasks = request.values, {}, request.tasks
    if size.array < asked.array and (array := ARRAY.match(values["J"])):
        lower["J"] = f"{array[1]}[{first_indices(array[2], size.array)}]{array[3] or ''}"
    if size.nodes < asked.nodes and "nnodes" in values:
        lower["nnodes"] = str(size.nodes)
    elif size.nodes < asked.nodes:
        lower["n"] = str(tasks := tasks // asked.nodes * size.nodes)
    if size.gpus < asked.gpus and "gpu" in values:
        most = max(size.gpus // (tasks if request.gpus else size.nodes), 1)
        lower["gpu"] = re.sub(r"(?<=num=)\d{1,9}", lambda found: str(min(int(found[0]), most)), values["gpu"])
    ours = (word for name, value in lower.items() for word in (f"-{name}", value))
    return [*words_of(request.options, without=lower), *ours, *request.operands], script


def submission(job: JobSpec) -> list[str]:
    """Return a command that gives a check's script to bsub's input. launch.sh writes its two streams."""
    words = ["-q", job.partition] if job.partition else []
    words += ["-m", " ".join(job.hosts)] if job.node else []
    words += ["-n", str(job.nodes), "-R", "span[ptile=1]"] if job.nodes > 1 else []
    words += ["-gpu", f"num={job.gpus}"] if job.gpus else []
    words += ["-W", str(math.ceil(job.time / 60))] if job.time and job.time < math.inf else []
    streams = [f"GUIDECHECK_STDOUT={job.stdout}", f"GUIDECHECK_STDERR={job.stderr}"]
    return ["bash", "-c", 'exec "$@" <"$0"', job.script, "env", *streams, "bsub", *words, *job.args, "-o", "/dev/null"]
