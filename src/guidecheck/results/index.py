"""What history needs of each record, kept beside the records so that a year of them is not read again.

The index is derived. An entry is used only while its file's size and times are unchanged, so records may be copied
in, replaced or removed at any time. An index that is missing, damaged or cannot be written costs only time.
"""

import json
import zlib
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from guidecheck.errors import InputError
from guidecheck.files import write_whole
from guidecheck.results.record import Record
from guidecheck.results.result import Result, Status

NAME = ".index"
_VERSION = 1
#: One for each result. `r` is a pass on a retry.
LETTERS = {status.value[0]: status for status in Status} | {"r": Status.PASSED}


@dataclass(frozen=True)
class Index:
    #: Site, target, path, and the name, id and digest of each item. Most nights share them.
    layouts: list[Any]
    #: By the file's name. `pages` holds places in `layouts`, and `letters` a word for each.
    entries: dict[str, dict[str, Any]]
    skipped: list[InputError]


def read_index(folder: Path) -> Index:
    """Up to date with the folder."""
    layouts, stored = _stored(folder)
    entries, skipped, is_changed = {}, [], False
    places: dict[str, int] = {}
    for name, stamp in _files(folder).items():
        if name in stored and stored[name]["stamp"] == stamp:
            entries[name] = stored[name]
            continue
        places = places or {json.dumps(layout): place for place, layout in enumerate(layouts)}
        try:
            entries[name] = {"stamp": stamp, **_entry(folder / name, layouts, places)}
            is_changed = True
        except InputError as error:
            skipped.append(error)
    if is_changed or entries.keys() != stored.keys():
        layouts = _in_use(layouts, entries)
        body = json.dumps([layouts, entries], separators=(",", ":"))
        with suppress(OSError):
            write_whole(folder / NAME, f"{_seal(body.encode())}\n{body}")
    return Index(layouts, entries, skipped)


def _files(folder: Path) -> dict[str, list[int]]:
    files = {}
    with suppress(FileNotFoundError, NotADirectoryError):
        try:
            names = sorted(path.name for path in folder.iterdir())
        except PermissionError as error:
            raise InputError(folder, None, f"cannot be read ({error.strerror})", "Check its permissions.") from None
        for name in names:
            if name.endswith(".json") and not name.startswith("."):
                with suppress(OSError):  # It was pruned just now.
                    stat = (folder / name).stat()
                    files[name] = [stat.st_size, stat.st_mtime_ns, stat.st_ctime_ns]
    return files


def _seal(body: bytes) -> str:
    return f"{_VERSION} {zlib.crc32(body)}"


def _stored(folder: Path) -> tuple[list[Any], dict[str, dict[str, Any]]]:
    with suppress(OSError):
        seal, _, body = (folder / NAME).read_bytes().partition(b"\n")
        if seal == _seal(body).encode():
            layouts, entries = json.loads(body)
            return layouts, entries
    return [], {}


def _entry(path: Path, layouts: list[Any], places: dict[str, int]) -> dict[str, Any]:
    record = Record.read(path)
    try:
        started = datetime.fromisoformat(record.started)
        started = started.replace(tzinfo=started.tzinfo or UTC).astimezone(UTC)
    except (ValueError, OverflowError):
        raise InputError(path, None, "this record's `started` is no date", "Remove it.") from None
    pages: dict[tuple[str, str, str], list[Result]] = {}
    for result in record.results:
        pages.setdefault((result.site, result.target, result.path), []).append(result)
    used = []
    for key, results in pages.items():
        layout = [*key, [[each.name, each.id, each.digest] for each in results]]
        used.append(places.setdefault(json.dumps(layout), len(layouts)))
        if used[-1] == len(layouts):
            layouts.append(layout)
    return {
        "run": record.run,
        "started": started.isoformat(),
        "whole": False if record.interrupted else record.whole,
        "pages": used,
        "letters": " ".join("".join(map(_letter, results)) for results in pages.values()),
        "metrics": {result.id: result.metrics for result in record.results if result.metrics},
    }


def _letter(result: Result) -> str:
    return "r" if result.flaky and result.status is Status.PASSED else result.status.value[0]


def _in_use(layouts: list[Any], entries: dict[str, dict[str, Any]]) -> list[Any]:
    """Drops the layouts of pruned records, and numbers the entries' anew."""
    places: dict[int, int] = {}
    for entry in entries.values():
        entry["pages"] = [places.setdefault(old, len(places)) for old in entry["pages"]]
    return [layouts[old] for old in places]
