"""Pages in, Blocks out."""

from guidecheck.pages.model import Annotation, Block, Metric, Page, Tab
from guidecheck.pages.reader import parse_page, read_page

__all__ = ["Annotation", "Block", "Metric", "Page", "Tab", "parse_page", "read_page"]
