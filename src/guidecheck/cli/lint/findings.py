"""Lints many pages, and gives each fault once, in the file that holds it."""

import os
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import NamedTuple

from guidecheck.cli.options import find_site
from guidecheck.errors import InputError, counted
from guidecheck.lint import Finding, lint_page, project_settings
from guidecheck.lint.settings import unknown_rules
from guidecheck.lint.snapshot import offline_findings, snapshot_of
from guidecheck.pages import Page, read_page
from guidecheck.pages.source import IncludedNumber
from guidecheck.repository.references import text_of
from guidecheck.results.baseline import Entry
from guidecheck.secrecy import masked
from guidecheck.sites import Project, Site
from guidecheck.sites.snapshot import Snapshot

_OF_A_SNAPSHOT = {"over-limit", *(f"unknown-{kind}" for kind in ("module", "partition", "qos", "path", "command"))}


@dataclass
class Fault:
    """Holds a finding at its own file and line, however many pages show it."""

    path: Path
    line: int
    finding: Finding
    #: The line as the reader sees it.
    text: str
    is_included: bool
    pages: list[Path] = field(default_factory=list)

    @property
    def message(self) -> str:
        return self.finding.message + f" (Shown on {counted(len(self.pages), 'page')}.)" * self.is_included

    def entry(self, root: Path) -> Entry:
        """Return what identifies the fault in the project at `root`."""
        return Entry(name_from(root, self.path), self.finding.rule, masked(self.text), self.finding.severity)


@dataclass
class Linted:
    faults: list[Fault]
    pages: list[Path]
    #: The pages, and the files that they include.
    files: set[Path]


class LintSite(NamedTuple):
    """Holds the site that pages are held to, with its snapshot if it has one."""

    project: Project
    site: Site
    snapshot: Snapshot | None


def read_site(name: str) -> LintSite:
    """Return the site of this name. Raises InputError if it, or its snapshot, cannot be used."""
    project, site = find_site(name)
    for cause, cure in unknown_rules(site.lint.off):
        raise InputError(project.root / "checks" / "sites", None, f"{cause}, which {name} switches off", cure)
    return LintSite(project, site, snapshot_of(project, site))


def check_snapshot(chosen: LintSite, known: Iterable[Entry]) -> str:
    """Return a note if the site has no snapshot. Raises InputError if the baseline was made with one."""
    if chosen.snapshot:
        return ""
    name = chosen.site.name
    cure = f"Take one with `guidecheck snapshot --site {name}`, and commit it."
    if any(entry.site == name and entry.rule in _OF_A_SNAPSHOT for entry in known):
        cause = f"has no snapshot of {name}, though the baseline holds findings that came from one"
        raise InputError(chosen.project.root / "checks" / "snapshots", None, cause, cure)
    return f"{name} has no snapshot, so its modules, partitions, limits and paths were not checked. {cure}"


def name_from(root: Path, path: Path) -> str:
    return os.path.relpath(os.path.realpath(path), root)


def lint_pages(pages: list[Path], chosen: LintSite | None) -> Linted:
    """Return the faults of these pages in order, with the rules of that site if there is one."""
    site, snapshot = (chosen.site, chosen.snapshot) if chosen else (None, None)
    settings_of, files = cache(project_settings), set(pages)
    merged: dict[tuple[object, ...], Fault] = {}
    for path in pages:
        settings = settings_of(path.parent)
        off = {*settings.off, *(site.lint.off if site else ())}
        try:
            page = read_page(path)
        except InputError as error:
            page = Page(path)
            found = [Finding(path, error.line or 1, "markup", "error", f"the file {error.cause}. {error.cure}")]
        else:
            found = lint_page(page, site, off, settings.options)
            found += offline_findings(page, site, snapshot) if site and snapshot else []
        files.update(page.includes)
        kept = sorted((each for each in found if each.rule not in off), key=_order)
        for key, fault in _keyed(page, kept) if kept else ():
            first = merged.setdefault(key, fault)
            first.pages.append(path)
            first.is_included |= fault.is_included
            if fault.finding.severity == "error" != first.finding.severity:
                first.finding = fault.finding
    return Linted(list(merged.values()), pages, files)


def _keyed(page: Page, findings: list[Finding]) -> Iterator[tuple[tuple[object, ...], Fault]]:
    """Yield a page's faults, each with a key that it has on every page. A message may name the page's own lines."""
    shown: dict[tuple[Path, int], dict[str, None]] = {}  # A loop shows one line in several ways.
    for block in page.blocks:
        for offset, text in enumerate(block.text.split("\n")[:-1]):
            shown.setdefault(_place(page.path, block.line_at(offset)), {})[text] = None
    lines_of = cache(lambda path: text_of(str(path)).split("\n"))
    repeats = Counter[tuple[object, ...]]()
    # A page may include one file twice.
    for (place, *_), finding in {(_place(f.path, f.line), f.rule, f.message): f for f in findings}.items():
        path, line = place
        text = " ".join(" ".join(shown.get(place) or lines_of(path)[line - 1 : line]).split())
        key = (os.path.realpath(path), line, finding.rule, text)
        repeats[key] += 1
        yield (*key, repeats[key]), Fault(path, line, finding, text, isinstance(finding.line, IncludedNumber))


def _order(finding: Finding) -> tuple[int, Path, int]:
    return finding.line, *_place(finding.path, finding.line)


def _place(path: Path, line: int) -> tuple[Path, int]:
    return (Path(os.path.relpath(line.file)), line.own) if isinstance(line, IncludedNumber) else (path, line)
