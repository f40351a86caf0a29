"""The `rehearsal:` section of a site file."""

from guidecheck.sites.base import Model


class Rehearsal(Model):
    """The stand-in cluster."""
