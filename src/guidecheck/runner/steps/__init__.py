"""Runs a page's steps."""
