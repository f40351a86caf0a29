"""Holds what came of a probe."""

from dataclasses import dataclass, field
from typing import Any

from guidecheck.results import Status


@dataclass(frozen=True)
class Verdict:
    status: Status
    message: str = ""
    line: int | None = None
    command: str = ""
    output: str = ""
    adaptations: tuple[str, ...] = ()
    details: dict[str, Any] = field(default_factory=dict)
