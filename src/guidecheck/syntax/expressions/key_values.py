"""Reads Ansible's short form of a module's keys, as in `stat: path=/etc/motd follow=yes`."""

import re
from collections.abc import Collection

from guidecheck.regex import lazy_regex
from guidecheck.syntax.expressions.texts import as_switch

# Spaces within quotes or within a template do not end a word.
_WORD = lazy_regex(r"""(?:\{\{.*?\}\}|\{%.*?%\}|"(?:\\.|[^"\\])*"|'[^']*'|\\.|\S)+""", re.DOTALL)
_ESCAPES = {"n": "\n", "t": "\t", "\\": "\\", '"': '"', "'": "'"}


def key_values(text: str, names: Collection[str] | None = None) -> tuple[dict[str, str], str]:
    """Return the `key=value` words of a text, or only those with these names, and what is left of the text."""
    keys: dict[str, str] = {}

    def take(word: re.Match[str]) -> str:
        name, is_pair, value = word[0].partition("=")
        if not is_pair or not (name.isidentifier() if names is None else name in names):
            return word[0]
        if len(value) > 1 and value[0] == value[-1] and value[0] in "\"'":
            value = value[1:-1]
        keys[name] = as_switch(re.sub(r"\\(.)", lambda found: _ESCAPES.get(found[1], found[0]), value))
        return ""

    rest = _WORD.sub(take, text)
    return keys, rest.strip() if keys else text.strip() and text
