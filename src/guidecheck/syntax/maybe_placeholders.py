"""Tells whether a word may be a placeholder, which lint then passes over.

`blocks.placeholders` answers the opposite question, what surely is one, so it would let `--nodes=N` raise an error.
"""

import re

from guidecheck.regex import lazy_regex

#: A placeholder that may hold spaces, and is still one word.
BRACKETED = r"""<<[^\W\d][^<>\n]*>>|<(?![\s(<&])[^<>\n]*[^\s<>]>|<\ [\w\ -]+\ >|\{\{.*?\}\}|\{%.*?%\}
    |\[[^\W\d][^][\n]*\]|\{[^\W\d][\w\ -]*\}"""
_MARKED = lazy_regex(r"[<>{}|…?*]|\[(?![\d,:%-]+\])|\.\.\.|@\w+@|__\w|%\(|%[sd]\b|(?i:xx|your)|^\(.*\)$")
_NAME = lazy_regex(
    r"[A-Z][A-Z_]*|[A-Za-z]{1,2}|\w*_\w*|[NXYZnxyz]+[KMGTkmgt]?[Bb]?|(?i:(.)\1+|.*(?:num|count|size|time|mem|node|task"
    r"|core|cpu|gpu|val|limit|proc|thread|amount|hour|hrs|min|sec|day|start|end|first|last|step|range|ind|list|max|rank"
    r"|int|unit|job|array|spec|slot|duration).*)"
)
_ELISION = lazy_regex(r"[\s(\[]*(?:\.\s?\.|…|⋮|[.:]\s*$|etc\b|snip\b)|\s*(?:[<\[({].*[>\])}]|--8<--.*|-{3,}.*)\s*$")


def is_marked(word: str) -> bool:
    """Return whether the word has brackets, dots or the like, which no real value has."""
    return bool(_MARKED.search(word))


def stands_for_number(value: str) -> bool:
    """Return whether it may stand for a number, as `N`, `hh:mm:ss` and `1-LAST` do. `1h` and `two` are mistakes."""
    names = re.findall(r"(?<![\w])[A-Za-z_]\w*", value)
    return is_marked(value) or any(_NAME.fullmatch(name) for name in names)


def stands_for_choice(value: str) -> bool:
    return is_marked(value) or bool(re.search(r"(?i)type|event|option|value|mode|hint|flag|list|^[XYZ]$", value))


def is_elision(line: str) -> bool:
    """Return whether the line stands for lines that are left out."""
    return bool(_ELISION.match(line))
