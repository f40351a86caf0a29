"""Decide which pages run first when a run's budget does not cover them all."""

from collections.abc import Mapping
from datetime import UTC, datetime
from typing import TYPE_CHECKING, Any

from guidecheck.results.result import Result, Status, Target

if TYPE_CHECKING:
    from guidecheck.results.history import History
    from guidecheck.results.page_records import PageRecord

_NEVER = datetime.min.replace(tzinfo=UTC)


def page_priority(
    history: "History", site: str, path: str, target: Target, digests: Mapping[str, str]
) -> tuple[bool, datetime]:
    """Return a key that sorts pages which changed, failed or are in doubt first, and then those checked longest ago.

    `digests` are those of the page's items today, by name.
    """
    last = next((run for run in history.page_records(site, path, target) if _was_followed(run, digests)), None)
    has_changed = last is not None and {name: digest for name, _, digest in last.items} != digests
    is_in_doubt = last is not None and history.is_in_doubt(last.date)
    is_urgent = has_changed or is_in_doubt or history.failing_since(site, path, target, digests) is not None
    return not is_urgent, last.date if last else _NEVER


def last_shortfall(
    history: "History", site: str, path: str, target: Target, digests: Mapping[str, str]
) -> dict[str, Any]:
    """Return the budget note of the last run that postponed the page, or {} if it has been followed since."""
    for run in history.page_records(site, path, target):
        if _was_followed(run, digests):
            break
        if "w" in run.letters:
            return next(filter(None, map(shortfall, history.results_of(run, site, path))), {})
    return {}


def shortfall(result: Result) -> dict[str, Any]:
    """Return the note on a result that did not fit: the seconds that its page `needs`, and the `total` budget."""
    note = result.details.get("budget")
    is_note = isinstance(note, dict) and all(isinstance(note.get(key), int | float) for key in ("needs", "total"))
    return dict(note or {}) if is_note else {}


def is_put_off(result: Result) -> bool:
    """Return whether the item was left out for want of budget."""
    return result.status is Status.UNCHECKED and result.reason == "budget"


def is_too_large(result: Result) -> bool:
    """Return whether the result's page needs more than the whole budget."""
    return bool(note := shortfall(result)) and note["needs"] > note["total"]


def _was_followed(run: "PageRecord", digests: Mapping[str, str]) -> bool:
    """Return whether a run followed the whole page as far as it works. One that ended in an error did not."""
    is_whole = run.whole is not False or {name for name, _, _ in run.items} >= digests.keys()
    return is_whole and "w" not in run.letters and ("f" in run.letters or not ("e" in run.letters or run.is_silent))
