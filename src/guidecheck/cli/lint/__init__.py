"""Implements `guidecheck lint`, which finds mistakes in code blocks without running them."""

from collections import Counter
from pathlib import Path
from typing import Annotated

import typer

from guidecheck.cli.lint.findings import Fault, Linted, LintSite, check_snapshot, lint_pages, name_from, read_site
from guidecheck.cli.lint.formats import LintFormat, formatted
from guidecheck.cli.options import Paths, pages_in
from guidecheck.errors import counted
from guidecheck.lint.finding import each_doubt_once
from guidecheck.pages.settings import mapping, yaml_data
from guidecheck.repository.changed import changed_pages, is_site_changed
from guidecheck.repository.git import Comparison
from guidecheck.repository.references import text_of
from guidecheck.results.baseline import FILE, find_baseline, read_baseline


def lint(
    paths: Paths,
    site: Annotated[
        str | None, typer.Option(metavar="NAME", help="Use this site's own options, and its snapshot if it has one.")
    ] = None,
    form: Annotated[LintFormat, typer.Option("--format")] = LintFormat.TEXT,
    changed: Annotated[
        str | None, typer.Option(metavar="REF", help="Only the pages that read otherwise than at this git ref.")
    ] = None,
    is_all: Annotated[bool, typer.Option("--all", help="Also report the findings that the baseline holds.")] = False,
) -> None:
    """Find what is wrong in code blocks on any cluster. Nothing is run, and no site is contacted."""
    pages = every = pages_in(paths)
    chosen = read_site(site) if site else None
    if changed is not None:
        pages = _changed(every, Comparison(paths[0], changed), chosen)
    linted = lint_pages(pages, chosen)
    root = None if is_all else find_baseline(paths[0], Path.cwd())
    if chosen and (lack := check_snapshot(chosen, read_baseline(root) if root else ())):
        typer.echo(lack, err=True)
    faults, notes = _new(linted, root, site) if root else (linted.faults, [])
    faults = list(each_doubt_once(faults, lambda fault: fault.finding))
    errors = sum(fault.finding.severity == "error" for fault in faults)
    for line in formatted(faults, form):
        typer.echo(line)
    for note in notes:
        typer.echo(note, err=form.is_json)
    if not form.is_json:
        total = f"{counted(errors, 'error')} and {counted(len(faults) - errors, 'warning')}"
        left_out = f"; {len(every) - len(pages)} unchanged since {changed}" * (changed is not None)
        typer.echo(f"{total} in {counted(len(pages), 'page')}{left_out}")
    raise typer.Exit(1 if errors else 0)


def _changed(pages: list[Path], comparison: Comparison, chosen: LintSite | None) -> list[Path]:
    """Return the pages that changed, or all of them if what they are held to did."""
    if chosen and is_site_changed(comparison, chosen.project, chosen.site.name):
        return pages
    for path in comparison.changed:
        if path.endswith(("/guidecheck.yml", "/guidecheck.yaml")):
            new, old = (mapping(yaml_data(text)).get("lint") for text in (text_of(path), comparison.old_text(path)))
            if new != old:
                return pages
    return changed_pages(comparison, pages)


def _new(linted: Linted, root: Path, site: str | None) -> tuple[list[Fault], list[str]]:
    """Return the faults that the baseline does not hold, and lines on those that it does."""
    known = read_baseline(root)
    left = Counter({entry: count for entry, count in known.items() if entry.is_lint})
    new = []
    for fault in linted.faults:
        entry = fault.entry(root)
        if held := next((each for each in (entry, entry._replace(site=site or "")) if left[each]), None):
            left[held] -= 1
        else:
            new.append(fault)
    gone = [entry for entry in +left if not entry.site or entry.site == site]
    read = {name_from(root, path) for path in linted.files} if gone else set()
    gone = [entry for entry in gone if entry.page in read or not (root / entry.page).exists()]
    # A finding for any cluster may be missing only because the site's options settle it.
    if site and any(not entry.site for entry in gone):
        still = Counter(fault.entry(root) for fault in lint_pages(linted.pages, None).faults)
        gone = [entry for entry in gone if still[entry] < known[entry]]
    notes = [f"mended: {entry}" for entry in gone]
    if gone:
        notes.append(f"To drop what is mended, run: guidecheck baseline{f' --site {site}' * bool(site)} --prune")
    if count := len(linted.faults) - len(new):
        notes.append(f"{counted(count, 'known finding')} in {FILE}; --all shows {'it' if count == 1 else 'them'}")
    return new, notes
