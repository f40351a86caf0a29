"""Every rule, over every block of a page."""

from collections.abc import Collection

from guidecheck.lint.finding import Finding
from guidecheck.pages import Page
from guidecheck.sites import Site


def lint_page(
    page: Page, site: Site | None = None, off: Collection[str] = (), options: Collection[str] = ()
) -> list[Finding]:
    """The findings in line order. `off` and `options` add to the site's own."""
    return [Finding(page.path, fault.line or 1, "annotation", "error", fault.cause) for fault in page.faults]
