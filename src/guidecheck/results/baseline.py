"""Read and write `checks/baseline.json`, the faults that a project knows of, so that only new ones fail."""

import json
import os
from collections import Counter
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

from guidecheck.errors import InputError
from guidecheck.files import folders_up_from, read_text, write_whole, writing
from guidecheck.results.result import Result, Status

FORMAT = 1
FILE = Path("checks", "baseline.json")
#: The `reason` of a result that failed, and is `known` by the baseline alone.
REASON = "baseline"
_LEVELS = ("error", "warning", "failed")
_CURE = "Restore it from git, or remove it and run `guidecheck baseline`."


class Entry(NamedTuple):
    """Identify a fault. It has no line, so that it holds while the page around it is edited."""

    #: From the project's root: the page, or the included file that holds the fault.
    page: str
    #: A lint rule, or the kind of item that failed in a run.
    rule: str
    text: str
    #: Lint's "error" or "warning", or a run's "failed".
    level: str
    #: Empty for what lint finds on any cluster.
    site: str = ""

    @property
    def is_lint(self) -> bool:
        return self.level != "failed"

    def __str__(self) -> str:
        return f"{self.page}: {self.text} [{self.rule}]"


def find_baseline(*starts: Path) -> Path | None:
    """Return the root of the nearest project that has a baseline, at or above one of these, within its repository."""
    folders = (folder for start in starts for folder in folders_up_from(start.resolve()))
    return next((folder for folder in folders if os.path.lexists(folder / FILE)), None)


def read_baseline(root: Path) -> Counter[Entry]:
    """Return how often each fault is known to occur. A project need have no baseline. Raises InputError."""
    path, entries = root / FILE, Counter[Entry]()
    if not os.path.lexists(path):
        return entries
    try:
        data = json.loads(read_text(path, most=200_000_000))
    except json.JSONDecodeError as error:
        raise InputError(path, error.lineno, f"bad JSON ({error.msg})", _CURE) from None
    except (RecursionError, ValueError):
        data = None
    version = data.get("format") if isinstance(data, dict) else None
    if type(version) is int and version > FORMAT:
        raise InputError(path, None, f"is in format {version}", "Upgrade guidecheck to read it.")
    if version != FORMAT or not isinstance(data.get("entries"), list):
        raise InputError(path, None, "is not a baseline: it needs `format` and `entries`", _CURE)
    for number, row in enumerate(data["entries"], 1):
        if not _is_entry(row):
            cause = f"entry {number} needs a page, a rule, a text, a level and a count from 1"
            raise InputError(path, None, cause, _CURE)
        entries[Entry(*(row.get(key, "") for key in Entry._fields))] += row["count"]
    return entries


def write_baseline(root: Path, entries: Counter[Entry]) -> None:
    """Write the entries in order, one on each line, so that a diff shows just what changed. Raises InputError."""
    rows = [entry._asdict() | {"count": count} for entry, count in sorted(entries.items())]
    lines = ",".join(f"\n  {json.dumps(row)}" for row in rows)
    with writing(root / FILE):
        write_whole(root / FILE, f'{{\n "format": {FORMAT},\n "entries": [{lines}\n ]\n}}\n')


def as_known(result: Result) -> Result:
    """Return a failure as a run reports it when the baseline holds it. `as_found` undoes this."""
    status = Status.KNOWN if result.status is Status.FAILED else result.status
    return replace(result, status=status, reason=REASON, details=result.details | {REASON: result.reason})


def as_found(result: Result) -> Result:
    """Return a result as it would be without the baseline, which excuses a run and never a page."""
    if result.reason != REASON:
        return result
    details = dict(result.details)
    status = Status.FAILED if result.status is Status.KNOWN else result.status
    return replace(result, status=status, reason=details.pop(REASON, ""), details=details)


def _is_entry(row: Any) -> bool:
    if not isinstance(row, dict) or type(row.get("count")) is not int or row["count"] < 1:
        return False
    texts = (row.get("page"), row.get("rule"), row.get("text"), row.get("site", ""))
    return row.get("level") in _LEVELS and all(isinstance(each, str) for each in texts)
