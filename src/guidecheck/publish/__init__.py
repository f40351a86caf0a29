"""Turns run records into the published guide and its notifications."""
