"""Runs the tasks of a checks file."""
