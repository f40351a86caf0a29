"""The small pieces that the status page, the home page and the badges share."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from datetime import datetime
from importlib.resources import files
from urllib.parse import quote

from guidecheck.publish.markup import printable
from guidecheck.results import Status
from guidecheck.results.page_status import PageStatus

Standings = Mapping[tuple[str, str], PageStatus]
UrlOf = Callable[[str], str]

#: Each tone has a sign, so that nothing is said by colour alone.
SIGNS = {"good": "✓", "bad": "✗", "unsure": "?", "plain": "○"}
_STATES = {"verified": "good", "failing": "bad", "stale": "unsure", "changed": "unsure"}
_STATUSES = {Status.PASSED: "good", Status.FAILED: "bad", Status.ERROR: "unsure"}


def text(value: object, most: int = 300) -> str:
    """One line that stays text in Markdown, HTML and SVG alike."""
    line = " ".join(printable(value).split())
    line = line if len(line) <= most else line[: most - 1] + "…"
    return re.sub(r"""[!"#$&'*+:<=>@\[\\\]^_`{|}~]""", lambda found: f"&#{ord(found[0])};", line)


def link(words: str, url: str) -> str:
    return f"[{text(words)}]({quote(url, safe='/%#', errors='replace')})" if url else text(words)


def mark(tone: str, words: str) -> str:
    return f'<span class="gc-tone gc-tone-{tone}">{SIGNS[tone]} {text(words)}</span>'


def status_mark(status: Status, is_rehearsal: bool = False) -> str:
    words = "could not tell" if status is Status.ERROR else str(status)
    tone = "plain" if is_rehearsal and status is Status.PASSED else _STATUSES.get(status, "plain")
    return mark(tone, words + " (rehearsal)" * is_rehearsal)


def page_status_mark(page_status: PageStatus) -> str:
    return mark(_STATES.get(page_status.state, "plain"), page_status.label)


def tally(page_statuses: Iterable[PageStatus]) -> str:
    counts = Counter((_STATES.get(each.state, "plain"), each.label.lower()) for each in page_statuses)
    ordered = sorted(counts, key=lambda key: (list(SIGNS).index(key[0]), key[1]))
    return "<br>".join(mark(tone, f"{counts[tone, label]} {label}") for tone, label in ordered) or "No pages"


def day(date: datetime | None) -> str:
    return date.date().isoformat() if date else ""


def table(heads: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    """Of cells that are Markdown already. Empty if there are no rows."""
    body = ["| " + " | ".join(row) + " |" for row in rows]
    return "\n".join(["| " + " | ".join(heads) + " |", "|" + "---|" * len(heads), *body]) if body else ""


def style() -> str:
    return f"<style>\n{files('guidecheck.publish').joinpath('status.css').read_text(encoding='utf-8')}</style>"
