"""Implements `guidecheck shell`, which opens an interactive login on a site."""

import signal
import subprocess
from contextlib import ExitStack

import typer

from guidecheck.cli.options import Hosts, SiteName, SshConfig, find_site

_SSH_FAILED = 255


def shell(site: SiteName, hosts: Hosts = None, ssh_config: SshConfig = None) -> None:
    """Log in to a site. A rehearsal is started for it, and ends when you log out."""
    from guidecheck.rehearsal import Cluster
    from guidecheck.shell import Route

    _, chosen = find_site(site, hosts)
    with ExitStack() as stack:
        route = Route.to(chosen.connection, ssh_config)
        if chosen.is_rehearsal:
            cluster = stack.enter_context(Cluster.of(chosen))
            route = cluster.route
            typer.echo(f"This is a rehearsal of {chosen.title}, on this machine. It ends when you log out.", err=True)
            for note in cluster.twin_notes:
                typer.echo(f"  stood in: {note}", err=True)
        # Ctrl-C is meant for what runs in the login.
        stack.callback(signal.signal, signal.SIGINT, signal.signal(signal.SIGINT, lambda *_: None))
        argv = ["ssh", *route.options, "--", route.host] if route.host else ["bash", "-l"]
        status = subprocess.run(argv, check=False).returncode
    # Any other status is that of the last command typed.
    raise typer.Exit(1 if route.host and status == _SSH_FAILED else 0)
