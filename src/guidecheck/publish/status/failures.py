"""Renders a site's failures and errors, grouped by cause, each with a link to its step."""

from typing import NamedTuple

from guidecheck.publish.markup import prose
from guidecheck.publish.status.onset import Onset, Onsets, last_try
from guidecheck.publish.status.sites import SiteStatus
from guidecheck.publish.status_markup import Key, UrlOf, link, text
from guidecheck.publish.words import Word, result_word
from guidecheck.results import Result, Status
from guidecheck.results.causes import causes
from guidecheck.results.diagnosis import diagnose

_PLACES = 20


class Fault(NamedTuple):
    """Holds one cause of failures, or several that show in just the same steps."""

    word: Word
    #: Each with its cure.
    causes: list[tuple[str, str]]
    #: For each way in which it began, the results that show it, with their lines.
    places: dict[Onset, list[tuple[Result, int]]]


def faults_of(site: SiteStatus, onsets: Onsets) -> list[Fault]:
    """Return the site's failures, those of the live site and of most pages first, and then its errors."""
    begun = [(each, onsets.of(each)) for each in site.results if each.status is Status.FAILED]
    begun += [(each.result, last_try(each.date)) for each in site.errors]
    # The lines of each cause, by the place in `begun` of their result; and how the results that have no other tell it.
    lines: dict[tuple[Word, str, str], dict[int, list[int]]] = {}
    told: dict[tuple[Word, str, str], set[tuple[str, str]]] = {}
    for number, (result, _) in enumerate(begun):
        diagnosis, shared = diagnose(result), causes([result])
        own = [(each.what, each.cure, line) for each in shared for _, line in each.places]
        for cause, cure, line in own or [(diagnosis.cause, diagnosis.cure, result.line)]:
            lines.setdefault(key := (result_word(result), cause, cure), {}).setdefault(number, []).append(line)
            told.setdefault(key, set()).update([(diagnosis.cause, diagnosis.cure)] * (len(shared) < 2))
    alike: dict[tuple[int, ...], list[tuple[Word, str, str]]] = {}
    for key in lines:
        alike.setdefault(tuple(lines[key]), []).append(key)

    def rank(numbers: tuple[int, ...]) -> tuple[bool, bool, int]:
        results = [begun[number][0] for number in numbers]
        return results[0].target != "live", results[0].status is Status.ERROR, -len({each.path for each in results})

    faults = []
    for numbers in sorted(alike, key=rank):
        keys = alike[numbers]
        # The banners' own sentences are used where they all agree.
        words = [min(told[key]) if len(told[key]) == 1 else key[1:] for key in keys]
        faults.append(fault := Fault(keys[0][0], words, {}))
        for number in numbers:
            result, onset = begun[number]
            shown = sorted({line for key in keys for line in lines[key][number]})
            fault.places.setdefault(onset, []).extend((result, line) for line in shown[: 1 if keys[1:] else None])
    return faults


def url_of_result(site: SiteStatus, result: Result, url_of: UrlOf) -> str:
    """Return the address of a result's mark. A task whose file is not published has its row on the status page."""
    url = url_of(result.path)
    return url + site.fragment_of(result) if url or result.path not in site.pages else ""


def failure_cards(site: SiteStatus, onsets: Onsets, url_of: UrlOf, key: Key) -> str:
    cards = []
    for fault in faults_of(site, onsets):
        lines = [f"<p>{key.mark(fault.word)}</p>"]
        for cause, cure in fault.causes:
            lines.append(f"<p>{prose(cause, 400)}</p>")
            lines += [f"<p><b>Cure:</b> {prose(cure, 400)}</p>"] * bool(cure)
        for onset, places in fault.places.items():
            links = [link(f"{site.title_of(each.path)}:{n}", url_of_result(site, each, url_of)) for each, n in places]
            where = ", ".join(links[:_PLACES])
            if rest := links[_PLACES:]:
                where += f"<details><summary>{len(rest):,} more</summary>{', '.join(rest)}</details>"
            lines += [f'<div class="gc-where">{where}</div>', onset_html(onset)]
        cards.append(f'<div class="gc-card gc-tone-{fault.word.tone}">{"".join(lines)}</div>')
    return f'<div class="gc-cards">{"".join(cards)}</div>' if cards else ""


def onset_html(onset: Onset) -> str:
    if not onset.differences:
        return f'<div class="gc-onset"><p>{onset.when} {onset.scope}</p></div>'
    items = "".join(f"<li>{text(each)}</li>" for each in onset.differences)
    return f'<div class="gc-onset"><p>{onset.when} In between:</p><ul>{items}</ul><p>{onset.scope}</p></div>'
