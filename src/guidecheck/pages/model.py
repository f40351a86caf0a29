"""What a page is, once read. All lines are the file's own, counted from 1."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from guidecheck.errors import InputError


@dataclass(frozen=True)
class Metric:
    """A figure to read from a step's output, and its bounds."""

    name: str
    pattern: str
    reference: float | None = None
    tolerance: float | None = None  # absolute, even where the page gives a percentage
    min: float | None = None
    max: float | None = None

    @property
    def limits(self) -> dict[str, float]:
        """Those that are set."""
        given = {"reference": self.reference, "tolerance": self.tolerance, "min": self.min, "max": self.max}
        return {key: value for key, value in given.items() if value is not None}


@dataclass(frozen=True)
class Annotation:
    """What the `<!-- guidecheck: ... -->` comments above a block say."""

    line: int | None = None  # of the first comment; None if there is none
    id: str | None = None
    skip: str | None = None
    file: str | None = None
    instead: str | None = None
    hidden: str | None = None
    copy: str | None = None
    input: str | None = None
    needs: str | None = None
    gpu: str | None = None
    known: str | None = None
    expect: tuple[str, ...] = ()
    expect_re: tuple[str, ...] = ()
    reject: tuple[str, ...] = ()
    ignore_output: bool = False
    exit: int | Literal["nonzero"] | None = None
    strict: bool = True
    wait: bool = True
    always: bool = False
    timeout: float | None = None  # seconds
    walltime: float | None = None  # seconds
    retries: int = 0
    metric: Metric | None = None
    nolint: tuple[str, ...] = ()  # the names of lint rules


@dataclass(frozen=True)
class Tab:
    """One content tab, and its place in its set."""

    title: str
    siblings: tuple[str, ...]  # every title of the set, this one included
    index: int


@dataclass(frozen=True)
class Block:
    """A code block, or a `hidden=` or `copy=` comment, which stands for a step that has none."""

    line: int  # of the opening fence, tag or directive; of the text, where nothing opens it
    first_line: int  # of the text
    text: str
    label: str = ""
    title: str | None = None
    heading: str = "step"  # the slug of the nearest heading above
    tabs: tuple[Tab, ...] = ()  # outermost first
    annotation: Annotation = Annotation()
    fenced: bool = True  # False only for a `hidden=` or `copy=` comment
    unresolved: tuple[str, ...] = ()  # macros and includes in it that could not be expanded, as written
    source: str = ""  # "file:line" of a block that stands in an included file
    lines: tuple[int, ...] = ()  # the page's line for each line of the text; empty if they run on from `first_line`
    altered: frozenset[int] = frozenset()  # the lines of the text, from 0, that the page's file does not hold

    def line_at(self, offset: int) -> int:
        """The page's line for a line of the text, counted from 0. For included text, that is the include's."""
        return self.lines[min(offset, len(self.lines) - 1)] if self.lines else self.first_line + offset

    def is_verbatim(self, offset: int) -> bool:
        """Whether that line stands in the page's file as it is, after the indentation of whatever encloses it."""
        return offset not in self.altered


@dataclass(frozen=True)
class Page:
    """A page's blocks and front matter. One with faults can be linted, but must not be run."""

    path: Path
    blocks: tuple[Block, ...] = ()
    owner: str | None = None
    replace: Mapping[str, str] = field(default_factory=dict)
    vars: Mapping[str, object] = field(default_factory=dict)
    faults: tuple[InputError, ...] = ()  # in line order
