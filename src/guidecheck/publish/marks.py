"""Renders the marks below a code block: how each of its items did, and what it printed."""

import html
import re
from collections.abc import Iterator

from guidecheck.errors import counted
from guidecheck.pages import Block
from guidecheck.plan import Step
from guidecheck.plan.probes.model import CommandProbe, PathProbe, Probe, RequestProbe
from guidecheck.publish.guide import PageCheck, PageReport
from guidecheck.publish.markup import data, prose, sign, text
from guidecheck.publish.words import result_word
from guidecheck.results import Result, Status
from guidecheck.results.diagnosis import diagnose
from guidecheck.syntax.durations import format_duration

_LONGEST_OUTPUT = 8000
_LONGEST_BRIEF = 600
_FAILURES = (Status.FAILED, Status.KNOWN)
_PROBED = {RequestProbe: "Dry run of the request: ", PathProbe: "Paths: ", CommandProbe: "Commands: "}


def marks(report: PageReport, block: Block) -> str:
    """Return the HTML of a block's marks."""
    found = "".join(item_marks(report, block))
    return f'<aside class="gc-marks" data-search-exclude>{found}</aside>' if found else ""


def item_marks(report: PageReport, block: Block) -> Iterator[str]:
    for check in report.checks:
        site = f"{text(check.site.title)}: " if len(report.checks) > 1 else ""
        unrun = check.why_unrun(block)
        if unrun and not any(isinstance(item, Step) for item, _ in check.items_of(block)):
            yield _note("doubt", f"{sign('!')}{site}{unrun}", _facts(check, block))
        if any(each is block for each in check.unrun_tabs):
            words = f"{_typed(block)}Its tab was not run" if block.is_inline else "This tab was not run"
            facts = _facts(check, block, "unrun" if check.status.checked else "")
            yield _note("plain", f"{sign('–')}{site}{words}", facts)
        for item, result in check.items_of(block):
            if result:
                yield _mark(check, site, item, result)
            elif check.status.state == "changed" and not (isinstance(item, Step) and item.parent):
                words = f"{sign('–')}{site}{_subject(item)}Not checked since the page changed"
                yield f'<div class="gc-flat gc-aside">{words}</div>'


def failure(result: Result, is_brief: bool = False) -> str:
    """Return a failure's command, cause and cure, and then what the tool said, unless it `is_brief`."""
    found = diagnose(result)
    rows = {
        "Command": f"<code>{text(found.command)}</code>" if found.command else "",
        "Cause": prose(found.cause, _LONGEST_OUTPUT),
        "Cure": prose(found.cure, _LONGEST_OUTPUT),
    }
    # With no stored diagnosis, the detail is the rest of our message, and any cure lies in that.
    may_hold_cure = "diagnosis" not in result.details and len(found.detail) <= _LONGEST_BRIEF
    if found.detail and (may_hold_cure or not is_brief):
        rows["Detail"] = f"<samp>{prose(found.detail)}</samp>"
    shown = "".join(f'<dt>{name}</dt> <dd class="gc-{name.lower()}">{row}</dd> ' for name, row in rows.items() if row)
    return f'<dl class="gc-why">{shown}</dl>' if shown else ""


def anchor(check: PageCheck, name: str) -> str:
    return html.escape(mark_id(check.site.name, name))


def mark_id(site: str, name: str) -> str:
    """Return the id of an item's mark, not yet escaped."""
    return f"gc-{site}-{name.replace('::', '--')}"


def _facts(check: PageCheck, block: Block, outcome: str = "") -> str:
    """Return what the page's script needs of a mark. A command in the text is found by its words and its tabs."""
    place = {"code": block.text.strip(), "tabs": [tab.index for tab in block.tabs]} if block.is_inline else None
    return data(site=check.site.name, outcome=outcome, inline=place)


def _note(tone: str, words: str, facts: str) -> str:
    return f'<div class="gc-flat gc-{tone}"{facts}><span class="gc-word">{words}</span></div>'


def _typed(block: Block) -> str:
    return f"<code>{text(block.text.strip(), 200)}</code>: "


def _subject(item: Step | Probe) -> str:
    if isinstance(item, Step):
        typed = _typed(item.block) if item.block.is_inline else ""
        tab = re.search(r"\[(.*)\]", item.name)
        return (
            (f"With {text(tab[1], 80)}: " if tab else "")
            + typed
            + {"job": "Job: ", "gpu": "GPU: "}.get("job" if item.is_lone_job else item.kind, "")
        )
    if item.block.is_inline:
        return _typed(item.block)
    return _PROBED.get(type(item), "Modules: ")


def _mark(check: PageCheck, site: str, item: Step | Probe, result: Result) -> str:
    word, tone, symbol, _ = result_word(result, check.status.is_in_doubt)
    unrun = check.why_unrun(item.block)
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
    has_failed = result.status in _FAILURES
    if body := "".join(_body(item, result, "" if has_failed else result.message)):
        shown = f'<details class="gc-mark"><summary>{summary}</summary>{body}</details>'
    else:
        shown = f'<div class="gc-flat">{summary}</div>'
    outcome = "failed" if result.status is Status.FAILED else "run" if was_run else "unrun" * isinstance(item, Step)
    # The cause stands outside the fold, where a reader cannot miss it.
    cause = failure(result) if has_failed else ""
    facts = _facts(check, item.block, outcome)
    return f'<div class="gc-result gc-{tone}" id="{anchor(check, item.name)}"{facts}>{shown}{cause}</div>'


def _body(item: Step | Probe, result: Result, message: str) -> Iterator[str]:
    if message:
        yield f"<p>{prose(message)}</p>"
    if result.output.strip():
        yield _output(result.output)
    elif result.status is Status.PASSED and isinstance(item, Step) and item.kind == "step":
        yield "<p>The file was written.</p>" if not item.commands and item.file else "<p>It printed nothing.</p>"
    for job in result.jobs[:8]:
        yield f"<p>Job {text(job.id)}: {text(job.state)}{f' on {text(job.node)}' if job.node else ''}</p>"
        if job.log.strip():
            yield _output(job.log)
    if result.inferred:
        yield f"<p>Inferred by {prose(result.inferred, 500)}</p>"
    if result.adaptations:
        yield "<p>What differed from the page:</p><ul>"
        yield from (f"<li>{prose(each, 500)}</li>" for each in result.adaptations[:40])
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
