"""Parse a page into its blocks, its prose and the mistakes in its markup."""

from collections.abc import Iterable
from dataclasses import replace
from itertools import takewhile
from pathlib import Path

from markdown_it.token import Token

from guidecheck.errors import InputError, MarkupError
from guidecheck.files import normalise_text, read_text
from guidecheck.pages.annotations import build_annotation
from guidecheck.pages.front_matter import front_matter_of, split_front_matter
from guidecheck.pages.macros import may_have_macros
from guidecheck.pages.markup.code import scan_markdown
from guidecheck.pages.markup.comments import AnnotationSetting, annotation_body, lookalikes, split_settings
from guidecheck.pages.markup.directives import DirectiveReader
from guidecheck.pages.markup.includes import Includer
from guidecheck.pages.markup.markdown import without_code
from guidecheck.pages.markup.rst import scan_rst
from guidecheck.pages.markup.snippets import expand_snippets
from guidecheck.pages.markup.tabs import Frame, TabTracker, tabs_of
from guidecheck.pages.model import Block, Page, PagePosition
from guidecheck.pages.names import slug
from guidecheck.pages.prose import Fragment, Prose
from guidecheck.pages.sidecar import Sidecar, read_sidecar, with_sidecar
from guidecheck.pages.source import Line, numbered
from guidecheck.regex import lazy_regex
from guidecheck.syntax.limits import excess

# A reader sees nothing where a list ends, so an annotation reaches past that to its block.
_LIST_ENDS = ("list_item_close", "bullet_list_close", "ordered_list_close")
_MAY_COMMENT = lazy_regex(r"[<#%]")


class _BeyondLimit(InputError):
    """Report that a part of the page was left unread, so that not even lint or a probe treats it as whole."""


def read_page(path: Path) -> Page:
    """Return the parsed page. Raises InputError if it is not text or exceeds a limit. All else is in `faults`."""
    page = parse_page(read_text(path), path)
    for fault in page.faults:
        if isinstance(fault, _BeyondLimit):
            raise fault
    return page


def parse_page(text: str, path: Path) -> Page:
    """Return the page that this text makes. Mistakes in it are never raised: see `Page.faults`."""
    faults: list[InputError] = []
    text = normalise_text(text) + "\n"
    is_rst = path.suffix.lower() == ".rst"
    values, body = ({}, text) if is_rst else split_front_matter(text, path, faults)
    lines, includer = numbered(body), Includer(path)
    reader = _PageReader(path, lines, faults, includer)
    try:
        if may_have_macros(body):
            from guidecheck.pages.macros.expansion import expand_macros  # Few pages need it.

            lines = expand_macros(lines, "" if is_rst else front_matter_of(text), includer)
        if not is_rst and ("8<" in body or lines is not reader.lines):
            lines = expand_snippets(lines, includer)
        reader.read((scan_rst if is_rst else scan_markdown)(lines, DirectiveReader(includer)))
    except RecursionError:
        faults.append(_BeyondLimit(path, None, "has lists or quotes that are nested too deeply", "Flatten them."))
    prose = Prose(reader.fragments, is_rst, (block for block, _, _ in reader.found))
    sidecar = read_sidecar(path, faults)
    blocks = reader.blocks(sidecar, prose)
    for key, value in sidecar.values.items() if sidecar else ():
        values[key] = value | values.get(key, {}) if key in ("replace", "vars") else values.get(key, value)
    faults.sort(key=lambda fault: (fault.path != path, fault.line or 0))
    return Page(path, blocks, faults=tuple(faults), prose=prose, includes=tuple(includer.included), **values)


