"""Sets up the confinement of one session, and reads back where it did not hold."""

import json
import re
from collections.abc import Iterable
from contextlib import suppress
from functools import cache, cached_property
from shlex import quote as plainly

from guidecheck.files import script
from guidecheck.runner.access import Access, ControlConnection
from guidecheck.runner.workspace import scripts
from guidecheck.runner.workspace.folders import Workspace
from guidecheck.runner.workspace.guard import is_within
from guidecheck.schedulers import DIALECTS, SUPPORTED, presence
from guidecheck.shell import Shell, quote, write_command
from guidecheck.syntax import remote
from guidecheck.syntax.options import Options

_PACKAGE = "runner.workspace.confinement"
#: The variables in which sites name a login's or a job's temporary folder.
_TEMPORARY = " ".join(
    ["TMPDIR", "TMP", "TEMP", "XDG_RUNTIME_DIR", "LOCAL_SCRATCH", "LSCRATCH", "PMIX_SERVER_TMPDIR"]
    + [name for spec in SUPPORTED.values() for name in spec.temporary_variables]
)
#: Where a rehearsal has pip and conda keep their downloads.
_REHEARSAL_CACHES = ("/rehearsal/run/pip", "/rehearsal/run/conda")
#: Its folders in a workspace's `state`.
FOLDERS = ("confinement", "confinement/logs")
TITLES = {"landlock": "Landlock", "namespace": "a mount namespace"}


