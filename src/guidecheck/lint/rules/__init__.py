"""Holds the lint rules, one family to a file."""
