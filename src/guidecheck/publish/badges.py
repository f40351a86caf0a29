"""Renders a site's status for other pages and programs, as an SVG badge and as JSON."""

import json
from collections import Counter
from collections.abc import Mapping
from datetime import datetime

from guidecheck.publish.status_markup import text
from guidecheck.results import Result
from guidecheck.results.page_status import PageStatus

_COLOURS = {"verified": "#1a7f37", "failing": "#cf222e", "stale": "#9a6700", "changed": "#9a6700"}


def summary(pages: Mapping[str, PageStatus], failed_checks: list[Result]) -> tuple[str, str]:
    """Return a site's state and its text. It is `verified` only if every followed page is, and no check fails."""
    failed = [each.target for each in pages.values() if each.state == "failing"]
    if failed := failed + [each.target for each in failed_checks]:
        live = failed.count("live")
        return "failing", f"{live} failing" if live else f"{len(failed)} failing in rehearsal"
    followed = [each for each in pages.values() if each.total and not each.probed]
    counts = Counter(each.state for each in followed or pages.values() if each.total)
    state = next((each for each in ("stale", "changed", "never", "rehearsed") if counts[each]), "never")
    if verified := counts["verified"]:
        total = sum(each.is_counted for each in pages.values())
        partly = sum(each.is_in_part for each in followed)
        caption = f"{verified} of {total} pages verified" + f", {partly} in part" * bool(partly)
        return "verified" if verified == len(followed) else state, caption
    labels = Counter(each.label for each in pages.values() if each.state != "never" or each.checked)
    return state, labels.most_common(1)[0][0].lower() if labels else "never checked"


def badge(site: str, state: str, caption: str) -> str:
    left, right = (7 * len(each) + 14 for each in (site, caption))
    label = text(f"{site}: {caption}")
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{left + right}" height="20" role="img" aria-label="{label}">'
        f'<title>{label}</title><rect width="{left}" height="20" fill="#444"/>'
        f'<rect x="{left}" width="{right}" height="20" fill="{_COLOURS.get(state, "#636c76")}"/>'
        '<g fill="#fff" font-family="Verdana,DejaVu Sans,sans-serif" font-size="11" text-anchor="middle">'
        f'<text x="{left / 2}" y="14">{text(site)}</text><text x="{left + right / 2}" y="14">{text(caption)}</text>'
        "</g></svg>\n"
    )


def as_json(site: str, pages: Mapping[str, PageStatus], failed_checks: list[Result]) -> str:
    state, caption = summary(pages, failed_checks)
    rows = [
        {
            "path": path,
            "state": each.state,
            "label": each.label,
            "target": each.target,
            "date": _timestamp(each.date),
            "since": _timestamp(each.since),
            "checked": each.tried,
            "total": each.total,
        }
        for path, each in pages.items()
    ]
    data = {"format": 1, "site": site, "state": state, "summary": caption, "pages": rows}
    return json.dumps({**data, "failed_checks": [each.id for each in failed_checks]}, indent=1) + "\n"


def _timestamp(date: datetime | None) -> str | None:
    return f"{date:%Y-%m-%dT%H:%M:%SZ}" if date else None
