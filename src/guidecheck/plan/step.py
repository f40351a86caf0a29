"""Defines a plan and its steps, which say what is to be done with a page."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal

from guidecheck.pages import Annotation, Block, Page
from guidecheck.results import Kind, Status
from guidecheck.results.reasons import Missing

if TYPE_CHECKING:
    from guidecheck.plan.variants import Variant

#: Stands for the page's latest job until that is known.
JOB_ID = "GUIDECHECK_JOB_ID"


@dataclass(frozen=True)
class Command:
    """Holds one statement as it will be typed."""

    text: str
    line: int
    source: str  # as the page has it
    shown: tuple[str, ...] = ()  # the output to compare
    python: bool = False
    follows: bool = False  # it stands for `tail -f`
    opens_session: bool = False  # in an allocation
    opens_container: bool = False
    image: str = ""  # of that container, if it is known
    prompt: str = ""  # as `Exchange.prompt`
    unsure: int = 0  # how many of the first lines of `shown` may be output that changes from run to run


@dataclass(frozen=True)
class File:
    name: str
    data: bytes
    append: bool = False
    #: The page's line on which its text begins, if that is not the block's first.
    line: int | None = None


@dataclass(frozen=True)
class Refusal:
    """Says why a step is not run."""

    status: Status
    message: str
    line: int | None = None
    #: A key of `results.reasons.REASONS`.
    reason: str = ""
    missing: Missing | None = None


def unchecked(message: str, reason: str = "", missing: Missing | None = None, line: int | None = None) -> Refusal:
    return Refusal(Status.UNCHECKED, message, line, reason, missing)


@dataclass(frozen=True)
class Step:
    """Describes one test item. Those of the kinds `job` and `gpu` judge what the step named `parent` began."""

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
    #: The kind of inference that made or filled it, and the page's words for that.
    inference: str = ""
    inferred_from: str = ""
    #: Whether what it does rests on a guess, so that a failure need not be the page's fault.
    is_guess: bool = False
    #: The lines that a later block says it prints, or its job does.
    promised: tuple[str, ...] = ()
    #: Why only the first part of its job script is run.
    cut: Refusal | None = None

    @property
    def is_lone_job(self) -> bool:
        """Return whether it submits a script that the page only shows. No later step can depend on that."""
        return self.inference == "jobs"

    @property
    def inferred(self) -> str:
        """Say how it was inferred, as `guidecheck steps` and the record do."""
        words = " ".join(self.inferred_from.split())
        words = words if len(words) <= 200 else f"{words[:97]} ... {words[-97:]}"
        return f"{self.inference}: {words}" if self.inference else ""


@dataclass(frozen=True)
class Row:
    """Says what becomes of a code block, and why."""

    line: int
    action: Literal["run", "write", "unchecked", "fail", "none"]
    reason: str
    inferred: str = ""
    #: For a block that is no step, a key of `results.reasons.REASONS`; empty if it holds nothing to follow.
    cause: str = ""


@dataclass(frozen=True)
class Plan:
    page: Page
    steps: tuple[Step, ...]
    rows: tuple[Row, ...]
    #: Each text of the page in which something might have been filled in.
    fillable: frozenset[str] | None = None
    #: The block of each row. They are the page's, and the commands that were found in its prose.
    blocks: tuple[Block, ...] = ()
    #: The kinds of inference that are on.
    infer: frozenset[str] = frozenset()
    #: The steps of the pages that it comes after. They run first, and are no items.
    setup: tuple[Step, ...] = ()
    #: The tabs that it takes.
    variant: "Variant | None" = None
    #: If the page is followed more than once, the plan for each time. `steps` then holds the steps of all.
    variants: tuple["Plan", ...] = ()

    @property
    def other_blocks(self) -> int:
        return sum(row.action == "none" for row in self.rows)
