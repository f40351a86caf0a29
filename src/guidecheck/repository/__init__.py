"""Fits guidecheck into a docs repository: finds the pages that a change touches, and keeps the baseline."""
