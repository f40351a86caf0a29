"""Implements `guidecheck history`, which shows how pages and steps did in past runs."""

import json
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from guidecheck.cli.options import Format
from guidecheck.errors import GuidecheckError, InputError, suggest
from guidecheck.results.record import RESULTS, name_in_record
from guidecheck.sites import Project

if TYPE_CHECKING:
    from guidecheck.results.history import History

_MAX_POINTS = 10


def history(
    subject: Annotated[str, typer.Argument(metavar="[PAGE or NODEID]", help="Default: every page.")] = "",
    site: Annotated[str | None, typer.Option(metavar="NAME", help="Only this site.")] = None,
    results: Annotated[
        Path | None, typer.Option(metavar="DIR", exists=True, file_okay=False, help="Default: .guidecheck/results.")
    ] = None,
    form: Annotated[Format, typer.Option("--format")] = Format.TEXT,
) -> None:
    """Show when a page or a step last passed, when it broke, whether it is flaky, and its figures."""
    from guidecheck.results.history import History
    from guidecheck.results.timeline import timelines

    project: Project | None
    try:
        project = Project.find(Path.cwd())
        root, sites = project.root, project.site_names
    except InputError:
        if not results:
            raise
        project, root, sites = None, Path.cwd(), []
    records = History(results or root / RESULTS, project)
    if site not in (None, "all", *(sites := sorted({*sites, *(name for name, _ in records.pages())}))):
        raise GuidecheckError(f"There is no site '{site}'. {suggest(str(site), sites) if sites else ''}")
    file, separator, rest = subject.partition("::")
    path = _path(records, root, file) if subject else ""
    item = f"{path}::{rest}" if separator else ""
    rows = [
        row
        for name, page in records.pages()
        if site in (None, "all", name) and (path in ("", ".", page) or page.startswith(f"{path}/"))
        for row in timelines(records, name, page, item)
    ]
    for error in records.skipped:
        typer.echo(f"Skipped {error}", err=True)
    if subject and not rows:
        raise GuidecheckError(f"No record in {records.folder} holds {subject}. `guidecheck history` lists the pages.")
    if form is Format.JSON:
        typer.echo(json.dumps(rows, indent=1, default=lambda date: f"{date:%Y-%m-%dT%H:%M:%SZ}"))
    else:
        lines = [line for row in rows for line in _lines(row, bool(subject))] or [f"No runs in {records.folder}."]
        typer.echo("\n".join("".join(each if each.isprintable() else " " for each in line) for line in lines))


def _path(records: "History", root: Path, given: str) -> str:
    """Return a page's path as the records have it. It may be given from the project's root or the current folder."""
    is_recorded = any(given == path for _, path in records.pages())
    return given if is_recorded else name_in_record(root, Path(given).resolve())


def _lines(page: dict[str, Any], in_full: bool) -> list[str]:
    lines = [f"{page['path']} on {page['site']} ({page['target']}): {_summary(page)}"]
    for item in page["items"] if in_full else ():
        lines.append(f"  {item['name']}: {item['status']} on {_when(item['date'])}; {_summary(item)}")
        if item["status"] != "passed" and item["message"]:
            lines.append("    " + item["message"].partition("\n")[0])
        if item["flaky"]:
            lines.append("    In {runs} runs: {flips} changes, {retried} passes on a retry".format(**item))
        for name, points in item["metrics"].items():
            lines.append(f"    {name}:")
            lines += [f"      {_when(p['date'])}  {p['value']:<12.6g}{p['status']}" for p in points[-_MAX_POINTS:]]
    return lines


def _summary(row: dict[str, Any]) -> str:
    words = [f"failing since {_when(row['failing_since'])}"] if row["failing_since"] else []
    passed = "its probes last passed" if row.get("last_pass_was_probes") else "last passed"
    words.append(f"{passed} {_when(row['last_passed'])}" if row["last_passed"] else "no pass is recorded")
    words += ["a later record cannot be read"] * row.get("in_doubt", False)
    return "; ".join(words + ["flaky"] * row["flaky"])


def _when(date: datetime) -> str:
    return f"{date:%Y-%m-%d %H:%M} UTC"
