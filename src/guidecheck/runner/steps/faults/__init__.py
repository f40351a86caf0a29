"""Finds what is wrong in a step's text, its statuses and its output."""
