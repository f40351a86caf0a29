"""Makes a page's folders on the site, and removes or keeps them afterwards."""

import posixpath
import re
from collections.abc import Sequence
from dataclasses import dataclass, field

from guidecheck.errors import SiteError
from guidecheck.runner.access import ControlConnection
from guidecheck.runner.workspace.scripts import for_workspace
from guidecheck.shell import Shell, quote, quote_path, script, write_command


@dataclass
class Workspace:
    """Hold a page's folders. In `root` are `home`, where the page runs, and `state`, which is ours."""

    root: str
    #: The same folder with links resolved, as a scheduler reports it.
    real_root: str = ""
    #: The page's own folders below those that the site isolates.
    isolated: list[str] = field(default_factory=list)
    #: The real paths of the site's `writable`. They are not the page's own, so they are never removed.
    shared: list[str] = field(default_factory=list)

    @property
    def home(self) -> str:
        return f"{self.root}/home"

    @property
    def state(self) -> str:
        return f"{self.root}/state"

    @property
    def folders(self) -> list[str]:
        return list(dict.fromkeys([self.root, self.real_root or self.root, *self.isolated]))

    @property
    def writable(self) -> list[str]:
        """Return the paths that the page may write in, apart from temporary folders."""
        return [*self.folders, *self.shared]

    def make(self, connection: ControlConnection, more: Sequence[str] = ()) -> None:
        """Make the folders, with `more` in `state`, and what a login reads. `furnish` must follow."""
        root, state, parent = quote(self.root), quote(self.state), quote(posixpath.dirname(self.root))
        inner = " ".join(f"{state}/{name}" for name in ("bin", "calls", "container", *more))
        commands = [
            f"{{ [[ -d {parent} ]] || mkdir -p {parent}; }}",
            f"mkdir -m 700 {root} {quote(self.home)} {state} {inner}",
            # As useradd does. A file there that cannot be read is no reason to stop.
            f"{{ cp -RP /etc/skel/. {quote(self.home)} 2>/dev/null || :; }}",
            f"cd {root}",
            "pwd -P",
        ]
        self.real_root = self._check(connection, commands).rstrip("\n")

    def furnish(self, connection: ControlConnection) -> None:
        """Write our scripts in `state`."""
        state, kept = quote(self.state), connection.relay.kept
        # echo writes a text at once, and printf line by line.
        self._check(connection, [f"echo -nE {kept(text)} >|{state}/{name}" for name, text in for_workspace().items()])

    def _check(self, connection: ControlConnection, commands: Sequence[str]) -> str:
        purpose = f"make the workspace {self.root} (set `workspace` in the site file to a folder that you can write)"
        return connection.relay.check(" && ".join(commands), purpose)

    def lack_of_room(self, connection: ControlConnection) -> str:
        """Return a sentence that says so if nothing more can be written here, and otherwise ""."""
        trial = quote(f"{self.state}/room")
        done = connection.run(f"LC_ALL=C head -c 65536 /dev/urandom 2>&1 >{trial}; rm -f {trial}", patient=False)
        found = re.search(r"No space left on device|Disk quota exceeded", done.stdout + done.stderr)
        return f"The site's `workspace` is full ({found[0]})." if found else ""


def locate(connection: ControlConnection, folder: str, user: str) -> str:
    """Return the absolute path of the site file's `workspace`. Its variables may be those of a login."""
    folder = re.sub(r"^(~|\$HOME|\$\{HOME\})(?=/|$)", lambda _: connection.relay.home, folder)
    folder = re.sub(r"\$USER\b|\$\{USER\}", lambda _: user, folder)
    if "$" in folder:
        command = f"printf '\\n%s\\n' {quote_path(folder)} >&4"
        done = connection.run(f'"$BASH" -lc {quote(command)} 4>&1 >/dev/null')
        if not done.stdout.strip():
            raise SiteError(f"Cannot tell where the workspace {folder} is: {done.stderr.strip()}")
        folder = done.stdout.strip("\n")
    return posixpath.normpath(posixpath.join(connection.relay.home, folder))


def expand(shell: Shell, folder: str) -> tuple[str, str] | None:
    """Return a folder's path in the page's shell, as written and with links resolved, or None for an unset variable."""
    done = shell.capture(f"printf '%s\\n' {quote_path(folder)} && command readlink -m -- {quote_path(folder)}")
    path, _, real = done.stdout.rstrip("\n").partition("\n")
    return (path.rstrip("/"), real) if done.status == 0 else None


def shared_path(shell: Shell, folder: str) -> str:
    """Return the real path of one of the site's `writable`. Its `~` is the account's real home."""
    expanded = expand(shell, re.sub(r"^(~|\$HOME|\$\{HOME\})(?=/|$)", lambda _: shell.relay.home, folder))
    if expanded is None:
        raise SiteError(f"`writable` names {folder}, but a variable in it is not set on the site.")
    if not f"{expanded[0]}/".startswith("/") or not expanded[1]:
        raise SiteError(f"`writable` names {folder}, which is no full path. Begin it with /, ~ or a variable.")
    return expanded[1]


def variables_naming(shell: Shell, paths: Sequence[str]) -> list[str]:
    """Return the shell's variables whose value is one of these paths."""
    listing = 'for n in $(compgen -v); do [[ ${!n} != /* ]] || printf "%s=%s\\0" "$n" "${!n}"; done'
    pairs = (each.partition("=") for each in shell.capture(listing).stdout.split("\0"))
    return [name for name, _, value in pairs if value.rstrip("/") in paths and name not in ("_", "PWD", "OLDPWD")]


def removal(folders: Sequence[str]) -> str:
    """Return the command that removes the folders. It retries, for read-only folders and open NFS files."""
    quoted = " ".join(map(quote, folders))
    return f"rm -rf -- {quoted} 2>/dev/null || {{ chmod -R u+rwX -- {quoted}; sleep 1; rm -rf -- {quoted}; }}"


def keeping(workspace: Workspace, site: str, most: int) -> str:
    """Return the command that marks a workspace as kept, and removes the site's oldest kept ones beyond `most`."""
    listing = "".join(f"{folder}\n" for folder in dict.fromkeys(workspace.isolated))
    mark = f"state/kept-{site}"
    return (
        f"{write_command(quote(f'{workspace.root}/{mark}'), listing)}; "
        f"set -- {quote(posixpath.dirname(workspace.root))} {quote(mark)} {most}; "
        + script("runner.workspace", "prune.sh")
    )
