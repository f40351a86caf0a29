"""Blocks and a site in, steps out."""

import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import pairwise

from guidecheck.blocks.labels import SHELL_LABELS, file_title
from guidecheck.blocks.placeholders import substitute
from guidecheck.errors import InputError
from guidecheck.pages import Annotation, Block, Page
from guidecheck.plan import roles
from guidecheck.plan.commands import exchanges, read_script, unfilled
from guidecheck.plan.digest import StepDigests
from guidecheck.plan.filling import Account, Filler
from guidecheck.plan.step import File, Plan, Refusal, Row, Step
from guidecheck.results import Kind, Status
from guidecheck.sites import Site
from guidecheck.sites.templates import TemplateError
from guidecheck.syntax.headers import DIRECTIVE

_LARGEST_COPY = 5_000_000
_NEEDS_A_COMMAND = ("expect", "expect_re", "reject", "exit", "input", "gpu", "metric", "walltime", "wait", "strict")
_NEEDS_A_STEP = (*_NEEDS_A_COMMAND, "known", "always", "timeout", "retries")
_UNSAID = vars(Annotation())
_EXAMPLE_JOB = re.compile(r"(?:Submitted batch job|Granted job allocation|srun: job|qsub: waiting for job) (\d+)")
_BARE_JOB = re.compile(r"\s*(\d{2,})(?:\[\])?(?:[.;][\w.-]+)?\s*")


def plan_page(page: Page, site: Site, account: Account | None = None) -> Plan:
    """Which steps there are does not depend on `account`; what they type does. Raises InputError."""
    if page.faults:
        raise page.faults[0]
    planner = _Planner(page, site, Filler(site, page, account or Account()))
    # What follows a block is the next one that this site's reader sees.
    seen = [block for block in page.blocks if not roles.in_other_tab(block, site)]
    following = {id(block): [after] for block, after in pairwise(seen)}
    for block in page.blocks:
        try:
            planner.add(block, following.get(id(block), ()))
        except TemplateError as error:
            raise InputError(page.path, block.line, str(error)) from None
    if not planner.steps:
        # Or a page that is never checked would go unnoticed among those that pass.
        refusal = Refusal(Status.UNCHECKED, "No block of this page is a step. `guidecheck steps` says why.")
        planner.steps.append(Step("no-steps", Block(1, 1, ""), Annotation(), refusal=refusal))
    return Plan(page, tuple(planner.steps + planner.at_the_end), tuple(planner.rows), frozenset(planner.filler.seen))


def plan_again(plan: Plan, site: Site, account: Account) -> Plan:
    """The same page, for the account that has now logged in. Raises InputError."""
    with suppress(TemplateError):
        if plan.fillable is not None and all(map(Filler(site, plan.page, account).leaves_alone, plan.fillable)):
            return plan
    return plan_page(plan.page, site, account)


