"""Manages the folders that a page may write in."""
