"""Builds the HTML that banners and marks share. Everything from a record must go through `text`."""

import html
import json
from datetime import datetime
from functools import cache
from importlib.resources import files

from guidecheck.regex import lazy_regex
from guidecheck.secrecy import masked
from guidecheck.syntax.shown import clean

# Python-Markdown marks its placeholders with control characters, and the bidirectional ones would reorder the text.
_UNPRINTABLE = lazy_regex("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]")
# A single backtick after a space closes nothing, since tools quote in this way: `a' or `b'.
_CODE = lazy_regex(r"(?<!`)(?:``(?!`)(.+?)(?<!`)``|`([^`\n]*[^`\s])`)(?!`)")


def printable(value: object) -> str:
    return _UNPRINTABLE.sub("", masked(clean(str(value))))


def text(value: object, limit: int = 2000) -> str:
    """Return the value as escaped HTML without terminal codes. A long one loses its middle: a log's end says most."""
    plain = printable(value).strip("\n")
    if len(plain) > limit:
        head, tail = limit // 4, limit - limit // 4
        plain = f"{plain[:head]}\n[... {len(plain) - limit:,} characters left out ...]\n{plain[-tail:]}"
    return html.escape(plain)


def prose(value: object, limit: int = 2000) -> str:
    """Return a message as `text` does, with what stands between paired backticks on one line as code."""
    return _CODE.sub(lambda found: f"<code>{(found[1] or found[2]).strip()}</code>", text(value, limit))


@cache
def asset(name: str) -> str:
    """Return a style sheet or script as an inline tag, since an extension cannot add files to a site."""
    tag = "style" if name.endswith(".css") else "script"
    source = (files("guidecheck.publish") / "assets" / name).read_text(encoding="utf-8")
    return f'<{tag} data-guidecheck="">{source}</{tag}>'


def data(**values: object) -> str:
    """Return attributes for a script to read, as JSON unless they are text. Empty values are left out.

    What a reader is not shown yet belongs here, since the text of a hidden element ends up in a page's plain text.
    """
    encoded = {name: value if isinstance(value, str) else json.dumps(value) for name, value in values.items() if value}
    return "".join(f' data-{name.replace("_", "-")}="{html.escape(value)}"' for name, value in encoded.items())


def sign(symbol: str) -> str:
    return f'<span class="gc-sign" aria-hidden="true">{symbol}</span>'


def day(date: datetime | None) -> str:
    return f'<time datetime="{date:%Y-%m-%d}">{date.day} {date:%B %Y}</time>' if date else "an unknown date"
