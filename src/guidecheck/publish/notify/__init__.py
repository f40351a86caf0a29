"""Tells people what has changed since the last night."""
