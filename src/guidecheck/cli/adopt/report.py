"""Describes what `adopt` found for each page and for the whole guide."""

import re
from collections.abc import Iterator
from os.path import relpath

from guidecheck.cli.adopt.verdict import Followed
from guidecheck.results import Status
from guidecheck.results.coverage import Coverage
from guidecheck.results.reasons import REASONS
from guidecheck.sites import Site

_LISTED = 5
#: The reasons whose cure lies outside the sidecar, and is not already in the message.
_CURED_ELSEWHERE = ("tab", "scheduler", "needs", "limits", "shrunk", "budget", "after")


def page_lines(followed: Followed, site: Site) -> Iterator[str]:
    """Yield the page's verdict, how much of it was followed, and the first things that stood in the way."""
    verdict = f"does not pass ({followed.failure_reason})" if followed.failure_reason else "passes"
    yield f"{relpath(followed.path)}: {verdict}. Followed: {followed.coverage(site)}."
    left = [each for each in followed.results if each.status is not Status.PASSED and each.reason != "earlier"]
    left.sort(key=lambda each: each.status in (Status.UNCHECKED, Status.KNOWN))
    for each in left[:_LISTED]:
        first, *rest = each.message.split("\n")
        first += f" {rest[0]}" if first.endswith(":") and rest else ""
        first = f"{tab[0]} {first}" if (tab := re.search(r"\[.*\]", each.name)) else first
        yield f"  line {each.line}: {each.status}: {''.join(filter(str.isprintable, first))}"
        if each.reason in _CURED_ELSEWHERE:
            yield f"    cure: {REASONS[each.reason].cure.replace('SITE', site.name)}"
    if len(left) > _LISTED:
        yield f"  and {len(left) - _LISTED} more, in the record"


def guide_lines(coverage: Coverage, site: Site) -> Iterator[str]:
    """Yield the share of the whole guide that is followed, and the commonest reasons for the rest."""
    where = f"a rehearsal of {site.name}, which says nothing of the live site" if site.is_rehearsal else site.name
    yield f"Of the whole guide, followed on {where}: {coverage}."
    yield from coverage.cures(site.name)
