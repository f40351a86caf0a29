"""Renders the banner below a page's title: whether the page works today, and if not, why."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from datetime import timedelta

from guidecheck.pages import Block
from guidecheck.publish.guide import PageCheck, PageReport
from guidecheck.publish.marks import anchor, failure, item_marks
from guidecheck.publish.markup import asset, data, day, prose, sign, text
from guidecheck.publish.words import page_word
from guidecheck.results import Status
from guidecheck.results.diagnosis import diagnose
from guidecheck.results.page_status import PageStatus

_UNPLACED = "Failures in code that this page shows in another form:"


def banner(report: PageReport, stale_after: timedelta, unplaced: Sequence[Block], verified_only: bool) -> str:
    """Return the banner's contents: a line for each site, and the marks that have no block to stand below.

    `unplaced` are the code blocks that were not found in the page's HTML.
    """
    checks = [check for check in report.checks if check.items or check.status.fault]
    lines = [_status_line(report, check, stale_after, verified_only) for check in checks]
    if not (lines or verified_only):
        lines = [_line(PageStatus("never"), ". None of this page's code blocks is tried on a cluster.")]
    added = [block for block in report.page.blocks if not (block.fenced or block.is_inline)]
    failed = [block for block in unplaced if _has_failed(report, block)]
    for words, blocks in (("Steps that the check adds to the page:", added), (_UNPLACED, failed)):
        if marks := [mark for block in blocks for mark in item_marks(report, block)]:
            lines += [f'<div class="gc-marks gc-group">{words}', *marks, "</div>"]
    blocks = [*report.inline_blocks, *(each for check in report.checks for each in check.unrun_tabs if each.is_inline)]
    blocks.sort(key=lambda block: block.place.order)
    if marks := [mark for block in blocks for mark in item_marks(report, block)]:
        is_open = any(_has_failed(report, block) for block in blocks)
        lines += [f'<details class="gc-marks gc-mark gc-group"{" open" * is_open}>']
        lines += ["<summary>Commands in the text</summary>", *marks, "</details>"]
    return "".join(lines)


def _has_failed(report: PageReport, block: Block) -> bool:
    results = (result for check in report.checks for _, result in check.items_of(block))
    return any(result and result.status is Status.FAILED for result in results)


def expiry(statuses: Iterable[PageStatus], stale_after: timedelta) -> str:
    """Return the place of a warning above a status table. The browser fills it once a verified page is stale."""
    dates = [each.date for each in statuses if each.date and each.state == "verified"]
    if not dates:
        return ""
    words = "<p><strong>Out of date.</strong> Some of these results are now stale. Each page gives its own state.</p>"
    facts = data(expires=(min(dates) + stale_after).isoformat(), then=f'<div class="admonition warning">{words}</div>')
    return f"<aside{facts}></aside>\n{asset('expiry.js')}\n"


def _status_line(report: PageReport, check: PageCheck, stale_after: timedelta, verified_only: bool) -> str:
    status = check.status
    if status.fault:
        return _line(
            status, f" on {text(check.site.title)}. A mistake in this page's source keeps it from being checked."
        )
    ageing = ""
    if status.date and status.checked and status.state in ("verified", "rehearsed", "never"):
        # What the browser shows in its place if the guide is never built again. Without that, the site's marks go.
        stale = replace(check, status=replace(status, state="stale"))
        then = "" if verified_only else _status_line(report, stale, stale_after, verified_only)
        ageing = data(site=check.site.name, stale_at=(status.date + stale_after).isoformat(), then=then)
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
    link = f' <a class="gc-go" href="#{anchor(check, failing.name)}">Go to the step that failed</a>.'
    others = [
        f'<li><a class="gc-go" href="#{anchor(check, name)}">{prose(diagnose(each).cause or name)}</a></li>'
        for name, each in check.status.results.items()
        if each.status is Status.FAILED and name != failing.name
    ]
    return link + failure(failing, is_brief=True) + (f"Other failures:<ul>{''.join(others)}</ul>" if others else "")
