"""Keep an index of what History needs from each record, so that a year of records is not read again.

The index is derived. An entry is used only while its file's size and times are unchanged, so records may be copied
in, replaced or removed at any time. An index that is missing, damaged or cannot be written costs only time.
"""

import json
import zlib
from collections import defaultdict
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from guidecheck.errors import InputError
from guidecheck.files import write_whole
from guidecheck.results.dating import parse_date
from guidecheck.results.nodes.summary import NARROWED
from guidecheck.results.outline import ResultOutline, read_outline
from guidecheck.results.result import Status

NAME = ".index"
_VERSION = 4
#: A result's letter is the initial of its status. Besides, `r` is a pass on a retry, `w` waits for a run with budget
#: to spare, and `d` is blocked by something that was seen to go wrong, though nothing on the page has failed.
LETTERS = {status.value[0]: status for status in Status}
LETTERS |= {"r": Status.PASSED, "w": Status.UNCHECKED, "d": Status.BLOCKED}
_BY_REASON = {(Status.UNCHECKED, "budget"): "w", (Status.BLOCKED, "after"): "d", (Status.BLOCKED, "doubt"): "d"}
# The baseline excuses a run. In the history, the page still fails.
_BY_REASON |= {(Status.KNOWN, "baseline"): "f", (Status.BLOCKED, "baseline"): "d"}
_BY_REASON |= {(Status.PASSED, NARROWED): "u"}
#: A layout's site, target and path, and its items' ids and digests.
_Key = tuple[str, str, str, tuple[tuple[str, str], ...]]


@dataclass(frozen=True)
class Index:
    #: Site, target, path, and the name, id and digest of each item. Most runs share them.
    layouts: list[Any]
    #: By the file's name. `pages` holds places in `layouts`, and `letters` a word for each.
    entries: dict[str, dict[str, Any]]
    skipped: list[InputError]


def read_index(folder: Path) -> Index:
    """Return the folder's index, after bringing it up to date."""
    layouts, stored = _stored(folder)
    entries, skipped, is_changed = {}, [], False
    places: dict[_Key, int] = {}
    for name, stamp in _files(folder).items():
        if name in stored and stored[name]["stamp"] == stamp:
            entries[name] = stored[name]
            continue
        places = places or {_key(*layout): place for place, layout in enumerate(layouts)}
        try:
            entries[name] = {"stamp": stamp, **_entry(folder / name, layouts, places)}
            is_changed = True
        except InputError as error:
            skipped.append(error)
    if is_changed or entries.keys() != stored.keys():
        layouts = _in_use(layouts, entries)
        body = json.dumps([layouts, entries], separators=(",", ":"))
        with suppress(OSError):
            write_whole(folder / NAME, f"{_checksum(body.encode())}\n{body}")
    return Index(layouts, entries, skipped)


def _files(folder: Path) -> dict[str, list[int]]:
    """Return the size and times of each record in the folder, by its file's name."""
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


def _checksum(body: bytes) -> str:
    return f"{_VERSION} {zlib.crc32(body)}"


def _stored(folder: Path) -> tuple[list[Any], dict[str, dict[str, Any]]]:
    with suppress(OSError):
        checksum, _, body = (folder / NAME).read_bytes().partition(b"\n")
        if checksum == _checksum(body).encode():
            layouts, entries = json.loads(body)
            return layouts, entries
    return [], {}


def _entry(path: Path, layouts: list[Any], places: dict[_Key, int]) -> dict[str, Any]:
    """Return the index's entry for one record, and add any new layout to `layouts` and `places`."""
    record = read_outline(path)
    try:
        started = parse_date(record["started"])
    except (ValueError, OverflowError):
        raise InputError(path, None, "this record's `started` is no date", "Remove it.") from None
    pages: dict[tuple[str, str, str], list[ResultOutline]] = defaultdict(list)
    for row in record["results"]:
        pages[row["site"], row["target"], row["path"]].append(row)
    used = []
    for (site, target, page), rows in pages.items():
        items = tuple([(row["id"], row.get("digest", "")) for row in rows])
        used.append(places.setdefault((site, target, page, items), len(layouts)))
        if used[-1] == len(layouts):
            named = [[item.removeprefix(f"{page}::{site}::"), item, digest] for item, digest in items]
            layouts.append([site, target, page, named])
    return {
        "run": record.get("run", path.stem),
        "started": started.isoformat(),
        "whole": False if record.get("interrupted") else record.get("whole"),
        "follows": record.get("follows", []),
        "machines": {name: site.machines for name, site in record.get("sites", {}).items() if site.machines},
        "pages": used,
        "letters": " ".join("".join(map(_letter, rows)) for rows in pages.values()),
        "metrics": {row["id"]: row["metrics"] for row in record["results"] if row.get("metrics")},
    }


def _key(site: str, target: str, page: str, items: list[list[str]]) -> _Key:
    return site, target, page, tuple((item, digest) for _, item, digest in items)


def _letter(row: ResultOutline) -> str:
    letter = _BY_REASON.get((row["status"], row.get("reason", "")), row["status"][0])
    return "r" if row.get("flaky") and letter == "p" else letter


def _in_use(layouts: list[Any], entries: dict[str, dict[str, Any]]) -> list[Any]:
    """Return the layouts that some record still uses, and renumber the entries' references to them."""
    places: dict[int, int] = {}
    for entry in entries.values():
        entry["pages"] = [places.setdefault(old, len(places)) for old in entry["pages"]]
    return [layouts[old] for old in places]
