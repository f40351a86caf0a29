"""Answers a page's ssh, scp and rsync. They reach the site over the run's own connection, and no other host.

The page's shell stands for the reader's own machine too. So a copy goes from the site to a folder on this
machine, and from there back to its place.
"""

import posixpath
import re
import shlex
import shutil
import subprocess
import tempfile
from collections.abc import Sequence
from pathlib import Path

from guidecheck.blocks.writes import predict_writes
from guidecheck.plan.by_hand import foreign_host
from guidecheck.results import Status
from guidecheck.runner.failure import Failure
from guidecheck.runner.session import SiteSession
from guidecheck.runner.shims.call import Call
from guidecheck.runner.workspace.guard import TEMPORARY, check_call, is_within, outside
from guidecheck.shell import Done, TimedOut, quote
from guidecheck.syntax.options import Option
from guidecheck.syntax.remote import Place, Remote, read_remote

# Any other option that takes a value may name a file or a program, which would be one of this machine's.
_HARMLESS_VALUES = {"exclude", "include", "chmod", "bwlimit", "max-size", "min-size", "info"}


def answer(call: Call, session: SiteSession, adaptations: list[str], time_left: float) -> None:
    remote = read_remote(call.command, call.arguments)
    own = {host.lower() for host in session.site.hosts}
    if others := [host for host in remote.hosts if host not in own]:
        raise Failure(Status.UNCHECKED, foreign_host(others[0]))
    if not remote.hosts:
        if drives := [place.path for place in remote.places if re.match(r"[^/]*:", place.path)]:
            # The real program would take it for a host.
            raise Failure(Status.UNCHECKED, foreign_host(drives[0].partition(":")[0]))
        call.let_through()
    elif remote.places:
        adaptations.append(f"{call.command} goes over the run's own connection")
        call.finish(_copy(call, remote, session, time_left))
    elif call.command != "ssh":
        raise Failure(Status.UNCHECKED, f"`{call.command}` is not followed.")
    elif any(option.name in "LRDNWfO" for option in remote.options):
        raise Failure(Status.UNCHECKED, "A tunnel to the reader's own machine cannot be followed.")
    elif command := " ".join(remote.command) or _typed_ahead(call, remote):
        check_call(predict_writes(f"cd\n{command}"), call.run, session.workspace.writable)
        adaptations.append("ssh to the site runs its command in the login that the run already has")
        marks = 'GUIDECHECK_MARKS="$token $shell $marks $commands"'
        call.reply(f'cd && {marks} "$BASH" -c {quote(command)}; exit')
    else:
        adaptations.append("ssh to the site is the login that the run has already made")
        call.reply("exit 0")


def _typed_ahead(call: Call, remote: Remote) -> str:
    """Return the commands that `ssh host <<EOF` or `ssh host < script` gets on its input."""
    return "" if any(option.name == "n" for option in remote.options) else call.run("cat").stdout.strip()


def _copy(call: Call, remote: Remote, session: SiteSession, time_left: float) -> Done:
    if not shutil.which(call.command):
        raise Failure(Status.UNCHECKED, f"There is no {call.command} on the machine that runs guidecheck. Install it.")
    if len(remote.places) < 2:
        return Done(1, b"", f"{call.command} needs a source and a target\n".encode())
    *sources, target = (_absolute(place, call.folder, session.workspace.home) for place in remote.places)
    is_download = remote.places[-1].host is None
    real = session.connection.relay.run(f"readlink -m -- {quote(target)}").stdout.rstrip("\n")
    is_ours = is_within(real, [*session.workspace.writable, *TEMPORARY])
    if not is_ours and not is_download:
        raise outside(real, "step")
    removes = any(option.name.startswith("remove-s") for option in remote.options)
    for source in sources if removes else []:
        found = session.connection.relay.run(f"readlink -m -- {quote(source)}").stdout.rstrip("\n")
        if not is_within(found, [*session.workspace.writable, *TEMPORARY]):
            raise outside(found, "step")
    copier = _Copier(call.command, session, time_left)
    options = _options(call.command, remote.options)
    with tempfile.TemporaryDirectory(prefix="guidecheck-") as stage:
        done = copier.run(options if is_download else _whole(call.command), copier.far(sources), stage + "/")
        fetched = sorted(map(str, Path(stage).iterdir()))
        if done.status or not is_ours or not fetched or re.match(r"[A-Za-z]:", remote.places[-1].path):
            return done
        if call.command == "rsync" and sources[0].endswith("/"):
            fetched = [stage + "/"]
        if not is_download:
            return copier.run(options, fetched, *copier.far([target]))
        # The reader's own folders are not the page's to make, and whether this part works is no matter.
        session.connection.relay.run(f"mkdir -p -- {quote(posixpath.dirname(target))}")
        copier.run(_whole(call.command), fetched, *copier.far([target]))
        return done


def _absolute(place: Place, folder: str, home: str) -> str:
    path = re.sub(r"^~(/|$)", "", place.path) if place.host else place.path
    return posixpath.join(home if place.host else folder, path)


def _whole(command: str) -> list[str]:
    return ["-rp"] if command == "scp" else ["-a"]


def _options(command: str, options: Sequence[Option]) -> list[str]:
    if command == "scp":
        return [word for option in options if option.name in ("r", "p", "C") for word in option.words]
    kept = (option for option in options if option.value is None or option.name in _HARMLESS_VALUES)
    return [word for option in kept for word in option.words]


class _Copier:
    def __init__(self, command: str, session: SiteSession, time_left: float) -> None:
        self._command, self._route, self._time_left = command, session.connection.relay.route, time_left

    def far(self, paths: Sequence[str]) -> list[str]:
        host = self._route.host
        return [f"[{host}]:{path}" if ":" in host else f"{host}:{path}" for path in paths] if host else list(paths)

    def run(self, options: Sequence[str], sources: Sequence[str], target: str) -> Done:
        ssh = ["-o", "ControlMaster=no", *self._route.ssh_options]
        through = ssh if self._command == "scp" else ["-e", shlex.join(["ssh", *ssh])]
        argv = [self._command, *through, *options, "--", *sources, target]
        try:
            done = subprocess.run(
                argv, stdin=subprocess.DEVNULL, capture_output=True, timeout=self._time_left, check=False
            )
        except subprocess.TimeoutExpired:
            raise TimedOut(f"{self._command} was still running.") from None
        return Done(done.returncode, done.stdout[-20_000:], done.stderr[-20_000:])
