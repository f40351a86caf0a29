"""Applies every rule to every block of a page."""

from collections.abc import Collection, Iterator
from dataclasses import replace

from guidecheck.blocks.reader import read_block
from guidecheck.blocks.requests import job_requests
from guidecheck.errors import GuidecheckError, MarkupError
from guidecheck.lint.context import in_context
from guidecheck.lint.finding import Finding, Flaw, error_if
from guidecheck.lint.reading import Reading, inline_readings
from guidecheck.lint.registry import checks
from guidecheck.lint.searching import PageCode
from guidecheck.lint.settings import unknown_rules
from guidecheck.pages import Block, Page
from guidecheck.pages.source import exact
from guidecheck.regex import lazy_regex
from guidecheck.sites import Site

_SNIPPET = lazy_regex(r"""-+8<-+ +["'](?!\w+://)([^"'{}]+)["']""")


def lint_page(
    page: Page, site: Site | None = None, off: Collection[str] = (), options: Collection[str] = ()
) -> list[Finding]:
    """Return the page's findings in line order. `off` and `options` add to the site's own."""
    off, options = {*off, *(site.lint.off if site else ())}, {*options, *(site.lint.options if site else ())}
    for cause, cure in unknown_rules(sorted(off)):
        raise GuidecheckError(f"{cause}. {cure}")
    readings = [
        Reading(block, script, job_requests(script, site.wrappers if site else None))
        for block in page.blocks
        for script in read_block(block, site.languages if site else ())
    ]
    readings += [] if "inline-code" in off else inline_readings(page)
    flaws = [(each.block, flaw) for each in readings for flaw in _flaws(each, options)]
    flaws += [pair for check in checks("page") for pair in check(readings, page)]
    # What these find is a likely slip, of which another rule may have more to say.
    taken = {(block.place.order, block.line, flaw.line) for block, flaw in flaws}
    code = PageCode(readings, page)
    doubts = (pair for check in checks("doubts") for pair in check(code))
    flaws += [(block, flaw) for block, flaw in doubts if (block.place.order, block.line, flaw.line) not in taken]
    flaws = list(in_context(page, flaws))
    findings = [
        replace(_placed(page, block, flaw), doubt=flaw.doubt)
        for block, flaw in flaws
        if block.annotation.skip is None and flaw.rule not in block.annotation.nolint
    ]
    kept = (finding for finding in (*_page_faults(page), *findings) if finding.rule not in off)
    return sorted(_once(kept), key=lambda finding: finding.line)


def _flaws(reading: Reading, own: Collection[str]) -> Iterator[Flaw]:
    # Another language has neither commands nor, without a `#` or a `!`, a header. Nor has a name in running text.
    text = reading.script.text
    is_name = reading.block.is_inline and text.isascii() and " " not in text and "~" not in text
    for check in (
        checks("script") if not is_name and (reading.script.kind != "other" or "#" in text or "!" in text) else ()
    ):
        yield from check(reading.script)
    for request in reading.requests:
        for check in checks("request"):
            yield from check(request)
        spoilt: set[int] = set()
        of_names = [check(request, own) for check in checks("names")]
        for found in (*of_names, *(check(request) for check in checks("options"))):
            fresh = [flaw for flaw in found if flaw.line not in spoilt]
            spoilt.update(flaw.line for flaw in fresh if flaw.severity == "error")
            yield from fresh


def _placed(page: Page, block: Block, flaw: Flaw) -> Finding:
    if block.annotation.exit not in (None, 0):  # it is meant to fail, perhaps for this very reason
        flaw = replace(flaw, severity="warning", correction=None)
    text = "".join(block.text.split("\n")[flaw.line : flaw.line + 1])
    is_plain = flaw.correction and block.is_verbatim(flaw.line) and text.count(flaw.correction.old) == 1
    line = block.line_at(flaw.line)
    return Finding(page.path, line, flaw.rule, flaw.severity, flaw.message, flaw.correction if is_plain else None)


def _page_faults(page: Page) -> Iterator[Finding]:
    for fault in page.faults:
        is_markup = isinstance(fault, MarkupError)
        message = f"{fault.cause}. {fault.cure}".strip()
        rule = "markup" if is_markup else "annotation"
        yield Finding(fault.path, fault.line or 1, rule, error_if(not is_markup), message)
    for block in page.blocks:
        for offset, text in enumerate(block.text.split("\n") if block.unresolved else ()):
            if (named := _SNIPPET.fullmatch(text.strip())) and text.strip() in block.unresolved:
                message = f"{named[1]} cannot be included. Is the file, or its section, still there?"
                yield Finding(page.path, block.line_at(offset), "markup", "warning", message)
        for cause, cure in unknown_rules(block.annotation.nolint):
            path, line = block.annotation.sidecar or page.path, block.annotation.line or block.line
            yield Finding(path, line, "annotation", "error", f"{cause}. {cure}")


def _once(findings: Iterator[Finding]) -> Iterator[Finding]:
    """Yield each finding once. An option that may be the site's own is worth one warning a page."""
    seen: set[tuple[object, str]] = set()
    for finding in findings:
        is_doubt = finding.rule == "unknown-option" and finding.severity == "warning"
        if (key := (0 if is_doubt else exact(finding.line), finding.message)) not in seen:
            seen.add(key)
            yield finding
