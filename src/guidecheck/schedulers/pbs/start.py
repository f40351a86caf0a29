"""Has a job that qsub submits begin in the page's home."""

import re
from dataclasses import replace
from shlex import quote  # The script's shell may not be bash.

from guidecheck import files
from guidecheck.schedulers.base import Request, Staging
from guidecheck.schedulers.headers import first_command
from guidecheck.schedulers.pbs import header
from guidecheck.schedulers.pbs.request import QsubRequest, read_request
from guidecheck.syntax.options import Option

_STAND_IN = "as under PBS, the rehearsal starts the job as a new login in $HOME, with PBS_O_WORKDIR set"


def rehearsed(request: Request) -> Request:
    """Return the request with what makes Slurm's wrapper behave like PBS.

    The wrapper names the output by its command line alone, where PBS heeds the script's directives too. It also hands
    the job the whole environment, and takes no directive that goes on in the next line.
    """
    assert isinstance(request, QsubRequest)
    request = read_request(request.arguments, header.unfolded(request.written), request.variables)
    typed = {option.name for option in request.options}
    values = {letter: request.values.get(letter) for letter in "NoejtJ" if letter not in typed}
    added = [Option(key, value, (f"-{key}", value)) for key, value in values.items() if value and value != "n"]
    environment = {} if "V" in request.values or request.values["v"] else {"SBATCH_EXPORT": "NONE"}
    return replace(request, options=(*added, *request.options), environment=environment)


def prepare(request: Request, script: str, staging: Staging) -> str:
    """Return a script for a wrapper over Slurm, which sources start.sh before the page's first command."""
    start, shell, first = save(staging), shell_of(request, script), first_command(script)
    if shell in ("bash", "sh", "dash", "ksh", "zsh"):
        lines = (staging.watch(script) if shell in ("bash", "sh", "dash") else script).split("\n")
        # Our part goes on the first command's line, so that lines keep their numbers.
        if first is not None:
            lines[first] = f". {quote(start)}; {lines[first]}"
        return "\n".join(lines)
    if "S" in request.values:
        staging.adaptations.append(f"under -S {shell}, the job starts in the account's real home")
        return script
    # A script in another language is started by a shell script with the same directives.
    staging.write(path := f"{staging.folder}/program", script)
    launch = f'. {quote(start)}; chmod +x {quote(path)}; exec {quote(path)} "$@"\n'
    return "\n".join(["#!/bin/sh", *script.split("\n")[1:first], launch])


def save(staging: Staging) -> str:
    """Write start.sh, with its settings, to the workspace, and return its path."""
    staging.adaptations.extend([_STAND_IN] * staging.is_rehearsal)
    settings = f"__gc_home={quote(staging.home)} __gc_stands_in={'yes' * staging.is_rehearsal}"
    staging.write(path := f"{staging.state}/pbs_start.sh", f"{settings}\n{files.script('schedulers.pbs', 'start.sh')}")
    return path


def shell_of(request: Request, script: str) -> str:
    """Return the name of what runs the script. PBS needs no #! line."""
    if found := re.match(r"#!\s*(?:\S*/env\s+(?:-S\s+)?)?(\S+)", script):
        return found[1].rpartition("/")[2]
    return request.values.get("S", "bash").rpartition("/")[2]
