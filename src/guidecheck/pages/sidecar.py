"""Read a page's sidecar, `checks/pages/PATH.yml`, which can set whatever its front matter and annotations can."""

import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from guidecheck.errors import InputError, suggest
from guidecheck.files import line_of
from guidecheck.pages import front_matter
from guidecheck.pages.annotations import merge_settings
from guidecheck.pages.docs_folder import find_docs_dir
from guidecheck.pages.finding import PAGE_SUFFIXES
from guidecheck.pages.markup.comments import AnnotationSetting
from guidecheck.pages.model import Block, Paragraph, Prerequisite
from guidecheck.pages.prose import inline_block
from guidecheck.pages.values import READERS
from guidecheck.syntax.document import Document

FOLDER = Path("checks", "pages")
KEYS = (*front_matter.KEYS, "after", "blocks")
_SUFFIXES = (".yml", ".yaml")
_ADD_A_STEP = ("copy", "hidden")

WithSettings = tuple[Block, list[AnnotationSetting]]


@dataclass(frozen=True)
class SidecarEntry:
    """Hold one item of a sidecar's `blocks`."""

    match: str
    nth: int | None
    line: int
    #: What it says of the block that it matches.
    settings: tuple[AnnotationSetting, ...]
    #: Each `copy` or `hidden`, which adds a step before that block.
    added: tuple[AnnotationSetting, ...]


@dataclass
class Sidecar:
    path: Path
    #: Fields of the Page.
    values: dict[str, Any] = field(default_factory=dict)
    entries: list[SidecarEntry] = field(default_factory=list)


def sidecar_path(root: Path, docs: Path, page: Path) -> Path:
    """Return where a page's sidecar is, or would be."""
    stem = root / FOLDER / page.relative_to(docs)
    paths = [stem.with_suffix(suffix) for suffix in _SUFFIXES]
    return next((path for path in paths if os.path.lexists(path)), paths[0])


def orphans(root: Path, docs: Path) -> Iterator[InputError]:
    """Yield an error for each sidecar whose page is gone. Its checks would otherwise stop running unnoticed."""
    for path in sorted((root / FOLDER).rglob("*.y*ml")):
        stem = docs / path.relative_to(root / FOLDER)
        is_sidecar = path.suffix in _SUFFIXES and not path.name.startswith(".")
        if is_sidecar and not any(stem.with_suffix(suffix).is_file() for suffix in PAGE_SUFFIXES):
            copied = (other for other in path.parent.glob("*.y*ml") if other != path)
            if not any(path.name.encode() in other.read_bytes() for other in copied):
                cause = f"there is no page {stem.relative_to(docs).with_suffix('.md')} in {docs.name}/"
                yield InputError(path, None, cause, "Name a sidecar as its page, with .yml in place of .md or .rst.")


def read_sidecar(page: Path, faults: list[InputError]) -> Sidecar | None:
    """Return the page's sidecar, if it has one. What is wrong in it is added to `faults`."""
    try:
        if not (found := _locate(page)):
            return None
        path, docs = found
        return _SidecarReader(Document.read(path), docs, faults).read()
    except InputError as fault:
        faults.append(fault)
        return None


def with_sidecar(
    found: list[WithSettings], sidecar: Sidecar, prose: Sequence[Paragraph], faults: list[InputError]
) -> list[WithSettings]:
    """Return the page's blocks, with the sidecar's settings for each and the steps that it adds."""
    blocks = {block.place.order: block for block, _ in found}
    own = {block.place.order: settings for block, settings in found}
    from_sidecar: dict[tuple[int, ...], list[AnnotationSetting]] = {}
    added: list[WithSettings] = []
    for entry in sidecar.entries:
        try:
            block = _find_match(entry, [block for block, _ in found], prose, sidecar.path)
        except InputError as fault:
            faults.append(fault)
            continue
        before = Block(block.line, block.line, "", "", None, block.heading, block.tabs, fenced=False, place=block.place)
        added += [(before, [setting]) for setting in entry.added]
        if entry.settings or not entry.added:
            blocks.setdefault(block.place.order, block)
            from_sidecar.setdefault(block.place.order, []).extend(entry.settings)
    merged = [
        (block, merge_settings(own.get(order, []), from_sidecar.get(order, []))) for order, block in blocks.items()
    ]
    # The sort is stable, so an added step stays before its match.
    return sorted([*added, *merged], key=lambda pair: pair[0].place.order)


def blocks_holding(match: str, blocks: Sequence[Block], prose: Sequence[Paragraph]) -> list[Block]:
    """Return the blocks and inline commands that hold the text, in the order in which `nth` counts them."""
    sought = " ".join(match.split())
    found = [block for block in blocks if block.fenced and sought in " ".join(block.text.split())]
    spans = [(each, span) for each in prose if each.kind in ("text", "item") for span in each.spans]
    # A single word is usually a name that is mentioned, so it counts only if nothing else holds the text.
    commands = [pair for pair in spans if " " in pair[1].text and sought in " ".join(pair[1].text.split())]
    if not found and not commands:
        commands = [pair for pair in spans if pair[1].text == sought]
    return sorted([*found, *(inline_block(*pair) for pair in commands)], key=lambda block: block.place.order)


