"""Blocks in, Findings out."""

from guidecheck.lint.finding import Correction, Finding
from guidecheck.lint.names import RULES
from guidecheck.lint.page import lint_page
from guidecheck.lint.settings import project_settings

__all__ = ["RULES", "Correction", "Finding", "lint_page", "project_settings"]
