"""Find what has changed since the last nightly run, and notify people of it."""

import sys
from datetime import UTC, datetime
from functools import partial
from pathlib import Path

from guidecheck.cli.nightly.site_run import Settings, SiteOutcome
from guidecheck.errors import InputError
from guidecheck.pages import read_page
from guidecheck.plan import plan_page
from guidecheck.plan.coverage import followed_probes
from guidecheck.plan.probes.planner import plan_probes
from guidecheck.publish.notify.changes import fault_notices, is_checked, page_notices, site_notices
from guidecheck.publish.notify.deliver import Addresses, deliver
from guidecheck.publish.notify.state import NotifyState, SiteState, Snapshots
from guidecheck.results import Status
from guidecheck.results.causes import for_notices
from guidecheck.results.history import History


def queue_notices(
    settings: Settings,
    state: NotifyState,
    outcomes: list[SiteOutcome],
    build_error: str | None = None,
    report_error: str | None = None,
) -> None:
    """Queue a notice of each change. Either error is "" if all went well, and None if nothing was to be written."""
    now, snapshots = datetime.now(UTC).replace(microsecond=0), Snapshots(settings.folder / "snapshots")
    history, owner_of = History(settings.results, settings.project), partial(_owner, settings.project.root)
    for outcome in outcomes:
        where = outcome.site + " (rehearsal)" * (outcome.target == "rehearsal")
        # A run by hand checks the site as well as a nightly run does.
        runs = history.runs(sys.maxsize, outcome.site)
        dates = [run.date for run in runs if run.target == outcome.target and run.counts[Status.PASSED]]
        own = state.sites.setdefault(f"{outcome.site} {outcome.target}", SiteState(checked=max(dates, default=now)))
        own.checked = max([own.checked, *dates])
        snapshot = snapshots.add(outcome.snapshot) if outcome.snapshot else ""
        state.unsent += site_notices(where, own, is_checked(outcome.results), "\n".join(outcome.problems), now)
        if outcome.fault or outcome.results:
            titles = f"Cannot be run: {outcome.site}", f"Runs again: {outcome.site}"
            state.unsent += fault_notices(state, *titles, outcome.fault, now)
        followed_in = partial(_followed, settings, outcome)
        results = for_notices(outcome.results)
        state.unsent += page_notices(where, own, results, snapshots, snapshot, owner_of, now, followed_in)
    if build_error is not None:
        titles = "The guide cannot be published", "The guide is published again"
        state.unsent += fault_notices(state, *titles, build_error, now)
    if report_error is not None:
        titles = "The report cannot be written", "The report is written again"
        state.unsent += fault_notices(state, *titles, report_error, now)
    # Before anything is sent, so that a crash while sending loses nothing.
    state.write(settings.state_file)
    snapshots.keep_only({page.snapshot for site in state.sites.values() for page in site.pages.values()})


def _followed(settings: Settings, outcome: SiteOutcome, path: str) -> set[str]:
    """Return the names of the page's probes whose commands this run also ran as steps."""
    steps = {each.name: each for each in outcome.results if each.path == path and each.kind == "step"}
    if not steps:
        return set()
    try:
        page, site = read_page(settings.project.root / path), settings.project.site(outcome.site)
        return followed_probes(plan_page(page, site), site, plan_probes(page, site), steps)
    except InputError:
        return set()


def _owner(root: Path, path: str) -> str | None:
    try:
        return None if path.endswith((".yml", ".yaml", ".py")) else read_page(root / path).owner
    except InputError:
        return None


def send_notices(settings: Settings, state: NotifyState, addresses: Addresses) -> bool:
    """Send the queued notices, and print those that have no address. Return whether all were sent."""
    for notice in state.unsent:
        if not addresses.of(notice.owner):
            print(f"{notice.title}\n{notice.body}\n")
    state.unsent = deliver(state.unsent, addresses)
    state.write(settings.state_file)
    for notice in state.unsent:
        print(f"Could not be sent, and will be tried again on the next run: {notice.title}", file=sys.stderr)
    return not state.unsent
