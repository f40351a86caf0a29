"""Masks a site's secrets in pytest's output, and asks for the account and folder that the record must hide."""

from contextlib import suppress
from typing import Any

import pytest

from guidecheck.errors import GuidecheckError, suggest
from guidecheck.plan import Account, variables
from guidecheck.results.masking import Mask
from guidecheck.runner import Access
from guidecheck.runner.access import ControlConnection
from guidecheck.runner.session import send_ahead
from guidecheck.runner.workspace import folders
from guidecheck.secrecy import masked
from guidecheck.sites import Site
from guidecheck.sites.templates import render


def check_secrets(site: Site) -> None:
    """Raise UsageError if `secrets` names an unknown variable, since a misspelt name would hide nothing."""
    for name in site.secrets:
        if name not in site.vars:
            cure = "Give it a value in checks/local.yml or with --site-var."
            raise pytest.UsageError(
                f"{site.name}: `secrets` names '{name}', which is not among its vars. {cure} "
                + (suggest(name, site.vars) if site.vars else "")
            )


def ask_account(access: Access) -> tuple[str, str]:
    """Return the account's name and the folder of its workspaces. A failure is left for the items to report."""
    user = parent = ""
    with suppress(GuidecheckError):
        connection = ControlConnection(access)
        try:
            user, folder = connection.relay.user, access.site.workspace
            if "{" in folder:
                folder = render(folder, variables(access.site, Account(user, connection.relay.home.rstrip("/"))))
            parent = folders.locate(connection, folder, user)
            send_ahead(connection.relay)
            connection.pass_on()
        finally:
            connection.close()
    return user, parent


class MaskedTerminal:
    """Masks all that pytest prints, such as node ids, warnings and the errors of collection."""

    @pytest.hookimpl(tryfirst=True)
    def pytest_sessionstart(self, session: pytest.Session) -> None:
        if session.config.pluginmanager.has_plugin("terminalreporter"):
            writer: Any = session.config.get_terminal_writer()
            write = writer.write
            writer.write = lambda text, **style: write(masked(text), **style)


def mask_report(report: pytest.TestReport, mask: Mask) -> None:
    """Mask the parts of a report that come from no Result: a Python test's traceback and output."""
    if isinstance(report.longrepr, tuple):
        report.longrepr = (*report.longrepr[:2], mask.text(report.longrepr[2]))
    elif report.longrepr and (changed := mask.text(text := str(report.longrepr))) != text:
        report.longrepr = changed
    report.sections = [(title, mask.text(content)) for title, content in report.sections]
    if hasattr(report, "wasxfail"):
        report.wasxfail = mask.text(report.wasxfail)
