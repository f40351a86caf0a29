"""Renders the status page, and each site's badge and JSON."""

from collections.abc import Iterable
from datetime import timedelta

from guidecheck.publish import badges
from guidecheck.publish.guide import Coverages
from guidecheck.publish.markup import asset
from guidecheck.publish.status.page import status_page
from guidecheck.publish.status.sites import SiteStatus, read_sites
from guidecheck.publish.status_markup import PageStatuses, UrlOf, as_markdown
from guidecheck.results.history import History
from guidecheck.sites import Project


def generate(
    history: History,
    project: Project,
    statuses: PageStatuses,
    url_of: UrlOf,
    coverages: Coverages | None = None,
    stale_after: timedelta = timedelta(days=7),
) -> dict[str, str]:
    """Return the text of status.md, which includes its own style, status/SITE.svg and status/SITE.json, by name."""
    sites = read_sites(history, project, statuses, coverages or {}, stale_after)
    page = f"# Status\n\n{asset('status.css')}\n\n{as_markdown(status_page(history, sites, url_of))}"
    return {"status.md": page, **site_files(sites)}


def site_files(sites: Iterable[SiteStatus]) -> dict[str, str]:
    """Return the text of each site's badge and JSON, by the file's name."""
    files = {}
    for site in sites:
        files[f"status/{site.name}.svg"] = badges.badge(site.name, *badges.summary(site.pages, site.failed_tasks))
        files[f"status/{site.name}.json"] = badges.as_json(site.name, site.pages, site.failed_tasks)
    return files
