"""Makes the steps of one way through a page, item by item.

What only inference needs is imported when it is needed, so that a run starts sooner.
"""

import posixpath
import re
import shlex
from collections.abc import Collection, Sequence
from dataclasses import replace

from guidecheck.blocks.labels import file_title
from guidecheck.blocks.placeholders import substitute
from guidecheck.blocks.requests import without_markers
from guidecheck.errors import InputError
from guidecheck.pages import Annotation, Block, Page
from guidecheck.plan import roles
from guidecheck.plan.commands import exchanges, read_script, unfilled
from guidecheck.plan.digest import StepDigests
from guidecheck.plan.filling import Filler
from guidecheck.plan.infer.commands import needed_files
from guidecheck.plan.infer.job_scripts import is_whole_job
from guidecheck.plan.infer.model import Guess, Item
from guidecheck.plan.step import JOB_ID, Command, File, Refusal, Step, unchecked
from guidecheck.regex import lazy_regex
from guidecheck.results import Status
from guidecheck.results.reasons import Missing
from guidecheck.schedulers import PATTERNS, Role, command_pattern
from guidecheck.schedulers.headers import DIRECTIVE
from guidecheck.sites import Site

_LARGEST_COPY = 5_000_000
_NEEDS_A_COMMAND = ("expect", "expect_re", "reject", "exit", "input", "gpu", "metric", "walltime", "wait", "strict")
_NEEDS_A_STEP = (*_NEEDS_A_COMMAND, "known", "always", "timeout", "retries")
_DEFAULTS = vars(Annotation())
_EXAMPLE_JOB = lazy_regex(rf"(?:{PATTERNS.receipt}|{PATTERNS.grant}) <?(\d+)")
_PRINTS_AN_ID = lazy_regex(rf"(?i){command_pattern(Role.BATCH, supported=True)}|submit|job_?id|\.sh\b")
_BARE_JOB = lazy_regex(r"\s*(\d{2,})(?:\[\])?(?:[.;][\w.-]+)?\s*")


