"""Reads a page as its reader does, by plain rules: which blocks are files, what is typed, and what is submitted."""
