"""Replace shown output that no longer matches with a run's real output, masked."""

import re
import textwrap
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property

from guidecheck.blocks.prompts import Exchange
from guidecheck.lint.fix.output_lines import ShownLines
from guidecheck.lint.fix.output_masks import ANYTHING, masked
from guidecheck.lint.fix.output_merge import Kept, merged
from guidecheck.lint.fix.source import Source
from guidecheck.plan import Account, Step, plan_page
from guidecheck.plan.commands import read_script
from guidecheck.plan.filling import Filler, secrets_of
from guidecheck.results import Result, Status
from guidecheck.results.masking import Mask
from guidecheck.results.misprint import Misprint, misprints_in
from guidecheck.sites import Site
from guidecheck.sites.templates import TemplateError
from guidecheck.syntax.shown import count_found

#: The account as a record names it.
_RECORDED = Account("<user>", "/home/<user>", "<workspace>")
_SHORTEST_VALUE = 3


class _CannotRewrite(Exception):
    """Say why some shown output cannot be rewritten."""


@dataclass(frozen=True)
class _StaleOutput:
    step: Step
    misprint: Misprint
    has_jobs: bool

    @property
    def line(self) -> int:
        return self.step.block.first_line + self.misprint.offset


def with_real_output(
    source: Source, site: Site, results: Iterable[Result], tell: Callable[[int, str], None]
) -> tuple[Source, int]:
    """Return the changed page, and how many outputs that no longer match are left. Raises InputError.

    `results` are the page's, newest first. `tell` is called with a line and a message for each output.
    """
    wrong = [(name, digest, result) for name, digest, result in _newest_results(results) if _is_mismatch(result)]
    steps = {(step.name, step.digest): step for step in plan_page(source.page, site).steps} if wrong else {}
    notes, stale = [], []
    for name, digest, result in wrong:
        if not (step := steps.get((name, digest))):
            notes.append((result.line, f"{name}, or a step before it, has changed since the run. Run the page again."))
        elif not (misprints := misprints_in(result)):
            notes.append((result.line, "The record does not hold what this command printed. Run the page again."))
        else:
            stale += [_StaleOutput(step, each, bool(result.jobs)) for each in misprints]
    left = len(notes)
    # From the bottom up, so that the lines still to be changed stay where they are.
    for _, each in sorted({each.line: each for each in stale}.items(), reverse=True):
        try:
            source, note = _Rewrite(source, site, each).apply()
        except _CannotRewrite as why:
            note, left = f"The output shown no longer matches, but {why}", left + 1
        notes.append((each.line, note))
    for line, note in sorted(notes):
        tell(line, note)
    return source, left


def _newest_results(results: Iterable[Result]) -> Iterator[tuple[str, str, Result]]:
    """Yield each step's name and digest, with the newest result in which it ran."""
    seen = set()
    for result in results:
        # A step that was chosen alone fails in the place of an earlier one.
        earlier = result.details.get("earlier") or {}
        name, digest = earlier.get("name", result.name), earlier.get("digest", result.digest)
        has_run = result.reason == "output" or result.status in (Status.PASSED, Status.FAILED, Status.KNOWN)
        if has_run and name not in seen:
            seen.add(name)
            yield name, digest, result


def _is_mismatch(result: Result) -> bool:
    return result.reason == "output" and result.status in (Status.FAILED, Status.UNCHECKED)


