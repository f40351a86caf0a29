"""Implements `--site-debug`."""
