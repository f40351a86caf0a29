"""Lists the texts that a site's `secrets` stand for."""

from contextlib import suppress

from guidecheck.errors import GuidecheckError
from guidecheck.plan.filling import Account, variables
from guidecheck.sites import Site


def secrets_of(site: Site, user: str) -> list[str]:
    """Return them as written, and with their templates filled in."""
    values = [site.vars[name] for name in site.secrets if name in site.vars]
    if values:
        with suppress(GuidecheckError):
            filled = variables(site, Account(user or "USER"))
            values += [filled[name] for name in site.secrets if name in filled]
    return [text for value in values for text in _texts(value)]


def _texts(value: object) -> list[str]:
    if isinstance(value, dict | list | tuple):
        return [text for each in (value.values() if isinstance(value, dict) else value) for text in _texts(each)]
    return [] if value is None else [str(value)]
