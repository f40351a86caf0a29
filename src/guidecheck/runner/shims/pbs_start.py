"""Has a job that qsub submits begin in the page's home."""

import re
from dataclasses import replace
from shlex import quote  # The script's shell may not be bash.

from guidecheck.cluster import Request
from guidecheck.shell import script
from guidecheck.syntax.headers import first_command
from guidecheck.syntax.options import Option

STAND_IN = "as under PBS, the rehearsal starts the job as a new login in $HOME, with PBS_O_WORKDIR set"


def start_file(home: str, stands_in: bool) -> str:
    return f"__gc_home={quote(home)} __gc_stands_in={'yes' * stands_in}\n{script('runner.shims', 'pbs_start.sh')}"


def with_names(request: Request) -> Request:
    """Slurm's wrapper names the output by its command line alone. PBS heeds the script's directives too."""
    typed = {option.name for option in request.options}
    values = {letter: request.values.get(letter) for letter in "NoejtJ" if letter not in typed}
    added = [Option(key, value, (f"-{key}", value)) for key, value in values.items() if value and value != "n"]
    return replace(request, options=(*added, *request.options))


def shell_of(request: Request, text: str) -> str:
    """The name of what runs the script. PBS needs no #! line."""
    if found := re.match(r"#!\s*(?:\S*/env\s+(?:-S\s+)?)?(\S+)", text):
        return found[1].rpartition("/")[2]
    return request.values.get("S", "bash").rpartition("/")[2]


def is_bourne(shell: str) -> bool:
    return shell in ("bash", "sh", "dash", "ksh", "zsh")


def started(text: str, start: str) -> str:
    """Our part goes on the first command's line, so that lines hold."""
    lines, first = text.split("\n"), first_command(text)
    if first is not None:
        lines[first] = f". {quote(start)}; {lines[first]}"
    return "\n".join(lines)


def launcher(text: str, start: str, path: str) -> str:
    """For a script in another language, kept at `path`: a shell script with the same directives."""
    header = text.split("\n")[1 : first_command(text)]
    return "\n".join(["#!/bin/sh", *header, f'. {quote(start)}; chmod +x {quote(path)}; exec {quote(path)} "$@"\n'])
