"""Prints the closing summary of a run, with one block for each site."""

from collections import Counter
from collections.abc import Sequence

import pytest

from guidecheck.plugin.reports import describe
from guidecheck.plugin.selection import Selection
from guidecheck.plugin.sweeps.recap import sweep_lines
from guidecheck.results import Record, Result, Status
from guidecheck.results.baseline import REASON
from guidecheck.results.causes import causes
from guidecheck.results.nodes.summary import LOGIN_ALONE, unchecked
from guidecheck.results.result import node_verdicts
from guidecheck.sites import Site

COLOURS = {Status.PASSED: "green", Status.FAILED: "red", Status.ERROR: "red"}
_IN_DOUBT = ((Status.BLOCKED, "doubt"), (Status.PASSED, "output"))
_LISTED = 10
_CAUSES, _PLACES = 20, 3


def heading(site: Site) -> str:
    where = "REHEARSAL on this machine, not the live site" if site.is_rehearsal else f"live, {site.connect}"
    return f"site {site.name}: {where}"


def failure_reasons(record: Record, is_strict: bool, is_narrowed: bool = False) -> list[str]:
    """Return the reasons why a run in which pytest saw no failure must still fail."""
    counts = Counter(result.status for result in record.results)
    # A change may touch only pages that are known to fail, or that give a probe nothing to ask.
    is_excused = any(result.reason == REASON for result in record.results) or (
        is_narrowed and all(result.kind == "probe" for result in record.results)
    )
    found = []
    if counts[Status.FAILED] or counts[Status.ERROR]:
        found.append("A cleanup step did not pass, so this run fails. Its report is above.")
    elif blocked := next((result for result in record.results if result.reason == "after"), None):
        found.append(f"{blocked.path} is blocked. {blocked.message}")
    elif not counts[Status.PASSED] and not is_excused:
        found.append("Nothing passed, so this run is not a success. Check `run` and `probe`, and what was selected.")
    if is_strict and counts[Status.UNCHECKED]:
        found.append(f"--site-strict: {counts[Status.UNCHECKED]} unchecked.")
    accepted = [task for task in record.results if task.status in (Status.PASSED, Status.KNOWN)]
    if is_strict and (missed := sum(len(unchecked(node_verdicts(task))) for task in accepted)):
        found.append(f"--site-strict: {missed} nodes were not checked.")
    if is_strict and any(site.target == "rehearsal" for site in record.sites.values()):
        found.append("--site-strict: a rehearsal says nothing of the live site.")
    return found


def unchanged(selection: Selection, ref: str, record: Record) -> str:
    """Return the line that says what --site-changed left out."""
    rest = "" if any(each.status is Status.PASSED for each in record.results) else " Nothing was seen to work."
    return f"Files left out, as unchanged since {ref}: {len(selection.unchanged or ())}.{rest}"


def write(reporter: pytest.TerminalReporter, record: Record, cleanups: Sequence[Result], notes: Sequence[str]) -> None:
    for result in cleanups:
        if result.status.is_bad:
            reporter.write_sep("_", result.id, red=True, bold=True)
            reporter.write_line(describe(result))
    reporter.write_sep("=", "RECAP")
    width = max(map(len, record.sites), default=0)
    for name, site in record.sites.items():
        results = [result for result in record.results if result.site == name]
        counts = Counter(result.status for result in results)
        reporter.write(f"{name:<{width}} :")
        for status in Status:
            reporter.write(f" {status}={counts[status]:<3}", **{COLOURS.get(status, "yellow"): bool(counts[status])})
        flaky = sum(result.flaky for result in results)
        reporter.write(f" not-steps={site.other_blocks}" + (f"  flaky={flaky}" if flaky else "") + "\n")
        if site.target == "rehearsal":
            warning = f"  REHEARSAL: this ran on a stand-in. It says nothing of {site.title} today."
            reporter.write_line(warning, yellow=True)
        details = [f"stood in: {adaptation}" for adaptation in site.adaptations]
        details += sweep_lines(results)
        for detail in (*details, *_unchecked(results), *_login_alone(results), *_doubted(results), *_causes(results)):
            reporter.write_line(f"  {detail}".replace("\n", "\n      "))
        if site.coverage:
            reporter.write_line(f"  followed: {site.coverage}")
            for line in site.coverage.cures(name):
                reporter.write_line(f"  {line}")
    if record.interrupted:
        reporter.write_line("The run was interrupted. What it had not finished is not counted.", red=True)
    for note in notes:
        reporter.write_line(note)


def _unchecked(results: Sequence[Result]) -> list[str]:
    """Return lines for the unchecked items. Probes with one reason share a line, since a guide has many."""
    groups: dict[tuple[str, str], list[Result]] = {}
    for result in results:
        if result.status is Status.UNCHECKED and not node_verdicts(result):
            key = ("", result.message.partition("\n")[0]) if result.kind == "probe" else (result.id, result.message)
            groups.setdefault(key, []).append(result)
    ordered = sorted(groups.items(), key=lambda group: -len(group[1]))
    lines = [
        f"unchecked: {first.id}{f' and {len(others)} more' if others else ''}: {reason}"
        for (_, reason), (first, *others) in ordered[:_LISTED]
    ]
    rest = sum(len(group) for _, group in ordered[_LISTED:])
    return lines + [f"unchecked: {rest} more, in the record"] * bool(rest)


def _login_alone(results: Sequence[Result]) -> list[str]:
    """Return a line for each checks file whose `hosts: all` might be taken to have covered the compute nodes."""
    paths = dict.fromkeys(each.path for each in results if each.reason == LOGIN_ALONE)
    cure = "For the compute nodes, name their group."
    return [f"{path}: `hosts: all` checked the login node alone. {cure}" for path in paths]


def _doubted(results: Sequence[Result]) -> list[str]:
    """Return a line for each step that may have failed only for want of another, or passed with other output."""
    found = [each for each in results if (each.status, each.reason) in _IN_DOUBT]
    lines = [f"{each.status}: {each.id}: {each.message.splitlines()[0]}" for each in found[:_LISTED]]
    return lines + [f"{len(found) - _LISTED} more in doubt, in the record"] * (len(found) > _LISTED)


def _causes(results: Sequence[Result]) -> list[str]:
    found, lines = causes(results), []
    for cause in found[:_CAUSES]:
        places = ", ".join(f"{path}:{line}" for path, line in cause.places[:_PLACES])
        lines += [str(cause), f"    {places}{', ...' * (len(cause.places) > _PLACES)}"]
    return lines + [f"{len(found) - _CAUSES} more causes, in the record"] * (len(found) > _CAUSES)
