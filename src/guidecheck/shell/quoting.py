"""Quotes text for bash as one line of plain ASCII, which no locale or terminal setting can change."""

import re

from guidecheck.regex import lazy_regex

_UNSAFE = lazy_regex(rb"[^ -~]|['\\!]")


def quote(text: str | bytes) -> str:
    data = text if isinstance(text, bytes) else text.encode(errors="surrogateescape")
    return "$'" + _UNSAFE.sub(lambda match: b"\\%03o" % match[0][0], data).decode() + "'"


def quote_path(path: str) -> str:
    """Quote a path so that a leading `~` and `$VARIABLES` are expanded, and nothing else is."""
    path = re.sub(r"^~(?=/|$)", "${HOME}", path)
    parts = re.split(r"(\$[A-Za-z_]\w*|\$\{[A-Za-z_]\w*\})", path)
    words = (f'"${{{part.strip("${}")}?is not set}}"' if index % 2 else quote(part) for index, part in enumerate(parts))
    return "".join(words)


def write_command(target: str, data: str | bytes, append: bool = False) -> str:
    """Return the command that writes `data` to `target`, which must already be quoted."""
    data = data if isinstance(data, bytes) else data.encode(errors="surrogateescape")
    # As printf's format, the data may hold NUL, which no shell word can.
    template = data.replace(b"%", b"%%").replace(b"\\", b"\\\\").replace(b"\0", b"\\000")
    return f"builtin printf -- {quote(template)} {'>>' if append else '>|'}{target}"
