"""Lets a person type in a page's own shell, where a step has failed. This is `pytest --site-debug`."""
