"""Implements `guidecheck doctor`, which checks that a site is ready for a run."""

import re
import textwrap
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Annotated

import typer

from guidecheck.cli.options import Hosts, SiteName, SshConfig, connected, find_site
from guidecheck.errors import InputError, SiteError
from guidecheck.files import read_text


def doctor(
    site: SiteName,
    hosts: Hosts = None,
    ssh_config: SshConfig = None,
    job: Annotated[
        bool,
        typer.Option(
            "--job", help="Submit a small job, to check the workspace from a compute node, and one for `confine`."
        ),
    ] = False,
) -> None:
    """Check a site's login, shell, scheduler, modules and workspace, and name the cure for what is wrong."""
    from guidecheck.results import Status
    from guidecheck.runner.doctor import examine, without_login

    project, chosen = find_site(site, hosts)
    run, probe = project.pages(chosen)
    typer.echo(f"site {site}: {'a rehearsal on this machine, not the cluster' if chosen.is_rehearsal else 'live'}")
    is_ok = True
    with ExitStack() as stack:
        try:
            access = stack.enter_context(connected(project, chosen, ssh_config))
        except SiteError as error:
            checks = without_login(error)
        else:
            checks = examine(access, needs_modules=any(map(_loads_modules, [*run, *probe])), with_job=job)
        # Closed first, so that it clears up while there is still a connection.
        stack.callback(checks.close)
        for check in checks:
            text = textwrap.indent(check.message, " " * 22).lstrip()
            typer.echo(f"{check.status:<11}{check.part:<11}{text}")
            is_ok = is_ok and check.status is not Status.FAILED
    raise typer.Exit(0 if is_ok else 1)


def _loads_modules(page: Path) -> bool:
    with suppress(InputError):
        return bool(re.search(r"\bmodule +(load|add) ", read_text(page)))
    return False
