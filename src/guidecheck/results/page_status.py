"""Work out a page's current status, such as verified, failing or stale, from its history."""

from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field, replace
from datetime import datetime, timedelta
from typing import Literal, NamedTuple

from guidecheck.errors import counted
from guidecheck.results.history import History, Latest
from guidecheck.results.result import Result, Status, Target

PageState = Literal["verified", "failing", "rehearsed", "stale", "changed", "never"]
#: The statuses of an item that was really tried.
SEEN = (Status.PASSED, Status.FAILED, Status.KNOWN)
_MEANINGS = {
    "Verified": "Every step passed on the cluster, lately, as the page has it today.",
    "Verified in part": "What was run passed on the cluster, but something was left out, made smaller or excused.",
    "Failing": "A step or a probe of the page failed.",
    "Stale": "It passed, but too long ago, or the record of a later run cannot be read.",
    "Changed since checked": "The page was edited after its last run.",
    "Rehearsed only": "What was run passed.",
    "Probed in rehearsal only": "Its modules, job requests, paths and commands were looked up. Nothing was run.",
    "Probed only": "Its modules, job requests, paths and commands were looked up. Nothing was run.",
    "Not checked to its end": "No run has followed the whole page.",
    "Cannot be checked": "A mistake in the page's source keeps it from being checked.",
    "Never checked": "No run has tried the page.",
}


class Count(NamedTuple):
    """Say how much of what a reader sees was checked: code blocks, and commands in running text."""

    blocks_checked: int = 0
    blocks: int = 0
    inline_checked: int = 0
    inline: int = 0

    def __str__(self) -> str:
        blocks = f"{self.blocks_checked} of {counted(self.blocks, 'code block')} checked"
        inline = f"{self.inline_checked} of {counted(self.inline, 'command')} in the text checked"
        return f"{blocks}, and {inline}" if self.blocks and self.inline else inline if self.inline else blocks


@dataclass(frozen=True)
class PageStatus:
    """Hold a page's status. The state `never` also covers a page that was only probed, or run only in part."""

    state: PageState
    #: Of the oldest result that it rests on; for a failing page, of the failure last seen.
    date: datetime | None = None
    #: When a failing page broke.
    since: datetime | None = None
    #: Items that passed, failed or are known to fail, out of all the page's.
    checked: int = 0
    total: int = 0
    #: By item name. Only those whose digest still matches.
    results: dict[str, Result] = field(default_factory=dict)
    failing: Result | None = None
    #: A rehearsal too can be failing, stale or changed.
    target: Target | None = None
    #: Its results are probes: nothing on the page was run.
    probed: bool = False
    #: For each script that is shown and never used, the step that saves it, or "".
    unrun: tuple[str, ...] = ()
    #: Whether a record that is as new as its results cannot be read.
    is_in_doubt: bool = False
    #: The count that people are shown. `checked` and `total` are of items, of which a block may have several.
    count: Count = field(default_factory=Count)
    #: The mistake in the page's source that keeps it from being checked.
    fault: str = ""

    @property
    def is_counted(self) -> bool:
        """Return whether the page has anything to check, and so is among a site's pages wherever those are counted."""
        return bool(self.total or self.failing or self.fault)

    @property
    def tried(self) -> int:
        """Return `checked`, less the steps that saved a script which was never used."""
        return self.checked - sum(
            each.status is Status.PASSED for name, each in self.results.items() if name in self.unrun
        )

    @property
    def is_in_part(self) -> bool:
        """Return whether the page is verified, though something on it was left out, made smaller or excused."""
        is_full = all(each.status is Status.PASSED and not each.reason for each in self.results.values())
        return self.state == "verified" and not (is_full and self.checked == self.total and not self.unrun)

    @property
    def label(self) -> str:
        """Return the state in words for a reader, which claim no more than was seen."""
        is_said = self.state == "rehearsed" or (self.state == "never" and not self.checked)
        return self._words + " (rehearsal)" * (self.target == "rehearsal" and not is_said)

    @property
    def meaning(self) -> str:
        """Return a sentence that explains the label."""
        return _MEANINGS[self._words]

    @property
    def _words(self) -> str:
        if self.state == "verified":
            return "Verified in part" if self.is_in_part else "Verified"
        if self.state == "rehearsed":
            return "Probed in rehearsal only" if self.probed else "Rehearsed only"
        if self.state != "never":
            return {"failing": "Failing", "stale": "Stale", "changed": "Changed since checked"}[self.state]
        if self.checked:
            return "Probed only" if self.probed else "Not checked to its end"
        return "Cannot be checked" if self.fault else "Never checked"


