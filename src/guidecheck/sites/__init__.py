"""Read a project's site files into validated models."""

from guidecheck.sites.connection import Connection, parse_connection
from guidecheck.sites.project import Project
from guidecheck.sites.rehearsal import Rehearsal
from guidecheck.sites.site import Limits, Site, Submit
from guidecheck.sites.validation import validate

__all__ = ["Connection", "Limits", "Project", "Rehearsal", "Site", "Submit", "parse_connection", "validate"]
