"""Answers the commands that are intercepted on the site."""
