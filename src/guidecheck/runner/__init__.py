"""Runs steps, probes and tasks on a site, and gives each a result."""

from guidecheck.runner.access import Access, Run
from guidecheck.runner.jobs.cleanup import clear
from guidecheck.runner.ledger import Ledger
from guidecheck.runner.steps.run import PageRun, blank_result

__all__ = ["Access", "Ledger", "PageRun", "Run", "blank_result", "clear"]
