"""Pages in, Blocks out."""

from guidecheck.pages.model import Annotation, Block, Metric, Page, Tab

__all__ = ["Annotation", "Block", "Metric", "Page", "Tab"]
