"""Chooses the pages that a change touches: by their own text, or through an include, a macro, a sidecar or `after`."""

import os
import re
from collections.abc import Iterable
from contextlib import ExitStack, suppress
from dataclasses import replace
from functools import cache, cached_property
from pathlib import Path
from tempfile import TemporaryDirectory

from guidecheck.errors import InputError
from guidecheck.pages import Page, read_page
from guidecheck.pages.macros.settings import given_values
from guidecheck.pages.settings import without_nav
from guidecheck.repository.git import Comparison
from guidecheck.repository.references import pages_of_sidecars, reached_from, settings_among, text_of
from guidecheck.sites import Project


def changed_pages(comparison: Comparison, pages: Iterable[Path]) -> list[Path]:
    """Return the pages whose checked content differs from the git ref. One that git does not track is among them."""
    with ExitStack() as stack:
        return list(filter(_Chooser(comparison, stack).is_changed, pages))


def is_site_changed(comparison: Comparison, project: Project, name: str) -> bool:
    """Return whether the site's file or its snapshot has changed, which bears on every page."""
    return any(
        str(path.resolve()) in comparison.changed for path in (project.site_file(name), project.snapshot_file(name))
    )


def is_checks_file_changed(comparison: Comparison, path: Path) -> bool:
    """Return whether a checks file has changed, or a file that it may read: one that it names, or one below it."""
    path = path.resolve()
    if comparison.is_new(str(path)):
        return True
    text = text_of(str(path))
    if not re.search(r"\b(include_|import_|(vars_)?files\b|lookup\b|query\b|with_f)", text):
        return False
    others = [path.parent / name for name in ("pages", "sites", "snapshots")]
    return any(
        each.name in text or (path.parent in each.parents[1:] and not any(map(each.is_relative_to, others)))
        for each in map(Path, comparison.changed)
    )


class _Chooser:
    def __init__(self, comparison: Comparison, stack: ExitStack) -> None:
        self._comparison, self._stack = comparison, stack
        self._edited = comparison.changed.union(pages_of_sidecars(comparison.changed))
        self._reached = reached_from(comparison, comparison.changed)
        self._settings = settings_among(comparison, self._reached)
        self._real_folder = cache(os.path.realpath)
        self._has_macros = cache(lambda folder: given_values(folder / "page.md") is not None)
        self._answers: dict[str, bool] = {}

    def is_changed(self, page: Path) -> bool:
        folder, name = os.path.split(page)
        path = f"{self._real_folder(folder)}/{name}"
        if path not in self._answers:
            self._answers[path] = False  # for pages that come after each other
            self._answers[path] = (
                path in self._edited
                or self._comparison.is_new(path)
                or ((path in self._reached or self._may_use_settings(page)) and self._content_differs(page, path))
            )
        return self._answers[path]

    @cached_property
    def _is_only_nav(self) -> bool:
        """Return whether the settings differ only in MkDocs' `nav`, as they do for each new page."""
        return all(
            path.endswith(("/mkdocs.yml", "/mkdocs.yaml"))
            and path in self._comparison.changed
            and _lines_outside_nav(text_of(path)) == _lines_outside_nav(self._comparison.old_text(path))
            for path in self._settings
        )

    def _may_use_settings(self, page: Path) -> bool:
        # Only under `macros:` can a page use its title from `nav`.
        return bool(self._settings) and (not self._is_only_nav or self._has_macros(page.parent))

    @cached_property
    def _old_root(self) -> Path:
        folder = Path(self._stack.enter_context(TemporaryDirectory(prefix="guidecheck-ref-"))).resolve()
        self._comparison.export(folder)
        return folder

    @cached_property
    def _has_lost_files(self) -> bool:
        """Return whether a page may have included a file that it now does not find."""
        return any(Path(path).is_symlink() or not os.path.lexists(path) for path in self._comparison.changed)

    def _content_differs(self, page: Path, path: str) -> bool:
        with suppress(InputError, OSError):  # What cannot be read is chosen, so that its fault is reported.
            new = read_page(page)
            if any(self._comparison.is_new(str(each)) for each in _inputs(new)):
                return True
            # Only these need the ref's own files, which take time to write out.
            if self._has_lost_files or self._may_use_settings(page):
                old = read_page(self._old_root / os.path.relpath(path, self._comparison.root))
                if _content(new) != _content(old):
                    return True
            return any(self.is_changed(each.page) for each in new.after)
        return True


def _lines_outside_nav(text: str) -> list[str]:
    return [line for line in without_nav(text).split("\n") if line.strip()]


def _inputs(page: Page) -> list[Path]:
    """Return the real path of each file that the page includes or copies."""
    notes = (block.annotation for block in page.blocks)
    copied = (Path(os.path.realpath((note.sidecar or page.path).parent / note.copy)) for note in notes if note.copy)
    return [*page.includes, *copied]


def _content(page: Page) -> list[object]:
    """Return all that is checked of a page, apart from where its files are."""
    blocks = [replace(block, source="", annotation=replace(block.annotation, sidecar=None)) for block in page.blocks]
    inputs = [text_of(str(path)) for path in _inputs(page)]
    prose = [each.quote() for each in page.prose]
    return [blocks, inputs, prose, len(page.after), [each.cause for each in page.faults]]
