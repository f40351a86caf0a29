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


@dataclass(frozen=True)
class Tab:
    """One content tab, and its place in its set."""

    title: str
    siblings: tuple[str, ...]  # every title of the set, this one included
    index: int


@dataclass(frozen=True)
class Block:
    """A fenced code block, or a `hidden=` or `copy=` comment, which stands for a step that has none."""

    line: int  # of the opening fence
    first_line: int  # of the text
    text: str
    label: str = ""
    title: str | None = None
    heading: str = "step"  # the slug of the nearest heading above
    tabs: tuple[Tab, ...] = ()  # outermost first
    annotation: Annotation = Annotation()
    fenced: bool = True


@dataclass(frozen=True)
class Page:
    """A page's blocks and front matter. One with faults can be linted, but must not be run."""

    path: Path
    blocks: tuple[Block, ...] = ()
    owner: str | None = None
    replace: Mapping[str, str] = field(default_factory=dict)
    vars: Mapping[str, object] = field(default_factory=dict)
    faults: tuple[InputError, ...] = ()  # in line order
