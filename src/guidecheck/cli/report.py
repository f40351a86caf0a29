"""Implements `guidecheck report` and `guidecheck status`, which show today's state of each site from its records."""

from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from guidecheck.errors import GuidecheckError, counted

if TYPE_CHECKING:
    from guidecheck.publish.guide import CheckedGuide
    from guidecheck.publish.status.sites import SiteStatus


class ReportFormat(StrEnum):
    HTML = "html"
    PROMETHEUS = "prometheus"


_Sites = Annotated[list[str] | None, typer.Option("--site", metavar="NAME", help="Repeats. Default: every site.")]
_Results = Annotated[
    Path | None,
    typer.Option(metavar="DIR", envvar="GUIDECHECK_RESULTS", exists=True, file_okay=False, help="Where records are."),
]
_StaleAfter = Annotated[str, typer.Option(metavar="AGE", help="The age at which a result is stale.")]


def report(
    folder: Annotated[Path | None, typer.Argument(metavar="[DIR]", help="Where the HTML goes.")] = None,
    site: _Sites = None,
    form: Annotated[ReportFormat, typer.Option("--format")] = ReportFormat.HTML,
    results: _Results = None,
    stale_after: _StaleAfter = "7d",
) -> None:
    """Write the status pages as plain HTML, with no docs build; or print metrics for Prometheus."""
    if form is ReportFormat.PROMETHEUS:
        from guidecheck.publish.report.prometheus import metrics

        if folder:
            raise GuidecheckError("--format prometheus prints its metrics, and takes no folder. Redirect it to a file.")
        typer.echo(metrics(*read_status(Path.cwd(), site, results, stale_after)).encode(), nl=False)
        return
    if not folder:
        raise GuidecheckError("Name a folder for the report, as in: guidecheck report .guidecheck/report")
    guide, sites = read_status(Path.cwd(), site, results, stale_after)
    for path in write_report(folder, guide, sites):
        typer.echo(f"{path} is no longer part of the report, but was edited, so it stays.", err=True)
    if (
        folder.resolve().is_relative_to(guide.project.docs_dir.resolve())
        and guide.project.docs_dir != guide.project.root
    ):
        typer.echo(f"{folder} is in the docs folder, so your docs build may publish the report's failures.", err=True)
    pages = sum(len(each.counted_pages) for each in sites)
    typer.echo(f"Wrote {folder / 'index.html'}: {counted(pages, 'page')} on {counted(len(sites), 'site')}.")


def status(site: _Sites = None, results: _Results = None, stale_after: _StaleAfter = "7d") -> None:
    """Show what the status page would: each page's and check's state, and what fails since when."""
    from guidecheck.publish.markup import printable
    from guidecheck.publish.report.terminal import status_lines
    from guidecheck.publish.status.onset import Onsets

    guide, sites = read_status(Path.cwd(), site, results, stale_after)
    onsets = Onsets(guide.history)
    for each in sites:
        typer.echo("\n".join(printable(line).replace("\n", " ") for line in status_lines(each, onsets)))
    for error in guide.history.skipped:
        typer.echo(f"Skipped {error}", err=True)


def read_status(
    start: Path, names: list[str] | None, results: Path | None, stale_after: str = "7d"
) -> tuple["CheckedGuide", list["SiteStatus"]]:
    from guidecheck.publish.guide import CheckedGuide
    from guidecheck.publish.status.sites import sites_of

    if stale_after.isdecimal():
        raise GuidecheckError(f"--stale-after {stale_after} has no unit. Write {stale_after}d or {stale_after}h.")
    guide = CheckedGuide(start, stale_after=stale_after, folder=results)
    chosen = guide.project.select([name for given in names or ["all"] for name in given.split(",")])
    return guide, sites_of(guide, chosen)


def write_report(folder: Path, guide: "CheckedGuide", sites: list["SiteStatus"]) -> list[Path]:
    """Write the HTML report, and return the outdated files that were left because someone had edited them."""
    from guidecheck.publish.report.folder import write_files
    from guidecheck.publish.report.site import report_files

    return write_files(folder, report_files(guide, sites))