def page_status(
    history: History,
    site: str,
    path: str,
    digests: Mapping[str, str],
    now: datetime,
    stale_after: timedelta = timedelta(days=7),
    hidden: Collection[str] = (),
) -> PageStatus:
    """Return the page's status. `digests` are its items' today, by name, in page order; `now` has a time zone.

    `verified` needs a fresh, live result with a matching digest for every item, a pass among them, and none that
    failed or could not be told. Rehearsals count only where live runs have checked nothing. `hidden` names the steps
    that readers do not see, whose passes alone verify nothing.
    """
    live = _status_on("live", history, site, path, digests, now, stale_after)
    passes = {name for name, result in live.results.items() if result.status is Status.PASSED}
    if live.state == "verified" and passes <= set(hidden):
        live = replace(live, state="never")
    if live.state != "never" or live.checked:
        return _unless_unreadable_record(live, history)
    rehearsed = _status_on("rehearsal", history, site, path, digests, now, stale_after)
    is_rehearsed = rehearsed.state != "never" or (rehearsed.results and not live.results)
    return _unless_unreadable_record(rehearsed if is_rehearsed else live, history)


def _unless_unreadable_record(found: PageStatus, history: History) -> PageStatus:
    """Return the status, with its passes no longer trusted if a later record cannot be read."""
    if found.state == "failing" or not (found.date and history.is_in_doubt(found.date)):
        return found
    return replace(found, state="stale" if found.state in ("verified", "rehearsed") else found.state, is_in_doubt=True)


def after_probes(
    found: PageStatus,
    history: History,
    site: str,
    path: str,
    digests: Mapping[str, str],
    followed: Collection[str],
    remaining: Collection[str] = (),
) -> PageStatus:
    """Return the status of a page that is run, updated with its failed live probes. `digests` are the probes'.

    A probe can fail where the page works, so a later run of the page overrules it. That shows nothing of a block which
    the run does not try: unless `followed` names the probe, its failure stays beside the block. `remaining` names the
    probes that the site asks in each run, which no step overrules.
    """
    latest = history.latest(site, path, "live", digests)
    results = latest.results if latest else ()
    failed = {each.name: each for each in results if each.status is Status.FAILED and each.digest == digests[each.name]}
    found = _unless_unreadable_record(found, history)  # The probes' record may have proved unreadable just now.
    if not latest or not failed:
        return found
    if (found.state, found.target) == ("failing", "live"):
        return replace(found, results=found.results | {name: failed[name] for name in failed if name in remaining})
    ran = found.date if found.target == "live" and (found.checked or found.state != "never") else None
    newer = [name for name in failed if not ran or latest.dates[name] >= ran or name in remaining]
    if not ran:
        found = PageStatus(
            "never", checked=len(failed), total=max(found.total, len(failed)), target="live", probed=True
        )
    shown = {name: each for name, each in failed.items() if name in newer or name not in followed}
    found = replace(found, results=found.results | shown)
    if not newer:
        return found
    date, since = latest.dates[newer[0]], history.failing_since(site, path, "live", newer)
    since = since if since and (not ran or since >= ran or set(newer) <= set(remaining)) else date
    return replace(found, state="failing", date=date, since=since, failing=failed[newer[0]])


