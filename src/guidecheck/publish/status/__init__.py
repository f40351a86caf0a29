"""Renders the status page, and each site's badge and JSON."""

from dataclasses import dataclass
from pathlib import PurePosixPath

from guidecheck.publish import badges
from guidecheck.publish.markup import asset
from guidecheck.publish.plots import limits, plot
from guidecheck.publish.status_markup import SIGNS, PageStatuses, UrlOf, day, link, mark, page_tone, table, tally, text
from guidecheck.results import Result, Status
from guidecheck.results.causes import all_causes
from guidecheck.results.history import History, Latest, RunSummary
from guidecheck.results.page_status import PageStatus
from guidecheck.results.result import node_verdicts
from guidecheck.sites import Project

_RUNS, _PLOTS, _PLACES = 30, 48, 20
_TONES = {Status.PASSED: "good", Status.FAILED: "bad", Status.ERROR: "unsure"}
_LEGEND = (
    "Oldest first: ✓ passed, ✗ something failed, ? could not tell, ○ nothing was checked. "
    "A dashed box is a rehearsal, which says nothing of the real site."
)


@dataclass(frozen=True)
class _SiteStatus:
    name: str
    title: str
    pages: dict[str, PageStatus]
    checks: list[Latest]

    @property
    def results(self) -> list[Result]:
        return [*(result for page in self.pages.values() for result in page.results.values()), *self.tasks]

    @property
    def tasks(self) -> list[Result]:
        return [result for latest in self.checks for result in latest.results]


def generate(history: History, project: Project, statuses: PageStatuses, url_of: UrlOf) -> dict[str, str]:
    """Return the text of status.md, which includes its own style, status/SITE.svg and status/SITE.json, by name.

    `url_of` gives the target of a Markdown link from status.md to the page at that path, or "" for no link.
    """
    checks = [path.relative_to(project.root).as_posix() for path in (*project.checks_files, *project.test_files)]
    sites = [
        _SiteStatus(
            name,
            project.site(name).title,
            {path: each for (own, path), each in sorted(statuses.items()) if own == name and path not in checks},
            [latest for path in checks if (latest := history.latest(name, path))],
        )
        for name in project.site_names
    ]
    parts = ["# Status", asset("status.css"), _overview(history, sites), *_failures(sites, url_of)]
    files = {}
    for site in sites:
        parts += [f"## {text(site.title)}", _run_strip(history.runs(_RUNS, site.name)), _pages(site, project, url_of)]
        parts += [*_checks(history, site), *_node_tables(site), *_figures(history, site)]
        failed = [result for result in site.tasks if result.status is Status.FAILED]
        files[f"status/{site.name}.svg"] = badges.badge(site.name, *badges.summary(site.pages, failed))
        files[f"status/{site.name}.json"] = badges.as_json(site.name, site.pages, failed)
    if history.skipped:
        parts.append("## Records that could not be read")
        parts.append(table(["File", "Why"], ([text(each.path.name), text(each.cause)] for each in history.skipped)))
    return {"status.md": "\n\n".join(filter(None, parts)) + "\n", **files}


def _overview(history: History, sites: list[_SiteStatus]) -> str:
    rows = []
    for site in sites:
        last = ""
        for run in history.runs(1, site.name):
            tone, words = ("unsure", "a later record is unread") if history.is_in_doubt(run.date) else _verdict(run)
            last = f"{mark('plain' if (tone, run.target) == ('good', 'rehearsal') else tone, words)}<br>{_when(run)}"
        rows.append([text(site.title), tally(each for each in site.pages.values() if each.total), last or "None"])
    return table(["Site", "Pages", "Last run"], rows)


def _verdict(run: RunSummary) -> tuple[str, str]:
    if run.counts[Status.FAILED]:
        return "bad", f"{run.counts[Status.FAILED]} failed"
    if run.counts[Status.ERROR] or run.counts[Status.BLOCKED]:
        return "unsure", "could not tell"
    if not run.counts[Status.PASSED]:
        return "plain", "none checked"
    return "good", f"{run.counts[Status.PASSED]} passed"


def _when(run: RunSummary) -> str:
    return f"{run.date:%Y-%m-%d %H:%M} UTC" + ", rehearsal" * (run.target == "rehearsal")


