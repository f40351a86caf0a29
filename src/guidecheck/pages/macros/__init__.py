"""Expand the Jinja and Liquid in a page."""


def may_have_macros(text: str) -> bool:
    """Return whether the text holds one of Jinja's delimiters, or one that sites choose in their place."""
    return any(mark in text for mark in ("{{", "{%", "{#", "[[", "[%", "<<", "@@", "(("))