def _status_on(
    target: Target,
    history: History,
    site: str,
    path: str,
    digests: Mapping[str, str],
    now: datetime,
    stale_after: timedelta,
) -> PageStatus:
    """Return the page's status on one target: the live site or its rehearsal."""
    # A page that cannot be read has no items, and one failed result without a digest.
    digests, total = digests or {f"{path}::{site}": ""}, len(digests)
    last = None if total else history.latest(site, path, target)
    # Once it is mended to a page without steps, no run mentions it again.
    if last and (last.results[-1].name not in digests or now - last.date > stale_after):
        return PageStatus("never")
    latest = history.latest(site, path, target, digests)
    if not latest:
        other = history.latest(site, path, target)
        if total and other and any(each.kind != "probe" and each.status in SEEN for each in other.results):
            return PageStatus("changed", other.date, total=total, target=target)
        return PageStatus("never", total=total)
    results = {each.name: each for each in latest.results if each.digest == digests[each.name]}
    dates = dict(latest.dates)
    for name, (failure, date) in _failures_in_place_of(history.latest(site, path, target), digests).items():
        if date >= dates.get(name, date):
            results = {key: each for key, each in results.items() if "earlier" not in each.details} | {name: failure}
            dates[name] = date
    statuses = [each.status for each in results.values()]
    checked = sum(status in SEEN for status in statuses)
    probed = all(each.kind == "probe" for each in latest.results)
    shown = _unblocked(results, dates, digests)
    found = PageStatus("never", latest.date, None, checked, total, shown, None, target, probed)
    if failing := next((each for each in results.values() if each.status is Status.FAILED), None):
        since = history.failing_since(site, path, target, digests)
        date = dates[failing.name]
        return replace(found, state="failing", date=date, since=since or date, failing=failing)
    if not any(each.status in SEEN for each in latest.results):
        return found
    if len(results) < len(latest.results) or (len(results) < total and not latest.is_partial):
        return replace(found, state="changed")
    if len(results) < total or Status.PASSED not in statuses or {Status.ERROR, Status.BLOCKED} & set(statuses):
        return found
    # The budget has put off a step that no run has reached yet.
    if any(each.reason == "budget" for each in results.values()):
        return found
    # A date well ahead comes from a wrong clock, and would stay fresh for as long as it is ahead.
    if not -timedelta(days=1) <= now - latest.date <= stale_after:
        return replace(found, state="stale")
    if target == "rehearsal":
        return replace(found, state="rehearsed")
    return found if probed else replace(found, state="verified")


def _unblocked(results: Mapping[str, Result], dates: Mapping[str, datetime], order: Iterable[str]) -> dict[str, Result]:
    """Return the results, with a blocked step made unchecked if a later run fixed its blocker or got past it."""
    found, names = dict(results), [name for name in order if name in results]
    for place, name in enumerate(names):
        if results[name].status is Status.BLOCKED:
            before, after = names[:place], names[place + 1 :]
            is_held = any(results[each].status.is_bad for each in before)
            is_cleared = not is_held and any(dates[each] > dates[name] for each in before)
            if is_cleared or any(dates[each] > dates[name] and results[each].status is Status.PASSED for each in after):
                message = "The latest run covered only a part of the page, and left this out."
                found[name] = replace(results[name], status=Status.UNCHECKED, message=message)
    return found


def _failures_in_place_of(latest: Latest | None, digests: Mapping[str, str]) -> dict[str, tuple[Result, datetime]]:
    """Return the failures that a step, selected alone, reported for an earlier step, by that earlier step's name."""
    found = {}
    for result in latest.results if latest else ():
        earlier = result.details.get("earlier")
        if latest and earlier and result.status is Status.FAILED and digests.get(earlier["name"]) == earlier["digest"]:
            own = replace(
                result, id=result.id.removesuffix(result.name) + earlier["name"], digest=earlier["digest"], details={}
            )
            found[own.name] = (own, latest.dates[result.name])
    return found
