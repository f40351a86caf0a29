"""Notifies people of what has changed since the last nightly run."""
