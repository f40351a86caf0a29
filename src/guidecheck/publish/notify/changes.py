"""Decides what to report after a nightly run: what broke, what was fixed, and what has gone unchecked."""

import re
from collections.abc import Callable, Collection, Mapping, Sequence
from datetime import datetime, timedelta

from guidecheck.publish.notify.messages import dated, failure_lines, gpu_facts, is_unreadable, shorten, since_pass
from guidecheck.publish.notify.state import Notice, NotifyState, PageState, SiteState, Snapshots
from guidecheck.results import Result, Status
from guidecheck.results.page_order import is_put_off, is_too_large
from guidecheck.results.page_status import SEEN

#: Long enough for a weekend's outage, and well short of the week after which pages go stale.
LONGEST_SILENCE = timedelta(days=3)
_MAX_UNCHECKED_RUNS = LONGEST_SILENCE.days
_UNSURE = (Status.FAILED, Status.ERROR, Status.BLOCKED)
_GONE = "removed or renamed, and not seen to work"
#: A title, and the lines below it.
_Change = tuple[str, list[str]]


def is_checked(results: Sequence[Result]) -> bool:
    """Return whether the site itself answered. A page that cannot be read fails without reaching it."""
    return any(each.status in SEEN and not is_unreadable(each) for each in results)


def site_notices(where: str, state: SiteState, has_answered: bool, why: str, now: datetime) -> list[Notice]:
    """Update `state`, and return a notice if the site has long been unreachable, for the reason `why`, or is back."""
    if has_answered:
        was_silent, state.checked, state.is_silent = state.is_silent, now, False
        return [Notice(title=f"Checked again: {where}", body=f"On {now:%Y-%m-%d}.")] if was_silent else []
    if state.is_silent or now - state.checked < LONGEST_SILENCE:
        return []
    state.is_silent = True
    return [Notice(title=f"Not checked since {state.checked:%Y-%m-%d}: {where}", body=shorten(why))]


def fault_notices(state: NotifyState, began: str, ended: str, fault: str, now: datetime) -> list[Notice]:
    """Update `state`, and return a notice titled `began` if `fault` is new, or `ended` if it is now empty."""
    if bool(fault) == (began in state.faults):
        return []
    state.faults = [*state.faults, began] if fault else [each for each in state.faults if each != began]
    body = dated(now, [shorten(fault)]) if fault else f"On {now:%Y-%m-%d}."
    return [Notice(title=began if fault else ended, body=body)]


def page_notices(
    where: str,
    state: SiteState,
    results: Sequence[Result],
    snapshots: Snapshots,
    snapshot: str,
    owner_of: Callable[[str], str | None],
    now: datetime,
    followed_in: Callable[[str], Collection[str]] = lambda path: (),
) -> list[Notice]:
    """Update `state` from a whole run's results, and return a notice for each page whose state has changed.

    `snapshot` names this run's snapshot, if one was taken. `followed_in` names a page's probes whose blocks were run
    instead this time, and passed.
    """
    # If the site did not answer, that is reported once for the site, not for each of its pages.
    has_answered = is_checked(results)
    pages: dict[str, dict[str, Result]] = {path: {} for path in state.pages if has_answered}
    for result in results:
        pages.setdefault(result.path, {})[result.name] = result
    notices = []
    for path, own in sorted(pages.items()):
        page, current = state.pages.setdefault(path, PageState()), list(own.values())
        is_clear = not any(map(_is_unsure, current))
        broke = [each for name, each in own.items() if each.status is Status.FAILED and name not in page.failing]
        # An error ends no failure, nor does a step's absence from a page that still has failures or errors.
        ended = [name for name in page.failing if (not _is_unsure(own[name]) if name in own else is_clear)]
        changes = [_ended_failures(ended, page, own, is_clear, followed_in(path))] if ended else []
        if broke:
            changes = [("Broken", failure_lines(broke) + since_pass(page, current, snapshots, snapshot))]
        page.failing = [name for name in page.failing if name not in ended] + [each.name for each in broke]
        # A page that the budget has only postponed is neither stuck nor recovered.
        if has_answered and not any(is_put_off(each) and not is_too_large(each) for each in current):
            stuck, recovered = _newly_stuck(page, own), _recovered(page, own)
            changes = (changes or recovered) + stuck  # A verdict says by itself that the page is checked again.
        notices += [
            Notice(title=f"{title}: {path} on {where}", body=dated(now, lines), owner=owner_of(path))
            for title, lines in changes
        ]
        if any(each.status is Status.FAILED for each in current):
            page.digests = {name: each.digest for name, each in own.items()}
        if is_clear and any(each.status is Status.PASSED for each in current):
            page.passed, page.snapshot, page.facts = now, snapshot, gpu_facts(current)
    return notices


