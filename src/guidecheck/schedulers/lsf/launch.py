"""Has a job run through launch.sh, which gives it the page's home and keeps its output apart from LSF's report."""

import shlex
from dataclasses import replace

from guidecheck import files
from guidecheck.schedulers.base import Staging
from guidecheck.schedulers.headers import first_command, is_shell
from guidecheck.schedulers.lsf import SPEC
from guidecheck.schedulers.lsf.request import BsubRequest


def for_script(request: BsubRequest, script: str, staging: Staging) -> str:
    """Save the page's script as a program, and return one that launches it.

    That has the same directives on the same sides of its first command, so LSF itself decides which it reads.
    """
    first, prefix = first_command(script), SPEC.dialects[0].prefix
    start = f"exec {shlex.join(_stage(request, script, staging))}"
    lines = [start if number == first else line for number, line in enumerate(script.split("\n"))]
    return "\n".join(["#!/bin/sh", *(line for line in lines if line == start or line.startswith(prefix)), ""])


def for_command(request: BsubRequest, staging: Staging) -> BsubRequest:
    """Return a request that has a command on its line, with that command saved as a program and launched."""
    if request.shell is not None:
        return replace(request, launcher=_stage(request, None, staging))
    arguments = request.operands[1:] if request.named_script is not None else ()
    return replace(request, launcher=_stage(request, request.values["wrap"] + "\n", staging), operands=arguments)


def output_of(state: str, own_id: str) -> list[str]:
    """Return the files in which launch.sh keeps a task's output and its errors."""
    return [f"{state}/lsf/{own_id}.{stream}" for stream in ("out", "err")]


def _stage(request: BsubRequest, program: str | None, staging: Staging) -> tuple[str, ...]:
    """Write all that launch.sh needs for a job, and return the command that starts it."""
    staging.write(launcher := f"{staging.state}/lsf_launch.sh", files.script("schedulers.lsf", "launch.sh"))
    if program is not None:
        is_watched = is_shell(program) or not program.startswith("#!")
        staging.write(f"{staging.folder}/program", staging.watch(program) if is_watched else program)
    settings = {
        "is_interactive": "yes" * request.is_interactive,
        "reads_profile": "yes" * ("L" in request.values),
        "submitted_from": "" if "cwd" in request.values else staging.submitted_from,
    }
    text = "".join(f"{key}={shlex.quote(value)}\n" for key, value in settings.items())
    staging.write(f"{staging.folder}/settings", text)
    staging.adaptations.extend(["guidecheck's tag replaces the job's description"] * ("Jd" in request.values))
    return "/bin/bash", launcher, staging.folder
