"""Has a job on Torque or OpenPBS run through launch.sh, and reads the records that this leaves of it."""

import posixpath
import re
import shlex
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from shlex import quote

from guidecheck import files
from guidecheck.done import Ask
from guidecheck.schedulers.base import Request, Staging
from guidecheck.schedulers.pbs import header, start
from guidecheck.schedulers.pbs import options as pbs
from guidecheck.schedulers.pbs.flavour import Flavour

_READ = 'date +%s; cd "$1" 2>/dev/null && cat ./* 2>/dev/null; :'


@dataclass
class Record:
    """Hold what a job has noted of itself. It outlasts the server's memory of the job."""

    facts: dict[str, str] = field(default_factory=dict)
    #: The site's time when it was read.
    now: int = 0

    def number(self, key: str) -> int | None:
        text = self.facts.get(key, "")
        return int(text) if text.isdecimal() else None

    @property
    def elapsed(self) -> int:
        """Return how long it ran. For one that was killed, that is at most until now."""
        return max((self.number("ended") or self.now) - (self.number("began") or self.now), 0)


def prepare(request: Request, script: str, staging: Staging, flavour: Flavour) -> str:
    """Save the page's script as a program, and return a script with the same directives that launches it."""
    is_watched = start.shell_of(request, script) in ("bash", "sh", "dash")
    command = _stage(request, staging.watch(script) if is_watched else script, staging, flavour)
    return header.with_body(script, f'exec {shlex.join(command)} "$@"')


def prepare_program(request: Request, staging: Staging, flavour: Flavour) -> Request:
    """Return a request for `qsub -- PROGRAM` whose program is launched."""
    program, *arguments = request.operands
    # PBS does not look for it on PATH.
    path = program if "/" in program else f"./{program}"
    text = f'#!/bin/bash\nexec {quote(path)} "$@"\n'
    return replace(request, operands=(*_stage(request, text, staging, flavour), *arguments))


def _stage(request: Request, program: str, staging: Staging, flavour: Flavour) -> list[str]:
    """Write all that launch.sh needs for a job, and return the command that starts it."""
    start.save(staging)
    staging.write(launcher := f"{staging.state}/pbs_launch.sh", files.script("schedulers.pbs", "launch.sh"))
    staging.write(f"{staging.folder}/program", program)
    kept = kept_streams(request.values)
    settings = {
        "shell": re.split("[@,]", request.values.get("S", ""))[0],
        "reads_profile": "" if "--" in request.values else "yes",
        "is_private": "yes" * is_private(request.values),
        "separator": flavour.separator,
        **{f"kept_{stream}": f"{job_name(request)}.{letter}" for stream, letter in kept.items()},
    }
    staging.write(f"{staging.folder}/settings", "".join(f"{key}={quote(value)}\n" for key, value in settings.items()))
    staging.adaptations.extend(["-k keeps the output in the page's home, not the account's"] * bool(kept))
    staging.adaptations.extend(["the job's private folder is made in the page's home"] * is_private(request.values))
    return ["/bin/bash", launcher, "job", staging.folder]


def job_name(request: Request) -> str:
    is_named = request.operands and "--" not in request.values
    return request.values.get("N") or (posixpath.basename(request.operands[0]) if is_named else "STDIN")


def kept_streams(values: Mapping[str, str]) -> dict[str, str]:
    """Return the streams, o and e, that -k leaves in the home folder, each with the letter of its file."""
    keep = values.get("k", "") if re.fullmatch("[oe]+", values.get("k", "")) else ""
    into = {"oe": "oo", "eo": "ee"}.get(values.get("j", ""), "oe")
    return {stream: letter for stream, letter in zip("oe", into, strict=True) if letter in keep}


def is_private(values: Mapping[str, str]) -> bool:
    """Return whether PBS would start the job in a fresh folder below the account's home."""
    return pbs.attributes(values.get("W", "")).get("sandbox", "").upper() == "PRIVATE"


def read_records(ask: Ask, state: str) -> dict[str, Record]:
    """Return the records of a page's jobs, by their ids in full."""
    now, *lines = ask(["sh", "-c", _READ, "sh", f"{state}/pbs"]).stdout.split("\n")
    records: dict[str, Record] = {}
    for fields in (line.split(" ", 2) for line in lines if now.isdecimal()):
        if len(fields) == 3 and pbs.parse_job(fields[0]):
            records.setdefault(fields[0], Record(now=int(now))).facts[fields[1]] = fields[2]
    return records
