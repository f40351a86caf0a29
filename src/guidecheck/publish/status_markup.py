"""Builds the Markdown that the status page, the home page and the badges share."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from datetime import datetime
from urllib.parse import quote

from guidecheck.publish.markup import printable
from guidecheck.results.page_status import PageStatus

#: Each page's status, by site and path.
PageStatuses = Mapping[tuple[str, str], PageStatus]
UrlOf = Callable[[str], str]

#: Each tone has a sign, so that nothing is said by colour alone.
SIGNS = {"good": "✓", "bad": "✗", "unsure": "?", "plain": "○"}
_STATES = {"verified": "good", "failing": "bad", "stale": "unsure", "changed": "unsure"}


def text(value: object, limit: int = 300) -> str:
    """Return the value as one line, escaped so that it stays plain text in Markdown, HTML and SVG alike."""
    line = " ".join(printable(value).split())
    line = line if len(line) <= limit else line[: limit - 1] + "…"
    return re.sub(r"""[!"#$&'*+:<=>@\[\\\]^_`{|}~]""", lambda found: f"&#{ord(found[0])};", line)


def link(words: str, url: str) -> str:
    return f"[{text(words)}]({quote(url, safe='/%#', errors='replace')})" if url else text(words)


def mark(tone: str, words: str) -> str:
    return f'<span class="gc-tone gc-tone-{tone}">{SIGNS[tone]} {text(words)}</span>'


def page_tone(status: PageStatus) -> str:
    return _STATES.get(status.state, "plain")


def tally(statuses: Iterable[PageStatus]) -> str:
    counts = Counter((page_tone(each), each.label.lower()) for each in statuses)
    ordered = sorted(counts, key=lambda key: (list(SIGNS).index(key[0]), key[1]))
    return "<br>".join(mark(tone, f"{counts[tone, label]} {label}") for tone, label in ordered) or "No pages"


def day(date: datetime | None) -> str:
    return date.date().isoformat() if date else ""


def table(heads: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    """Return a Markdown table of cells that are already Markdown, or "" if there are no rows."""
    body = ["| " + " | ".join(row) + " |" for row in rows]
    return "\n".join(["| " + " | ".join(heads) + " |", "|" + "---|" * len(heads), *body]) if body else ""
