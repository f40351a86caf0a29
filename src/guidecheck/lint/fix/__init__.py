"""Corrects pages, and leaves every other byte as it was."""
