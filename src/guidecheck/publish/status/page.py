"""Lays out the status page, for the published guide and for the report alike."""

import html

from guidecheck.publish.markup import prose
from guidecheck.publish.status.failures import failure_cards, url_of_result
from guidecheck.publish.status.figures import figure_plots
from guidecheck.publish.status.grid import node_grid
from guidecheck.publish.status.onset import Onsets
from guidecheck.publish.status.sites import SiteStatus
from guidecheck.publish.status_markup import Heading, Key, Part, UrlOf, day, link, table, text
from guidecheck.publish.words import Word, page_word, status_word
from guidecheck.results import Status
from guidecheck.results.diagnosis import diagnose
from guidecheck.results.history import History, RunSummary

_RUNS = 30
_WORST_FIRST = (Status.FAILED, Status.ERROR, Status.KNOWN, Status.BLOCKED, Status.PASSED)


def status_page(history: History, sites: list[SiteStatus], url_of: UrlOf) -> list[Part]:
    """Return all that stands below the title."""
    key, onsets = Key(), Onsets(history)
    parts: list[Part] = [_overview(history, sites, key)]
    for site in sites:
        sweeps = "".join(node_grid(task, site.id_of(task.result), key) for task in site.tasks)
        sections = {
            "What needs attention": failure_cards(site, onsets, url_of, key),
            "Pages": _pages(site, url_of, key),
            "Checks": _checks(site, url_of, key),
            "Nodes": sweeps and f"<div>{sweeps}</div>",
            "Figures": figure_plots(history, site),
        }
        parts += [Heading(2, site.site.title), _followed(site), _run_strip(history.runs(_RUNS, site.name), key)]
        parts += [part for title, body in sections.items() if body for part in (Heading(3, title), body)]
    if history.skipped:
        parts.append(Heading(2, "Records that could not be read"))
        parts.append(table(["File", "Why"], ([text(each.path.name), prose(each.cause)] for each in history.skipped)))
    return parts + key.parts()


def _overview(history: History, sites: list[SiteStatus], key: Key) -> str:
    has_tasks, rows = any(site.tasks for site in sites), []
    for site in sites:
        last = "None"
        for run in history.runs(1, site.name):
            is_in_doubt = history.is_in_doubt(run.date)
            last = (
                f"{key.mark(_run_word(run, is_in_doubt))}<br>{_when(run)}"
                + ", and a later record is unread" * is_in_doubt
            )
        pages, tasks = key.tally(map(page_word, site.counted_pages.values())), key.tally(t.word for t in site.tasks)
        rows.append([text(site.site.title), pages, *[tasks] * has_tasks, last])
    return table(["Site", "Pages", *["Checks"] * has_tasks, "Last run"], rows)


def _run_word(run: RunSummary, is_old: bool = False) -> Word:
    """Return the word of the run's worst result."""
    return status_word(next((each for each in _WORST_FIRST if run.counts[each]), Status.UNCHECKED), run.target, is_old)


def _when(run: RunSummary) -> str:
    return f"{run.date:%Y-%m-%d %H:%M} UTC"


def followed_lines(site: SiteStatus) -> list[str]:
    """Return a plain sentence on the share of the guide that is followed, and one more if rehearsals add to it."""
    places = {"live": "on the cluster", "rehearsal": "in rehearsal only"}
    return [f"Followed {places[target]}: {coverage}." for target, coverage in site.coverage.items()]


def _followed(site: SiteStatus) -> str:
    return f'<p class="gc-followed">{"<br>".join(followed_lines(site))}</p>' if site.coverage else ""


def _run_strip(runs: list[RunSummary], key: Key) -> str:
    if not runs:
        return "<p>No run is recorded.</p>"
    boxes = []
    for run in runs:
        word = key.note(_run_word(run))
        label, classes = f"{_when(run)}: {word.text}", f"gc-tone-{word.tone} gc-run-{run.target}"
        boxes.append(f'<span class="{classes}" role="img" title="{label}" aria-label="{label}">{word.sign}</span>')
    span = f"The worst result of each run, from {day(runs[0].date)} to {day(runs[-1].date)}."
    dashes = " A dashed box is a rehearsal." * any(run.target == "rehearsal" for run in runs)
    return f'<div class="gc-strip" data-search-exclude>{"".join(boxes)}</div><p class="gc-note">{span}{dashes}</p>'


def _pages(site: SiteStatus, url_of: UrlOf, key: Key) -> str:
    rows = [
        [
            link(site.title_of(path), url_of_result(site, each.failing, url_of) if each.failing else url_of(path)),
            key.mark(page_word(each)),
            f"since {day(each.since)}" if each.since else day(each.date),
            str(each.count) if each.total else "",
        ]
        for path, each in site.counted_pages.items()
    ]
    return table(["Page", "State", "Date", "Count"], rows)


def _checks(site: SiteStatus, url_of: UrlOf, key: Key) -> str:
    rows = []
    for task in site.tasks:
        result = task.result
        name = link(task.name, url_of(result.path) and url_of_result(site, result, url_of))
        name = f'<span id="{html.escape(site.id_of(result))}">{name}</span>'
        rows.append([name, key.mark(task.word), day(task.date), prose(diagnose(result).cause, 400)])
    return table(["Check", "Result", "Date", "Note"], rows)
