"""Expand the Jinja and Liquid in a page."""
