"""What each site has to hide: its secrets everywhere, and in a record its account and workspaces too."""

import re
from contextlib import suppress

import pytest

from guidecheck.errors import GuidecheckError, suggest
from guidecheck.plan import Account, variables
from guidecheck.plan.secrets import secrets_of
from guidecheck.results.masking import Mask
from guidecheck.runner import Access
from guidecheck.runner.access import ControlConnection
from guidecheck.runner.workspace import folders
from guidecheck.sites import Site
from guidecheck.sites.templates import render


def check_secrets(site: Site) -> None:
    """A misspelt name would hide nothing."""
    for name in site.secrets:
        if name not in site.vars:
            cure = "Give it a value in checks/local.yml or with --site-var."
            raise pytest.UsageError(
                f"{site.name}: `secrets` names '{name}', which is not among its vars. {cure} "
                + (suggest(name, site.vars) if site.vars else "")
            )


def ask_account(access: Access) -> tuple[str, str]:
    """The account's name, and the folder that holds its workspaces. A failure is for the site's items to report."""
    user = parent = ""
    with suppress(GuidecheckError):
        line = ControlConnection(access)
        try:
            user, folder = line.relay.user, access.site.workspace
            if "{" in folder:
                folder = render(folder, variables(access.site, Account(user, line.relay.home.rstrip("/"))))
            parent = folders.locate(line, folder, user)
        finally:
            line.close()
    return user, parent


def record_mask(site: Site, run: str, user: str, parents: list[str], messages: str) -> Mask:
    """Where the login failed, the name is known only from the connection, or from what ssh said."""
    users = [user, *re.findall(r"//([^@/]+)@", site.connect)]
    users += [] if user else re.findall(r"([\w.-]+)@\S+: Permission denied", messages)
    return Mask(secrets_of(site, user), users, parents, run)


def mask_report(report: pytest.TestReport, mask: Mask) -> None:
    """For what comes from no Result: a Python test's traceback, and what it printed."""
    if isinstance(report.longrepr, tuple):
        report.longrepr = (*report.longrepr[:2], mask.text(report.longrepr[2]))
    elif report.longrepr and (masked := mask.text(text := str(report.longrepr))) != text:
        report.longrepr = masked
    report.sections = [(title, mask.text(content)) for title, content in report.sections]
    if hasattr(report, "wasxfail"):
        report.wasxfail = mask.text(report.wasxfail)
