"""Lists the texts that a site's `secrets` stand for."""

from contextlib import suppress

from guidecheck.errors import GuidecheckError
from guidecheck.plan.filling import Account, variables
from guidecheck.secrecy import texts_in
from guidecheck.sites import Site


def secrets_of(site: Site, user: str) -> list[str]:
    """Return them as written, and with their templates filled in."""
    values = [site.vars[name] for name in site.secrets if name in site.vars]
    if values:
        with suppress(GuidecheckError):
            filled = variables(site, Account(user or "USER"))
            values += [filled[name] for name in site.secrets if name in filled]
    return list(texts_in(values))
