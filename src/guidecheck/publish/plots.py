"""Plots a metric over time against its bounds, as inline SVG in the colour of the text around it."""

import math
from collections.abc import Mapping, Sequence

from guidecheck.publish.status_markup import day, text
from guidecheck.results import Status
from guidecheck.results.history import Point

_MAX_POINTS = 90
_LEFT, _RIGHT, _TOP, _BOTTOM = 58, 312, 10, 104


def limits(bounds: Mapping[str, float]) -> str:
    """Return the bounds in words."""
    words = [f"{word} {bounds[key]:.6g}" for key, word in (("min", "at least"), ("max", "at most")) if key in bounds]
    if "reference" in bounds:
        words.insert(0, f"reference {bounds['reference']:.6g} ± {bounds.get('tolerance', 0):.6g}")
    return ", ".join(words) or "no reference"


def plot(name: str, points: Sequence[Point], bounds: Mapping[str, float]) -> str:
    """Return the SVG. The reference is a dashed line in a band, `min` and `max` are dotted, a failure is a cross."""
    points = [point for point in points if math.isfinite(point.value)][-_MAX_POINTS:]
    if not points:
        return ""
    lines = {key: bounds[key] for key in ("reference", "min", "max") if math.isfinite(bounds.get(key, math.nan))}
    band = [lines["reference"] + sign * bounds.get("tolerance", 0) for sign in (1, -1) if "reference" in lines]
    values = [*(point.value for point in points), *lines.values(), *band]
    low, high = min(values), max(values)
    first, last = points[0], points[-1]

    def x(point: Point) -> float:
        share = (point.date - first.date) / (last.date - first.date) if last.date > first.date else 0.5
        return round(_LEFT + share * (_RIGHT - _LEFT), 1)

    def y(value: float) -> float:
        return round(_BOTTOM - ((value - low) / (high - low) if high > low else 0.5) * (_BOTTOM - _TOP), 1)

    parts = []
    if band:
        size = f'width="{_RIGHT - _LEFT}" height="{y(band[1]) - y(band[0]):.1f}"'
        parts.append(f'<rect x="{_LEFT}" y="{y(band[0])}" {size} fill="currentColor" opacity=".1"/>')
    for key, value in lines.items():
        dashes = "6 4" if key == "reference" else "2 3"
        parts.append(f'<path d="M{_LEFT} {y(value)}H{_RIGHT}" stroke="currentColor" stroke-dasharray="{dashes}"/>')
    polyline = " ".join(f"{x(point)},{y(point.value)}" for point in points)
    parts.append(f'<polyline points="{polyline}" fill="none" stroke="#3d8bfd" stroke-width="1.5"/>')
    parts.append(f'<circle cx="{x(last)}" cy="{y(last.value)}" r="2.5" fill="#3d8bfd"/>')
    if crosses := "".join(f"M{x(p)} {y(p.value)}m-4 -4l8 8m0 -8l-8 8" for p in points if p.status is Status.FAILED):
        parts.append(f'<path d="{crosses}" stroke="#f5222d" stroke-width="2"/>')
    labels = [(_LEFT - 6, y(value) + 4, "end", _short(value)) for value in sorted({low, high})]
    labels += [(_LEFT, 124, "start", day(first.date)), (_RIGHT, 124, "end", day(last.date))]
    parts += [
        f'<text x="{across}" y="{down:.1f}" text-anchor="{anchor}" font-size="11" fill="currentColor">{words}</text>'
        for across, down, anchor, words in labels
    ]
    label = text(f"{name}: {last.value:.6g} on {day(last.date)}, {limits(bounds)}")
    return f'<svg viewBox="0 0 320 130" role="img" aria-label="{label}">{"".join(parts)}</svg>'


def _short(value: float) -> str:
    """Return the number in few enough characters to fit the margin."""
    return f"{value:.0f}" if 1e3 <= abs(value) < 1e6 else f"{value:.4g}" if 0.01 <= abs(value) < 1e3 else f"{value:.2g}"