class _Rewrite:
    """Rewrite one command's shown output. Raises _CannotRewrite if that cannot be apply safely."""

    def __init__(self, source: Source, site: Site, stale: _StaleOutput) -> None:
        self._site, self._stale, self._misprint = site, stale, stale.misprint
        if stale.misprint.status and not stale.step.annotation.exit:
            raise _CannotRewrite(f"the command exited with status {stale.misprint.status}. Mend that first.")
        note = stale.step.annotation
        place = ShownLines.find(source, stale.step.block, stale.line) if note.instead is note.hidden is None else None
        if not place:
            raise _CannotRewrite("is not written here as it is shown. Change it where it comes from.")
        self._place, self._page = place, place.page
        self._filler = Filler(site, self._page, _RECORDED)
        # A secret may have been declared since the run.
        self._secrets = Mask(secrets_of(site, _RECORDED.user))

    def apply(self) -> tuple[Source, str]:
        """Return the changed page, and a message about the change."""
        recorded, shown = map(self._secrets.text, self._misprint.sought), self._place.exchange.shown
        sought = [next(recorded, "") if self._compared(line) else "" for line in shown]
        chosen = merged(sought, textwrap.dedent(self._secrets.text(self._misprint.printed)))
        lines = [each.place if isinstance(each, Kept) else self._showable(each) for each in chosen]
        if not (changed := self._place.rewritten(lines)):
            lines = self._made_safe(lines)
            changed = self._place.rewritten(lines)
        if not changed or changed.lines == self._place.source.lines:
            raise _CannotRewrite("what was printed cannot be written in its place. Change it yourself.")
        self._check_jobs(changed)
        is_vacuous = all(isinstance(line, str) and count_found([line], "") for line in lines)
        why = "is all masked" if lines else "is empty"
        note = "The output shown no longer matches, and the last run's takes its place."
        return changed, note + f" That {why}, so nothing is left to compare." * is_vacuous

    def _compared(self, line: str) -> str:
        """Return a shown line as a run would look for it, but for job ids; "" if it would not."""
        script = read_script([Exchange(0, "true", (line,), False)], 1, self._filler, (), compare=True)
        return self._secrets.text("".join(script.commands[0].shown))

    def _showable(self, real: str) -> str:
        """Return a real line masked, in a form that the page's own `replace` does not spoil."""
        bare = replace(self._misprint, jobs={})
        for placeholders in (self._placeholders, {}):
            with suppress(TemplateError):
                if count_found([self._compared(masked(real, bare, placeholders))], real):
                    return masked(real, self._misprint, placeholders)
        return ANYTHING

    @cached_property
    def _placeholders(self) -> dict[str, str]:
        """Map each value that the site fills in to the page's own word for it."""
        text, found = "".join(self._place.source.lines), {}
        stand_ins = self._site.rehearsal.replace if self._site.is_rehearsal else {}
        for key in {**self._site.replace, **self._page.replace, **stand_ins}:
            with suppress(TemplateError):
                if key in text and len(value := self._filler.text(key, [])) >= _SHORTEST_VALUE:
                    found[value] = key
        return found

    def _made_safe(self, lines: list[int | str]) -> list[int | str]:
        """Return the lines with an ellipsis for each that the page cannot hold. A blank one may end a block, too."""
        safe: list[int | str] = []
        for line in lines:
            if isinstance(line, int):
                safe.append(line)
            elif line:
                # After Python's prompt, `...` would go on with the statement.
                forms = (line, line.replace(ANYTHING, "[...]", 1), ANYTHING, "[...]")
                safe += next(([form] for form in forms if self._place.rewritten([*safe, form])), [])
        return safe

    def _check_jobs(self, changed: Source) -> None:
        """Refuse a change to the example ids, which stand for real jobs in the rest of the page."""
        before = self._stale.step.example_jobs
        steps = plan_page(changed.page, self._site).steps
        after = next((step.example_jobs for step in steps if step.name == self._stale.step.name), before)
        if not self._stale.has_jobs:
            return
        text = "".join(changed.lines)
        if lost := [each for each in before if each not in after and re.search(rf"(?<!\d){each}(?!\d)", text)]:
            raise _CannotRewrite(f"the page needs the job id {lost[0]} that it shows. Change it yourself.")
        if new := [each for each in after if each not in before]:
            raise _CannotRewrite(
                f"the {new[0]} that was printed would be taken for a job's id. Say output=ignore and expect=."
            )
