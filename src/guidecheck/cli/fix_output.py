"""Finds the records from which `guidecheck fix --output` takes real output."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

import typer

from guidecheck.errors import GuidecheckError
from guidecheck.lint.fix.output import with_real_output
from guidecheck.lint.fix.source import Source
from guidecheck.results.history import History
from guidecheck.results.record import RESULTS
from guidecheck.sites import Project, Site

#: The runs of a page that are searched for a step's last result.
_MAX_RUNS = 30


def output_fixer(
    project: Project, site: Site, folder: Path | None, report: Callable[[Path, int, str], None]
) -> Callable[[Source], tuple[Source, int]]:
    """Return a function that puts real output into a page, and counts the outputs that it had to leave."""
    history = History(folder or project.root / RESULTS, project)
    # A rehearsal's output must not go into the page of a live site.
    paths = [path for name, path in history.pages() if name == site.name]
    targets = {path: history.target(site.name, path) if site.is_rehearsal else site.target for path in paths}
    paths = [path for path in paths if targets[path] in history.targets(site.name, path)]
    recorded = {(project.root / path).resolve(): path for path in paths}
    for error in history.skipped:
        typer.echo(f"Skipped {error}", err=True)
    if not recorded:
        run = "run" if site.is_rehearsal else "live run"
        raise GuidecheckError(f"{history.folder} holds no {run} of {site.name}. First run: pytest --site {site.name}")

    def fix_page(source: Source) -> tuple[Source, int]:
        if not (path := recorded.get(source.path.resolve())):
            return source, 0
        results = history.results(site.name, path, targets[path], _MAX_RUNS)
        changed, left = with_real_output(source, site, results, partial(report, source.path))
        if changed is not source and targets[path] == "rehearsal":
            typer.echo(f"{path}: this output is a rehearsal's, not the cluster's.", err=True)
        return changed, left

    return fix_page
