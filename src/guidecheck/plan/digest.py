"""Computes every digest that a record stores.

A stored result counts only while its digest matches, so the text that is hashed may never change. It is therefore
spelt out here, and does not follow the names of classes or fields. A later key goes in only when it is set.
"""

import hashlib
from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING

from guidecheck.pages import Annotation, Block, Metric, Page

if TYPE_CHECKING:
    from guidecheck.sites.checks import Figure, Task

_LENGTH = 16
_NO_ANNOTATION = Annotation()


class StepDigests:
    """Gives each step of a page a digest of that step and of all the steps before it."""

    def __init__(self, page: Page, after: str = "") -> None:
        """Start from the page's own values and `after`, the last digest of the pages that are followed first."""
        self._hash = hashlib.sha256((_page_text(page) + after).encode())

    def add(self, block: Block, copied: bytes, replacements: Mapping[str, str], guessed: str = "") -> str:
        """Return the next step's digest. `copied` is its `copy=` file's content, and `guessed` what inference adds.

        The site's replacements count as written, since their variables differ from one person to the next.
        """
        used = sorted(entry for entry in replacements.items() if entry[0] in block.text)
        text = block.trimmed + block.text
        self._hash.update(repr((block.label, block.title, text, _given(block.annotation), copied, used)).encode())
        self._hash.update(guessed.encode())
        return self._hash.hexdigest()[:_LENGTH]


class ProbeDigests:
    """Gives each probe of a page a digest of that probe and of all the probes before it."""

    def __init__(self, page: Page) -> None:
        self._hash = hashlib.sha256(hashlib.sha256(_page_text(page).encode()).hexdigest().encode())

    def add(self, stem: str, block: Block, is_aside: bool = False) -> str:
        """Return the next probe's digest. `stem` is its name without a number. One that `is_aside` moves no other."""
        text, chain = block.trimmed + block.text, self._hash.copy() if is_aside else self._hash
        chain.update(repr((stem, text, block.annotation.hidden, block.annotation.instead)).encode())
        return chain.hexdigest()[:_LENGTH]


def task_digest(task: "Task", bound: Mapping[str, object]) -> str:
    """Return the digest of a task in a checks file. `bound` holds the variables of the loops around it."""
    given = task.keywords
    keywords = {
        "name": given.name,
        "vars": given.vars,
        "when": given.when,
        "loop": given.loop,
        "register_as": given.register_as,
        "failed_when": given.failed_when,
        "until": given.until,
        "retries": given.retries,
        "delay": given.delay,
        "ignore_errors": given.ignore_errors,
        "tags": given.tags,
        "environment": given.environment,
        "timeout": given.timeout,
    }
    text = _call("Keywords", keywords, [f"metric={_figure_text(given.metric) if given.metric else None}"])
    whole = f"({task.action!r}, {task.arguments!r}, {text}, {task.play.vars!r})"
    # These came later, and count only where they are given, so that older tasks keep their digests.
    later = {
        "loop_control": given.loop_control.model_dump(exclude_defaults=True),
        "changed_when": given.changed_when,
        "check_mode": given.check_mode,
        "no_log": given.no_log,
        "delegate_to": given.delegate_to,
        "delegate_facts": given.delegate_facts,
        "run_once": given.run_once,
        "become": given.become,
        "late": task.late,
        "lookup": task.lookup,
        "guards": task.guards,
        "parameters": task.parameters,
        "hosts": task.play.hosts,
        "bound": bound,
        "metrics": [_figure_text(each) for each in given.metrics],
    }
    whole += "".join(f", {key}={value!r}" for key, value in later.items() if value)
    return hashlib.sha256(whole.encode()).hexdigest()[:_LENGTH]


def _page_text(page: Page) -> str:
    return repr((dict(page.replace), dict(page.vars)))


def _given(note: Annotation) -> list[tuple[str, str]]:
    """Return the keys that change what runs and that differ from their defaults, with their values as text."""
    if note == _NO_ANNOTATION:
        return []
    defaults = _annotation_texts(_NO_ANNOTATION)
    return sorted(entry for entry in _annotation_texts(note).items() if entry[1] != defaults[entry[0]])


def _annotation_texts(note: Annotation) -> dict[str, str]:
    values = {
        "id": note.id,
        "skip": note.skip,
        "file": note.file,
        "instead": note.instead,
        "hidden": note.hidden,
        "copy": note.copy,
        "input": note.input,
        "needs": note.needs,
        "gpu": note.gpu,
        "known": note.known,
        "expect": note.expect,
        "expect_re": note.expect_re,
        "reject": note.reject,
        "ignore_output": note.ignore_output,
        "exit": note.exit,
        "strict": note.strict,
        "wait": note.wait,
        "always": note.always,
        "timeout": note.timeout,
        "walltime": note.walltime,
        "retries": note.retries,
    }
    texts = {key: repr(value) for key, value in values.items()}
    return texts | {"metric": _metric_text(note.metric) if note.metric else ""}


def _metric_text(metric: Metric) -> str:
    return _call("Metric", {"name": metric.name, "pattern": metric.pattern, **_bounds(metric)})


def _figure_text(figure: "Figure") -> str:
    values = {"name": figure.name, "regex": figure.regex, "value": figure.value, **_bounds(figure)}
    if figure.peers or figure.drift:
        values |= {"peers": figure.peers, "drift": figure.drift, "better": figure.better}
    return _call("Figure", values)


def _bounds(of: "Metric | Figure") -> dict[str, object]:
    return {"reference": of.reference, "tolerance": of.tolerance, "min": of.min, "max": of.max}


def _call(name: str, values: Mapping[str, object], more: Iterable[str] = ()) -> str:
    return f"{name}({', '.join([*(f'{key}={value!r}' for key, value in values.items()), *more])})"