class StepBuilder:
    """Collects a page's steps, and the blocks that are none. `add` raises InputError and TemplateError."""

    def __init__(self, page: Page, site: Site, filler: Filler, kinds: Collection[str], after: str) -> None:
        self.page, self.site, self.filler = page, site, filler
        self.steps: list[Step] = []
        #: Each block that is no step, and why.
        self.others: list[tuple[Block, roles.NoStep]] = []
        self._infers = bool(kinds)
        self._hosts = {host.lower() for host in site.hosts}
        self._edited = ""
        self._in_python = False
        self._digests = StepDigests(page, after)
        #: The places in `steps` of those that there would be without inference. They keep their names with it.
        self.written: set[int] = set()
        #: By base name, each file whose step is left unchecked, and why.
        self._unsaved: dict[str, Refusal] = {}
        self._refused: set[Item] = set()
        self._edited_by_guess = False

    def add(self, item: Item, following: Sequence[Block]) -> None:
        """Add the item's step, if it is one. `following` holds the next code block that this reader sees."""
        block, guess, note = item.block, item.guess, item.block.annotation
        edited, is_written = "", not guess or (block.fenced and not roles.why_no_step(block, self.site))
        if not (item.is_again or block.is_inline):
            edited, self._edited = self._edited, ""
        step: Step | roles.NoStep
        if guess and guess.kind == "jobs" and not edited:
            if item.submitted_by and item.submitted_by not in self._refused:
                return
            step, is_written = self._submit(block, guess), False
        elif note.copy:
            step = _copy(self.page, block, note.copy)
        elif (command := note.hidden or note.instead) is not None:
            step = self._run(item, following, command)
        elif name := "" if item.is_again else note.file or file_title(block) or edited:
            step = self._write(block, name, by_editor=bool(edited))
            is_written = not (edited and self._edited_by_guess and roles.why_no_step(block, self.site))
            if not is_written:
                step = replace(step, inference="files", inferred_from=f"the editor was opened on {name}")
        elif guess and guess.file:
            step = self._write(block, guess.file, guess=guess)
        elif guess and guess.refusal:
            # What it would have done tells whether later steps may miss it.
            typed = tuple(Command(text, block.first_line, text) for text in map(shlex.join, item.commands))
            step = Step("", block, note, commands=typed, refusal=guess.refusal)
        else:
            step = (None if guess else roles.why_no_step(block, self.site)) or self._run(item, following)
        if isinstance(step, roles.NoStep):
            self._refuse_keys(block, _NEEDS_A_STEP, f"is not a step ({step.words})")
            self.others.append((block, step))
        else:
            self._add_step(step, item, is_written and not item.is_again)

    def _add_step(self, step: Step, item: Item, is_written: bool) -> None:
        block, guess = step.block, item.guess
        copied = step.file.data if step.file and block.annotation.copy else b""
        guessed = f"{guess.kind} {guess.file} {guess.submit}" if guess else ""
        guessed += item.folder + "\n".join(item.promised)
        filled = self.filler.names.take_filled() if self.filler.names else []
        filled = [name for name in filled if any(each.startswith(f"{name} stands") for each in step.adaptations)]
        refusal = step.refusal
        if (guess or filled) and not (refusal or step.file):
            from guidecheck.plan.infer.templates import unreplaced

            refusal = unreplaced(item, "\n".join(each.text for each in step.commands), [self.site.submit.account])
        if filled and item.is_free and not refusal:
            from guidecheck.plan.infer.harm import held_back_once_filled

            refusal = held_back_once_filled(item)
        step = replace(
            step,
            refusal=self._why_unchecked(block) or refusal or self._refusal_for_unsaved_file(item),
            digest=self._digests.add(block, copied, self.site.replace, guessed),
            adaptations=tuple(dict.fromkeys(step.adaptations)),
            inference=guess.kind if guess else step.inference or "names" * bool(filled),
            inferred_from=guess.words if guess else step.inferred_from or ", ".join(filled),
            promised=tuple(self.filler.text(line, []) for line in item.promised),
            is_guess=(not guess.is_certain if guess else bool(step.inference))
            or (bool(filled) and any(JOB_ID in each.text for each in step.commands)),
        )
        step = _on_page_lines(step)
        if step.refusal:
            self._refused.add(item)
        if self._infers and item.file and not step.is_lone_job:
            self._unsaved.pop(posixpath.basename(item.file), None)
            if step.refusal and step.refusal.status is Status.UNCHECKED and step.refusal.reason != "skipped":
                self._unsaved[posixpath.basename(item.file)] = step.refusal
        self.written |= {len(self.steps)} if is_written else set()
        self.steps.append(step)

    def _refusal_for_unsaved_file(self, item: Item) -> Refusal | None:
        """Return the refusal of commands that need a file which was not saved."""
        for name, _ in needed_files(item.commands if self._unsaved else ()):
            if why := self._unsaved.get(posixpath.basename(name)):
                message = f"It needs {name}, which was not saved. {why.message}"
                return unchecked(message, why.reason, Missing("saved"))
        return None

    def _why_unchecked(self, block: Block) -> Refusal | None:
        """Return why the block is not run on this site. A macro or include that `replace` fills is no reason."""
        if not block.unresolved or block.annotation.instead is not None:
            return roles.why_unchecked(block, self.site)
        text = f"{block.title or ''}\n{block.text}"
        keys = [key for key in self.filler.table if any(each in key for each in block.unresolved)]
        left, _ = substitute(text, dict.fromkeys(keys, ""))
        # One that is not in the text encloses the block, as an `if` does.
        unresolved = [each for each in block.unresolved if each in left or each not in text]
        return roles.why_unchecked(block, self.site, unresolved)

    def _run(self, item: Item, following: Sequence[Block], template: str | None = None) -> Step | roles.NoStep:
        """Return the step that types the block, or `template`, which its annotation runs in the block's place."""
        block, note, replaces = item.block, item.block.annotation, template is not None
        typed = block if template is None else replace(block, text=self.filler.template(template), label="")
        found = exchanges(typed, self._in_python)
        shown = [line for exchange in (exchanges(block) if replaces else found) for line in exchange.shown]
        for after in following:
            shown += after.text.split("\n") if roles.why_no_step(after, self.site) and not after.title else []
        example_jobs = tuple(dict.fromkeys([*_example_jobs(shown, typed.text), *item.example_jobs]))
        if self.filler.names:
            self.filler.names.bound.update(example_jobs)
        is_lenient = bool(self.filler.names or item.guess)
        script = read_script(
            found, block.first_line, self.filler, self._hosts, not note.ignore_output, template or "", is_lenient
        )
        if not script.commands and not script.refusal:
            return roles.NoStep("", "it holds no command")
        if not script.refusal and not self._why_unchecked(block):
            self._in_python = script.ends_in_python
        if note.instead is not None:
            script.adaptations.insert(0, f"in the block's place, this runs: {note.instead}")
        elif note.hidden is not None:
            script.adaptations.insert(0, f"a step that the page does not show runs: {note.hidden}")
        if item.has_alternatives:
            # Each is tried, and the last one stays loaded.
            script.commands[:-1] = [replace(each, text=f"( {each.text}\n)") for each in script.commands[:-1]]
            script.adaptations.append("the lines are alternatives, so each but the last is undone again")
        if item.folder:
            folder = self.filler.text(item.folder, [])
            text = "cd " + (folder if re.fullmatch(r"[\w$~{}./+-]+", folder) else shlex.quote(folder))
            script.commands.insert(0, Command(text, block.first_line, text))
            script.adaptations.append(f"the step first goes to {item.folder}, where the page saved its file")
        if script.edits_file and note.skip is None:
            if following and following[0].fenced and not roles.is_commands_after(script.edits_file, following[0]):
                self._edited, self._edited_by_guess = script.edits_file, bool(item.guess)
                script.adaptations.append(f"in the editor's place, the next block is written to {script.edits_file}")
            else:
                reason = f"No block follows with what to type into {script.edits_file}."
                script.refusal = script.refusal or unchecked(reason, "terminal", Missing("text", [script.edits_file]))
        return Step(
            "",
            block,
            self._filled(note),
            commands=tuple(script.commands),
            refusal=script.refusal,
            example_jobs=example_jobs,
            adaptations=tuple(script.adaptations),
        )

    def _write(self, block: Block, name: str, by_editor: bool = False, guess: Guess | None = None) -> Step:
        self._refuse_keys(block, () if guess and guess.offset else _NEEDS_A_COMMAND, f"only writes {name}")
        adaptations: list[str] = []
        shown, offset = (guess.text, guess.offset) if guess and guess.text else (block.text, 0)
        line = block.first_line + offset
        written, name = name, self.filler.text(name, adaptations)
        text = self._script(shown, adaptations)
        is_shell = block.label in ("bash", "sh", "shell") or bool(DIRECTIVE.search(text))
        is_lenient = bool(self.filler.names or guess)
        refusal = unfilled(name, written, block.line, True, is_lenient)
        if (guess or (by_editor and self._edited_by_guess)) and is_whole_job(text):
            from guidecheck.plan.infer.templates import runnable_part

            refusal = refusal or runnable_part(text, shown, line)[1]
        refusal = refusal or unfilled(text, shown, line, is_shell, is_lenient)
        # A reader adds to a start-up file; what an installer has put there must stay.
        append = by_editor and bool(re.search(r"(^|/)\.(bashrc|bash_profile|profile)$", name))
        file = File(name, text.encode(), append, block.line_at(guess.offset) if guess and guess.offset else None)
        return Step("", block, block.annotation, file=file, refusal=refusal, adaptations=tuple(adaptations))

    def _submit(self, block: Block, guess: Guess) -> Step:
        """Return the step that saves a job script under a name of ours, and submits as much of it as can be run."""
        from guidecheck.plan.infer.templates import runnable_part

        assert guess.text
        adaptations = [f"nothing on the page submits the script, so `{guess.submit}` does"]
        line = block.first_line + guess.offset
        part, cut = runnable_part(self._script(guess.text, adaptations), guess.text, line)
        command = f"{guess.submit} {guess.file}"
        return Step(
            "",
            block,
            self._filled(block.annotation),
            commands=(Command(command, line, command),),
            file=File(guess.file, part.encode(), line=block.line_at(guess.offset)),
            refusal=guess.refusal or (None if part else cut),
            adaptations=tuple(adaptations),
            cut=cut and replace(cut, line=block.line_at((cut.line or line) - block.first_line)),
        )

    def _script(self, shown: str, adaptations: list[str]) -> str:
        """Return a file's text as a reader would copy it, and fill it in."""
        if self._infers and DIRECTIVE.search(shown) and (plain := without_markers(shown)) != shown:
            adaptations.append("annotation markers, such as (1), are left out")
            shown = plain
        return self.filler.text(shown, adaptations)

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
        """Raise InputError if the annotation sets one of these keys, which would seem checked though it never is."""
        note = block.annotation
        if given := [key for key, value in vars(note).items() if key in keys and value != _DEFAULTS[key]]:
            cause = f"`{given[0].replace('_', '-')}` does nothing here, since the block {because}"
            cure = "Move it above the command that it is about."
            raise InputError(note.sidecar or self.page.path, note.line, cause, cure)


