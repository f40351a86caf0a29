"""Puts a page together: its own HTML with the banner, the marks, and what the reader's tools need."""

from datetime import timedelta

from guidecheck.publish.banner import banner
from guidecheck.publish.downloads import downloads
from guidecheck.publish.guide import PageReport
from guidecheck.publish.marks import marks
from guidecheck.publish.markup import asset, data
from guidecheck.publish.placing import place_blocks
from guidecheck.publish.reading import commands, fields, placeholders
from guidecheck.publish.showing import verified_part
from guidecheck.regex import lazy_regex

# Only a title at the very top, after any comments and empty anchors: one further down may lie inside something else.
_TITLE = lazy_regex(r"(?s)(?:\s|<!--(?:(?!-->).)*-->|</?(?:p|a|span)\b[^>]*>)*<h1\b.*?</h1>")


def with_marks(body: str, report: PageReport, stale_after: timedelta, verified_only: bool) -> str:
    """Return a page's HTML with its banner and marks. A page with no code is left as it is.

    The reader's tools say nothing of results, so a page keeps them when `verified_only` leaves its banner empty.
    """
    if not (report.page.blocks or report.inline_blocks or (report.fault and not verified_only)):
        return body
    shown = verified_part(report) if verified_only else report
    pieces, at, placed = [], 0, set()
    for block, place in place_blocks(body, report.page.blocks):
        typed = commands(place.text if block.unresolved else block.text, block.label)
        facts = " data-block" + data(commands=typed, files=downloads(report, block, place.text))
        own = body[place.start : place.mark] + marks(shown, block) + body[place.mark : place.end]
        pieces += [body[at : place.start], f"<div{facts}{own[4:]}" if own[:4] == "<div" else f"<div{facts}>{own}</div>"]
        at = place.end
        placed.add(id(block))
    body = "".join([*pieces, body[at:]])
    unplaced = [block for block in report.page.blocks if block.fenced and id(block) not in placed]
    table = placeholders(report.page, [check.site for check in report.checks], report.inline_blocks)
    facts = data(placeholders=table, fields=fields(table))
    contents = banner(shown, stale_after, unplaced, verified_only)
    head = f'{asset("guide.css")}<aside class="gc-banner"{facts} data-search-exclude>{contents}</aside>'
    top = title.end() if (title := _TITLE.match(body)) else 0
    return body[:top] + head + body[top:] + asset("tools.js") + asset("marks.js") * bool(contents)
