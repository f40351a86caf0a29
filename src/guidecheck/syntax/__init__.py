"""Reads the languages that pages and settings are written in: shell, Python, YAML and Jinja."""
