"""Renders the report as HTML files that need nothing beside each other: no server, no network and no theme."""

import hashlib
import re
from pathlib import PurePosixPath

from guidecheck.publish.banner import expiry
from guidecheck.publish.guide import CheckedGuide
from guidecheck.publish.markup import asset
from guidecheck.publish.report.details import Details
from guidecheck.publish.status import site_files
from guidecheck.publish.status.page import status_page
from guidecheck.publish.status.sites import SiteStatus
from guidecheck.publish.status_markup import Heading, Part, as_html, text

INDEX = "index.html"
_POLICY = "default-src 'none'; style-src 'unsafe-inline'; script-src 'unsafe-inline'; img-src data:"


def report_files(guide: CheckedGuide, sites: list[SiteStatus]) -> dict[str, str]:
    """Return the text of each file, by its name: the status page, and a page for each page and checks file."""
    titles = {
        path: site.title_of(path)
        for site in sites
        for path in (*site.counted_pages, *(each.result.path for each in (*site.tasks, *site.errors)))
    }
    names, details = {path: _file_name(path) for path in titles}, Details(guide, sites)
    files = site_files(sites)
    back = f'<nav><a href="../{INDEX}">Status of the whole guide</a></nav>'
    for path, title in titles.items():
        statuses = [site.pages[path] for site in sites if path in site.pages]
        files[names[path]] = _document(guide, title, [expiry(statuses, guide.stale_after), *details.of(path)], back)
    warning = expiry((each for site in sites for each in site.pages.values()), guide.stale_after)
    parts = status_page(guide.history, sites, lambda path: names.get(path, ""))
    # The index comes last, so that it is written after all that it links to.
    return files | {INDEX: _document(guide, "Status", [warning, *parts])}


def _file_name(path: str) -> str:
    """Return a name that any file system and address can hold, and that no other path has."""
    stem = re.sub(r"[^A-Za-z0-9]+", "-", PurePosixPath(path).stem)[:60].strip("-")
    return f"pages/{stem or 'page'}-{hashlib.sha256(path.encode(errors='surrogateescape')).hexdigest()[:10]}.html"


def _document(guide: CheckedGuide, title: str, parts: list[Part], nav: str = "") -> str:
    return (
        '<!doctype html>\n<html lang="en"><head><meta charset="utf-8">'
        '<meta name="viewport" content="width=device-width, initial-scale=1">'
        f'<meta http-equiv="Content-Security-Policy" content="{_POLICY}"><link rel="icon" href="data:,">'
        f"<title>{text(title)}</title>{asset('report.css')}{asset('status.css')}</head>\n"
        f"<body>{nav}<main>\n{as_html([Heading(1, title), *parts])}</main>"
        f"<footer>Written by guidecheck on {guide.now:%Y-%m-%d at %H:%M} UTC.</footer></body></html>\n"
    )
