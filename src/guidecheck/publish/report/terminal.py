"""Renders a site's status as lines of plain text, in the status page's words."""

from collections.abc import Iterable, Iterator

from guidecheck.publish.status.failures import faults_of
from guidecheck.publish.status.onset import Onsets
from guidecheck.publish.status.page import followed_lines
from guidecheck.publish.status.sites import SiteStatus
from guidecheck.publish.status_markup import date_and_count, day
from guidecheck.publish.words import Word, page_word, tally
from guidecheck.results.nodes.summary import headline
from guidecheck.results.result import node_verdicts


def status_lines(site: SiteStatus, onsets: Onsets) -> Iterator[str]:
    yield site.site.title
    pages = site.counted_pages
    yield f"  Pages: {_tally(map(page_word, pages.values()))}"
    for path, page in pages.items():
        yield f"    {path}: {page.label}{date_and_count(page)}"
    if site.tasks:
        yield f"  Checks: {_tally(task.word for task in site.tasks)}"
    for task in site.tasks:
        nodes = f" {headline(verdicts)}" if (verdicts := node_verdicts(task.result)) else ""
        yield f"    {task.result.path}: {task.name}: {task.word.text}, {day(task.date)}.{nodes}"
    yield from (f"  {line}" for line in followed_lines(site))
    for fault in faults_of(site, onsets):
        for cause, cure in fault.causes:
            yield f"  {fault.word.text}: {cause}"
            yield from [f"    Cure: {cure}"] * bool(cure)
        for onset, places in fault.places.items():
            yield from (f"    {result.path}:{line}" for result, line in places)
            yield f"      {onset.when}" + " In between:" * bool(onset.differences)
            yield from (f"        {each}" for each in onset.differences)
            yield from [f"      {onset.scope}"] * bool(onset.scope)


def _tally(words: Iterable[Word]) -> str:
    return "; ".join(f"{word.text}: {count:,}" for word, count in tally(words)) or "none"
