"""Decides which probes a page gets."""
