"""A Markdown page -> its Blocks and its faults."""

from dataclasses import replace
from pathlib import Path

from markdown_it.token import Token

from guidecheck.errors import InputError
from guidecheck.files import read_text, unix_newlines
from guidecheck.pages.annotations import build_annotation
from guidecheck.pages.comments import Setting, annotation_body, lookalikes, split_settings
from guidecheck.pages.front_matter import split_front_matter
from guidecheck.pages.markdown import tokenize, without_code
from guidecheck.pages.model import Block, Page
from guidecheck.pages.names import label_and_title, slug
from guidecheck.pages.tabs import Frame, TabTracker, tabs_of

# A reader sees nothing where a list ends, so an annotation reaches past that to its block.
_LIST_ENDS = ("list_item_close", "bullet_list_close", "ordered_list_close")


def read_page(path: Path) -> Page:
    """Raises InputError only if the file cannot be read as text. All else that is wrong is in `Page.faults`."""
    return parse_page(read_text(path), path)


def parse_page(text: str, path: Path) -> Page:
    """Never raises for what the text holds: see `Page.faults`."""
    faults: list[InputError] = []
    values, body = split_front_matter(unix_newlines(text).removeprefix("\ufeff") + "\n", path, faults)
    try:
        tokens = tokenize(body.rstrip() + "\n")
    except RecursionError:
        tokens = []
        faults.append(InputError(path, None, "lists or quotes are nested too deeply", "Flatten them."))
    blocks = _Reader(path, faults).read(tokens)
    return Page(path, blocks, faults=tuple(sorted(faults, key=lambda fault: fault.line or 0)), **values)


class _Reader:
    def __init__(self, path: Path, faults: list[InputError]) -> None:
        self.path = path
        self.faults = faults
        self.heading = ""
        self.tabs = TabTracker()
        self.pending: list[Setting] = []  # annotations that await their block
        self.ids: dict[str, int] = {}
        self.found: list[tuple[Block, tuple[Frame, ...]]] = []

    def read(self, tokens: list[Token]) -> tuple[Block, ...]:
        for token in tokens:
            self.tabs.follow(token)
            line = token.map[0] + 1 if token.map else 0
            if fault := token.meta.get("fault"):
                self.faults.append(InputError(self.path, line, *fault))
            if token.type == "fence":
                self._add(Block(line, line + 1, token.content, *label_and_title(token.meta["info"])))
            elif token.type == "comment":
                self._comment(token.content, line)
            elif token.type not in _LIST_ENDS:
                self._drop_pending()
                self.faults.extend(lookalikes(without_code(token.content), self.path, line))
                if token.type == "heading":
                    self.heading = token.content
        self._drop_pending()
        return tuple(replace(block, tabs=tabs_of(frames)) for block, frames in self.found)

    def _comment(self, text: str, line: int) -> None:
        if (body := annotation_body(text)) is None:
            self.faults.extend(lookalikes(without_code(text), self.path, line))
            # Another tool's one-line comment may stand between. A longer one may hide the block that was meant.
            if "\n" in text or not text.endswith("-->"):
                self._drop_pending()
            return
        settings = split_settings(body, self.path, line, self.faults)
        if any(setting.key in ("hidden", "copy") for setting in settings):
            self._drop_pending("Put a hidden= or copy= step's keys in its one comment, and a block's just above it.")
            self.pending = settings
            self._add(Block(line, line, "", fenced=False))
        else:
            self.pending += settings

    def _add(self, block: Block) -> None:
        annotation = build_annotation(self.pending, self.path, self.faults)
        if annotation.id:
            line = next(setting.line for setting in self.pending if setting.key == "id")
            if (first := self.ids.setdefault(annotation.id, line)) != line:
                cause = f"the id '{annotation.id}' is already used on line {first}"
                self.faults.append(InputError(self.path, line, cause, "Choose another."))
        self.pending = []
        self.found.append((replace(block, heading=slug(self.heading), annotation=annotation), tuple(self.tabs.frames)))

    def _drop_pending(self, cure: str = "Put it just above a fenced block, at the same indentation.") -> None:
        if self.pending:
            line = self.pending[0].line
            self.faults.append(InputError(self.path, line, "no code block follows this annotation", cure))
            build_annotation(self.pending, self.path, self.faults)  # for its own faults
            self.pending = []
