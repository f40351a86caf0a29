"""Builds the ssh commands for a site, and makes the one login that a run's connections share."""

import os
import re
import select
import socket
import subprocess
import tempfile
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

from guidecheck.errors import SiteError
from guidecheck.regex import lazy_regex
from guidecheck.schedulers import CONFIG_PREFIXES
from guidecheck.sites import Connection

# Quoted so that tcsh, zsh and fish read it as bash does. The `exit` keeps the account's shell alive as the
# relay's parent, whose environment is still the one that sshd gave it.
_READ_RELAY = 'IFS= read -r relay; eval "$relay"'
_REMOTE = f"bash --norc -c '{_READ_RELAY}'; exit"
_SOCKET, _HOLD = "ssh", "hold"
_OPTIONS = (
    "BatchMode=yes",
    "ForwardAgent=no",
    "ForwardX11=no",
    "ClearAllForwardings=yes",
    "RemoteCommand=none",
    "RequestTTY=no",
)
# ssh would wait for ever on a dead link. Each group is given unless the user's config sets its first option.
_TIMEOUTS = (("ConnectTimeout=30",), ("ServerAliveInterval=15", "ServerAliveCountMax=4"))
# The failure came before or after authentication. A shared connection that dies ends its sessions with no message.
_OUTAGE = lazy_regex(
    r"connect to host|Could not resolve|banner exchange|kex_exchange_identification"
    r"|Timeout, server \S+ not responding|client_loop: send disconnect"
)
# The variables that a local login inherits. The rest (a virtual environment, loaded modules, the variables of a
# job that we run in) is one person's, and could make a page pass that fails for a new user.
_KEPT = {"USER", "LOGNAME", "HOME", "LANG", "TZ", "TMPDIR", "SSH_AUTH_SOCK", "KRB5CCNAME", "XDG_RUNTIME_DIR"}
_KEPT_PREFIXES = ("LC_", *CONFIG_PREFIXES, "PIP_", "SSL_CERT_")
_KEPT_SUFFIXES = ("_PROXY", "_CA_BUNDLE")
_CURES = {
    "IDENTIFICATION HAS CHANGED": "The host's key has changed. Ask the site whether it should have, before you "
    "replace it in known_hosts.",
    "Host key verification failed": "Log in once by hand to check the host's key and accept it.",
    "Permission denied": "guidecheck types no password or code: load a key into ssh-agent, or open a ControlMaster "
    "connection by hand first.",
    "Could not resolve": "Check the name in `connect`, and ssh's config.",
    "bash": "The site needs bash 4.2 or later on its PATH.",
}


class LoginRefused(SiteError):
    """Raised when a login fails. It is never retried, since sites lock an account after a few refusals."""

    #: Whether the network failed rather than the login, so that the site counted no refusal.
    is_outage = False


@dataclass(frozen=True)
class Route:
    """Says how to reach a site. `host` is None for this machine. `options` suit ssh, scp and rsync alike."""

    host: str | None = None
    options: tuple[str, ...] = ()
    #: The folder in which `logged_in` keeps a shared connection, and in which a dead one is rebuilt.
    sockets: str = ""

    @classmethod
    def to(cls, connection: Connection, config: Path | None = None, identity: Path | None = None) -> "Route":
        options = [
            *(["-F", str(config.absolute())] if config else []),
            *(["-i", str(identity.absolute())] if identity else []),
            *(["-o", f"User={connection.user}"] if connection.user else []),
            *(["-o", f"Port={connection.port}"] if connection.port else []),
        ]
        return cls(connection.host, tuple(options))

    @property
    def ssh_options(self) -> list[str]:
        return [*self.options, *(word for option in (*_OPTIONS, *self._timeout_options) for word in ("-o", option))]

    @property
    def host_name(self) -> str:
        """Return the host that ssh's config puts in place of an alias, or "" if that cannot be told."""
        return "".join(re.findall(r"^hostname (\S+)", self._settings, re.MULTILINE))

    @cached_property
    def _settings(self) -> str:
        if self.host:
            # In batch mode, Debian's ssh has an interval of its own, which would pass for the user's.
            argv = ["ssh", "-G", "-o", "BatchMode=no", *self.options, "--", self.host]
            with suppress(OSError, subprocess.TimeoutExpired):
                done = subprocess.run(argv, stdin=subprocess.DEVNULL, capture_output=True, timeout=10, check=False)
                return done.stdout.decode(errors="replace")
        return ""

    @property
    def _timeout_options(self) -> list[str]:
        chosen = re.findall(r"^(\w+) [1-9]", self._settings, re.MULTILINE)
        return [option for group in _TIMEOUTS if group[0].partition("=")[0].lower() not in chosen for option in group]

    def ssh(self, *words: str) -> list[str]:
        """Return the ssh command with these extra options. A remote command goes after it."""
        assert self.host
        return ["ssh", *words, *self.ssh_options, "--", self.host]

    @property
    def argv(self) -> list[str]:
        """Return the command that reads the relay's source from its standard input and runs it."""
        if self.host is None:
            return ["bash", "--norc", "-c", _READ_RELAY]
        return [*self.ssh("-o", "ControlMaster=no"), _REMOTE]

    @property
    def environment(self) -> dict[str, str] | None:
        if self.host:
            return None
        kept = {
            name: value
            for name, value in os.environ.items()
            if name in _KEPT or name.startswith(_KEPT_PREFIXES) or name.upper().endswith(_KEPT_SUFFIXES)
        }
        return {**kept, "PATH": "/usr/local/bin:/usr/bin:/bin"}

    def refusal(self, said: str) -> LoginRefused:
        cure = next((cure for sign, cure in _CURES.items() if sign in said), "Try the same login by hand.")
        lines = [line for line in said.splitlines() if line.strip("@ ")]
        words = " ".join(lines[-6:]) or "The connection was lost."
        error = LoginRefused(f"Cannot log in to {self.host or 'this machine'}: {words}\n{cure}")
        error.is_outage = not lines or bool(_OUTAGE.search(words))
        return error


