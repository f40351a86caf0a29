"""Implements `guidecheck lint`, which finds mistakes in code blocks without running them."""

import json
from collections.abc import Callable, Iterator
from enum import StrEnum
from functools import cache
from pathlib import Path
from typing import Annotated

import typer

from guidecheck.cli.options import Paths, counted, find_site, pages_in
from guidecheck.errors import InputError
from guidecheck.lint import Finding, lint_page, project_settings
from guidecheck.lint.finding import each_doubt_once
from guidecheck.lint.settings import unknown_rules
from guidecheck.lint.snapshot import offline_findings, snapshot_of
from guidecheck.pages import Page, read_page
from guidecheck.sites import Site

_TEXT = "{path}:{line}: {severity}: {message} [{rule}]"


class LintFormat(StrEnum):
    TEXT = "text"
    JSON = "json"
    GITHUB = "github"


def lint(
    paths: Paths,
    site: Annotated[
        str | None, typer.Option(metavar="NAME", help="Use this site's own options, and its snapshot if it has one.")
    ] = None,
    form: Annotated[LintFormat, typer.Option("--format")] = LintFormat.TEXT,
) -> None:
    """Find what is wrong in code blocks on any cluster. Nothing is run, and no site is contacted."""
    chosen, offline = _site_and_its_rules(site) if site else (None, lambda _: [])
    pages = pages_in(paths)
    findings = list(each_doubt_once(_findings(pages, chosen, offline), lambda finding: finding))
    errors = sum(finding.severity == "error" for finding in findings)
    if form is LintFormat.JSON:
        typer.echo(json.dumps([_row(finding) for finding in findings], indent=1))
    else:
        for finding in findings:
            typer.echo(_for_github(finding) if form is LintFormat.GITHUB else _TEXT.format(**_row(finding)))
        counts = counted(errors, "error"), counted(len(findings) - errors, "warning"), counted(len(pages), "page")
        typer.echo("{} and {} in {}".format(*counts))
    raise typer.Exit(1 if errors else 0)


def _site_and_its_rules(name: str) -> tuple[Site, Callable[[Page], list[Finding]]]:
    project, site = find_site(name)
    for cause, cure in unknown_rules(site.lint.off):
        raise InputError(project.root / "checks" / "sites", None, f"{cause}, which {name} switches off", cure)
    snapshot = snapshot_of(project, site)
    return site, lambda page: offline_findings(page, site, snapshot) if snapshot else []


def _findings(pages: list[Path], site: Site | None, offline: Callable[[Page], list[Finding]]) -> Iterator[Finding]:
    settings_of = cache(project_settings)
    for path in pages:
        settings = settings_of(path.parent)
        off = {*settings.off, *(site.lint.off if site else ())}
        try:
            page = read_page(path)
        except InputError as error:
            found = [Finding(path, error.line or 1, "markup", "error", f"the file {error.cause}. {error.cure}")]
        else:
            found = [*lint_page(page, site, off, settings.options), *offline(page)]
        yield from sorted((finding for finding in found if finding.rule not in off), key=lambda finding: finding.line)


def _row(finding: Finding) -> dict[str, object]:
    return {"path": str(finding.path)} | {key: getattr(finding, key) for key in ("line", "rule", "severity", "message")}


def _for_github(finding: Finding) -> str:
    """Return the finding as a GitHub workflow command, escaping what would end a field or start another command."""
    escapes = {ord(character): f"%{ord(character):02X}" for character in "%\r\n"}
    path = str(finding.path).translate(escapes | {ord(":"): "%3A", ord(","): "%2C"})
    place = f"file={path},line={finding.line},title={finding.rule}"
    return f"::{finding.severity} {place}::{finding.message.translate(escapes)}"
