"""Reads checks files, which hold plays and tasks in Ansible's idiom."""

from guidecheck.sites.checks.conditions import Conditions, as_text
from guidecheck.sites.checks.figure import Figure
from guidecheck.sites.checks.model import KEYWORDS, LONGEST_LOOP, Block, Keywords, Play, Source, Task, free_name
from guidecheck.sites.checks.reader import Checks

__all__ = [
    "KEYWORDS",
    "LONGEST_LOOP",
    "Block",
    "Checks",
    "Conditions",
    "Figure",
    "Keywords",
    "Play",
    "Source",
    "Task",
    "as_text",
    "free_name",
]
