"""One night, from the lock to the last notification."""

import os
import sys
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta
from functools import partial
from pathlib import Path

from guidecheck.cli.nightly_children import Children, alone
from guidecheck.cli.nightly_guide import find_guide, publish
from guidecheck.cli.nightly_prune import prune
from guidecheck.cli.nightly_site import Outcome, Settings, run_site
from guidecheck.errors import GuidecheckError, InputError, SiteError
from guidecheck.pages import read_page
from guidecheck.publish.changes import is_checked, page_news, site_news
from guidecheck.publish.notify import Addresses, deliver, read_addresses
from guidecheck.publish.notify_state import SiteState, Snapshots, State
from guidecheck.results import Status
from guidecheck.results.history import History
from guidecheck.sites import Site


def run_night(settings: Settings, names: list[str], allow_rehearsal: bool, place: Path | None, keep_days: int) -> bool:
    """Whether all is well. Whatever is not has been said on standard error."""
    sites, outcomes = _read_sites(settings, names, allow_rehearsal)
    addresses = read_addresses(os.environ, settings.project.root)
    guide = find_guide(settings.project.root, place)
    with alone(settings.folder / "lock", settings.project.root) as children:
        state = State.read(settings.folder / "state.json")
        with ThreadPoolExecutor(len(names)) as pool:
            outcomes += pool.map(partial(run_site, settings, children), sites)
        _end_if_stopped(children)
        troubles = [f"{outcome.site}: {trouble}" for outcome in outcomes for trouble in outcome.troubles]
        try:
            prune(settings.results, datetime.now(UTC) - timedelta(days=keep_days))
        except OSError as error:
            troubles.append(f"Cannot prune {error.filename}: {error.strerror}.")
        # The guide comes first, so that whoever is told finds it up to date.
        if guide and (trouble := publish(guide, settings.results, children)):
            troubles.append(trouble)
        for trouble in troubles:
            print(trouble, file=sys.stderr)
        _end_if_stopped(children)
        _note_news(settings, state, outcomes)
        return _tell(settings, state, addresses) and not troubles


def _end_if_stopped(children: Children) -> None:
    if children.is_stopped:
        raise SiteError("Stopped by a signal. Nobody was notified. The next night clears whatever is left.")


def _read_sites(settings: Settings, names: list[str], allow_rehearsal: bool) -> tuple[list[Site], list[Outcome]]:
    """The sites to run, and an outcome for each whose file is wrong. That one does not stop the others."""
    sites, unread = [], []
    for name in names:
        try:
            site = settings.project.site(name)
        except InputError as error:
            if len(names) == 1:
                raise
            unread.append(Outcome(name, "live", troubles=[str(error)]))
        else:
            sites.append(site.connected_by(settings.hosts) if settings.hosts else site)
    if not allow_rehearsal and (rehearsals := [site.name for site in sites if site.is_rehearsal]):
        raise GuidecheckError(
            f"{', '.join(rehearsals)}: a rehearsal says nothing of the live site. "
            "Set `connect` in checks/local.yml, or add --allow-rehearsal."
        )
    return sites, unread


def _note_news(settings: Settings, state: State, outcomes: list[Outcome]) -> None:
    now, snapshots = datetime.now(UTC).replace(microsecond=0), Snapshots(settings.folder / "snapshots")
    history, owner_of = History(settings.results), partial(_owner, settings.project.root)
    for outcome in outcomes:
        where = outcome.site + " (rehearsal)" * (outcome.target == "rehearsal")
        # A run by hand checks the site as well as a night does.
        runs = history.runs(sys.maxsize, outcome.site)
        dates = [run.date for run in runs if run.target == outcome.target and run.counts[Status.PASSED]]
        own = state.sites.setdefault(f"{outcome.site} {outcome.target}", SiteState(checked=max(dates, default=now)))
        own.checked = max([own.checked, *dates])
        snapshot = snapshots.add(outcome.snapshot) if outcome.snapshot else ""
        state.unsent += site_news(where, own, is_checked(outcome.results), "\n".join(outcome.troubles), now)
        state.unsent += page_news(where, own, outcome.results, snapshots, snapshot, owner_of, now)
    # Before anything is sent, so that a death while sending loses nothing.
    state.write(settings.folder / "state.json")
    snapshots.keep_only({page.snapshot for site in state.sites.values() for page in site.pages.values()})


def _owner(root: Path, path: str) -> str | None:
    try:
        return None if path.endswith((".yml", ".yaml", ".py")) else read_page(root / path).owner
    except InputError:
        return None


def _tell(settings: Settings, state: State, addresses: Addresses) -> bool:
    for notice in state.unsent:
        if not addresses.of(notice.owner):
            print(f"{notice.title}\n{notice.body}\n")
    state.unsent = deliver(state.unsent, addresses)
    state.write(settings.folder / "state.json")
    for notice in state.unsent:
        print(f"Could not be sent, and will be tried again on the next run: {notice.title}", file=sys.stderr)
    return not state.unsent
