"""Define the `guidecheck nightly` command."""

from pathlib import Path
from typing import Annotated

import typer

from guidecheck.cli.options import Hosts, SshConfig
from guidecheck.errors import GuidecheckError
from guidecheck.results.record import RESULTS
from guidecheck.sites import Project

_Sites = Annotated[list[str] | None, typer.Option("--site", metavar="NAME", help="Repeats. Default: every site.")]
_Rehearsal = Annotated[bool, typer.Option("--allow-rehearsal", help="Run a site even if it is a rehearsal.")]
_Guide = Annotated[Path | None, typer.Option(metavar="PATH", help="Where the guide goes. Default: .guidecheck/guide.")]
_Report = Annotated[Path | None, typer.Option(metavar="DIR", file_okay=False, help="Write the HTML report there too.")]
_Days = Annotated[int, typer.Option(min=1, max=36500, metavar="DAYS", help="How long records are kept.")]
_AtOnce = Annotated[int, typer.Option(min=1, metavar="N", help="The most sites that are run at once.")]
_Results = Annotated[
    Path | None,
    typer.Option(metavar="DIR", envvar="GUIDECHECK_RESULTS", file_okay=False, help="Where records are kept."),
]


def nightly(
    site: _Sites = None,
    allow_rehearsal: _Rehearsal = False,
    guide: _Guide = None,
    keep_days: _Days = 90,
    results: _Results = None,
    hosts: Hosts = None,
    ssh_config: SshConfig = None,
    at_once: _AtOnce = 8,
    report: _Report = None,
) -> None:
    """For cron: run the sites, publish the guide, and tell people what changed. Quiet when all is well."""
    from guidecheck.cli.nightly.run import run_nightly
    from guidecheck.cli.nightly.site_run import Settings

    project = Project.find(Path.cwd())
    names = project.select([name for given in site or ["all"] for name in given.split(",")])
    if hosts and len(names) != 1:
        raise GuidecheckError("--hosts takes one connection, for exactly one site. For more, use checks/local.yml.")
    folder = results.absolute() if results else project.root / RESULTS
    settings = Settings(project, folder, hosts, ssh_config and ssh_config.absolute(), at_once)
    try:
        is_well = run_nightly(settings, names, allow_rehearsal, guide, keep_days, report)
    except OSError as error:
        raise GuidecheckError(f"{error.filename or 'nightly'}: {error.strerror}. Check permissions and room.") from None
    raise typer.Exit(0 if is_well else 1)