class _Planner:
    def __init__(self, page: Page, site: Site, filler: Filler) -> None:
        self.page, self.site, self.filler = page, site, filler
        self.steps: list[Step] = []
        self.at_the_end: list[Step] = []
        self.rows: list[Row] = []
        self._hosts = {host.lower() for host in site.hosts}
        self._names = {block.annotation.id for block in page.blocks}
        self._numbers: dict[str, int] = {}
        self._edited = ""
        self._in_python = False
        self._digests = StepDigests(page)

    def add(self, block: Block, following: Sequence[Block]) -> None:
        if tab := roles.in_other_tab(block, self.site):
            self.rows.append(Row(block.line, "none", f"the tab `{tab.title}` is not this site's"))
            return
        note = block.annotation
        edited, self._edited = self._edited, ""
        step: Step | str
        if note.copy:
            step = self._copy(block, note.copy)
        elif (command := note.hidden or note.instead) is not None:
            step = self._run(block, following, command)
        elif name := note.file or file_title(block) or edited:
            step = self._write(block, name, by_editor=bool(edited))
        else:
            step = roles.why_no_step(block, self.site) or self._run(block, following)
        if isinstance(step, str):
            self._refuse_keys(block, _NEEDS_A_STEP, f"is not a step ({step})")
            self.rows.append(Row(block.line, "none", step))
        else:
            self._add_step(step)

    def _add_step(self, step: Step) -> None:
        block = step.block
        copied = step.file.data if step.file and block.annotation.copy else b""
        step = replace(
            step,
            name=self._name(block),
            refusal=self._unchecked(block) or step.refusal,
            digest=self._digests.add(block, copied, self.site.replace),
            adaptations=tuple(dict.fromkeys(step.adaptations)),
        )
        step = _on_page_lines(step)
        self.steps.append(step)
        self.rows.append(_row(step))
        note = step.annotation
        kinds: list[Kind] = [] if note.wait else ["job"]
        if note.gpu:
            kinds.append("gpu")
        followers = [Step(f"{step.name}::{kind}", block, note, kind, step.name, digest=step.digest) for kind in kinds]
        (self.steps if note.wait else self.at_the_end).extend(followers)

    def _name(self, block: Block) -> str:
        if block.annotation.id:
            return block.annotation.id
        while True:
            number = self._numbers[block.heading] = self._numbers.get(block.heading, 0) + 1
            name = block.heading if number == 1 else f"{block.heading}-{number}"
            if name not in self._names:
                self._names.add(name)
                return name

    def _unchecked(self, block: Block) -> Refusal | None:
        reason = roles.why_unchecked(block, self.site, self._unresolved(block))
        return Refusal(Status.UNCHECKED, reason) if reason else None

    def _unresolved(self, block: Block) -> list[str]:
        """The block's macros and includes that `replace` does not fill."""
        if not block.unresolved or block.annotation.instead is not None:
            return []
        text = f"{block.title or ''}\n{block.text}"
        table = {**self.site.replace, **self.page.replace}
        left, _ = substitute(text, {key: "" for key in table if any(each in key for each in block.unresolved)})
        # One that is not in the text encloses the block, as an `if` does.
        return [each for each in block.unresolved if each in left or each not in text]

    def _run(self, block: Block, following: Sequence[Block], template: str | None = None) -> Step | str:
        """`template` is what its annotation runs in the block's place."""
        note, replaces = block.annotation, template is not None
        typed = block if template is None else replace(block, text=self.filler.template(template), label="")
        found = exchanges(typed, self._in_python)
        script = read_script(found, block.first_line, self.filler, self._hosts, not note.ignore_output, template or "")
        if not script.commands and not script.refusal:
            return "it holds no command"
        if not script.refusal and not self._unchecked(block):
            self._in_python = script.ends_in_python
        if note.instead is not None:
            script.adaptations.insert(0, f"in the block's place, this runs: {note.instead}")
        elif note.hidden is not None:
            script.adaptations.insert(0, f"a step that the page does not show runs: {note.hidden}")
        if script.edits_file and note.skip is None:
            if following and following[0].fenced and not _is_commands_after(script.edits_file, following[0]):
                self._edited = script.edits_file
                script.adaptations.append(f"in the editor's place, the next block is written to {script.edits_file}")
            else:
                reason = f"No block follows with what to type into {script.edits_file}."
                script.refusal = script.refusal or Refusal(Status.UNCHECKED, reason)
        as_written = exchanges(block) if replaces else found
        shown = [line for exchange in as_written for line in exchange.shown]
        for after in following:
            shown += after.text.split("\n") if roles.why_no_step(after, self.site) and not after.title else []
        return Step(
            "",
            block,
            self._filled(note),
            commands=tuple(script.commands),
            refusal=script.refusal,
            example_jobs=_example_jobs(shown),
            adaptations=tuple(script.adaptations),
        )

    def _write(self, block: Block, name: str, by_editor: bool) -> Step:
        self._refuse_keys(block, _NEEDS_A_COMMAND, f"only writes {name}")
        adaptations: list[str] = []
        written, name = name, self.filler.text(name, adaptations)
        text = self.filler.text(block.text, adaptations)
        is_shell = block.label in ("bash", "sh", "shell") or bool(DIRECTIVE.search(text))
        refusal = unfilled(name, written, block.line, True) or unfilled(text, block.text, block.first_line, is_shell)
        # A reader adds to a start-up file; what an installer has put there must stay.
        append = by_editor and bool(re.search(r"(^|/)\.(bashrc|bash_profile|profile)$", name))
        file = File(name, text.encode(), append)
        return Step("", block, block.annotation, file=file, refusal=refusal, adaptations=tuple(adaptations))

    def _copy(self, block: Block, name: str) -> Step:
        file = _beside(self.page, block, name)
        return Step(
            "",
            block,
            block.annotation,
            file=file,
            adaptations=(f"{file.name} is copied from beside the {'sidecar' if block.annotation.sidecar else 'page'}",),
        )

    def _filled(self, note: Annotation) -> Annotation:
        def fill(text: str) -> str:
            return self.filler.text(self.filler.template(text), [])

        if not (note.expect or note.reject or note.input or note.gpu):
            return note
        return replace(
            note,
            expect=tuple(map(fill, note.expect)),
            reject=tuple(map(fill, note.reject)),
            input=note.input and fill(note.input),
            gpu=note.gpu and fill(note.gpu),
        )

    def _refuse_keys(self, block: Block, keys: Sequence[str], because: str) -> None:
        """A key that could never be checked would look as if it had been."""
        if given := [key.replace("_", "-") for key in _given(block.annotation) if key in keys]:
            cause = f"`{given[0]}` does nothing here, since the block {because}"
            raise InputError(
                block.annotation.sidecar or self.page.path,
                block.annotation.line,
                cause,
                "Move it above the command that it is about.",
            )


