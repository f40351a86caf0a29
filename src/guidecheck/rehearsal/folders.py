"""The folders that a site file shows the real site to have."""

import re
from collections.abc import Iterator
from contextlib import suppress

from guidecheck.plan import Account, variables
from guidecheck.rehearsal.layout import APPS, USER
from guidecheck.sites import Site
from guidecheck.sites.rehearsal import Rehearsal
from guidecheck.sites.templates import TemplateError, render


def named_folders(site: Site) -> Iterator[str]:
    """Those of `isolate` and `workspace` that a rehearsal can hold, each as far as it is known without a login."""
    for template in (*site.isolate, site.workspace):
        with suppress(TemplateError, ValueError):
            folder = render(template, variables(site, Account(user=USER)))
            folder = re.sub(r"/[^/]*\$.*", "", re.sub(r"\$USER\b|\$\{USER\}", USER, folder))
            if not f"{folder}/".startswith(f"{APPS}/"):
                yield from Rehearsal(folders=[folder]).folders
