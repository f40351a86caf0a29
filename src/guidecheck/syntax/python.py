"""Reads Python text without running it."""

import ast
import codeop
import warnings


def parse_python(text: str) -> ast.Module | None:
    """Return the syntax tree, or None if the text is not Python."""
    try:
        with warnings.catch_warnings(action="ignore"):
            return ast.parse(text)
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return None


def is_unfinished_python(source: str) -> bool | None:
    """Return whether Python's prompt would ask for another line, or None if this is not Python."""
    with warnings.catch_warnings(action="ignore"):
        try:
            return codeop.compile_command(source) is None
        except (SyntaxError, ValueError, OverflowError, RecursionError, MemoryError):
            return None
