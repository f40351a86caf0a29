"""Writes the files of a sweep's jobs in the workspace, and reads what the jobs leave there."""

import itertools
import re
import secrets
import shlex
from dataclasses import dataclass, replace

from guidecheck.files import script as packaged
from guidecheck.regex import lazy_regex
from guidecheck.runner.actions.script import JobScript
from guidecheck.runner.jobs.job import Job
from guidecheck.runner.session import SiteSession
from guidecheck.runner.workspace.scripts import of_schedulers
from guidecheck.schedulers.base import Scheduler
from guidecheck.schedulers.headers import first_command, is_shell
from guidecheck.schedulers.inventory import JobSpec
from guidecheck.shell import Done, quote, write_command

_NUMBER = "JOB-NUMBER"
_NO_FAILURE = lazy_regex(rb"armed\n(exit \d+ \d+\n)*")


@dataclass(frozen=True)
class Left:
    """Hold what a job has left in its folder."""

    #: Its status is not 0 if the output is missing.
    printed: Done
    #: Whether its script was watched, and no command in it failed or was refused.
    is_clean: bool
    #: The rest is known only if the script came to its end.
    status: int | None = None
    cpu_model: str = ""
    hosts: tuple[str, ...] = ()


class SweepFiles:
    """Keep a folder for each job. What is submitted has the script's directives, and starts it through node.sh."""

    def __init__(self, session: SiteSession, scheduler: Scheduler, script: JobScript) -> None:
        self._session, self.script = session, script
        self._folder = f"{session.workspace.state}/sweep-{secrets.token_hex(3)}"
        self._numbers = itertools.count(1)
        self._seen: list[str] = []
        lines = script.text.split("\n")
        self._header = "".join(f"{line}\n" for line in ["#!/bin/bash", *lines[1 : first_command(script.text)]])
        self.is_watched = is_shell(script.text) and first_command(script.text) is not None
        self._check = script.text
        if self.is_watched:
            self._check = session.scripts.for_job(script.text, f"{self._folder}/{_NUMBER}", session.capture)
        settings = f"schedulers=({' '.join([scheduler.name, *scheduler.spec.may_wrap])})\n"
        starter = settings + of_schedulers("shim.sh") + packaged("runner.actions.sweep", "node.sh")
        write = write_command(quote(f"{self._folder}/node.sh"), starter)
        session.connection.relay.check(f"mkdir -p {quote(self._folder)}/ended && {write}", "write in the workspace")

    def placed(self, spec: JobSpec) -> JobSpec:
        """Return the job with paths in a new folder of its own."""
        folder = f"{self._folder}/{next(self._numbers)}"
        return replace(spec, script=f"{folder}/guidecheck", stdout=f"{folder}/out", stderr=f"{folder}/err")

    def submitted(self, spec: JobSpec) -> str:
        """Return the text of the script that the scheduler is given."""
        # With -p, bash passes on exported functions, and leaves BASH_ENV to the check's own script.
        start = ["/bin/bash", "-p", f"{self._folder}/node.sh", folder_of(spec), str(spec.nodes)]
        return f"{self._header}GUIDECHECK_NODE={shlex.quote(spec.node or '')} exec {shlex.join(start)}\n"

    def texts(self, spec: JobSpec) -> dict[str, str]:
        """Return the files of a job's folder, by path."""
        check = self._check.replace(f"/{_NUMBER}", f"/{_number(spec)}") if self.is_watched else self._check
        return {spec.script: self.submitted(spec), f"{folder_of(spec)}/check": check}

    def write(self, texts: dict[str, str]) -> None:
        """Write the files of any number of jobs, with one command."""
        folders = dict.fromkeys(path.rpartition("/")[0] for path in texts)
        commands = [
            f"mkdir -p {' '.join(map(quote, folders))}",
            *(write_command(quote(path), text) for path, text in texts.items()),
            f"chmod +x {' '.join(quote(path) for path in texts if path.endswith('/check'))}",
        ]
        self._session.connection.relay.check(" && ".join(commands), "write in the workspace")

    def ended(self) -> dict[str, tuple[int, int]]:
        """Return the status and the seconds of each script that has ended since the last call, by its job's folder."""
        command = f"cd {quote(self._folder)}/ended && rm -f -- {' '.join(self._seen)} && grep -r ''"
        found = re.findall(r"(?m)^\./(\d+):(\d+) (\d+)$", self._session.connection.run(f"{command} .").stdout)
        self._seen = [number for number, _, _ in found]
        return {f"{self._folder}/{number}": (int(status), int(seconds)) for number, status, seconds in found}

    def read(self, spec: JobSpec, job: Job) -> Left:
        refused = quote(f"{self._session.workspace.state}/unsupported.{job.id}")
        done = self._session.connection.run(
            f"cd {quote(folder_of(spec))} || exit; facts= trace=; set -- trace.*; "
            "{ read -rd '' facts <facts; IFS= read -rd '' -n 1000 trace <\"$1\"; } 2>/dev/null; "
            f"[[ $# == 1 && ! -e {refused} ]] || trace=; "
            'printf "%s\\0" "$facts" "$trace"; [[ ! -s err ]] || cat err >&2; cat out 2>/dev/null'
        )
        facts, trace, output = (*done.stdout_bytes.split(b"\0", 2), b"", b"")[:3]
        left = Left(replace(done, stdout_bytes=output), bool(_NO_FAILURE.fullmatch(trace)))
        if not (found := re.fullmatch(r"(\d+)\n(.*)\n([\s\S]+)", facts.decode(errors="replace"))):
            return left
        return replace(left, status=int(found[1]), cpu_model=found[2], hosts=tuple(dict.fromkeys(found[3].split())))


def folder_of(spec: JobSpec) -> str:
    return spec.script.rpartition("/")[0]


def _number(spec: JobSpec) -> str:
    return folder_of(spec).rpartition("/")[2]
