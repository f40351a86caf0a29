"""Implements `guidecheck clean`, which removes what a killed run has left on a site."""

from pathlib import Path

import typer

from guidecheck.cli.options import Hosts, SiteName, SshConfig, connected, find_site


def clean(site: SiteName, hosts: Hosts = None, ssh_config: SshConfig = None) -> None:
    """Cancel the jobs and remove the workspaces that a killed run has left on a site."""
    from guidecheck.runner import Ledger

    faults = list(Ledger(find_site(site)[0].root).faults())
    for fault in faults:
        typer.echo(fault, err=True)
    clean_site(site, hosts, ssh_config)
    if faults:
        raise typer.Exit(1)


def clean_site(site: str, hosts: str | None, ssh_config: Path | None) -> None:
    """Clear what the ledger's readable entries name on the site, and say what was done."""
    from guidecheck.results.scratch import remove_stale
    from guidecheck.runner import Ledger, clear

    project, chosen = find_site(site, hosts)
    ledger = Ledger(project.root)
    abandoned, skipped = [], []
    for entry in (entry for entry in ledger.entries() if entry.site == site):
        if entry.may_be_alive:
            where = f"as process {entry.pid} on {entry.machine}"
            skipped.append(f"the run {entry.run} may still be going, {where}. Let it end, or stop that process.")
        elif entry.connect == "rehearsal":
            ledger.strike(entry)  # It ended with its run.
        elif entry.connect != chosen.connect:
            skipped.append(f"the run {entry.run} used another connection. Add --hosts {entry.connect}")
        else:
            abandoned.append(entry)
    for reason in dict.fromkeys(skipped):
        typer.echo(f"Left alone: {reason}")
    for folder in remove_stale():
        typer.echo(f"Removed {folder}, which a dead run left on this machine.")
    if abandoned:
        with connected(project, chosen, ssh_config) as access:
            for entry in abandoned:
                for job in clear(access, entry):
                    typer.echo(f"Cancelled job {job}.")
                typer.echo(f"Removed {entry.folders[0]}.")
    elif not skipped:
        typer.echo(f"Nothing to clean on {site}.")
