"""Matches the failures of a run with the entries of the baseline."""

import os
import re
from collections import Counter
from collections.abc import Iterable
from contextlib import suppress

from guidecheck.errors import GuidecheckError
from guidecheck.pages import read_page
from guidecheck.results import Record, Result, Status
from guidecheck.results.baseline import Entry, as_found
from guidecheck.results.result import node_verdicts
from guidecheck.sites import Project, Site


def entries_of(result: Result) -> Counter[Entry]:
    """Return an entry for each fault of a masked result. One that has none cannot be excused."""
    result = as_found(result)
    # Neither a Python test nor a page that cannot be collected is an item of ours.
    is_item = result.name != result.id and not result.path.endswith(".py")
    if not is_item or not (result.status is Status.FAILED or result.reason == "after"):
        return Counter()
    rule = "after" if result.reason == "after" else result.kind
    return Counter(Entry(result.path, rule, text, "failed", result.site) for text in _faults(result))


def failures_in(record: Record, site: str) -> Counter[Entry]:
    return Counter(entry for each in record.results if each.site == site for entry in entries_of(each).elements())


def retested(entries: Iterable[Entry], record: Record, project: Project, site: Site) -> set[Entry]:
    """Return those of a site's baseline entries that this run tried again, so that a lack of failure mends them."""
    by_page: dict[str, list[Result]] = {}
    for result in record.results:
        if result.site == site.name:
            by_page.setdefault(result.path, []).append(result)
    found = set()
    for entry in entries:
        results = by_page.get(entry.page, [])
        if entry.is_lint or entry.site != site.name or any(each.status is Status.ERROR for each in results):
            continue
        if not os.path.lexists(project.root / entry.page):
            found.add(entry)
        elif entry.rule == "probe":
            found.update([entry] * _has_every_probe(project, site, entry.page, results))
        elif record.whole and any(each.kind != "probe" for each in results):
            found.update([entry] * all(each.status is not Status.BLOCKED for each in results))
    return found


def _has_every_probe(project: Project, site: Site, page: str, results: list[Result]) -> bool:
    """Return whether the results cover every probe that the page has today, less those that its steps stand in for."""
    from guidecheck.plan import plan_page
    from guidecheck.plan.coverage import remaining_probes
    from guidecheck.plan.probes.planner import plan_probes  # slow to load

    with suppress(GuidecheckError):
        read, kinds = read_page(project.root / page), {each.kind for each in results}
        planned = plan_probes(read, site)
        if kinds >= {"step", "probe"} and not any(each.status is Status.BLOCKED for each in results):
            plan = plan_page(read, site)
            if {step.name for step in plan.steps} <= {each.name for each in results}:
                planned = remaining_probes(plan, site, planned)
        return {probe.name for probe in planned} <= {each.name for each in results}
    return False


def _faults(result: Result) -> list[str]:
    """Return a text for each fault, which holds no line number, job id or advice, since those change."""
    details = result.details
    nodes = [name for name, node in node_verdicts(result).items() if node["status"] == Status.FAILED]
    if result.kind == "task":
        return [f"{result.name} on {node}" for node in nodes] or [result.name]
    if not result.command or result.reason == "after":
        texts = [f"{details.get('cause', result.name)} ({result.digest})"]
    elif result.kind == "probe" and "cause" in details:
        texts = [each["cause"] for each in (details, *details.get("others", ()))]
    else:
        texts = [" ".join(result.command.split())]
    if result.kind == "probe":
        # A probe's message lists each further fault. One that its details leave out must not hide behind a known one.
        texts += re.findall(r"^Line \d+: (.*)", result.message, re.MULTILINE)[len(texts) - 1 :]
        return [re.sub(r"\b([Ll]ine) \d+", r"\1 N", text) for text in texts]
    return texts
