"""Runs a page's probes."""
