"""Scan Markdown and reST, with their includes, into tokens."""
