"""Carry out a nightly run: take the lock, test the sites, prune records, publish the guide and notify people."""

import os
import sys
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta
from functools import partial
from pathlib import Path

from guidecheck.cli.nightly.guide import find_guide, publish
from guidecheck.cli.nightly.notify import queue_notices, send_notices
from guidecheck.cli.nightly.processes import ChildProcesses, exclusive_run
from guidecheck.cli.nightly.prune import prune
from guidecheck.cli.nightly.site_run import Settings, SiteOutcome, run_site
from guidecheck.cli.report import read_status, write_report
from guidecheck.errors import GuidecheckError, InputError, SiteError
from guidecheck.publish.notify.deliver import read_addresses
from guidecheck.publish.notify.state import NotifyState
from guidecheck.results.scratch import remove_stale
from guidecheck.results.stored import Damaged, set_aside
from guidecheck.runner import Ledger
from guidecheck.sites import Site


def run_nightly(
    settings: Settings,
    names: list[str],
    allow_rehearsal: bool,
    place: Path | None,
    keep_days: int,
    report: Path | None = None,
) -> bool:
    """Run the sites, and return whether all went well. Any problem has been printed on standard error."""
    sites, outcomes = _read_sites(settings, names, allow_rehearsal)
    addresses = read_addresses(os.environ, settings.project.root)
    guide = find_guide(settings.project.root, place)
    with exclusive_run(settings.folder / "lock", settings.project.root) as children:
        state, faults = _read_state(settings)
        faults += map(str, Ledger(settings.project.root).faults())
        _print(faults)
        remove_stale()
        with ThreadPoolExecutor(settings.at_once) as pool:
            outcomes += pool.map(partial(run_site, settings, children), sites)
        _end_if_stopped(children)
        problems = [f"{outcome.site}: {problem}" for outcome in outcomes for problem in outcome.problems]
        try:
            prune(settings.results, datetime.now(UTC) - timedelta(days=keep_days))
        except OSError as error:
            problems.append(f"Cannot prune {error.filename}: {error.strerror}.")
        # The guide comes first, so that whoever is notified finds it up to date.
        if build_error := publish(guide, settings.results, children) if guide else "":
            problems.append(build_error)
        if report_error := _report(settings, report) if report else None:
            problems.append(report_error)
        _print(problems)
        _end_if_stopped(children)
        if state:
            queue_notices(settings, state, outcomes, build_error if guide else None, report_error)
        is_sent = state is not None and send_notices(settings, state, addresses)
    if len(names) == 1 and not sites:
        raise GuidecheckError(f"Nothing was run, since the settings of {names[0]} are wrong.")
    return is_sent and not problems and not faults


def _report(settings: Settings, folder: Path) -> str:
    """Write the report of every site, as the guide shows every site. Return what went wrong, or "" if nothing did."""
    try:
        write_report(folder, *read_status(settings.project.root, None, settings.results))
    except GuidecheckError as error:
        return f"Cannot write the report: {error}"
    return ""


def _read_state(settings: Settings) -> tuple[NotifyState | None, list[str]]:
    """Return what has been announced so far, or None if its file must be left alone; and what is wrong with it."""
    try:
        return NotifyState.read(settings.state_file), []
    except Damaged as error:
        return NotifyState(), [str(set_aside(error, "Failing pages are announced again."))]
    except InputError as error:
        return None, [f"{error} Until then, nobody is notified."]


def _print(problems: list[str]) -> None:
    for problem in problems:
        print(problem, file=sys.stderr)


def _end_if_stopped(children: ChildProcesses) -> None:
    if children.is_stopped:
        raise SiteError("Stopped by a signal. Nobody was notified. The next run cleans up whatever is left.")


def _read_sites(settings: Settings, names: list[str], allow_rehearsal: bool) -> tuple[list[Site], list[SiteOutcome]]:
    """Return the sites to run, and an outcome for each site whose file is wrong. It does not stop the others."""
    sites, unread = [], []
    for name in names:
        try:
            site = settings.project.site(name)
        except InputError as error:
            unread.append(SiteOutcome(name, "live", problems=[str(error)], fault=str(error)))
        else:
            sites.append(site.connected_by(settings.hosts) if settings.hosts else site)
    if not allow_rehearsal and (rehearsals := [site.name for site in sites if site.is_rehearsal]):
        raise GuidecheckError(
            f"{', '.join(rehearsals)}: a rehearsal says nothing of the live site. "
            "Set `connect` in checks/local.yml, or add --allow-rehearsal."
        )
    return sites, unread
