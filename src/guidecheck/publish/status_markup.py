"""Builds the HTML that the status page, the table of sites and the report share."""

import html
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from datetime import datetime
from typing import NamedTuple

from guidecheck.publish.markup import printable, sign
from guidecheck.publish.words import Word, tally
from guidecheck.results.page_status import PageStatus

#: Each page's status, by site and path.
PageStatuses = Mapping[tuple[str, str], PageStatus]
#: Gives the address of the page at a path, as an `href` needs it, or "" if it is not published.
UrlOf = Callable[[str], str]


class Heading(NamedTuple):
    """Holds a heading apart from the HTML around it, since a site builder wants it as Markdown for its contents."""

    level: int
    words: str


Part = Heading | str


def as_markdown(parts: Iterable[Part]) -> str:
    """Return the parts as Markdown. Each piece of HTML is one line, so that nothing in it is taken for a fence."""
    lines = (
        f"{'#' * each.level} {text(each.words)}" if isinstance(each, Heading) else each.replace("\n", "&#10;")
        for each in parts
    )
    return "\n\n".join(filter(None, lines)) + "\n"


def as_html(parts: Iterable[Part]) -> str:
    lines = (
        f"<h{each.level}>{text(each.words)}</h{each.level}>" if isinstance(each, Heading) else each for each in parts
    )
    return "\n".join(filter(None, lines)) + "\n"


def text(value: object, limit: int = 300) -> str:
    """Return the value as one line, escaped so that it stays plain text in Markdown, HTML and SVG alike."""
    line = " ".join(printable(value).split())
    line = line if len(line) <= limit else line[: limit - 1] + "…"
    return re.sub(r"""[!"#$&'*+:<=>@\[\\\]^_`{|}~]""", lambda found: f"&#{ord(found[0])};", line)


def link(words: str, url: str) -> str:
    return f'<a href="{html.escape(url)}">{text(words)}</a>' if url else text(words)


def day(date: datetime | None) -> str:
    return date.date().isoformat() if date else ""


def date_and_count(page: PageStatus) -> str:
    """Return the plain words that follow a page's label: its date, and how much of it was checked."""
    when = f" since {day(page.since)}" if page.since else f", {day(page.date)}" * bool(page.date)
    return f"{when}." + f" {page.count}." * bool(page.total)


def table(heads: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    """Return a table of cells that are already HTML, or "" if there are no rows. On a phone, each row is stacked."""
    body = "".join(
        f'<tr><th scope="row">{first}</th>'
        + "".join(f'<td data-head="{head}">{cell}</td>' for head, cell in zip(heads[1:], rest, strict=True))
        + "</tr>"
        for first, *rest in rows
    )
    top = "".join(f'<th scope="col">{head}</th>' for head in heads)
    return f'<table class="gc-table"><thead><tr>{top}</tr></thead><tbody>{body}</tbody></table>' if body else ""


class Key:
    """Marks up the words of one page, and remembers them, so that its key lists those and no others."""

    def __init__(self) -> None:
        self._words: dict[str, Word] = {}

    def note(self, word: Word) -> Word:
        return self._words.setdefault(word.text, word)

    def mark(self, word: Word, count: int | None = None) -> str:
        self.note(word)
        number = "" if count is None else f":\N{NO-BREAK SPACE}{count:,}"
        return f'<span class="gc-tone gc-tone-{word.tone}">{sign(word.sign)}<b>{word.text}</b>{number}</span>'

    def tally(self, words: Iterable[Word]) -> str:
        return "<br>".join(self.mark(word, count) for word, count in tally(words)) or "None"

    def parts(self) -> list[Part]:
        rows = "".join(f"<dt>{self.mark(word)}</dt><dd>{word.meaning}</dd>" for word, _ in tally(self._words.values()))
        return [Heading(2, "Key"), f'<dl class="gc-key">{rows}</dl>'] if rows else []