class Confinement:
    """Confines the logins of one session, and through its shims whatever they submit.

    A process cannot be given more folders once it is confined, but only a login can tell where some of them are. So a
    run's first login is not confined, and is replaced before the page begins. Later sessions start from what it found.
    """

    def __init__(
        self, access: Access, connection: ControlConnection, workspace: Workspace, tag: str, mounts: bool = False
    ) -> None:
        """`mounts` says that the page mounts file systems, which Landlock would forbid."""
        self._mechanism = (
            ("any-mounting" if mounts else "") if access.site.confine is True else str(access.site.confine)
        )
        self._site, self._connection, self._workspace, self._tag = access.site, connection, workspace, tag
        self._shared = access.shared("confinement.json")
        self.folder = f"{workspace.state}/confinement"
        #: The paths that stay writable, or None until they are known.
        self.paths: list[str] | None = None
        self._clients: list[str] = []
        self._unwritten = ""

    @property
    def launcher(self) -> list[str]:
        """Return the command that a login shell is started through."""
        return ["/bin/bash", "-p", f"{self.folder}/launch", "login"] if self.paths else []

    @property
    def shimmed(self) -> list[str]:
        """Return the commands that need a shim only because of the confinement."""
        return [*self._clients, *(name for spec in SUPPORTED.values() for name in spec.task_starters)]

    def foresee(self) -> bool:
        """Take the folders that an earlier session of this run found, and return whether there was one."""
        with suppress(FileNotFoundError, ValueError):
            found = json.loads(self._shared.read_text().replace("\\u0000", self._tag))
            self._workspace.isolated += found["isolated"]
            self._clients = found["clients"]
            self.paths = [*self._workspace.folders, *found["others"]]
        return bool(self.paths)

    def install(self) -> None:
        """Write the launcher and its settings on the site, and make the folders that must exist before it runs."""
        assert self.paths
        here, kept = quote(self.folder), self._connection.relay.kept
        settings = (
            f"here={plainly(self.folder)} mechanism={self._mechanism} temporary={plainly(_TEMPORARY)} "
            f"setuid_clients={plainly(' '.join(self._clients))}\n{script(_PACKAGE, 'python.sh')}"
        )
        self._unwritten = settings
        programs = ["launcher.py", *(["broker.py"] if self._clients else [])]
        files = {
            "launch": f"#!/bin/bash -p\njob={scripts.job_id()} {settings}{script(_PACKAGE, 'launch.sh')}",
            "home": self._connection.relay.home,
            "writable": "".join(f"{path}\0" for path in self.paths),
            "inherited": "",
        }
        commands = [write_command(f"{here}/{name}", text) for name, text in files.items()]
        commands += [f"echo -nE {kept(_bare_python(name))} >|{here}/{name}" for name in programs]
        # Where the folder above is missing, it stays so.
        isolated = " ".join(map(quote, self._workspace.isolated))
        first = f"mkdir {isolated} 2>/dev/null; " * bool(isolated)
        first += f"[[ -d {here} ]] || mkdir -m 700 {here} {here}/logs; "
        self._connection.relay.check(first + " && ".join(commands), "write in the workspace")

    def install_clients(self) -> None:
        """Write what the shims need. That is done while a login starts, and before it runs anything."""
        if self._unwritten:
            relay = self._connection.relay
            parts = f"echo -nE {quote(self._unwritten)}{relay.kept(_clients_code())}"
            relay.check(f"{parts} >|{quote(self.folder)}/clients.sh", "write in the workspace")
            self._unwritten = ""

    def adjust_to(self, shell: Shell) -> bool:
        """Take the folders from a login that has been set up. Return whether they differ, so that it must be redone."""
        if self.paths and all(is_within(path, self.paths) for path in self._workspace.writable):
            return False
        asked = f'for n in {_TEMPORARY}; do [[ ${{!n}} != /* ]] || command readlink -ez -- "${{!n}}"; done; '
        asked += "".join(
            f"if {presence(spec, spec.dialects[0].command)}; then printf '{name}\\0'; fi; "
            for name, spec in SUPPORTED.items()
        )
        printed = shell.capture(asked).stdout.split("\0")
        home, own = self._connection.relay.home, self._workspace.folders
        temporary = [path for path in printed if path.startswith("/") and not is_within(home, [path])]
        temporary += _REHEARSAL_CACHES if self._site.is_rehearsal else ()
        others = [path for path in dict.fromkeys([*self._workspace.shared, *temporary]) if not is_within(path, own)]
        # Commands that are only a front for another scheduler's need no broker, which takes a moment to start.
        present = [spec for name, spec in SUPPORTED.items() if name in printed and not {*spec.may_wrap} & {*printed}]
        chosen = [spec for name, spec in SUPPORTED.items() if name == self._site.scheduler] or present
        clients = [name for spec in chosen for name in spec.setuid_clients]
        self.paths, self._clients = [*own, *others], clients
        found = {"isolated": list(dict.fromkeys(self._workspace.isolated)), "others": others, "clients": clients}
        self._shared.write_text(json.dumps(found).replace(self._tag, "\\u0000"))
        return True

    def logs(self) -> dict[str, list[tuple[str, str]]]:
        """Return what the launcher has logged, as pairs of a node and a line, by job. A login's job is "login"."""
        # Listing the folder makes NFS show what other nodes have written.
        listing = f'cd {quote(self.folder)}/logs && for f in *@*; do sort -u -- "$f" | sed "s/^/$f /"; done'
        found: dict[str, list[tuple[str, str]]] = {}
        for job, node, line in re.findall(r"(?m)^([^@\s]*)@(\S*) (.*)", self._connection.run(listing).stdout):
            found.setdefault(job, []).append((node, line))
        return found

    @cached_property
    def login_lapses(self) -> list[str]:
        """Return the adaptation that says so, if the login shell is not confined."""
        logged = self._connection.run(f'read -r line <{quote(self.folder)}/logs/login@; echo "$line"').stdout.strip()
        return _lapses([("the login node", logged or "none the launcher left no word")])

    def job_lapses(self, batch_jobs: Iterable[str], other_jobs: Iterable[str]) -> list[str]:
        """Return an adaptation for each way in which a step's jobs ran unconfined.

        `batch_jobs` are those of its own that have run a script, and `other_jobs` are not its own.
        """
        logs, others = self.logs(), {"login", *(job.removesuffix("[]") for job in other_jobs if job)}
        notes = _lapses(pair for job, pairs in logs.items() if job not in others for pair in pairs)
        unseen = [job for job in batch_jobs if job.removesuffix("[]") not in logs]
        return notes + [f"job {job} ran unconfined, since it was not submitted through a shim" for job in unseen]


def _lapses(logged: Iterable[tuple[str, str]]) -> list[str]:
    parts = ((node, *line.partition(" ")[::2]) for node, line in logged if line not in TITLES)
    return [f"it ran unconfined {f'on {node}' if kind == 'none' else 'in part'} ({why})" for node, kind, why in parts]


@cache
def _bare_python(name: str) -> str:
    """Return one of our programs without its docstrings, since every page sends it and every job compiles it."""
    return re.sub(r'(?ms)^ *""".*?"""\n', "", script(_PACKAGE, name))


@cache
def _clients_code() -> str:
    tables = {name: dialect.options for name, dialect in DIALECTS.items()} | {"ssh": remote.OPTIONS["ssh"]}
    entries = " ".join(f"[{name}]={plainly(_table(options))}" for name, options in tables.items())
    return (
        f"declare -A option_tables=({entries})\n{script(_PACKAGE, 'clients.sh')}{scripts.of_schedulers('confine.sh')}"
    )


def _table(options: Options) -> str:
    """Return the options as clients.sh reads them: `time=` takes a value, `exclusive?` may, and `hold.` takes none."""
    names = {name: f"{name}{value or '.'}" for name, value in options.values.items()}
    return f" {' '.join([*names.values(), *(f'{letter}:{names[name]}' for letter, name in options.letters.items())])} "
