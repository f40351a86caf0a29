"""Defines what inference works on: each block with the prose around it, and what is guessed of it."""

from dataclasses import dataclass, field, replace

from guidecheck.pages import Annotation, Block
from guidecheck.pages.model import Paragraph
from guidecheck.plan.step import Refusal

#: The words of one simple command.
Words = list[str]


@dataclass(frozen=True)
class Guess:
    """Says what a reader would do with a block, where the page's markup does not."""

    #: The kind of inference, and the words of the page that it rests on.
    kind: str
    words: str
    #: The file that the block is saved as. Without one, the block is typed.
    file: str = ""
    #: The file's text where that is only a part of the block, and how many of the block's lines are above it.
    text: str | None = None
    offset: int = 0
    #: The command that submits the file.
    submit: str = ""
    #: Why the block is not run.
    refusal: Refusal | None = None
    #: Whether the page says it in so many words, so that what comes of it is the page's doing.
    is_certain: bool = False


@dataclass(eq=False)
class Item:
    """Holds a block that a reader acts on. A job script has a second item where it is submitted."""

    block: Block
    guess: Guess | None = None
    #: The prose of its section between the code blocks on either side and itself.
    lead: list[Paragraph] = field(default_factory=list)
    trail: list[Paragraph] = field(default_factory=list)
    #: Its commands, if it is typed.
    commands: list[Words] = field(default_factory=list)
    #: The name that it is saved under, whether the markup or a guess gave that.
    file: str = ""
    #: The item whose command submits it.
    submitted_by: "Item | None" = None
    #: The folder to go to before its commands.
    folder: str = ""
    #: The ids that the prose shows for the jobs that it submits.
    example_jobs: tuple[str, ...] = ()
    #: The words with which the page warns against it.
    warning: str = ""
    #: The output that a block of its own promises for it.
    promised: tuple[str, ...] = ()
    #: Whether its commands are alternatives, of which a reader types one.
    has_alternatives: bool = False
    #: Whether an earlier item has the same block, as when a job script is saved and later submitted.
    is_again: bool = False

    @property
    def context(self) -> str:
        """Return what the page says just above the block, with its headings."""
        return " | ".join([*self.block.place.headings, *(each.text for each in self.lead[-2:])])

    @property
    def introduction(self) -> str:
        """Return the sentence just above the block, or ""."""
        from guidecheck.plan.infer import cues  # It is slow to import, and only inference needs it.

        return sentence.text if (sentence := cues.introduction(self.lead)) else ""

    @property
    def is_refused(self) -> bool:
        return bool(self.guess and self.guess.refusal)

    @property
    def is_free(self) -> bool:
        """Return whether nothing has yet said what the block is. The page's own annotation always wins."""
        note = self.block.annotation
        is_typed = (
            bool(self.commands and note.line)
            and replace(note, line=None, id=None, nolint=(), sidecar=None) != Annotation()
        )
        return self.block.fenced and not (self.file or self.guess or is_typed) and note.instead is note.skip is None
