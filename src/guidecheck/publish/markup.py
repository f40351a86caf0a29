"""The pieces of HTML that banners and marks share. All that comes from a record goes through `text`."""

import html
import re
from datetime import datetime
from functools import cache
from importlib.resources import files

from guidecheck.syntax.shown import clean

# Python-Markdown keeps its own business between control characters, and the rest would reorder the text.
_UNPRINTABLE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]")


def printable(words: object) -> str:
    return _UNPRINTABLE.sub("", clean(str(words)))


def text(words: object, most: int = 2000) -> str:
    """Escaped, without terminal codes, and cut in the middle: a log's end says most."""
    plain = printable(words).strip("\n")
    if len(plain) > most:
        head, tail = most // 4, most - most // 4
        plain = f"{plain[:head]}\n[... {len(plain) - most:,} characters left out ...]\n{plain[-tail:]}"
    return html.escape(plain)


@cache
def asset(name: str) -> str:
    """It goes in the page itself, since an extension cannot add files to a site."""
    tag = "style" if name.endswith(".css") else "script"
    return f"<{tag}>{(files('guidecheck.publish') / 'assets' / name).read_text(encoding='utf-8')}</{tag}>"


def sign(symbol: str) -> str:
    return f'<span class="gc-sign" aria-hidden="true">{symbol}</span>'


def day(date: datetime | None) -> str:
    return f'<time datetime="{date:%Y-%m-%d}">{date.day} {date:%B %Y}</time>' if date else "an unknown date"
