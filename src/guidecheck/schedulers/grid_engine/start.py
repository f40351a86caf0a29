"""Has a job begin in start.sh, which gives it the page's home and then runs it as Grid Engine would have.

Grid Engine would start a login shell in the account's real home, whatever HOME it is told. So what is submitted is a
stub with the script's directives, and `-S` names no shell.
"""

import posixpath
import re
import shlex
from collections.abc import Sequence
from dataclasses import replace
from functools import partial

from guidecheck import files
from guidecheck.regex import lazy_regex
from guidecheck.schedulers.base import Request, Staging
from guidecheck.schedulers.grid_engine import SPEC
from guidecheck.schedulers.grid_engine import options as sge
from guidecheck.schedulers.grid_engine.request import prefix_of
from guidecheck.schedulers.grid_engine.settings import Record, Settings, on_any_host
from guidecheck.schedulers.headers import directives, first_command

#: As a job's shell, this runs a script by its first line, and reads no profile.
BY_FIRST_LINE = "/usr/bin/env"
_WATCHED = {"bash", "sh", "dash"}
_SHELL_TEXT = lazy_regex(
    r"(?P<shell>(?:\S*/)?(?:ba|da)?sh(?: +(?:-[eulx]+|--login))*) +-(?P<flags>[eulx]*)c +"
    r"""(?P<text>'[^']+'|"[^"$`\\]+")"""
)


def starter(home: str, kind: str, folder: str) -> list[str]:
    """Return the words that come before what start.sh is to run."""
    return ["/bin/bash", "-p", f"{posixpath.dirname(home)}/state/sge_start.sh", kind, folder]


def name_of(command: str) -> str:
    """Return the name that Grid Engine gives a job after its command."""
    return posixpath.basename(re.split(r"[\s;]", command.strip())[0]) or "job"


def prepare(settings: Settings, request: Request, script: str, staging: Staging) -> str:
    """Save the script for start.sh, and return the stub."""
    _install(settings, staging)
    chosen = request.values.get("S", "").rpartition(":")[2]
    queues = settings.chosen(request.values.get("q", "")) or [{}]
    shells = {_interpreter(queue, chosen, script) for queue in queues}
    staging.write(f"{staging.folder}/program", script)
    if shells & _WATCHED and (first := first_command(script)) is not None:
        lines, isolated = staging.watch(script).split("\n"), shlex.quote(f"{staging.folder}/isolated.sh")
        # Our part goes on the first command's line, so that lines keep their numbers.
        lines[first] = f". {isolated}; {lines[first]}"
        staging.write(f"{staging.folder}/watched", "\n".join(lines))
        if others := sorted(shells - _WATCHED):
            staging.adaptations.append(f"where {others[0]} runs the job, it is judged by its exit status only")
    prefix = prefix_of(request.options)
    header = [f"{prefix} {line}" for line in request.values.get("own_defaults", "").split("\n") if line and prefix]
    header += [each.text for each in directives(script, SPEC.dialects[0], prefix)]
    launch = shlex.join([*starter(staging.home, "script", staging.folder), chosen])
    # The directives come last, where no shell reads them: -C may give them any prefix.
    return "\n".join(["#!/bin/bash -p", f'exec {launch} "$@"', *header, ""])


def prepare_program(settings: Settings, request: Request, staging: Staging) -> Request:
    """Return a request for `qsub -b y` as one for a script that holds its command. qrsh's command is watched too."""
    if request.command != "qsub" or not request.operands:
        _install(settings, staging)
        values = {**request.values, "folder": staging.folder}
        if request.operands and request.shell is None and "noshell" not in values:
            values["watched"] = f"{staging.folder}/watched"
            staging.write(values["watched"], _watched(" ".join(request.operands) + "\n", staging))
        return replace(request, values=values)
    has_shell = sge.is_yes(request.values.get("shell", "y"))
    text = " ".join(request.operands) if has_shell else shlex.join(request.operands)
    path = f"{staging.folder}/script/{name_of(request.operands[0])}"
    values = {**request.values, **({} if has_shell else {"S": "/bin/sh"})}
    # No directive is read from a command.
    plain = replace(request, values=values, options=(*request.options, *sge.QSUB.parse(["-C", ""])[0]))
    staging = replace(staging, watch=partial(_watched, staging=staging))
    staging.write(path, prepare(settings, plain, f"{text}\n", staging))
    return replace(request, operands=(path,))


def _watched(command: str, staging: Staging) -> str:
    """Return a job's command as a watched script. Of `bash -c TEXT`, it is the text that is watched."""
    if not (found := _SHELL_TEXT.fullmatch(command.strip())):
        return staging.watch(command)
    path = f"{staging.folder}/inner"
    staging.write(path, staging.watch(f"{found['text'][1:-1]}\n"))
    flags = f" -{found['flags']}" if found["flags"] else ""
    return f"{found['shell']}{flags} {shlex.quote(path)}\n"


def _install(settings: Settings, staging: Staging) -> None:
    """Write start.sh, with what it needs to know of the site's shells."""
    shells = {name: " ".join(_start_of(queue)) for name, queue in settings.queues.items()}
    table = " ".join(f"[{shlex.quote(name)}]={shlex.quote(value)}" for name, value in shells.items())
    logins = " ".join(sge.pairs(settings.cluster.get("login_shells", "sh,bash,ksh,csh,tcsh")))
    known = f"declare -A queues=({table}); login_shells={shlex.quote(logins)}\n"
    staging.write(f"{staging.state}/sge_start.sh", known + files.script("schedulers.grid_engine", "start.sh"))


def _start_of(queue: Record) -> Sequence[str]:
    """Return a queue's `shell_start_mode` and its shell."""
    usual = {"shell_start_mode": "unix_behavior", "shell": "/bin/bash"}
    return [on_any_host(queue.get(key, default))[0] for key, default in usual.items()]


def _interpreter(queue: Record, chosen: str, script: str) -> str:
    """Return the name of what runs a script in a queue, where -S has `chosen`. start.sh has the same rules."""
    mode, shell = _start_of(queue)
    named = re.match(r"#!\s*(?:\S*/env\s+(?:-S\s+)?)?(\S+)", script)
    if named and (mode == "unix_behavior" or chosen == BY_FIRST_LINE):
        return posixpath.basename(named[1])
    return posixpath.basename(chosen or shell)