class _PageReader:
    def __init__(self, path: Path, lines: list[Line], faults: list[InputError], includer: Includer) -> None:
        self.path, self._includer = path, includer
        self.lines = lines  # as the file has them
        self.faults = faults
        self.tabs = TabTracker()
        self.pending: list[AnnotationSetting] = []  # annotations that await their block
        self.ids: dict[str, int] = {}
        self.found: list[tuple[Block, tuple[Frame, ...], list[AnnotationSetting]]] = []
        self.fragments: list[Fragment] = []
        self._order = self._section = 0
        self._headings: dict[int, str] = {}
        self._rules: dict[str, int] = {}

    def read(self, tokens: Iterable[Token]) -> None:
        for token in tokens:
            line = token.meta["at"].number
            if fault := token.meta.get("fault"):
                self.faults.append(MarkupError(self.path, line, *fault))
            if token.type == "fault":
                continue
            self._order += 1
            if token.type == "lead":
                self._keep_prose(token)
                continue
            self.tabs.follow(token)
            if token.type == "code":
                self._add(self._block(token.meta["at"], token.meta["lines"], token.meta["label"], token.meta["title"]))
            elif token.type == "annotation":
                self._annotation(token.content, line)
            elif token.type == "comment":
                self._comment(token.content, line)
            elif token.type not in _LIST_ENDS:
                self._drop_pending()
                if _MAY_COMMENT.search(token.content):
                    self.faults.extend(lookalikes(without_code(token.content), self.path, line))
                if token.type == "heading":
                    self._enter_section(token)
                elif "lines" in token.meta:
                    self._keep_prose(token)
        self._drop_pending()

    def blocks(self, sidecar: Sidecar | None, prose: Prose) -> tuple[Block, ...]:
        """Return the blocks with their annotations, once the whole page is read."""
        found = [(replace(block, tabs=tabs_of(frames)) if frames else block, own) for block, frames, own in self.found]
        if sidecar:
            found = with_sidecar(found, sidecar, prose, self.faults)
        return tuple(self._annotated(block, settings) for block, settings in found)

    def _place(self) -> PagePosition:
        containers = tuple([frame.opening for frame in self.tabs.frames if frame.opening])
        return PagePosition((self._order,), self._section, tuple(self._headings.values()), containers)

    def _enter_section(self, heading: Token) -> None:
        at = heading.meta["at"]
        if rule := heading.meta.get("rule"):
            level = self._rules.setdefault(rule, len(self._rules))
        else:
            level = len(at.text.lstrip()) - len(at.text.lstrip().lstrip("#")) or 2
        self._headings = {depth: text for depth, text in self._headings.items() if depth < level}
        self._headings[level] = heading.content
        self._section += 1
        self.fragments.append(
            Fragment([at.with_text(heading.content)], self._place(), tuple(self.tabs.frames), "heading")
        )

    def _keep_prose(self, token: Token) -> None:
        place = self._place()
        is_row = "in_table" in token.meta or any("list-table" in opening for opening in place.containers)
        self.fragments.append(
            Fragment(token.meta["lines"], place, tuple(self.tabs.frames), "row" if is_row else "text")
        )

    def _block(self, at: Line, lines: list[Line], label: str, title: str | None) -> Block:
        blank = list(takewhile(lambda line: not line.text.strip(), lines))
        blank = blank if blank and self._includer.tree.trims_blocks else []
        lines = lines[len(blank) :]
        numbers = tuple(line.number for line in lines)
        first = numbers[0] if lines else at.number + 1
        runs_on = numbers == tuple(range(first, first + len(lines))) and not any(line.source for line in lines)
        return Block(
            at.number,
            first,
            "".join([f"{line.text}\n" for line in lines]),
            label,
            title,
            self._slug(),
            unresolved=tuple(dict.fromkeys(each for line in (at, *lines) for each in line.unresolved)),
            source=at.source,
            lines=() if runs_on else numbers,
            altered=frozenset(
                offset
                for offset, line in enumerate(lines)
                if not (line.verbatim and line.text in self.lines[line.number - 1].text)
            ),
            place=self._place(),
            trimmed="".join(f"{line.text}\n" for line in blank),
        )

    def _slug(self) -> str:
        return slug(next(reversed(self._headings.values()), ""))

    def _comment(self, text: str, line: int) -> None:
        if (body := annotation_body(text)) is None:
            self.faults.extend(lookalikes(without_code(text), self.path, line))
            # Another tool's one-line comment may stand between. A longer one may hide the block that was meant.
            if "\n" in text or not text.endswith("-->"):
                self._drop_pending()
        else:
            self._annotation(body, line)

    def _annotation(self, body: str, line: int) -> None:
        settings = split_settings(body, self.path, line, self.faults)
        if any(setting.key in ("hidden", "copy") for setting in settings):
            self._drop_pending("Put a hidden= or copy= step's keys in its one comment, and a block's just above it.")
            self.pending = settings
            self._add(Block(line, line, "", heading=self._slug(), fenced=False, place=self._place()))
        else:
            self.pending += settings

    def _add(self, block: Block) -> None:
        self.found.append((block, tuple(self.tabs.frames), self.pending))
        self.pending = []

    def _annotated(self, block: Block, settings: list[AnnotationSetting]) -> Block:
        if settings:
            block = replace(block, annotation=build_annotation(settings, self.path, self.faults))
        if name := block.annotation.id:
            given = next(setting for setting in settings if setting.key == "id")
            is_taken = name in self.ids  # two blocks of one included file have the same line
            first = self.ids.setdefault(name, given.line)
            if is_taken:
                cause = f"the id '{name}' is already used on line {first}"
                self.faults.append(InputError(given.sidecar or self.path, given.line, cause, "Choose another."))
        if beyond := excess(block.text):
            if block.annotation.skip is None:
                cure = 'Split it, or put <!-- guidecheck: skip="why" --> above it.'
                self.faults.append(
                    _BeyondLimit(self.path, block.line_at(beyond[0]), f"has a code block {beyond[1]}", cure)
                )
            block = replace(block, text=":\n")  # Nothing else must try to read it, but it stays a step.
        return block

    def _drop_pending(self, cure: str = "Put it just above a code block, at the same indentation.") -> None:
        """Report any annotation that is still waiting for its block, and forget it."""
        if self.pending:
            line = self.pending[0].line
            self.faults.append(InputError(self.path, line, "no code block follows this annotation", cure))
            build_annotation(self.pending, self.path, self.faults)  # for its own faults
            self.pending = []
