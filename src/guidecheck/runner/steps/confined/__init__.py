"""Judges a step that ran confined."""
