"""Reads checks files, which hold plays and tasks in Ansible's idiom."""

from guidecheck.sites.checks.conditions import Conditions, as_text
from guidecheck.sites.checks.figure import Figure
from guidecheck.sites.checks.model import KEYWORDS, LONGEST_LOOP, Checks, Keywords, Play, Task, free_name
from guidecheck.sites.checks.reader import read_checks

__all__ = [
    "KEYWORDS",
    "LONGEST_LOOP",
    "Checks",
    "Conditions",
    "Figure",
    "Keywords",
    "Play",
    "Task",
    "as_text",
    "free_name",
    "read_checks",
]
