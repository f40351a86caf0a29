"""Renders the marks below a code block: how each of its items did, and what it printed."""

import html
import posixpath
import re
from collections.abc import Iterator

from guidecheck.blocks.labels import file_title
from guidecheck.errors import counted
from guidecheck.pages import Block
from guidecheck.plan import Step
from guidecheck.plan.probes.model import CommandProbe, PathProbe, Probe, RequestProbe
from guidecheck.publish.guide import PageCheck, PageReport
from guidecheck.publish.markup import sign, text
from guidecheck.publish.words import result_word
from guidecheck.results import Result, Status
from guidecheck.syntax.durations import format_duration

_LONGEST_OUTPUT = 8000
_PROBED = {RequestProbe: "Dry run of the request: ", PathProbe: "Paths: ", CommandProbe: "Commands: "}


def marks(report: PageReport, block: Block, shown: str) -> str:
    """Return the HTML of a block's marks. `shown` is the block's text as the site builder rendered it."""
    parts = [_download(report, block, shown), *item_marks(report, block)]
    return f'<aside class="gc-marks" data-search-exclude>{"".join(parts)}</aside>' if any(parts) else ""


def item_marks(report: PageReport, block: Block) -> Iterator[str]:
    for check in report.checks:
        site = f"{text(check.site.title)}: " if len(report.checks) > 1 else ""
        unrun = check.why_unrun(block)
        if unrun and not any(isinstance(item, Step) for item, _ in check.items_of(block)):
            yield f'<div class="gc-flat gc-doubt"><span class="gc-word">{sign("!")}{site}{unrun}</span></div>'
        if any(each is block for each in check.unrun_tabs):
            words = f"{sign('–')}{site}This tab was not run"
            yield f'<div class="gc-flat gc-plain"><span class="gc-word">{words}</span></div>'
        for item, result in check.items_of(block):
            if result:
                yield _mark(site, item, result, anchor(check, item.name), unrun, check.status.is_in_doubt)
            elif check.status.state == "changed" and not (isinstance(item, Step) and item.parent):
                words = f"{sign('–')}{site}{_subject(item)}Not checked since the page changed"
                yield f'<div class="gc-flat gc-aside">{words}</div>'


def anchor(check: PageCheck, name: str) -> str:
    return html.escape(f"gc-{check.site.name}-{name.replace('::', '--')}")


def _subject(item: Step | Probe) -> str:
    if isinstance(item, Step):
        typed = f"<code>{text(item.block.text.strip(), 200)}</code>: " if item.block.is_inline else ""
        tab = re.search(r"\[(.*)\]", item.name)
        return (
            (f"With {text(tab[1], 80)}: " if tab else "")
            + typed
            + {"job": "Job: ", "gpu": "GPU: "}.get("job" if item.is_lone_job else item.kind, "")
        )
    if item.block.is_inline:
        return f"<code>{text(item.block.text.strip(), 200)}</code>: "
    return _PROBED.get(type(item), "Modules: ")


def _mark(site: str, item: Step | Probe, result: Result, name: str, unrun: str, is_in_doubt: bool) -> str:
    word, tone, symbol, _ = result_word(result, is_in_doubt)
    was_run = result.status not in (Status.BLOCKED, Status.UNCHECKED)
    if unrun and result.status is Status.PASSED and result.kind == "step":
        tone, symbol, word = "doubt", "!", unrun + " (rehearsal)" * (result.target == "rehearsal")
    notes = _hardware(result)
    notes += [_time(result.seconds)] if was_run and result.seconds else []
    notes += ["needed a retry"] * result.flaky
    if result.adaptations:
        notes.append(counted(len(result.adaptations), "adaptation"))
    summary = f'<span class="gc-word">{sign(symbol)}{site}{_subject(item)}{word}</span>'
    summary += "".join(f'<span class="gc-aside"> · {note}</span>' for note in notes)
    has_failed = result.status in (Status.FAILED, Status.KNOWN)
    # The cause stands outside the fold, where a reader cannot miss it.
    cause = f'<samp class="gc-cause gc-{tone}">{text(result.message)}</samp>' if has_failed and result.message else ""
    body = "".join(_body(item, result, "" if has_failed else result.message))
    if not body:
        return f'<div class="gc-flat gc-{tone}" id="{name}">{summary}</div>{cause}'
    return f'<details class="gc-mark gc-{tone}" id="{name}"><summary>{summary}</summary>{body}</details>{cause}'


def _body(item: Step | Probe, result: Result, message: str) -> Iterator[str]:
    if message:
        yield f"<p>{text(message)}</p>"
    if result.output.strip():
        yield _output(result.output)
    elif result.status is Status.PASSED and isinstance(item, Step) and item.kind == "step":
        yield "<p>The file was written.</p>" if not item.commands and item.file else "<p>It printed nothing.</p>"
    for job in result.jobs[:8]:
        yield f"<p>Job {text(job.id)}: {text(job.state)}{f' on {text(job.node)}' if job.node else ''}</p>"
        if job.log.strip():
            yield _output(job.log)
    if result.inferred:
        yield f"<p>Inferred by {text(result.inferred, 500)}</p>"
    if result.adaptations:
        yield "<p>What differed from the page:</p><ul>"
        yield from (f"<li>{text(each, 500)}</li>" for each in result.adaptations[:40])
        yield "</ul>"


def _output(printed: str) -> str:
    return f'<pre class="gc-output" tabindex="0"><samp>{text(printed, _LONGEST_OUTPUT)}</samp></pre>'


def _time(seconds: float) -> str:
    return "under 0.1s" if seconds < 0.1 else format_duration(round(seconds, 1))


def _hardware(result: Result) -> list[str]:
    details = result.details if result.kind == "gpu" else {}
    devices = [str(each) for each in details.get("devices") or ()]
    named = [f"{devices.count(each)} × {each}" if devices.count(each) > 1 else each for each in dict.fromkeys(devices)]
    versions = [f"{key} {details[key]}" for key in ("driver", "torch") if details.get(key)]
    return [text(each, 200) for each in named + versions]


def _download(report: PageReport, block: Block, shown: str) -> str:
    steps = (item for check in report.checks for item, _ in check.items_of(block) if isinstance(item, Step))
    # A step's own name for the file has the test account's values in it, so it is the last resort.
    name = (
        block.annotation.file
        or file_title(block)
        or next((s.file.name for s in steps if s.file and not s.is_lone_job), "")
    )
    if not (name := posixpath.basename(name)):
        return ""
    # The page's own text keeps its tabs, which a Makefile needs.
    content = shown.rstrip("\n") + "\n" if block.unresolved else block.text
    data = f'data-name="{html.escape(name)}" data-text="{html.escape(content)}"'
    return f'<button class="gc-button gc-download" {data} hidden>Download</button>'
