"""Puts the GPU check into the workspace's copy of a page's script, and takes it out again."""

import posixpath
import secrets
from collections.abc import Iterable

from guidecheck import gpu
from guidecheck.errors import GuidecheckError
from guidecheck.runner.session import SiteSession
from guidecheck.runner.workspace.guard import is_within
from guidecheck.shell import quote, quote_path, write_command


class GpuProof:
    def __init__(self, session: SiteSession, script: str) -> None:
        self._session, self._script = session, script
        self._folder = f"{session.workspace.state}/gpu-{secrets.token_hex(3)}"
        self._path = ""
        self._obstacle = gpu.Verdict("failed", f"`gpu=` names {script}, but there is no such file when the step runs.")

    def place(self, folder: str, written: Iterable[str]) -> None:
        """Hook the script, unless that is done. It is sought in `folder`, then among the files that the page wrote."""
        if self._path:
            return
        others = [path for path in written if path.endswith("/" + posixpath.normpath(self._script))]
        places = " ".join([quote_path(self._script), *map(quote, reversed(others))])
        seek = f'for f in {places}; do [[ -f $f ]] && readlink -f -- "$f" && exec cat -- "$f"; done; false'
        found = self._session.connection.run(f"HOME={quote(self._session.workspace.home)}; cd {quote(folder)}; {seek}")
        if found.status:
            return
        name, _, source = found.stdout_bytes.partition(b"\n")
        path = name.decode(errors="surrogateescape")
        try:
            if not is_within(path, self._session.workspace.folders):
                raise GuidecheckError(f"{path} is not in the workspace, so it is left alone. Have the page copy it.")
            hooked = gpu.hooked(source, f"{self._folder}/check.py", self._folder)
        except GuidecheckError as error:
            self._obstacle = gpu.Verdict("error", str(error))
            return
        own = quote(self._folder)
        commands = [
            f"mkdir -p {own}",
            write_command(f"{own}/check.py", gpu.check_source()),
            write_command(f"{own}/hooked", hooked),
            f"cat {quote(path)} >{own}/original",
            f"cat {own}/hooked >{quote(path)}",
        ]
        self._session.connection.relay.check(" && ".join(commands), "write in the workspace")
        self._path = path

    def verdict(self) -> gpu.Verdict:
        if not self._path:
            return self._obstacle
        own, path = quote(self._folder), quote(self._path)
        restore = f"cmp -s {own}/hooked {path} && cat {own}/original >{path}"
        read = f"ls {own} >/dev/null; for f in {own}/*.json; do [[ -f $f ]] && cat \"$f\" && printf '\\0'; done"
        return gpu.judge(self._session.connection.run(f"{restore}; {read}").stdout.split("\0")[:-1])
