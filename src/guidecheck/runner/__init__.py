"""Steps in, results out."""

from guidecheck.runner.access import Access, Run
from guidecheck.runner.clearing import clear
from guidecheck.runner.ledger import Ledger
from guidecheck.runner.page_run import PageRun, blank_result

__all__ = ["Access", "Ledger", "PageRun", "Run", "blank_result", "clear"]
