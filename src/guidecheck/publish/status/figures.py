"""Renders a site's figures against their bounds, their past, and the other nodes of their sweep."""

from collections.abc import Callable, Iterator
from functools import partial
from itertools import islice
from math import isfinite
from statistics import median, median_high, median_low

from guidecheck.errors import counted
from guidecheck.publish.plots import MAX_POINTS, limits, peers_plot, plot
from guidecheck.publish.status.sites import SiteStatus
from guidecheck.publish.status_markup import text
from guidecheck.results import Result, Status
from guidecheck.results.history import History, Point
from guidecheck.results.result import node_verdicts

_PLOTS = 48
#: How many of a sweep's failed nodes have their own past drawn.
_FAILED_NODES = 4
#: Returns a figure's caption and its drawing. Few may be drawn, so the work is put off.
_Drawer = Callable[[], tuple[str, str]]


def node_of_metrics(result: Result) -> dict[str, tuple[str, str]]:
    """Return the figure and the node that each metric is of. The node is "" unless a sweep measured it there."""
    found = {metric: (metric, "") for metric in result.metrics}
    nodes = node_verdicts(result)
    for figure in result.details.get("figures", ()) if nodes else ():
        found |= {f"{figure}.{node}": (figure, node) for node in nodes if f"{figure}.{node}" in found}
    return found


def figure_plots(history: History, site: SiteStatus) -> str:
    results = sorted(site.results, key=lambda each: (each.status is not Status.FAILED, not each.bounds))
    drawers = [(result, drawer) for result in results if result.metrics for drawer in _drawers(history, result)]
    figures = []
    for result, drawer in drawers[:_PLOTS]:
        caption, drawing = drawer()
        source = f"{site.title_of(result.path)}, {result.name}" + " (rehearsal)" * (result.target == "rehearsal")
        figures.append(f"<figure><figcaption>{caption}<br>{text(source)}</figcaption>{drawing}</figure>")
    rest = len(drawers) - len(figures)
    more = f"<p>{rest:,} more are not drawn: see <code>guidecheck history</code>.</p>" * bool(rest)
    return f'<div class="gc-plots" data-search-exclude>{"".join(figures)}</div>{more}' if figures else ""


def _drawers(history: History, result: Result) -> Iterator[_Drawer]:
    verdicts = node_verdicts(result)
    peers: dict[tuple[str, str], dict[str, float]] = {}
    for metric, (figure, node) in node_of_metrics(result).items():
        if not node:
            yield partial(_past, history, result, metric)
        elif isfinite(value := result.metrics[metric]):
            kind = [verdicts[node].get("hardware"), *dict.fromkeys(verdicts[node].get("devices") or ())]
            peers.setdefault((figure, ", ".join(map(str, filter(None, kind)))), {})[node] = value
    for (figure, hardware), values in peers.items():
        failed = [node for node in values if verdicts[node]["status"] == Status.FAILED]
        yield partial(_peers, result, figure, hardware, values, failed)
        yield partial(_past_of_peers, history, result, figure, list(values))
        middle = median(values.values())
        for node in sorted(failed, key=lambda node: -abs(values[node] - middle))[:_FAILED_NODES]:
            yield partial(_past, history, result, f"{figure}.{node}", f"{figure} on {node}")


def _past(history: History, result: Result, metric: str, node_title: str = "") -> tuple[str, str]:
    bounds, points = result.bounds.get(metric, {}), history.series(result.id, metric, result.target)
    if node_title:
        # The task's status in earlier runs is that of its worst node, which may have been another.
        points = [each._replace(status=Status.UNCHECKED) for each in points[:-1]] + points[-1:]
    title = node_title or metric
    caption = f"<b>{text(title)}: {result.metrics[metric]:.6g}</b> ({limits(bounds)}){_earlier(points)}"
    return caption, plot(title, points, bounds)


def _earlier(points: list[Point]) -> str:
    values = [each.value for each in points[-MAX_POINTS:-1] if isfinite(each.value)]
    return f". Median of {counted(len(values), 'earlier run')}: {median(values):.6g}" if values else ". No earlier run"


def _peers(result: Result, figure: str, hardware: str, values: dict[str, float], failed: list[str]) -> tuple[str, str]:
    lowest, highest = (pick(values, key=values.__getitem__) for pick in (min, max))
    # Of two in the middle, a sweep holds its nodes to the better one, and the record does not say which that is.
    middles = [pick(values.values()) for pick in (median_low, median_high)]
    words = (
        f"median {' to '.join(dict.fromkeys(f'{each:.6g}' for each in middles))}, "
        f"lowest {values[lowest]:.6g} on {lowest}, highest {values[highest]:.6g} on {highest}"
    )
    title = f"{figure} on {counted(len(values), 'node')}"
    caption = f"<b>{text(title)}</b>" + f" ({text(hardware)})" * bool(hardware) + f": {text(words)}"
    return caption, peers_plot(f"{title}: {words}; {len(failed)} failed", values, set(failed), middles)


def _past_of_peers(history: History, result: Result, figure: str, nodes: list[str]) -> tuple[str, str]:
    names, points, spreads = [f"{figure}.{node}" for node in nodes], list[Point](), list[tuple[float, float]]()
    for date, metrics in islice(history.measurements(result.id, result.target), MAX_POINTS):
        if values := [value for name in names if (value := metrics.get(name)) is not None and isfinite(value)]:
            points.insert(0, Point(date, median(values), Status.UNCHECKED))
            spreads.insert(0, (min(values), max(values)))
    title = f"{figure}, median of those nodes"
    caption = f"<b>{text(title)}</b>, shaded from lowest to highest{_earlier(points)}"
    return caption, plot(title, points, result.bounds.get(names[0], {}), spreads)