def _copy(page: Page, block: Block, name: str) -> Step:
    """Return the step that copies a file from beside the page or its sidecar. Raises InputError."""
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
            adaptation = f"{path.name} is copied from beside the {what}"
            return Step("", block, note, file=File(path.name, path.read_bytes()), adaptations=(adaptation,))
    except (OSError, RuntimeError) as error:  # the second for a link that leads to itself
        cause, cure = f"cannot be read ({getattr(error, 'strerror', error)})", "Check its name and permissions."
    raise InputError(holder, note.line if note.sidecar else block.line, f"{name} {cause}", cure)


def _on_page_lines(step: Step) -> Step:
    """Return the step with the page's line numbers. An include makes a block's text longer than it is on the page."""
    block, refusal = step.block, step.refusal
    if not block.lines:
        return step
    if refusal and refusal.line and refusal.line >= block.first_line:
        refusal = replace(refusal, line=block.line_at(refusal.line - block.first_line))
    commands = tuple(replace(each, line=block.line_at(each.line - block.first_line)) for each in step.commands)
    return replace(step, commands=commands, refusal=refusal)


def _example_jobs(shown: Sequence[str], typed: str) -> list[str]:
    """Return the job ids that the output shows. A bare number is one only if the commands could have printed an id."""
    announced = [match[1] for line in shown if (match := _EXAMPLE_JOB.search(line))]
    bare = (match[1] for line in shown if (match := _BARE_JOB.fullmatch(line)) and _PRINTS_AN_ID.search(typed))
    return announced or list(bare)
