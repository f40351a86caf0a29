"""Define a parsed page and its parts. Line numbers are the file's own, counted from 1."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal, NamedTuple

from guidecheck.errors import InputError

#: What `infer` can turn on.
INFERENCES = ("files", "inline", "jobs", "sections", "names")
#: Stands for each piece of inline code in a paragraph's text.
CODE = "\ue000"


@dataclass(frozen=True)
class Metric:
    """Describe a number to read from a step's output, and its bounds."""

    name: str
    pattern: str
    reference: float | None = None
    tolerance: float | None = None  # absolute, even where the page gives a percentage
    min: float | None = None
    max: float | None = None

    @property
    def limits(self) -> dict[str, float]:
        """Return the bounds that are set, by name."""
        given = {"reference": self.reference, "tolerance": self.tolerance, "min": self.min, "max": self.max}
        return {key: value for key, value in given.items() if value is not None}


@dataclass(frozen=True)
class Annotation:
    """Hold the settings of a block, from the `<!-- guidecheck: ... -->` comments above it and from the sidecar."""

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
    sidecar: Path | None = None  # the file that `line` is in, if that is not the page


@dataclass(frozen=True)
class Tab:
    """Describe one content tab, and its position in its set."""

    title: str
    siblings: tuple[str, ...]  # every title of the set, this one included
    index: int


class PagePosition(NamedTuple):
    """Describe where a block or a paragraph is in the page's structure."""

    #: Sorts blocks and paragraphs as a reader meets them. Lines would not do, since included text shares one.
    order: tuple[int, ...] = ()
    #: How many headings are above it.
    section: int = 0
    #: The headings of its section and of those around that, outermost first.
    headings: tuple[str, ...] = ()
    #: The opening line of each admonition or other container around it.
    containers: tuple[str, ...] = ()


@dataclass(frozen=True)
class Block:
    """Hold a code block, a command in running text, or a `hidden=` or `copy=` comment, which stands for a step."""

    line: int  # of the opening fence, tag or directive; of the text, where nothing opens it
    first_line: int  # of the text
    text: str
    label: str = ""
    title: str | None = None
    heading: str = "step"  # the slug of the nearest heading above
    tabs: tuple[Tab, ...] = ()  # outermost first
    annotation: Annotation = Annotation()
    fenced: bool = True  # False for inline code, and for a `hidden=` or `copy=` comment
    unresolved: tuple[str, ...] = ()  # macros and includes in it that could not be expanded, as written
    source: str = ""  # "file:line" of a block that stands in an included file
    lines: tuple[int, ...] = ()  # the page's line for each line of the text; empty if they run on from `first_line`
    altered: frozenset[int] = frozenset()  # the lines of the text, from 0, that the page's file does not hold
    is_inline: bool = False
    place: PagePosition = field(default=PagePosition(), compare=False, repr=False)
    trimmed: str = field(default="", repr=False)  # blank lines above the text, which the published page does not show

    def line_at(self, offset: int) -> int:
        """Return the page's line number for a line of the text, counted from 0. Included text has the include's."""
        return self.lines[min(offset, len(self.lines) - 1)] if self.lines else self.first_line + offset

    def is_verbatim(self, offset: int) -> bool:
        """Return whether the page's file holds that line of the text as it is, apart from any enclosing indentation."""
        return offset not in self.altered


class Span(NamedTuple):
    """Hold a piece of inline code."""

    text: str
    line: int
    #: Where its mark is in the paragraph's text.
    offset: int
    unresolved: tuple[str, ...] = ()
    source: str = ""


class Paragraph(NamedTuple):
    """Hold a paragraph, a list item, a table row or a heading."""

    #: Its words on one line, without markup, and with `CODE` in place of each span.
    text: str
    spans: tuple[Span, ...]
    line: int
    kind: Literal["text", "item", "row", "heading"]
    place: PagePosition
    tabs: tuple[Tab, ...] = ()
    #: How far an item is indented, by which it is known to lie within another.
    indent: int = 0

    def quote(self, start: int = 0, end: int | None = None) -> str:
        """Return a part of the text with its inline code put back."""
        first, *parts = self.text[start:end].split(CODE)
        spans = (span for span in self.spans if span.offset >= start)
        return (first + "".join(f"`{span.text}`{part}" for span, part in zip(spans, parts, strict=False))).strip()


class Prerequisite(NamedTuple):
    """Name a page that must be followed first, and the line of the sidecar that says so."""

    page: Path
    sidecar: Path
    line: int | None


@dataclass(frozen=True)
class Page:
    """Hold a page's blocks and front matter. A page with faults can be linted, but must not be run."""

    path: Path
    blocks: tuple[Block, ...] = ()
    owner: str | None = None
    replace: Mapping[str, str] = field(default_factory=dict)
    vars: Mapping[str, object] = field(default_factory=dict)
    faults: tuple[InputError, ...] = ()  # in line order
    #: What its front matter or sidecar turns on. None leaves that to the site.
    infer: frozenset[str] | None = None
    after: tuple[Prerequisite, ...] = ()
    prose: Sequence[Paragraph] = field(default=(), compare=False, repr=False)
    #: The real path of each file that it includes, at any depth.
    includes: tuple[Path, ...] = field(default=(), compare=False, repr=False)
