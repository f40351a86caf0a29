"""Prepares what a check's jobs run: the script, the files that it needs, and the program that is built from them."""

import hashlib
import re
import secrets
import shlex
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

from guidecheck.results import Status
from guidecheck.runner.actions.before import prelude
from guidecheck.runner.actions.context import Context
from guidecheck.runner.failure import Failure, last_lines
from guidecheck.schedulers.headers import first_command, is_shell
from guidecheck.secrecy import masked
from guidecheck.shell import quote, write_command

_LARGEST = 20_000_000
_PIECE = 200_000


@dataclass(frozen=True)
class JobScript:
    text: str
    #: How many lines we have put before the first command that the user wrote.
    lines_added: int
    #: The shell code that comes before each submission.
    prelude: str
    #: A digest of all that decides what the jobs run.
    digest: str


def below_checks_file(name: str) -> str:
    """Return a name in `files`, unless it leads out of the checks file's folder."""
    path = PurePosixPath(name)
    if path.is_absolute() or ".." in path.parts or not path.parts:
        raise ValueError(f"'{name}' is not beside the checks file, or below it. Write it like src/stream.c")
    return name


def prepare_script(context: Context, script: str, before: str, files: Sequence[str], build: str) -> JobScript:
    """Copy the files to a folder of the task's own, build there, and have the script start there. Raises Failure."""
    workspace, start = context.session.workspace, prelude(before)
    added = int(not script.startswith("#!"))
    text = "#!/bin/bash\n" * added + script.rstrip() + "\n"
    # The workspace and our folders in it have other names in each run.
    ours = rf"{re.escape(workspace.root)}(/state/[\w.-]+)?"
    digest = hashlib.sha256(repr([masked(re.sub(ours, "", each)) for each in (text, before, build)]).encode())
    if files or build:
        folder = f"{workspace.state}/build-{secrets.token_hex(3)}"
        context.session.connection.relay.check(f"mkdir {quote(folder)}", "write in the workspace")
        for name, content, is_program in _read(context.folder, files):
            digest.update(repr(name).encode() + content)
            _copy(context, f"{folder}/{name}", content, is_program)
        start += f"cd {quote(folder)} || exit\n"
        if build:
            _build(context, start + prelude(build))
        if is_shell(text) and (first := first_command(text)) is not None:
            # Some schedulers start a job in its home.
            lines = text.split("\n")
            text, added = "\n".join([*lines[:first], f"cd {shlex.quote(folder)} || exit", *lines[first:]]), added + 1
    return JobScript(text, added, start, digest.hexdigest()[:16])


def _read(folder: Path, names: Sequence[str]) -> Iterator[tuple[str, bytes, bool]]:
    """Yield each file's name and content, and whether it is a program. A folder stands for all that it holds."""
    size = 0
    for name in names:
        top = folder / name
        try:
            for path in sorted(each for each in top.rglob("*") if each.is_file()) if top.is_dir() else [top]:
                if (size := size + path.stat().st_size) > _LARGEST:
                    cure = "Keep large files on the site, and name them in the script."
                    raise Failure(Status.FAILED, f"`files` hold more than {_LARGEST // 10**6} MB. {cure}")
                yield path.relative_to(folder).as_posix(), path.read_bytes(), bool(path.stat().st_mode & 0o100)
        except OSError as error:
            message = f"`files` names {name}, which cannot be read ({error.strerror}). Put it beside the checks file."
            raise Failure(Status.FAILED, message) from None


def _copy(context: Context, path: str, content: bytes, is_program: bool) -> None:
    relay, target = context.session.connection.relay, quote(path)
    mode = f" && chmod +x {target}" * is_program
    relay.check(f"mkdir -p {quote(path.rpartition('/')[0])} && : >|{target}{mode}", "write in the workspace")
    for start in range(0, len(content), _PIECE):
        relay.check(write_command(target, content[start : start + _PIECE], append=True), "write in the workspace")


def _build(context: Context, code: str) -> None:
    done = context.run(f"set -o pipefail\n{code}", may_be_cut=True)
    if done.status:
        said = last_lines(done.stdout + done.stderr)
        raise Failure(Status.FAILED, f"`build` exited with status {done.status}, so no job was submitted.{said}")
    context.timer.restart()
