"""Read Markdown and reStructuredText pages into code blocks, annotations and prose."""

from guidecheck.pages.finding import PAGE_SUFFIXES, find_pages
from guidecheck.pages.model import Annotation, Block, Metric, Page, Tab
from guidecheck.pages.reader import parse_page, read_page

__all__ = ["PAGE_SUFFIXES", "Annotation", "Block", "Metric", "Page", "Tab", "find_pages", "parse_page", "read_page"]