def _beside(page: Page, block: Block, name: str) -> File:
    note = block.annotation
    holder, what = note.sidecar or page.path, "sidecar" if note.sidecar else "page"
    folder = holder.parent.resolve()
    try:
        path = (folder / name).resolve()
        if not path.is_relative_to(folder):
            cause, cure = f"lies outside the {what}'s folder", f"Put it beside the {what}."
        elif not path.is_file():
            cause, cure = "is not there", f"Name a file beside the {what}."
        elif path.stat().st_size > _LARGEST_COPY:
            cause, cure = f"is over {_LARGEST_COPY // 10**6} MB", "Keep it on the site, and copy it with hidden=."
        else:
            return File(path.name, path.read_bytes())
    except (OSError, RuntimeError) as error:  # the second for a link that leads to itself
        cause, cure = f"cannot be read ({getattr(error, 'strerror', error)})", "Check its name and permissions."
    raise InputError(holder, note.line if note.sidecar else block.line, f"{name} {cause}", cure)


def _on_page_lines(step: Step) -> Step:
    """Lines are first counted through the block's text, which an include makes longer than it is on the page."""
    block, refusal = step.block, step.refusal
    if not block.lines:
        return step
    if refusal and refusal.line and refusal.line >= block.first_line:
        refusal = replace(refusal, line=block.line_at(refusal.line - block.first_line))
    commands = tuple(replace(each, line=block.line_at(each.line - block.first_line)) for each in step.commands)
    return replace(step, commands=commands, refusal=refusal)


def _given(note: Annotation) -> dict[str, object]:
    return {key: value for key, value in vars(note).items() if value != _UNSAID[key]}


def _is_commands_after(edited: str, block: Block) -> bool:
    """Whether the block goes on with the guide, as `sbatch job.sh` does after `nano job.sh`."""
    if block.annotation.file or file_title(block) or block.text.startswith("#!") or DIRECTIVE.search(block.text):
        return False
    name = re.escape(edited.rpartition("/")[2])
    uses_it = re.search(rf"(?m)^[^#\n]*[\s/]{name}(\s|$)", block.text) and block.label in SHELL_LABELS
    return bool(uses_it) or block.label in ("console", "pycon") or block.annotation.instead is not None


def _example_jobs(shown: Sequence[str]) -> tuple[str, ...]:
    announced = [match[1] for line in shown if (match := _EXAMPLE_JOB.search(line))]
    return tuple(dict.fromkeys(announced or (match[1] for line in shown if (match := _BARE_JOB.fullmatch(line)))))


def _row(step: Step) -> Row:
    line, note = step.block.line, step.annotation
    if step.refusal:
        return Row(line, "unchecked" if step.refusal.status is Status.UNCHECKED else "fail", step.refusal.message)
    if step.file:
        return Row(line, "write", "; ".join([f"step {step.name} writes {step.file.name}", *step.adaptations]))
    count = f"{len(step.commands)} command{'s' * (len(step.commands) != 1)}"
    compared = ["its output is compared"] if any(command.shown for command in step.commands) else []
    gpu = [f"{note.gpu} must use a GPU"] if note.gpu else []
    return Row(line, "run", "; ".join([f"step {step.name} runs {count}", *compared, *gpu, *step.adaptations]))
