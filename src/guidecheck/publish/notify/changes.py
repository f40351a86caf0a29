"""What is news after a night: what broke, what was mended, and what has gone unchecked."""

import re
from collections.abc import Callable, Collection, Mapping, Sequence
from datetime import datetime, timedelta

from guidecheck.publish.notify.messages import cut, dated, facts, is_unread, since_last_pass, troubles
from guidecheck.publish.notify.state import Notice, PageState, SiteState, Snapshots, State
from guidecheck.results import Result, Status
from guidecheck.results.page_order import is_put_off, is_too_large
from guidecheck.results.page_status import SEEN

#: Long enough for a weekend's outage, and well short of the week after which pages go stale.
LONGEST_SILENCE = timedelta(days=3)
_NIGHTS = LONGEST_SILENCE.days
_UNSURE = (Status.FAILED, Status.ERROR, Status.BLOCKED)
_GONE = "removed or renamed, and not seen to work"
#: A title, and the lines below it.
_News = tuple[str, list[str]]


def is_checked(results: Sequence[Result]) -> bool:
    """Whether the site itself answered. A page that cannot be read fails without it."""
    return any(each.status in SEEN and not is_unread(each) for each in results)


def site_news(where: str, state: SiteState, is_heard: bool, why: str, now: datetime) -> list[Notice]:
    """Brings `state` up to date. `why` says what stood in the way tonight."""
    if is_heard:
        was_silent, state.checked, state.is_silent = state.is_silent, now, False
        return [Notice(title=f"Checked again: {where}", body=f"On {now:%Y-%m-%d}.")] if was_silent else []
    if state.is_silent or now - state.checked < LONGEST_SILENCE:
        return []
    state.is_silent = True
    return [Notice(title=f"Not checked since {state.checked:%Y-%m-%d}: {where}", body=cut(why))]


def fault_news(state: State, began: str, ended: str, fault: str, now: datetime) -> list[Notice]:
    """Brings `state` up to date. `began` and `ended` are titles, and `fault` is empty if there is none tonight."""
    if bool(fault) == (began in state.faults):
        return []
    state.faults = [*state.faults, began] if fault else [each for each in state.faults if each != began]
    return [
        Notice(title=began, body=dated(now, [cut(fault)])) if fault else Notice(title=ended, body=f"On {now:%Y-%m-%d}.")
    ]


def page_news(
    where: str,
    state: SiteState,
    results: Sequence[Result],
    snapshots: Snapshots,
    snapshot: str,
    owner_of: Callable[[str], str | None],
    now: datetime,
    followed_in: Callable[[str], Collection[str]] = lambda path: (),
) -> list[Notice]:
    """Brings `state` up to date. `results` are a whole run's, and `snapshot` names tonight's, if one was taken.

    `followed_in` names a page's probes whose blocks were run tonight instead, and passed.
    """
    # A night on which the site did not answer is news of the site, not of each of its pages.
    is_heard = is_checked(results)
    pages: dict[str, dict[str, Result]] = {path: {} for path in state.pages if is_heard}
    for result in results:
        pages.setdefault(result.path, {})[result.name] = result
    notices = []
    for path, own in sorted(pages.items()):
        page, tonight = state.pages.setdefault(path, PageState()), list(own.values())
        is_clear = not any(map(_is_unsure, tonight))
        broke = [each for name, each in own.items() if each.status is Status.FAILED and name not in page.failing]
        # An error mends nothing, nor does a step's absence from a page in trouble.
        ended = [name for name in page.failing if (not _is_unsure(own[name]) if name in own else is_clear)]
        news = [_ending(ended, page, own, is_clear, followed_in(path))] if ended else []
        if broke:
            news = [("Broken", troubles(broke) + since_last_pass(page, tonight, snapshots, snapshot))]
        page.failing = [name for name in page.failing if name not in ended] + [each.name for each in broke]
        # A page that only waits for its turn is neither stuck nor freed.
        if is_heard and not any(is_put_off(each) and not is_too_large(each) for each in tonight):
            stuck, freed = _stuck(page, own), _freed(page, own)
            news = (news or freed) + stuck  # A verdict says by itself that the page is checked again.
        notices += [
            Notice(title=f"{title}: {path} on {where}", body=dated(now, lines), owner=owner_of(path))
            for title, lines in news
        ]
        if any(each.status is Status.FAILED for each in tonight):
            page.digests = {name: each.digest for name, each in own.items()}
        if is_clear and any(each.status is Status.PASSED for each in tonight):
            page.passed, page.snapshot, page.facts = now, snapshot, facts(tonight)
    return notices


def _is_unsure(result: Result) -> bool:
    return result.status in _UNSURE or is_put_off(result)


def _ending(
    ended: list[str], page: PageState, own: Mapping[str, Result], is_clear: bool, followed: Collection[str]
) -> _News:
    """Only what was seen to work is mended."""
    lines, mended = [], 0
    # Steps are numbered under their heading, so the one after a deleted step takes its name.
    shortened = {_heading(name) for name in page.digests if name not in own}
    for name in ended:
        if any(name == f"{each.path}::{each.site}" for each in own.values()):
            lines.append("The page can be read again.")
            mended += any(each.status is Status.PASSED for each in own.values())
        elif name in followed:
            lines.append(f"{name}: its block is now run, not probed, and passed")
            mended += 1
        elif name not in own:
            lines.append(f"{name}: {_GONE}")
        elif _heading(name) in shortened and page.digests.get(name) != own[name].digest:
            lines.append(f"{name}: a step under its heading was removed, so this may be another: {own[name].status}")
        else:
            lines.append(f"{name}: {own[name].status}")
            mended += own[name].status is Status.PASSED
    if not mended:
        return "No longer counted as failing", lines
    return "Mended" if is_clear and mended == len(ended) else "Partly mended", lines


def _heading(name: str) -> str:
    return re.sub(r"(-\d+)+(?=::|$)", "", name)


def _stuck(page: PageState, own: Mapping[str, Result]) -> list[_News]:
    """Counts tonight for each item that an error kept from a verdict, and gives news of those that reach the limit."""
    errors = [each for each in own.values() if each.status is Status.ERROR]
    errors += [each for each in own.values() if is_too_large(each)][:1]
    unsure = (Status.ERROR, Status.BLOCKED) if errors else ()
    page.unchecked = {
        name: page.unchecked.get(name, 0) + 1 for name, each in own.items() if each.status in unsure or each in errors
    }
    due = [name for name, nights in page.unchecked.items() if nights >= _NIGHTS and name not in page.stuck]
    # Tasks stand alone, but a page is one piece of news however far down the error moves.
    is_news = due and (not page.stuck or any(each.kind == "task" and each.name in due for each in errors))
    page.stuck += due
    causes = [each for each in errors if each.name in due] or errors
    return [(f"Not checked for {_NIGHTS} nights", troubles(causes))] if is_news else []


def _freed(page: PageState, own: Mapping[str, Result]) -> list[_News]:
    """Of what was announced as unchecked. A page's steps are freed only together."""
    is_held = any(own[name].kind != "task" for name in page.unchecked)
    freed = [name for name in page.stuck if name not in page.unchecked and not is_held]
    page.stuck = [name for name in page.stuck if name not in freed]
    lines = [f"{name}: {own[name].status if name in own else _GONE}" for name in freed]
    is_tried = any(own[name].status in (*SEEN, Status.BLOCKED) for name in freed if name in own)
    return [("Checked again" if is_tried else "No longer tried", lines)] if freed else []
