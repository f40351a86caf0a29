"""Renders the table that compares the sites, for a home page."""

from pathlib import PurePosixPath

from guidecheck.publish.markup import asset
from guidecheck.publish.status_markup import Key, PageStatuses, UrlOf, day, link, table, text
from guidecheck.publish.words import page_word
from guidecheck.schedulers import SUPPORTED
from guidecheck.sites import Project

_SCHEDULERS = {name: spec.title for name, spec in SUPPORTED.items()} | {"none": "None"}


def comparison(project: Project, statuses: PageStatuses, url_of: UrlOf) -> str:
    """Return the table as HTML, with its style, to stand in Markdown."""
    rows = []
    for name in project.site_names:
        site = project.site(name)
        pages = {path: each for (own, path), each in sorted(statuses.items()) if own == name and each.is_counted}
        live = [each.date for each in pages.values() if each.date and each.checked and each.target == "live"]
        links = [link(_short(path), url_of(path)) for path in sorted(pages, key=lambda path: pages[path].probed)[:6]]
        rows.append(
            [
                f"<b>{text(site.title)}</b>",
                Key().tally(map(page_word, pages.values())),
                day(max(live, default=None)) or "Never",
                _SCHEDULERS.get(site.scheduler or "", ""),
                ", ".join(links) + (f" and {len(pages) - len(links)} more" if len(pages) > len(links) else ""),
            ]
        )
    return f"{asset('status.css')}\n\n{table(['Site', 'Today', 'Last checked live', 'Scheduler', 'Pages'], rows)}\n"


def _short(path: str) -> str:
    page = PurePosixPath(path)
    return page.parent.name if page.stem in ("index", "README") else page.stem
