"""Holds the rules for running a page that is followed by inference."""
