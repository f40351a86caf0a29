"""Correct pages, and leave every other byte as it was."""
