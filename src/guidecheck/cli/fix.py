"""Implements `guidecheck fix`, which applies the corrections that are certain."""

from collections.abc import Callable, Iterable
from contextlib import ExitStack
from functools import partial
from os.path import relpath
from pathlib import Path
from typing import Annotated

import typer

from guidecheck.cli.options import Hosts, PathsOrDocs, SshConfig, connected, find_site, pages_in
from guidecheck.errors import GuidecheckError, InputError, SiteError, counted
from guidecheck.lint import lint_page, project_settings
from guidecheck.lint.finding import Finding
from guidecheck.lint.fix.corrections import corrected
from guidecheck.lint.fix.source import Source
from guidecheck.pages import Page
from guidecheck.sites import Project, Site


def fix(
    paths: PathsOrDocs = None,
    site: Annotated[
        str | None, typer.Option(metavar="NAME", help="Log in to this site, and correct the names of its modules too.")
    ] = None,
    write: Annotated[bool, typer.Option("--write", help="Change the pages.")] = False,
    output: Annotated[
        bool, typer.Option("--output", help="Only replace shown output that no longer matches, with the last run's.")
    ] = False,
    results: Annotated[
        Path | None,
        typer.Option(metavar="DIR", exists=True, file_okay=False, help="For --output. Default: .guidecheck/results."),
    ] = None,
    hosts: Hosts = None,
    ssh_config: SshConfig = None,
) -> None:
    """Print a diff of the corrections that are certain. Nothing else on a page changes."""
    if not site and (hosts or ssh_config):
        raise GuidecheckError("--hosts and --ssh-config say how to reach a site. Name it with --site.")
    if output and not site:
        raise GuidecheckError("--output takes real output from a site's last run. Name the site with --site.")
    if results and not output:
        raise GuidecheckError("--results says where --output finds the last run. Add --output.")
    project, chosen = find_site(site, hosts) if site else (_project(), None)
    # A page that two links lead to is changed once.
    pages = {page.resolve(): page for page in pages_in(paths or [project.docs_dir])}
    changed = faults = left = 0
    with ExitStack() as stack:
        if chosen and output:
            from guidecheck.cli.fix_output import output_fixer

            fix_page = output_fixer(project, chosen, results, _report)
        else:
            fix_page = partial(_fixed, chosen, _upgrader(stack, project, chosen, ssh_config) if chosen else None)
        for path in pages.values():
            try:
                source, unfixed = fix_page(Source.read(path))
                if diff := source.diff():
                    if write:
                        source.write()
                    typer.echo(diff, nl=False)
                    changed += 1
                left += unfixed
            except (InputError, SiteError) as error:
                is_in_page = isinstance(error, InputError) and error.path == path
                if not is_in_page and not isinstance(error, SiteError):
                    raise  # The settings are wrong.
                typer.echo(error if is_in_page else f"{relpath(path)}: {error}", err=True)
                faults += 1
    count = f"{changed} of {counted(len(pages), 'page')}"
    summary = f"Changed {count}." if write else f"{count} would change. Add --write, or give the diff to `git apply`."
    words = [summary] if changed else ["Nothing to fix."] * (not left)
    if left:
        what = counted(left, "shown output") if output else f"{counted(left, 'lint error')}: see `guidecheck lint`"
        words.append(f"Could not mend {what}.")
    if output and changed and write:
        words.append(f"To check what comes after the changes, run: pytest --site {site}")
    typer.echo(" ".join(words + [f"Pages skipped for the errors above: {faults}."] * bool(faults)), err=True)
    raise typer.Exit(1 if faults or (changed and not write) else 0)


def _project() -> Project:
    """Return the current project, or the current folder as one: lint's corrections need no site file."""
    try:
        return Project.find(Path.cwd())
    except InputError:
        return Project(Path.cwd())


def _report(path: Path, line: int, text: str) -> None:
    typer.echo(f"{relpath(path)}:{line}: {text}", err=True)


def _linter(source: Source, site: Site | None) -> Callable[[Page], Iterable[Finding]]:
    settings = project_settings(source.path.parent)
    return lambda page: lint_page(page, site, settings.off, settings.options)


def _fixed(site: Site | None, upgrade: Callable[[Source], Source] | None, source: Source) -> tuple[Source, int]:
    """Return the page with lint's corrections and the site's modules, and how many lint errors it still has."""
    source, applied = corrected(source, _linter(source, site))
    for finding in applied:
        _report(source.path, finding.line, f"{finding.message} [{finding.rule}]")
    source = upgrade(source) if upgrade else source
    return source, sum(each.severity == "error" for each in _linter(source, site)(source.page))


def _upgrader(stack: ExitStack, project: Project, site: Site, ssh_config: Path | None) -> Callable[[Source], Source]:
    from guidecheck.runner.probes.lasting import lasting_probers
    from guidecheck.runner.probes.upgrade import upgraded

    # Any other page may be about another cluster, where the old version is right.
    own = {page.resolve() for pages in project.pages(site) for page in pages}
    if site.is_rehearsal:
        typer.echo(f"site {site.name}: modules are tried on a rehearsal, not on the cluster.", err=True)
    access = stack.enter_context(connected(project, site, ssh_config))
    stack.enter_context(lasting_probers(access.run))

    def upgrade(source: Source) -> Source:
        return upgraded(access, source, partial(_report, source.path)) if source.path.resolve() in own else source

    return upgrade
