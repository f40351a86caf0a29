"""Implements `guidecheck baseline`, which records today's faults so that only new ones fail."""

import os
from collections import Counter
from pathlib import Path
from typing import Annotated

import typer

from guidecheck.cli.lint.findings import LintSite, check_snapshot, lint_pages, name_from, read_site
from guidecheck.cli.options import PathsOrDocs, find_site, pages_in
from guidecheck.errors import GuidecheckError, InputError, counted
from guidecheck.pages.tree import find_root
from guidecheck.results import Record, Status
from guidecheck.results.baseline import FILE, Entry, find_baseline, read_baseline, write_baseline
from guidecheck.results.record import RESULTS
from guidecheck.sites import Project


def baseline(
    paths: PathsOrDocs = None,
    site: Annotated[
        str | None, typer.Option(metavar="NAME", help="Add what lint finds for this site, and its last run's failures.")
    ] = None,
    prune: Annotated[bool, typer.Option("--prune", help="Only drop what is mended, and add nothing.")] = False,
    results: Annotated[
        Path | None,
        typer.Option(metavar="DIR", exists=True, file_okay=False, help="For --site. Default: .guidecheck/results."),
    ] = None,
) -> None:
    """Write today's findings to checks/baseline.json. They are then known, and only new ones fail."""
    if results and not site:
        raise GuidecheckError("--results says where a site's last run is. Name the site with --site.")
    here = Path.cwd()
    chosen = read_site(site) if site else None
    root = chosen.project.root if chosen else find_baseline(here) or find_root(here) or here
    if prune and not (root / FILE).exists():
        raise InputError(root / FILE, None, "is not there, so there is nothing to prune", "Leave out --prune.")
    old = read_baseline(root)
    if chosen and (lack := check_snapshot(chosen, old)):
        typer.echo(lack, err=True)
    found, seen = _lint(root, pages_in(paths or [Project(root).docs_dir]), chosen, old)
    if site:
        failures, tried = _last_run(site, results or root / RESULTS, old)
        found, seen = found + failures, seen | tried
    # What was not looked for stays: other sites, other folders, and the pages that the last run left out.
    unseen = Counter({entry: old[entry] for entry in old if entry not in seen and os.path.lexists(root / entry.page)})
    new = unseen | (old & found if prune else found)
    write_baseline(root, new)
    for entry in old - new:
        typer.echo(f"mended: {entry}")
    changes = f"{(new - old).total()} added, {(old - new).total()} dropped"
    typer.echo(f"{os.path.relpath(root / FILE)} holds {counted(new.total(), 'known fault')}: {changes}.")


def _lint(
    root: Path, pages: list[Path], chosen: LintSite | None, old: Counter[Entry]
) -> tuple[Counter[Entry], set[Entry]]:
    """Return lint's findings, and the old entries that it looked for."""
    linted = lint_pages(pages, None)
    found = Counter(fault.entry(root) for fault in linted.faults)
    site = chosen.site.name if chosen else ""
    if chosen:
        own = Counter(fault.entry(root) for fault in lint_pages(pages, chosen).faults) - found
        found.update({entry._replace(site=site): count for entry, count in own.items()})
    read = {name_from(root, path) for path in linted.files}
    return found, {entry for entry in old if entry.is_lint and entry.site in ("", site) and entry.page in read}


def _last_run(name: str, folder: Path, old: Counter[Entry]) -> tuple[Counter[Entry], set[Entry]]:
    """Return the failures of the site's last run, and the old entries that it would have met."""
    # Imported here, since the commands that only read pages must start quickly.
    from guidecheck.repository.failures import entries_of, failures_in, retested
    from guidecheck.results.history import History

    project, site = find_site(name)
    history = History(folder, project)
    if not (runs := history.runs(1, name)):
        typer.echo(f"{name} has no run yet, so only lint's findings are taken. For one: pytest --site {name}", err=True)
        return Counter(), set()
    record = Record.read(runs[0].file)
    typer.echo(f"The last run of {name} is of {runs[0].date:%Y-%m-%d %H:%M} UTC ({runs[0].target}).")
    for each in record.results:
        if each.site == name and each.status.is_bad and not entries_of(each):
            why = "an error says nothing of the page" if each.status is Status.ERROR else "it must be mended"
            typer.echo(f"Left out: {each.id}: {why}.", err=True)
    return failures_in(record, name), retested(old, record, project, site)
