"""Read and write a run's record. It is one JSON file, so that it is safe on NFS and runs merge by copying."""

import json
from dataclasses import asdict, dataclass, field, replace
from datetime import UTC, datetime
from functools import cache
from pathlib import Path
from typing import Any

from pydantic import TypeAdapter, ValidationError

from guidecheck.errors import InputError
from guidecheck.files import write_whole
from guidecheck.results.coverage import Coverage
from guidecheck.results.result import JobResult, Result, Status, Target

FORMAT = 1
#: Where records are kept by default, from the project's root.
RESULTS = ".guidecheck/results"


@dataclass(frozen=True)
class SiteRecord:
    title: str
    target: Target
    #: What held for every page, such as what a rehearsal stood in.
    adaptations: tuple[str, ...] = ()
    #: Code blocks on the pages that are not steps.
    other_blocks: int = 0
    #: Digests of the host that a live run used, and of the one that each file named. See machines.py.
    machines: dict[str, str] = field(default_factory=dict)
    #: How much of the guide was followed; of the pages named, if any were. None if nothing was to be followed.
    coverage: Coverage | None = None


@dataclass(frozen=True)
class Record:
    run: str
    started: str
    finished: str
    results: tuple[Result, ...]
    sites: dict[str, SiteRecord] = field(default_factory=dict)
    interrupted: bool = False
    #: Whether each file in it has all of its items there, at full depth. None if the record does not say.
    whole: bool | None = None
    #: The records that were there when it began, though their date was no earlier. See dating.py.
    follows: tuple[str, ...] = ()

    def write(self, path: Path) -> None:
        """Write the record atomically, with one result on each line, for grep and diff."""
        head = json.dumps({"format": FORMAT, **asdict(replace(self, results=()))}, indent=1)
        rows = ",".join(f"\n  {to_json(result)}" for result in self.results) + "\n " * bool(self.results)
        write_whole(path, head.replace('\n "results": []', f'\n "results": [{rows}]', 1) + "\n")

    @classmethod
    def read(cls, path: Path) -> "Record":
        try:
            data = json.loads(path.read_bytes())
            version = data["format"]
            if version != FORMAT:
                raise InputError(path, None, f"this record is in format {version}", "Upgrade guidecheck to read it.")
            return _adapter().validate_python({"run": path.stem, "finished": data["started"], **data})
        except OSError as error:
            raise InputError(path, None, f"cannot read this record: {error.strerror}") from None
        except (ValueError, ValidationError, KeyError, TypeError):
            raise InputError(path, None, "this is not a whole record of a run", "Remove it.") from None


@cache
def _adapter() -> TypeAdapter[Record]:
    return TypeAdapter(Record)


def now() -> str:
    return datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%SZ")


def to_json(result: Result) -> str:
    """Return the result as one line of JSON. It is ASCII, so it can hold a file name that is not valid text."""
    return json.dumps({**vars(result), "jobs": [vars(job) for job in result.jobs]})


def from_json(text: str) -> Result:
    data: dict[str, Any] = json.loads(text)
    data["jobs"] = tuple(JobResult(**job) for job in data["jobs"])
    return Result(**{**data, "status": Status(data["status"]), "adaptations": tuple(data["adaptations"])})


def name_in_record(root: Path, page: Path) -> str:
    """Return a page's path as results have it. A docs folder may lie outside the project."""
    return (page.relative_to(root) if page.is_relative_to(root) else page).as_posix()
