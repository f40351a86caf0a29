"""Implements `guidecheck adopt`, which follows pages and lists those that pass in the site file."""

from pathlib import Path
from typing import Annotated

import typer

from guidecheck.cli.options import Hosts, Paths, SiteName, SshConfig
from guidecheck.sites import Project

_INTERRUPTED = 130


def adopt(
    paths: Paths,
    site: SiteName,
    write: Annotated[bool, typer.Option("--write", help="Make the changes, instead of printing a diff.")] = False,
    hosts: Hosts = None,
    ssh_config: SshConfig = None,
    site_var: Annotated[list[str] | None, typer.Option(metavar="KEY=VALUE", help="Set a variable.")] = None,
) -> None:
    """Follow pages, jobs and all. List those that pass under `run`, and draft a sidecar for each of the rest."""
    # Imported here, since the commands that only read pages must start quickly.
    from guidecheck.cli.adopt.run import Adoption
    from guidecheck.plugin.selection import parse_variable

    project = Project.find(Path.cwd())
    chosen = project.site(site, dict(map(parse_variable, site_var or ())))
    options = [f"--guidecheck-site={site}", *(f"--site-var={each}" for each in site_var or ())]
    options += [f"--hosts={hosts}"] if hosts else []
    options += [f"--ssh-config={ssh_config.absolute()}"] if ssh_config else []
    try:
        is_adopted = Adoption(project, chosen.connected_by(hosts) if hosts else chosen, options, write).run(paths)
    except KeyboardInterrupt:
        typer.echo("guidecheck: interrupted.", err=True)
        raise typer.Exit(_INTERRUPTED) from None
    raise typer.Exit(0 if is_adopted else 1)
