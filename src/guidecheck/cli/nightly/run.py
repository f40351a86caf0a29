"""One night, from the lock to the last notification."""

import os
import sys
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta
from functools import partial
from pathlib import Path

from guidecheck.cli.nightly.guide import find_guide, publish
from guidecheck.cli.nightly.notify import note_news, tell
from guidecheck.cli.nightly.processes import Children, alone
from guidecheck.cli.nightly.prune import prune
from guidecheck.cli.nightly.site_run import Outcome, Settings, run_site
from guidecheck.errors import GuidecheckError, InputError, SiteError
from guidecheck.publish.notify.deliver import read_addresses
from guidecheck.publish.notify.state import State
from guidecheck.results.scratch import remove_stale
from guidecheck.sites import Site


def run_night(settings: Settings, names: list[str], allow_rehearsal: bool, place: Path | None, keep_days: int) -> bool:
    """Whether all is well. Whatever is not has been said on standard error."""
    sites, outcomes = _read_sites(settings, names, allow_rehearsal)
    addresses = read_addresses(os.environ, settings.project.root)
    guide = find_guide(settings.project.root, place)
    with alone(settings.folder / "lock", settings.project.root) as children:
        state = State.read(settings.state_file)
        remove_stale()
        with ThreadPoolExecutor(len(names)) as pool:
            outcomes += pool.map(partial(run_site, settings, children), sites)
        _end_if_stopped(children)
        troubles = [f"{outcome.site}: {trouble}" for outcome in outcomes for trouble in outcome.troubles]
        try:
            prune(settings.results, datetime.now(UTC) - timedelta(days=keep_days))
        except OSError as error:
            troubles.append(f"Cannot prune {error.filename}: {error.strerror}.")
        # The guide comes first, so that whoever is told finds it up to date.
        if unbuilt := publish(guide, settings.results, children) if guide else "":
            troubles.append(unbuilt)
        for trouble in troubles:
            print(trouble, file=sys.stderr)
        _end_if_stopped(children)
        note_news(settings, state, outcomes, unbuilt if guide else None)
        is_told = tell(settings, state, addresses)
    if len(names) == 1 and not sites:
        raise GuidecheckError(f"Nothing was run, since the settings of {names[0]} are wrong.")
    return is_told and not troubles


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
            unread.append(Outcome(name, "live", troubles=[str(error)], fault=str(error)))
        else:
            sites.append(site.connected_by(settings.hosts) if settings.hosts else site)
    if not allow_rehearsal and (rehearsals := [site.name for site in sites if site.is_rehearsal]):
        raise GuidecheckError(
            f"{', '.join(rehearsals)}: a rehearsal says nothing of the live site. "
            "Set `connect` in checks/local.yml, or add --allow-rehearsal."
        )
    return sites, unread
