"""Finds the faults in a page that need no login to be seen."""

from guidecheck.lint.finding import Correction, Finding
from guidecheck.lint.page import lint_page
from guidecheck.lint.registry import rule_names
from guidecheck.lint.settings import project_settings

RULES = rule_names()

__all__ = ["RULES", "Correction", "Finding", "lint_page", "project_settings"]
