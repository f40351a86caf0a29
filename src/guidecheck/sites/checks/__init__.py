"""Reads checks files, which hold plays and tasks in Ansible's idiom."""

from guidecheck.sites.checks.conditions import Conditions as Conditions
from guidecheck.sites.checks.conditions import as_text as as_text
from guidecheck.sites.checks.figure import Figure as Figure
from guidecheck.sites.checks.model import KEYWORDS as KEYWORDS
from guidecheck.sites.checks.model import LONGEST_LOOP as LONGEST_LOOP
from guidecheck.sites.checks.model import Block as Block
from guidecheck.sites.checks.model import Keywords as Keywords
from guidecheck.sites.checks.model import Play as Play
from guidecheck.sites.checks.model import Source as Source
from guidecheck.sites.checks.model import Task as Task
from guidecheck.sites.checks.model import free_name as free_name
from guidecheck.sites.checks.reader import Checks as Checks