@contextmanager
def logged_in(route: Route) -> Iterator[Route]:
    """Log in once, and yield a route whose shells all share that connection. Raises LoginRefused.

    A connection that the user already has open (as where MFA is required) is used, and left open.
    """
    if route.host is None or route.sockets:
        yield route
        return
    with ExitStack() as stack:
        # Not TMPDIR, which may be too long for a socket's name.
        folder = tempfile.mkdtemp(prefix="guidecheck-", dir="/tmp")
        # It removes the folder when our end of its input closes, as that does even after kill -9.
        cleaner = ["sh", "-c", 'read -r _; rm -rf -- "$1"', "-", folder]
        quiet = subprocess.DEVNULL
        stack.enter_context(
            subprocess.Popen(cleaner, stdin=subprocess.PIPE, stdout=quiet, stderr=quiet, start_new_session=True)
        )
        # Whichever process starts a connection, it lasts until we close this pipe, as we do however we die.
        os.mkfifo(f"{folder}/{_HOLD}")
        stack.callback(os.close, os.open(f"{folder}/{_HOLD}", os.O_RDWR))
        shared = replace(route, sockets=folder)
        if not _has_master(route):
            shared = _through_ours(shared)
            master = _start_master(shared)
            stack.callback(master.wait)
            stack.callback(master.terminate)
        yield shared


def revived(route: Route) -> Route:
    """Return a route whose shared connection is alive, after one new login if it had died. Raises LoginRefused.

    Only one process may call it at a time.
    """
    if not (route.sockets and Path(route.sockets, _HOLD).exists()):
        return route
    ours = _through_ours(route)
    if _is_listening(f"{route.sockets}/{_SOCKET}"):
        return ours
    if ours is not route and _has_master(route):
        return route
    threading.Thread(target=_start_master(ours).wait, daemon=True).start()
    return ours


def _through_ours(route: Route) -> Route:
    """Return the route with our own socket in place of the user's."""
    option = f"ControlPath={route.sockets}/{_SOCKET}"
    return route if option in route.options else replace(route, options=("-o", option, *route.options))


def _is_listening(path: str) -> bool:
    with socket.socket(socket.AF_UNIX) as client:
        return not client.connect_ex(path)


def _start_master(route: Route) -> "subprocess.Popen[bytes]":
    """Log in, and return the process that holds the connection. Raises LoginRefused."""
    Path(route.sockets, _SOCKET).unlink(missing_ok=True)
    with ExitStack() as stack:
        # Without O_NONBLOCK, this would wait for ever if the run had ended.
        hold = os.open(f"{route.sockets}/{_HOLD}", os.O_RDONLY | os.O_NONBLOCK)
        stack.callback(os.close, hold)
        stderr = stack.enter_context(tempfile.TemporaryFile("w+", errors="replace"))
        master = subprocess.Popen(
            [*route.ssh("-o", "ControlMaster=yes", "-o", "ControlPersist=no"), "bash --norc -c 'echo logged-in; cat'"],
            stdin=hold,
            stdout=subprocess.PIPE,
            stderr=stderr,
            bufsize=0,
            start_new_session=True,
        )
        assert master.stdout
        stack.callback(master.stdout.close)
        try:
            if not _has_logged_in(master):
                stderr.seek(0)
                raise route.refusal(stderr.read() or "no answer")
        except BaseException:
            master.terminate()
            master.wait()
            raise
        return master


def _has_master(route: Route) -> bool:
    try:
        return subprocess.run(route.ssh("-O", "check"), capture_output=True, timeout=10, check=False).returncode == 0
    except FileNotFoundError:
        raise LoginRefused("There is no ssh command on this machine. Install OpenSSH's client.") from None
    except subprocess.TimeoutExpired:
        return False


def _has_logged_in(master: "subprocess.Popen[bytes]") -> bool:
    assert master.stdout
    received = b""
    while b"logged-in\n" not in received:
        if not select.select([master.stdout], [], [], 90)[0] or not (data := master.stdout.read(4096)):
            return False
        received = received[-20:] + data
    return True
