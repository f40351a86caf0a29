"""Plots a metric over time or across nodes, as inline SVG in the colour of the text around it."""

import math
from collections.abc import Collection, Mapping, Sequence

from guidecheck.publish.status_markup import day, text
from guidecheck.results import Status
from guidecheck.results.history import Point

MAX_POINTS = 90
_MAX_DOTS = 120
_LEFT, _RIGHT, _TOP, _BOTTOM = 58, 312, 10, 104


def limits(bounds: Mapping[str, float]) -> str:
    """Return the bounds in words."""
    words = [f"{word} {bounds[key]:.6g}" for key, word in (("min", "at least"), ("max", "at most")) if key in bounds]
    if "reference" in bounds:
        words.insert(0, f"reference {bounds['reference']:.6g} ± {bounds.get('tolerance', 0):.6g}")
    return ", ".join(words) or "no reference"


def plot(
    name: str, points: Sequence[Point], bounds: Mapping[str, float], spreads: Sequence[tuple[float, float]] = ()
) -> str:
    """Return the SVG. The reference is a dashed line in a band, `min` and `max` are dotted, a failure is a cross.

    `spreads` are the lowest and the highest of the values that each point stands for.
    """
    points = [point for point in points if math.isfinite(point.value)][-MAX_POINTS:]
    if not points:
        return ""
    lines = {key: bounds[key] for key in ("reference", "min", "max") if math.isfinite(bounds.get(key, math.nan))}
    band = [lines["reference"] + sign * bounds.get("tolerance", 0) for sign in (1, -1) if "reference" in lines]
    values = [*(point.value for point in points), *lines.values(), *band, *(end for each in spreads for end in each)]
    low, high = min(values), max(values)
    first, last = points[0], points[-1]

    def x(point: Point) -> float:
        share = (point.date - first.date) / (last.date - first.date) if last.date > first.date else 0.5
        return round(_LEFT + share * (_RIGHT - _LEFT), 1)

    def y(value: float) -> float:
        return _height(value, low, high)

    parts = []
    if band:
        size = f'width="{_RIGHT - _LEFT}" height="{y(band[1]) - y(band[0]):.1f}"'
        parts.append(f'<rect x="{_LEFT}" y="{y(band[0])}" {size} fill="currentColor" opacity=".1"/>')
    for key, value in lines.items():
        dashes = "6 4" if key == "reference" else "2 3"
        parts.append(f'<path d="M{_LEFT} {y(value)}H{_RIGHT}" stroke="currentColor" stroke-dasharray="{dashes}"/>')
    if spreads:
        lows, highs = ([f"{x(p)},{y(each[end])}" for p, each in zip(points, spreads, strict=True)] for end in (0, 1))
        outline = " ".join([*lows, *reversed(highs)])
        parts.append(f'<polygon points="{outline}" fill="#3d8bfd" stroke="#3d8bfd" stroke-width="2" opacity=".25"/>')
    polyline = " ".join(f"{x(point)},{y(point.value)}" for point in points)
    parts.append(f'<polyline points="{polyline}" fill="none" stroke="#3d8bfd" stroke-width="1.5"/>')
    parts.append(f'<circle cx="{x(last)}" cy="{y(last.value)}" r="2.5" fill="#3d8bfd"/>')
    parts.append(_crosses([(x(p), y(p.value)) for p in points if p.status is Status.FAILED]))
    label = f"{name}: {last.value:.6g} on {day(last.date)}, {limits(bounds)}"
    return _framed(label, parts, low, high, (day(first.date), day(last.date)))


def peers_plot(label: str, values: Mapping[str, float], failed: Collection[str], medians: Sequence[float]) -> str:
    """Return the SVG of each node's value, the lowest first. A median is a dashed line, and a failed node a cross."""
    nodes = sorted(values, key=values.__getitem__)
    low, high = values[nodes[0]], values[nodes[-1]]
    places = {
        node: (round(_LEFT + (rank + 0.5) / len(nodes) * (_RIGHT - _LEFT)), round(_height(values[node], low, high)))
        for rank, node in enumerate(nodes)
    }
    # Thousands of nodes fall on a few hundred spots, and each spot is drawn once.
    dots, crosses = (list({places[node]: None for node in nodes if (node in failed) is own}) for own in (False, True))
    lines = "".join(f"M{_LEFT} {_height(each, low, high)}H{_RIGHT}" for each in set(medians))
    spots, size = "".join(f"M{x} {y}h0" for x, y in dots), 6 if len(nodes) <= _MAX_DOTS else 3
    parts = [
        f'<path d="{lines}" stroke="currentColor" stroke-dasharray="6 4"/>',
        f'<path d="{spots}" stroke="#3d8bfd" stroke-width="{size}" stroke-linecap="round"/>',
        _crosses(crosses),
    ]
    return _framed(label, parts, low, high, ("lowest node", "highest node"))


def _height(value: float, low: float, high: float) -> float:
    return round(_BOTTOM - ((value - low) / (high - low) if high > low else 0.5) * (_BOTTOM - _TOP), 1)


def _crosses(places: Sequence[tuple[float, float]]) -> str:
    strokes = "".join(f"M{x} {y}m-4 -4l8 8m0 -8l-8 8" for x, y in places)
    return f'<path d="{strokes}" stroke="#f5222d" stroke-width="2"/>' if strokes else ""


def _framed(label: str, parts: list[str], low: float, high: float, ends: tuple[str, str]) -> str:
    """Return the drawing with its axes' words, as one image that a screen reader knows by `label`."""
    labels = [(_LEFT - 6, _height(value, low, high) + 4, "end", _short(value)) for value in sorted({low, high})]
    labels += [(_LEFT, 124, "start", ends[0]), (_RIGHT, 124, "end", ends[1])]
    words = [
        f'<text x="{across}" y="{down:.1f}" text-anchor="{anchor}" font-size="11" fill="currentColor">{words}</text>'
        for across, down, anchor, words in labels
    ]
    return f'<svg viewBox="0 0 320 130" role="img" aria-label="{text(label)}">{"".join(parts + words)}</svg>'


def _short(value: float) -> str:
    """Return the number in few enough characters to fit the margin."""
    return f"{value:.0f}" if 1e3 <= abs(value) < 1e6 else f"{value:.4g}" if 0.01 <= abs(value) < 1e3 else f"{value:.2g}"
