"""Apply the corrections that lint is sure of, and rename a module where a command loads it."""

import re
from collections.abc import Callable, Iterable

from guidecheck.blocks.prompts import split_prompts
from guidecheck.lint.finding import Finding
from guidecheck.lint.fix.source import Source, is_editable
from guidecheck.pages import Page
from guidecheck.syntax.modules import module_calls


def corrected(source: Source, lint: Callable[[Page], Iterable[Finding]]) -> tuple[Source, list[Finding]]:
    """Return the source with every correction applied, and the findings that were fixed."""
    cured: list[Finding] = []
    # One correction may hide another, or spoil another on its line, so the page is linted until none is left.
    # The bound is for rules that would undo each other.
    for _ in range(50):
        page = source.page
        due = {each.line: each for each in reversed(list(lint(page))) if _applies(each, source, page)}
        if not due:
            break
        for line, finding in sorted(due.items(), reverse=True):
            assert finding.correction
            old, new = finding.correction.old, finding.correction.new
            source = source.spliced(line, source.lines[line - 1].index(old), old, new)
        cured += due.values()
    return source, sorted(cured, key=lambda finding: finding.line)


def _applies(finding: Finding, source: Source, page: Page) -> bool:
    cure, line = finding.correction, finding.line
    if not cure or finding.severity != "error":  # A warning may be about something that is meant.
        return False
    return cure.old != cure.new and cure.old in source.lines[line - 1] and is_editable(page, line)


def with_module(source: Source, line: int, old: str, new: str, only_unloads: bool = False) -> Source | None:
    """Return the source with the module `old` renamed on that line, or None if the file does not name it there."""
    page = source.page
    before = _names(page, line, only_unloads)
    # The name may stand in a comment or a longer name too. The parser tells which one is loaded.
    for found in re.finditer(re.escape(old), source.lines[line - 1]) if is_editable(page, line) else ():
        changed = source.spliced(line, found.start(), old, new)
        after = _names(changed.page, line, only_unloads)
        if after.count(old) == before.count(old) - 1 and after.count(new) == before.count(new) + 1:
            return changed
    return None


def _names(page: Page, line: int, only_unloads: bool) -> list[str]:
    """Return the modules that the block on this line unloads, swaps or loads."""
    texts = []
    for block in page.blocks:
        if block.line_at(0) <= line <= block.line_at(block.text.removesuffix("\n").count("\n")):
            exchanges = split_prompts(block.text, block.label)
            texts += [block.text] if exchanges is None else [each.command for each in exchanges]
    calls = [call for text in texts for call in module_calls(text)]
    names = [name for call in calls if only_unloads or call.is_swap for name in call.unloads]
    return names if only_unloads else names + [name for call in calls for name in call.loads]