def _run_strip(runs: list[RunSummary]) -> str:
    if not runs:
        return "No run is recorded."
    boxes = []
    for run in runs:
        tone, words = _verdict(run)
        title_text = text(f"{_when(run)}: {words}")
        classes = f'class="gc-tone-{tone} gc-run-{run.target}"'
        boxes.append(f'<span {classes} role="img" title="{title_text}" aria-label="{title_text}">{SIGNS[tone]}</span>')
    span = f"Runs from {day(runs[0].date)} to {day(runs[-1].date)}."
    return f'<div class="gc-strip">{"".join(boxes)}</div>\n\n<small>{span} {_LEGEND}</small>'


def _pages(site: _SiteStatus, project: Project, url_of: UrlOf) -> str:
    rows = []
    for path, each in sorted(site.pages.items(), key=lambda page: (page[1].state != "failing", page[1].probed)):
        if each.total or each.failing:
            full = project.root / path
            name = full.relative_to(project.docs_dir).as_posix() if full.is_relative_to(project.docs_dir) else path
            when = f"since {day(each.since)}" if each.since else day(each.date)
            state = mark(page_tone(each), each.label)
            rows.append([link(name, url_of(path)), state, when, f"{each.tried} of {each.total}"])
    return table(["Page", "State", "Date", "Checked"], rows)


def _failures(sites: list[_SiteStatus], url_of: UrlOf) -> list[str]:
    rows = []
    for site in sites:
        for target in ("live", "rehearsal"):
            for cause in all_causes([each for each in site.results if each.target == target]):
                places = [
                    link(f"{PurePosixPath(path).name}:{line}", url_of(path) if path in site.pages else "")
                    for path, line in cause.places[:_PLACES]
                ]
                rest = len(cause.places) - len(places)
                what = text(cause.what) + (f"<br>{text(cause.cure)}" if cause.cure else "")
                where = ", ".join(places) + f" and {rest} more" * bool(rest)
                rows.append([what, text(site.title) + " (rehearsal)" * (target == "rehearsal"), where])
    return ["## Failures by cause", table(["Cause", "Site", "Where"], rows)] if rows else []


def _result_mark(status: Status, target: str) -> str:
    words, is_rehearsal = "could not tell" if status is Status.ERROR else str(status), target == "rehearsal"
    tone = "plain" if is_rehearsal and status is Status.PASSED else _TONES.get(status, "plain")
    return mark(tone, words + " (rehearsal)" * is_rehearsal)


def _checks(history: History, site: _SiteStatus) -> list[str]:
    rows = [
        [
            text(each.name.rpartition(f"{each.path}::")[2]),
            mark("unsure", "passed earlier")
            if each.status is Status.PASSED and history.is_in_doubt(latest.dates[each.name])
            else _result_mark(each.status, each.target),
            day(latest.dates[each.name]),
            text(each.message.partition("\n")[0]),
        ]
        for latest in site.checks
        for each in latest.results
    ]
    return ["### Checks", table(["Check", "Result", "Date", "Note"], rows)] if rows else []


def _node_tables(site: _SiteStatus) -> list[str]:
    parts = []
    for result in site.tasks:
        if nodes := node_verdicts(result):
            rows = [
                [text(name), _result_mark(Status(node["status"]), result.target), text(node.get("message", ""))]
                for name, node in nodes.items()
            ]
            parts += [f"### Nodes: {text(result.name)}", table(["Node", "Result", "Note"], rows)]
    return parts


def _figures(history: History, site: _SiteStatus) -> list[str]:
    # A task may have a metric for every node, so those that failed, and those with a reference, come first.
    metrics = [(result, name) for result in site.results for name in result.metrics]
    metrics.sort(key=lambda pair: (pair[0].status is not Status.FAILED, pair[1] not in pair[0].bounds))
    figures = []
    for result, name in metrics[:_PLOTS]:
        bounds = result.bounds.get(name, {})
        head = text(f"{name}: {result.metrics[name]:.6g}")
        source = f"{PurePosixPath(result.path).name}, {result.name}" + " (rehearsal)" * (result.target == "rehearsal")
        drawing = plot(name, history.series(result.id, name, result.target), bounds)
        figures.append(f"<div><p><b>{head}</b> ({text(limits(bounds))})<br>{text(source)}</p>{drawing}</div>")
    rest = f"{len(metrics) - _PLOTS} more are not drawn: see `guidecheck history`." if len(metrics) > _PLOTS else ""
    return ["### Figures", f'<div class="gc-plots">{"".join(figures)}</div>', rest] if figures else []