def _is_unsure(result: Result) -> bool:
    return result.status in _UNSURE or is_put_off(result)


def _ended_failures(
    ended: list[str], page: PageState, own: Mapping[str, Result], is_clear: bool, followed: Collection[str]
) -> _Change:
    """Describe the failures that have ended. Only an item that was seen to pass counts as fixed."""
    lines, fixed = [], 0
    # Steps are numbered under their heading, so the one after a deleted step takes its name.
    shortened = {_heading(name) for name in page.digests if name not in own}
    for name in ended:
        if any(name == f"{each.path}::{each.site}" for each in own.values()):
            lines.append("The page can be read again.")
            fixed += any(each.status is Status.PASSED for each in own.values())
        elif name in followed and name not in own:
            lines.append(f"{name}: its block is now run, not probed, and passed")
            fixed += 1
        elif name not in own:
            lines.append(f"{name}: {_GONE}")
        elif _heading(name) in shortened and page.digests.get(name) != own[name].digest:
            lines.append(f"{name}: a step under its heading was removed, so this may be another: {own[name].status}")
        else:
            lines.append(f"{name}: {own[name].status}")
            fixed += own[name].status is Status.PASSED
    if not fixed:
        return "No longer counted as failing", lines
    return "Mended" if is_clear and fixed == len(ended) else "Partly mended", lines


def _heading(name: str) -> str:
    return re.sub(r"(-\d+)+(?=::|$)", "", name)


def _newly_stuck(page: PageState, own: Mapping[str, Result]) -> list[_Change]:
    """Count this run for each item that an error left unchecked, and report those that reach the limit."""
    errors = [each for each in own.values() if each.status is Status.ERROR]
    errors += [each for each in own.values() if is_too_large(each)][:1]
    unsure = (Status.ERROR, Status.BLOCKED) if errors else ()
    page.unchecked = {
        name: page.unchecked.get(name, 0) + 1 for name, each in own.items() if each.status in unsure or each in errors
    }
    due = [name for name, runs in page.unchecked.items() if runs >= _MAX_UNCHECKED_RUNS and name not in page.stuck]
    # Each task is reported by itself, but a page only once, however far down it the error moves.
    should_report = due and (not page.stuck or any(each.kind == "task" and each.name in due for each in errors))
    page.stuck += due
    causes = [each for each in errors if each.name in due] or errors
    return [(f"Not checked for {_MAX_UNCHECKED_RUNS} nights", failure_lines(causes))] if should_report else []


def _recovered(page: PageState, own: Mapping[str, Result]) -> list[_Change]:
    """Report the items, once announced as unchecked, that no longer are. A page's steps recover only together."""
    is_held = any(own[name].kind != "task" for name in page.unchecked)
    recovered = [name for name in page.stuck if name not in page.unchecked and not is_held]
    page.stuck = [name for name in page.stuck if name not in recovered]
    lines = [f"{name}: {own[name].status if name in own else _GONE}" for name in recovered]
    is_tried = any(own[name].status in (*SEEN, Status.BLOCKED) for name in recovered if name in own)
    return [("Checked again" if is_tried else "No longer tried", lines)] if recovered else []
