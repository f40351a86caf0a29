"""Options that several commands share."""

from pathlib import Path
from typing import Annotated

import typer

from guidecheck.sites import Project, Site

SiteName = Annotated[str, typer.Option("--site", metavar="NAME", help="A site of checks/sites/.")]
Hosts = Annotated[str | None, typer.Option(metavar="URL", help="Another connection, such as ssh://me@host.")]
SshConfig = Annotated[Path | None, typer.Option(exists=True, dir_okay=False, help="Another config file for ssh.")]


def find_site(name: str, hosts: str | None = None) -> tuple[Project, Site]:
    project = Project.find(Path.cwd())
    site = project.site(name)
    return project, site.connected_by(hosts) if hosts else site
