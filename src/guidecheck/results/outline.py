"""Read a record without its messages and output. The index needs no more, and this takes a quarter of the time."""

from dataclasses import asdict
from functools import cache
from pathlib import Path
from typing import NotRequired

from pydantic import TypeAdapter, ValidationError
from typing_extensions import TypedDict  # pydantic refuses typing's own before Python 3.12

from guidecheck.results.record import FORMAT, Record, SiteRecord
from guidecheck.results.result import Kind, Status, Target


class ResultOutline(TypedDict):
    """Hold the fields of a Result that the index needs."""

    id: str
    site: str
    target: Target
    kind: Kind
    path: str
    line: int
    status: Status
    digest: NotRequired[str]
    flaky: NotRequired[bool]
    reason: NotRequired[str]
    metrics: NotRequired[dict[str, float]]


class RecordOutline(TypedDict):
    """Hold the fields of a Record that the index needs."""

    format: object
    started: str
    results: list[ResultOutline]
    run: NotRequired[str]
    sites: NotRequired[dict[str, SiteRecord]]
    interrupted: NotRequired[bool]
    whole: NotRequired[bool | None]
    follows: NotRequired[list[str]]


def read_outline(path: Path) -> RecordOutline:
    """Return a record's outline, or raise InputError. The rest of it is checked when the whole record is read."""
    try:
        outline = _adapter().validate_json(path.read_bytes())
        if outline["format"] == FORMAT:
            return outline
    except (OSError, ValidationError):
        pass
    # The full reader says what is wrong. It also takes text that is not valid Unicode, which the quick one refuses.
    return _adapter().validate_python({"format": FORMAT, **asdict(Record.read(path))})


@cache
def _adapter() -> TypeAdapter[RecordOutline]:
    return TypeAdapter(RecordOutline)
