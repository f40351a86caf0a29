"""Provides the optional software of a rehearsal that is more than a Python package."""
