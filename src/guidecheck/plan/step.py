"""What is to be done with a page."""

from dataclasses import dataclass
from typing import Literal

from guidecheck.pages import Annotation, Block, Page
from guidecheck.results import Kind, Status

#: Stands for the page's latest job until that is known.
JOB_ID = "GUIDECHECK_JOB_ID"


@dataclass(frozen=True)
class Command:
    """One statement, as it will be typed."""

    text: str
    line: int
    source: str  # as the page has it
    shown: tuple[str, ...] = ()  # the output to compare
    python: bool = False
    follows: bool = False  # it stands for `tail -f`
    opens_session: bool = False  # in an allocation


@dataclass(frozen=True)
class File:
    name: str
    data: bytes
    append: bool = False


@dataclass(frozen=True)
class Refusal:
    """Why a step is not run."""

    status: Status
    message: str
    line: int | None = None


@dataclass(frozen=True)
class Step:
    """One item. Those of the kinds `job` and `gpu` judge what the step named `parent` began."""

    name: str
    block: Block
    annotation: Annotation  # the block's, with its placeholders filled
    kind: Kind = "step"
    parent: str = ""
    commands: tuple[Command, ...] = ()
    file: File | None = None
    refusal: Refusal | None = None
    #: The ids that the page shows for the jobs that this step submits.
    example_jobs: tuple[str, ...] = ()
    adaptations: tuple[str, ...] = ()
    digest: str = ""


@dataclass(frozen=True)
class Row:
    """What becomes of a code block, and why."""

    line: int
    action: Literal["run", "write", "unchecked", "fail", "none"]
    reason: str


@dataclass(frozen=True)
class Plan:
    page: Page
    steps: tuple[Step, ...]
    rows: tuple[Row, ...]
    #: Each text of the page in which something might have been filled in.
    fillable: frozenset[str] | None = None

    @property
    def other_blocks(self) -> int:
        return sum(row.action == "none" for row in self.rows)
