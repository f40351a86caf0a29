"""Build a block's Annotation from the key=value settings that are given for it."""

from collections.abc import Container, Iterator, Sequence
from pathlib import Path
from typing import Any

from guidecheck.errors import InputError, suggest
from guidecheck.pages.markup.comments import AnnotationSetting
from guidecheck.pages.model import Annotation, Metric
from guidecheck.pages.values import READERS

_REPEATING = ("expect", "expect-re", "reject")
_BOUNDS = ("reference", "tolerance", "min", "max")
_OF_COMMANDS = (*_REPEATING, "instead", "output", "exit", "strict", "input", "walltime", "wait", "gpu", "metric")
# A key, the keys that it rules out, and why.
_CLASHES = (
    ("file", _OF_COMMANDS, "writing a file runs no command"),
    ("copy", (*_OF_COMMANDS, "file", "hidden"), "copying a file is the whole step"),
    ("hidden", ("file", "instead", "output"), "a hidden step has no block"),
    ("skip", ("instead", "known", "always"), "a skipped block never runs"),
    ("reference", ("min", "max"), "they are two ways to bound a metric"),
)
_NEEDS = (*((bound, "metric") for bound in _BOUNDS), ("reference", "tolerance"), ("tolerance", "reference"))


def build_annotation(settings: Sequence[AnnotationSetting], path: Path, faults: list[InputError]) -> Annotation:
    """Return the annotation that the valid settings make up. Add an error to `faults` for each invalid one."""
    if not settings:
        return Annotation()
    values: dict[str, Any] = {}
    lines: dict[str, tuple[Path, int]] = {}
    page = path
    for key, text, line, sidecar in settings:
        path = sidecar or page
        if key not in READERS:
            faults.append(InputError(path, line, f"unknown annotation key '{key}'", suggest(key, READERS)))
        elif key in lines and key not in (*_REPEATING, "nolint"):
            faults.append(InputError(path, line, f"'{key}' is given twice for this block", "Keep one."))
        elif text is None and key != "always":
            faults.append(InputError(path, line, f"'{key}' has no value", f'Write {key}="...".'))
        else:
            lines[key] = (path, line)
            try:
                value = READERS[key]("true" if text is None else text)
            except ValueError as error:
                faults.append(InputError(path, line, f"bad value for '{key}': {error}"))
            else:
                if key == "nolint" and isinstance(value, tuple):
                    value = (*values.get(key, ()), *value)
                values[key] = (*values.get(key, ()), value) if key in _REPEATING else value
    faults.extend(InputError(*lines[key], cause, cure) for key, cause, cure in _conflicts(values, lines))
    bounds = {bound: values.pop(bound, None) for bound in _BOUNDS}
    if "metric" in values:
        values["metric"] = _metric(values["metric"], bounds)
    values["ignore_output"] = values.pop("output", None) == "ignore"
    values["expect_re"] = values.pop("expect-re", ())
    return Annotation(line=settings[0].line, sidecar=settings[0].sidecar, **values)


def merge_settings(own: Sequence[AnnotationSetting], sidecar: Sequence[AnnotationSetting]) -> list[AnnotationSetting]:
    """Return the page's own settings, and those of the sidecar that neither repeat nor clash with one."""
    overridden = {setting.key for setting in own}
    keys = set(overridden)
    for key, others, _ in _CLASHES:
        overridden |= set(others) if key in keys else {key} if keys.intersection(others) else set()
    if "metric" in overridden:
        overridden.update(_BOUNDS)
    return [*own, *(setting for setting in sidecar if setting.key not in overridden or setting.key == "nolint")]


def _conflicts(values: dict[str, Any], given: Container[str]) -> Iterator[tuple[str, str, str]]:
    for key, others, why in _CLASHES:
        for other in others:
            if key in given and other in given:
                yield other, f"'{other}' cannot go with '{key}': {why}", "Remove one of them."
    for key, other in _NEEDS:
        if key in given and other not in given:
            yield key, f"'{key}' means nothing without '{other}'", f"Add {other}=, or remove it."
    if "min" in values and "max" in values and values["min"] > values["max"]:
        yield "min", "'min' is above 'max'", "Swap them."
    for rejected in values.get("reject", ()):
        if any(rejected in expected for expected in values.get("expect", ())):
            yield "reject", f"'{rejected}' is both expected and rejected", "Remove one of them."


def _metric(name_and_pattern: tuple[str, str], bounds: dict[str, Any]) -> Metric:
    tolerance, is_percentage = bounds["tolerance"] or (None, False)
    if tolerance and is_percentage:
        tolerance = abs(bounds["reference"] or 0) * tolerance / 100
    return Metric(*name_and_pattern, bounds["reference"], tolerance, bounds["min"], bounds["max"])
