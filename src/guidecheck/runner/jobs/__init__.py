"""Follows a page's jobs, from their submission to their verdict."""
