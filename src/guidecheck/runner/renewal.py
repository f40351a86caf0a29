"""Puts the nearest version in the place of a retired module, where the site shows that it loads."""

import re
from collections.abc import Callable, Iterator
from contextlib import closing

from guidecheck.errors import SiteError
from guidecheck.lint.corrections import with_module
from guidecheck.lint.source import Source
from guidecheck.plan.probes import ModuleProbe, plan_probes
from guidecheck.results import Result, Status
from guidecheck.runner.access import Access
from guidecheck.runner.probe_run import ProbeRun

Change = tuple[int, str, str]  # the line, the old name and the new
# One retired module may hide the next, as a compiler does its libraries.
_MOST_ROUNDS = 10


def renewed(access: Access, source: Source, tell: Callable[[int, str], None]) -> Source:
    """`tell` hears of each change, and of each that is withheld. Raises SiteError."""
    results = _probed(access, source)
    for name in list(results):
        trial, after, changes = source, results, list[Change]()
        for _ in range(_MOST_ROUNDS):
            count = len(changes)
            for line, old, new in _retired(after[name]):
                if changed := with_module(trial, line, old, new):
                    trial = changed
                    changes.append((line, old, new))
                else:
                    tell(line, f"{old} is gone, but is not written on this line. Change it where it comes from.")
            if len(changes) == count:
                break
            after = _probed(access, trial)
        needed = [name, *(other for other, result in results.items() if result.status is Status.PASSED)]
        if unwell := next((after[each] for each in needed if after[each].status is not Status.PASSED), None):
            why = f"line {unwell.line} would be {unwell.status}: " + unwell.message.partition("\n")[0]
            for line, old, new in changes:
                tell(line, f"{old} is gone, and is left as it is. With {new}, {why}")
        else:
            source, results = trial, after
            for line, old, new in changes:
                tell(line, f"{old} is gone. {new} loads in its place.")
    return source


def _probed(access: Access, source: Source) -> dict[str, Result]:
    """The site is asked each question once, so a page that is probed again costs only what has changed."""
    page = source.page
    probes = plan_probes(page, access.site)
    with closing(ProbeRun(access, page, str(source.path), probes)) as run:
        results = {each.name: run.result(each.name) for each in probes if isinstance(each, ModuleProbe)}
    for result in results.values():
        if result.status is Status.ERROR:
            raise SiteError(result.message)
    return results


def _retired(result: Result) -> Iterator[Change]:
    """A module with only a like name may be other software, so it takes a person to choose that."""
    if result.status is Status.FAILED:
        for fault in (result.details, *result.details.get("others", ())):
            old, new = fault.get("module"), fault.get("replacement")
            if old and new and old != _package(old) and _package(old).lower() == _package(new).lower():
                yield fault["line"], old, new


def _package(name: str) -> str:
    return re.split(r"[/@][vVrR]?\d", name)[0]
