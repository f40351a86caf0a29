"""What is news after a night: what broke, what was mended, and which site has gone unchecked."""

from collections.abc import Callable, Sequence
from datetime import datetime, timedelta
from itertools import groupby

from guidecheck.publish.notify_state import Notice, PageState, SiteState, Snapshots
from guidecheck.results import Result, Status
from guidecheck.sites.snapshot_changes import changes

#: Long enough for a weekend's outage, and well short of the week after which pages go stale.
LONGEST_SILENCE = timedelta(days=3)
_FACTS = ("torch", "build", "driver", "devices")
_MOST_LINES = 12
_UNSURE = (Status.FAILED, Status.ERROR, Status.BLOCKED)


def is_checked(results: Sequence[Result]) -> bool:
    """Whether the site itself answered. A page that cannot be read fails without it, and has no item's name."""
    seen = (Status.PASSED, Status.FAILED, Status.KNOWN)
    return any(each.status in seen and each.id != f"{each.path}::{each.site}" for each in results)


def site_news(where: str, state: SiteState, is_heard: bool, why: str, now: datetime) -> list[Notice]:
    """Brings `state` up to date. `why` says what stood in the way tonight."""
    if is_heard:
        was_silent, state.checked, state.is_silent = state.is_silent, now, False
        return [Notice(title=f"Checked again: {where}", body=f"On {now:%Y-%m-%d}.")] if was_silent else []
    if state.is_silent or now - state.checked < LONGEST_SILENCE:
        return []
    state.is_silent = True
    return [Notice(title=f"Not checked since {state.checked:%Y-%m-%d}: {where}", body=_cut(why))]


def page_news(
    where: str,
    state: SiteState,
    results: Sequence[Result],
    snapshots: Snapshots,
    snapshot: str,
    owner_of: Callable[[str], str | None],
    now: datetime,
) -> list[Notice]:
    """Brings `state` up to date. `results` are a whole run's, and `snapshot` names tonight's, if one was taken."""
    notices = []
    for path, group in groupby(sorted(results, key=lambda each: each.path), lambda each: each.path):
        page, own = state.pages.setdefault(path, PageState()), {each.name: each for each in group}
        is_clear = not any(each.status in _UNSURE for each in own.values())
        broke = [each for name, each in own.items() if each.status is Status.FAILED and name not in page.failing]
        # An error, or a blocked step, says nothing either way. Nor does the absence of one from a page in trouble.
        ended = [name for name in page.failing if (own[name].status not in _UNSURE if name in own else is_clear)]
        page.failing = [name for name in page.failing if name not in ended] + [each.name for each in broke]
        if broke:
            lines = [line for each in broke[:_MOST_LINES] for line in _failure(each)]
            lines += [f"and {len(broke) - _MOST_LINES} more"] * (len(broke) > _MOST_LINES)
            lines += _since_last_pass(page, list(own.values()), snapshots, snapshot)
            title = "Broken"
        else:
            lines = [f"{name}: {own[name].status if name in own else 'no longer there'}" for name in ended]
            is_seen = any(each.status is Status.PASSED for each in own.values()) and all(
                own[name].status is Status.PASSED for name in ended if name in own
            )
            title = "Partly mended" if not is_clear else "Mended" if is_seen else "No longer counted as failing"
        if lines:
            body = "\n".join([f"On {now:%Y-%m-%d}:", *lines])
            notices.append(Notice(title=f"{title}: {path} on {where}", body=body, owner=owner_of(path)))
        if is_clear and any(each.status is Status.PASSED for each in own.values()):
            page.passed, page.snapshot, page.facts = now, snapshot, _facts(list(own.values()))
    return notices


def _failure(result: Result) -> list[str]:
    return [f"{result.path}:{result.line}: {_cut(result.command or result.name)}", _cut(result.message)]


def _since_last_pass(page: PageState, results: list[Result], snapshots: Snapshots, snapshot: str) -> list[str]:
    if not page.passed:
        return ["It has not passed on any night so far."]
    found = [
        f"{name}: was {page.facts[name]}, is {value}"
        for name, value in _facts(results).items()
        if page.facts.get(name, value) != value
    ]
    old, new = snapshots.get(page.snapshot), snapshots.get(snapshot)
    if old and new:
        said = " ".join(f"{each.command} {each.message}" for each in results if each.status is Status.FAILED)
        # An upgrade changes hundreds of modules. Those of the packages that the failure names come first.
        found += map(
            str, sorted(changes(old, new), key=lambda each: (each.name.split("/")[0] not in said, each.what == "new"))
        )
    head = f"Since it last passed, on {page.passed:%Y-%m-%d}:"
    lines = found[:_MOST_LINES] + [f"and {len(found) - _MOST_LINES} more"] * (len(found) > _MOST_LINES)
    if not (old and new):
        lines.append("the site's modules and partitions could not be compared")
    return [head, *(f"  {line}" for line in lines or ["the site's modules and partitions are the same"])]


def _facts(results: list[Result]) -> dict[str, str]:
    """What the GPU items saw, on each node of a sweep too."""
    found = {}
    for result in results:
        nodes = result.details.get("nodes")
        for node, details in [("", result.details), *(nodes.items() if isinstance(nodes, dict) else ())]:
            for key in _FACTS:
                if isinstance(details, dict) and (value := details.get(key)):
                    text = ", ".join(sorted(set(map(str, value)))) if isinstance(value, list) else str(value)
                    found[f"{key} ({node or result.name})"] = text
    return found


def _cut(text: str) -> str:
    text = text.strip().encode(errors="replace").decode()
    return text if len(text) <= 800 else f"{text[:800]} ..."
