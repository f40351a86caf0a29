"""Renders the banner below a page's title: whether the page works today, and the reader's input fields."""

import html
import json
from collections.abc import Iterable
from dataclasses import replace
from datetime import timedelta

from guidecheck.publish.guide import PageCheck, PageReport
from guidecheck.publish.marks import anchor, item_marks
from guidecheck.publish.markup import asset, day, sign, text
from guidecheck.publish.reading import placeholders
from guidecheck.publish.words import page_word
from guidecheck.results.page_status import PageStatus

_LABELS = {"user": "Your user name"}


def banner(report: PageReport, stale_after: timedelta) -> str:
    """Return the banner's HTML: a line for each site, the marks of steps with no block of their own, and the fields."""
    lines = [_status_line(report, check, stale_after) for check in report.checks if check.items or check.status.fault]
    lines = lines or [_line(PageStatus("never"), ". None of this page's code blocks is tried on a cluster.")]
    added = [block for block in report.page.blocks if not (block.fenced or block.is_inline)]
    unshown = [mark for block in added for mark in item_marks(report, block)]
    if unshown:
        lines += ['<div class="gc-marks">Steps that the check adds to the page:', *unshown, "</div>"]
    if inline := [mark for block in report.inline_blocks for mark in item_marks(report, block)]:
        lines += [f'<details class="gc-marks"{" open" * any("gc-bad" in mark for mark in inline)}>']
        lines += ["<summary>Commands in the text</summary>", *inline, "</details>"]
    table = placeholders(report.page, [check.site for check in report.checks])
    data = f'data-placeholders="{html.escape(json.dumps(table))}"'
    return f'<aside class="gc-banner" {data} data-search-exclude>{"".join(lines)}{_fields(table)}</aside>'


def expiry(statuses: Iterable[PageStatus], stale_after: timedelta) -> str:
    """Return a hidden warning for a status table. The browser shows it once a verified page has become stale."""
    dates = [each.date for each in statuses if each.date and each.state == "verified"]
    if not dates:
        return ""
    words = "<p><strong>Out of date.</strong> Some of these results are now stale. Each page gives its own state.</p>"
    data = f'data-expires="{(min(dates) + stale_after).isoformat()}" data-search-exclude hidden'
    return f'<aside {data}><div class="admonition warning">{words}</div></aside>\n{asset("expiry.js")}\n'


def _status_line(report: PageReport, check: PageCheck, stale_after: timedelta) -> str:
    status = check.status
    if status.fault:
        return _line(
            status, f" on {text(check.site.title)}. A mistake in this page's source keeps it from being checked."
        )
    ageing = ""
    if status.date and status.checked and status.state in ("verified", "rehearsed", "never"):
        # Include the stale wording too, for the browser to show if the guide is never built again.
        stale = _status_line(report, replace(check, status=replace(status, state="stale")), stale_after)
        ageing = f' data-stale-at="{(status.date + stale_after).isoformat()}"><template>{stale}</template'
    doubt = " The record of a later run cannot be read." * status.is_in_doubt
    return _line(status, f"{_where_and_when(check)}{doubt} {_count(report, check)}{_cause(check)}", ageing)


def _line(status: PageStatus, rest: str, ageing: str = "") -> str:
    label, tone, symbol, _ = page_word(status)
    words = f"<strong>{sign(symbol)}{label}</strong>{rest}"
    return f'<div class="gc-standing gc-{tone}" data-state="{status.state}"{ageing}>{words}</div>'


def _where_and_when(check: PageCheck) -> str:
    """Return the rest of the sentence that the status label begins: where and when the page was checked."""
    status, site, date = check.status, text(check.site.title), day(check.status.date)
    place = f"a stand-in for {site}" if status.target == "rehearsal" else site
    probed = " Only its modules and job requests were tried." * status.probed
    match status.state:
        case "verified":
            return f" on {site}, {date}."
        case "failing":
            return f" on {place} since {day(status.since or status.date)}. Last tried on {date}.{probed}"
        case "rehearsed":
            return f", {date}: tried on {place}, not on the cluster itself.{probed}"
        case "stale":
            return f". It was last checked on {place} on {date}, and may no longer work.{probed}"
        case "changed":
            return f". The page was edited after its last check on {place}, on {date}."
    return f" on {place}, {date}.{probed}" if status.checked else f" on {site}."


def _count(report: PageReport, check: PageCheck) -> str:
    blocks = [block for block in report.page.blocks if block.fenced]
    words, others = str(check.status.count), sum(not check.items_of(block) for block in blocks)
    if others and not check.status.probed and check.status.checked:
        noun = (" block" + "s" * (others > 1)) * bool(check.status.count.inline)
        words += f"; {others}{noun} {'is not a step' if others == 1 else 'are not steps'}"
    if check.unrun_tabs and check.status.checked:
        words += ". Not every tab was run"
    if check.unrun and not check.status.probed and check.status.checked:
        words += f". {len(check.unrun)} script{' was' if len(check.unrun) == 1 else 's were'} never run"
    if any(result.reason == "shrunk" for result in check.status.results.values()):
        words += ". Not every job was run at its full size"
    gpus = [result for result in check.status.results.values() if result.kind == "gpu"]
    return f"{words}." + " The GPU was not checked." * any(result.status == "unchecked" for result in gpus)


def _cause(check: PageCheck) -> str:
    if not (failing := check.status.failing):
        return ""
    first = failing.message.strip().partition("\n")[0]
    link = f'<a href="#{anchor(check, failing.name)}">Go to the step that failed</a>'
    return f' {link}.<samp class="gc-cause">{text(first, 400)}</samp>'


def _fields(table: dict[str, list[str]]) -> str:
    names = sorted({name for parts in table.values() for name in parts[1::2]}, key=lambda name: (name != "user", name))
    fields = [
        f"<label>{text(_LABELS.get(name, 'Your ' + name.replace('_', ' ').removeprefix('your ')))}"
        f'<input name="{text(name)}" autocomplete="off" autocapitalize="none" spellcheck="false"></label>'
        for name in names
    ]
    note = "<small>This fills in the commands below, and stays in your browser.</small>"
    return f'<div class="gc-fields" hidden>{"".join(fields)}{note}</div>' if fields else ""
