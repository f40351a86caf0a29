"""Rewrites the quoted texts within an expression, where Ansible reads them otherwise than Jinja does."""

import re
from collections.abc import Callable

from guidecheck.regex import lazy_regex

_QUOTED = r"""'(?:\\.|[^'\\])*'|"(?:\\.|[^"\\])*\""""
_OPENING = lazy_regex(r"\{%[-+]?\s*raw\s*[-+]?%\}.*?endraw|(\{\{)", re.DOTALL)
_TOKEN = lazy_regex(rf"{_QUOTED}|[{{}}]", re.DOTALL)
_EMBEDDED = lazy_regex(r"""(['"])((?:\{\{.*?\}\}|\\.|(?!\1)[^\\])*+)\1""", re.DOTALL)


def _in_braces(template: str, change: Callable[[str], str]) -> str:
    """Return the template with each quoted text within `{{ }}` changed."""
    pieces, done, place = [], 0, 0
    while "\\" in template and (opening := _OPENING.search(template, place)):
        place, depth = opening.end(), 2 * bool(opening[1])
        while depth and (token := _TOKEN.search(template, place)):
            place, depth = token.end(), depth + {"{": 1, "}": -1}.get(token[0], 0)
            if token[0][0] in "'\"":
                pieces += [template[done : token.start()], change(token[0])]
                done = place
    return "".join(pieces) + template[done:]


def with_regex_escapes(template: str, is_bare: bool = False) -> str:
    r"""Return the template with each `\b` and `\1` within braces kept for a regular expression, unless `is_bare`.

    Jinja keeps a `\d` by itself, but Python would warn of it.
    """
    kept = r"""[^\n\\'"abfnrtvxuUN0-7]""" + ("" if is_bare else "|b|[1-7](?![0-7]{2})")
    pattern = rf"(\\(?:{kept}))|\\."
    return _in_braces(template, lambda text: re.sub(pattern, lambda each: "\\" * bool(each[1]) + each[0], text))


def with_literal_backslashes(template: str) -> str:
    """Return the template as Ansible reads it: no backslash within braces is an escape."""
    return _in_braces(template, lambda text: text.replace("\\", "\\\\"))


def without_embedded_templates(expression: str) -> str:
    """Return the expression with each `'a{{ b }}'` as `('a' ~ (b))`. So the value of `b` stays a value."""

    def joined(found: re.Match[str]) -> str:
        parts = re.split(r"\{\{(.*?)\}\}", found[2], flags=re.DOTALL)
        terms = (f"({part})" if index % 2 else f"{found[1]}{part}{found[1]}" for index, part in enumerate(parts))
        return f"({' ~ '.join(terms)})" if parts[1:] else found[0]

    return _EMBEDDED.sub(joined, expression) if "{{" in expression else expression