def _find_match(entry: SidecarEntry, blocks: Sequence[Block], prose: Sequence[Paragraph], path: Path) -> Block:
    """Return the block or inline command that holds the entry's text. Raises InputError unless there is just one."""
    sought, found = " ".join(entry.match.split()), blocks_holding(entry.match, blocks, prose)
    lines = ", ".join(str(block.line) for block in found)
    if not found:
        cause, cure = f"no block or inline command of the page holds '{sought}'", "Copy the text from the page."
    elif entry.nth is None and len(found) > 1:
        cause, cure = f"'{sought}' is on the page's lines {lines}", "Match more of the text, or pick one with `nth: 1`."
    elif (entry.nth or 1) > len(found):
        cause, cure = f"`nth` is {entry.nth}, but only {len(found)} hold '{sought}' (line {lines})", "Lower it."
    else:
        return found[(entry.nth or 1) - 1]
    raise InputError(path, entry.line, cause, cure)


def _locate(page: Path) -> tuple[Path, Path] | None:
    """Return the sidecar and the docs folder. For docs outside their project, the current folder finds the project."""
    page = Path(os.path.normpath(page.absolute()))
    for start in (str(page.parent), str(Path.cwd())):
        while not os.path.lexists(f"{start}/checks/pages") and start != "/":
            start = start.rpartition("/")[0] or "/"
        if start != "/" and page.is_relative_to(docs := find_docs_dir(Path(start))):
            path = sidecar_path(Path(start), docs, page)
            return (path, docs) if os.path.lexists(path) else None
    return None


class _SidecarReader:
    def __init__(self, document: Document, docs: Path, faults: list[InputError]) -> None:
        self._document, self._path, self._docs, self._faults = document, document.path, docs, faults

    def read(self) -> Sidecar:
        given = {key: value for key, value in self._document.values.items() if value is not None or key not in KEYS}
        for key in given:
            if key not in KEYS:
                cure = "Put it in an item of `blocks`, with a `match`." if key in READERS else suggest(key, KEYS)
                self._fault([key], f"unknown key '{key}'", cure)
        values = front_matter.page_values(given, self._fault)
        values["after"] = tuple(self._after(given.get("after", [])))
        if not isinstance(items := given.get("blocks", []), list):
            self._fault(["blocks"], "'blocks' is not a list", "Begin each item with '- match: TEXT'.")
            items = []
        entries = [self._entry(["blocks", index], item) for index, item in enumerate(items)]
        return Sidecar(self._path, values, [entry for entry in entries if entry])

    def _line(self, keys: list[Any]) -> int:
        return line_of(self._document.data, keys) or 1

    def _fault(self, keys: list[Any], cause: str, cure: str) -> None:
        self._faults.append(InputError(self._path, self._line(keys), cause, cure))

    def _after(self, names: object) -> Iterator[Prerequisite]:
        for index, name in enumerate(names if isinstance(names, list) else [names]):
            page = Path(os.path.normpath(self._docs / str(name)))
            if page.is_relative_to(self._docs) and page.suffix.lower() in PAGE_SUFFIXES and os.path.lexists(page):
                yield Prerequisite(page, self._path, self._line(["after", index]))
            else:
                cause = f"there is no page '{name}' in {self._docs.name}/"
                self._fault(["after", index], cause, "Write its path from that folder, as in start/conda.md.")

    def _entry(self, at: list[Any], item: object) -> SidecarEntry | None:
        if not isinstance(item, dict) or not isinstance(match := item.get("match"), str) or not match.strip():
            self._fault(at, "this item has no text to `match`", "Begin it with '- match: \"TEXT\"'.")
            return None
        nth = str(item.get("nth", 1))
        if not (nth.isascii() and nth.isdecimal() and 0 < len(nth.lstrip("0")) < 6):
            self._fault([*at, "nth"], "`nth` is not a whole number from 1", "Count the matches from the page's top.")
            return None
        settings: list[AnnotationSetting] = []
        for key, given in item.items():
            for value in () if key in ("match", "nth") else given if isinstance(given, list) else [given]:
                if isinstance(value, dict | list):
                    self._fault([*at, key], f"'{key}' is not text", "Put it in quotes.")
                else:
                    settings.append(AnnotationSetting(key, value, self._line([*at, key]), self._path))
        added = tuple(each for each in settings if each.key in _ADD_A_STEP)
        own = tuple(each for each in settings if each.key not in _ADD_A_STEP)
        return SidecarEntry(match, int(nth) if "nth" in item else None, self._line([*at, "match"]), own, added)
