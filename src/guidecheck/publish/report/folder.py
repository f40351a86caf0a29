"""Writes a report's files into a folder that may hold other things, which it never replaces or removes."""

import hashlib
import json
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path, PurePosixPath
from typing import Any

from pydantic import TypeAdapter

from guidecheck.errors import InputError
from guidecheck.files import write_whole, writing
from guidecheck.results.stored import Damaged, read_stored

#: Lists the files that were written, each with the digests that its content may have.
MANIFEST, FORMAT = ".guidecheck-report.json", 1
_Digests = dict[str, list[str]]


def write_files(folder: Path, texts: Mapping[str, str]) -> list[Path]:
    """Write the files, and remove those of an earlier report. Return the outdated ones that were edited, and so stay.

    Raises InputError, before anything is changed, if something else is in the place of one.
    """
    contents = {name: text.encode(errors="replace") for name, text in texts.items()}
    new = {name: [_digest(content)] for name, content in contents.items()}
    with writing(folder):
        old = _read_manifest(folder)
        found = {name: _digest_at(folder, name) for name in {**old, **new}}
        ours = {name: [digest] for name, digest in found.items() if digest in old.get(name, ())}
        for name in new:
            if found[name] and name not in ours:
                cause = "was changed after guidecheck wrote it" if name in old else "was not written by guidecheck"
                cure = "Nothing was written. Move it away, or choose another folder."
                raise InputError(_obstacle(folder, name) or folder / name, None, cause, cure)
        # Both versions are listed first, so that whatever an interrupted report leaves is still known to be ours.
        _write_manifest(folder, {name: ours.get(name, []) + new.get(name, []) for name in {**ours, **new}})
        for name, content in contents.items():
            if [found[name]] != new[name]:
                write_whole(folder / name, content)
        for name in ours.keys() - new.keys():
            (folder / name).unlink()
            for parent in PurePosixPath(name).parents[:-1]:
                with suppress(OSError):  # It holds something else.
                    (folder / parent).rmdir()
        _write_manifest(folder, new)
    return [folder / name for name in old if found[name] and name not in new and name not in ours]


def _digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


def _digest_at(folder: Path, name: str) -> str:
    """Return the digest of the file, "" if its place is free, or "-" if something other than a plain file is there."""
    if _obstacle(folder, name):
        return "-"
    return _digest((folder / name).read_bytes()) if (folder / name).exists() else ""


def _obstacle(folder: Path, name: str) -> Path | None:
    """Return a link, or a thing of the wrong kind, on the way from the folder to the file."""
    file = folder / name
    for path in (*(folder / each for each in PurePosixPath(name).parents[:-1]), file):
        if path.is_symlink() or (path.exists() and not (path.is_file() if path == file else path.is_dir())):
            return path
    return None


def _read_manifest(folder: Path) -> _Digests:
    def parse(data: dict[str, Any]) -> _Digests:
        files = TypeAdapter(_Digests).validate_python(data["files"])
        if any(PurePosixPath(name).is_absolute() or ".." in PurePosixPath(name).parts for name in files):
            raise ValueError
        return {name: [each for each in digests if len(each) == 64] for name, digests in files.items()}

    if file := next((each for each in (folder, *folder.parents) if each.exists() and not each.is_dir()), None):
        raise InputError(file, None, "is not a folder", "Name a folder for the report.")
    try:
        return read_stored(folder / MANIFEST, FORMAT, parse) or {}
    except Damaged as error:
        cause = "is damaged, so it is not known which files here are the report's"
        raise InputError(error.path, None, cause, "Remove it with the old report, or choose another folder.") from None


def _write_manifest(folder: Path, files: _Digests) -> None:
    write_whole(folder / MANIFEST, json.dumps({"format": FORMAT, "files": files}, indent=1) + "\n")
