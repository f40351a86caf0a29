"""Holds the options and helpers that several commands share."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from guidecheck.errors import InputError
from guidecheck.pages import find_pages
from guidecheck.sites import Project, Site

if TYPE_CHECKING:
    from guidecheck.runner import Access

Paths = Annotated[list[Path], typer.Argument(exists=True, metavar="PATH...", help="Pages, or folders of them.")]
PathsOrDocs = Annotated[
    list[Path] | None,
    typer.Argument(exists=True, metavar="[PATH...]", help="Pages, or folders of them. Default: the docs folder."),
]
SiteName = Annotated[str, typer.Option("--site", metavar="NAME", help="A site of checks/sites/.")]
Hosts = Annotated[str | None, typer.Option(metavar="URL", help="Another connection, such as ssh://me@host.")]
SshConfig = Annotated[Path | None, typer.Option(exists=True, dir_okay=False, help="Another config file for ssh.")]


class Format(StrEnum):
    TEXT = "text"
    JSON = "json"


def pages_in(places: list[Path]) -> list[Path]:
    """Return each page in these places once. Finding none is an error, or a wrong folder would seem to pass."""
    if pages := list(dict.fromkeys(page for place in places if place.exists() for page in find_pages(place))):
        return pages
    raise InputError(places[0], None, "holds no page", "Name a folder of Markdown or reST files.")


def find_site(name: str, hosts: str | None = None) -> tuple[Project, Site]:
    project = Project.find(Path.cwd())
    site = project.site(name)
    return project, site.connected_by(hosts) if hosts else site


@contextmanager
def connected(project: Project, site: Site, ssh_config: Path | None = None) -> Iterator["Access"]:
    """Start the site's rehearsal, if it is one, and log in once. Raises SiteError if either fails."""
    # Imported here, since the commands that only read pages must start quickly.
    from guidecheck.rehearsal import Cluster
    from guidecheck.results.scratch import scratch
    from guidecheck.runner import Access, Run
    from guidecheck.shell import Route, logged_in

    with ExitStack() as stack:
        route = Route.to(site.connection, ssh_config)
        if site.is_rehearsal:
            cluster = stack.enter_context(Cluster.of(site))
            for note in cluster.twin_notes:
                typer.echo(f"Rehearsal: {note}", err=True)
            route = cluster.route
        folder = stack.enter_context(scratch("run")).folder
        yield Access(Run(Run.new_id(), project.root, folder), site, stack.enter_context(logged_in(route)))
