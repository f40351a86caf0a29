"""Finds the scripts that a page shows and no step uses. To save a script says nothing of whether it works."""

import posixpath
import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from fnmatch import fnmatchcase

from guidecheck.blocks.labels import ANY_SHELL_LABEL, PLAIN_LABELS, file_title
from guidecheck.blocks.reader import here_documents
from guidecheck.pages import Block, Page
from guidecheck.plan import roles
from guidecheck.plan.infer.commands import commands_in, is_known
from guidecheck.plan.infer.inline import told_commands
from guidecheck.plan.probes.model import PathProbe
from guidecheck.plan.probes.planner import Probe
from guidecheck.plan.step import Plan, Step
from guidecheck.regex import lazy_regex
from guidecheck.results import Result, Status
from guidecheck.schedulers import SUFFIXES, Role, any_of, commands_for
from guidecheck.schedulers.headers import is_job_script
from guidecheck.sites import Site
from guidecheck.syntax.statements import calls

_PROGRAM = lazy_regex(rf".*\.(sh|bash|{any_of(SUFFIXES)}|py|[Rr]|jl|pl)")
# Start-up files, and what tools find without being told.
_FOUND_UNNAMED = lazy_regex(r"(.*/)?(\.[^/]*|[^/]*\.d/[^/]*|(__\w+__|setup|conftest|test_\w+)\.py)")
_SUBMITS = lazy_regex(r"\w*(sub|batch)|.*submit.*")  # a centre's own wrapper too
_SHELLS = ("bash", "sh", "zsh", "source", ".")
_STARTS = (*_SHELLS, *commands_for(Role.LAUNCH))
_COPIES = ("cp", "mv", "ln", "install")
_ONLY_HANDLES = lazy_regex(
    r"cat|less|more|head|tail|ls|stat|file|wc|[ef]?grep|diff|sed|tee|echo|printf|test|\[|ch(mod|grp|own)|touch|rm|man"
    r"|nano|vim?|emacs|dos2unix|shellcheck|git|tar|zip|scp|rsync|cp|mv|ln|install|cd|mkdir"
)
_WRITES = lazy_regex(r"(?:(?<![\d>])>|\btee\s)\s*['\"]?([^\s'\"<>|;&]+)")
_VARIABLE = lazy_regex(r"\$\{[^}]*\}|\$\w+")
_WORD = lazy_regex(r"[\w.*?/~+@-]+")


@dataclass(frozen=True)
class Unrun:
    block: Block
    #: The step that saves it, if any does.
    step: str
    words: str


@dataclass
class _Saved:
    step: Step
    #: Its own, and those of its copies.
    names: list[str]
    text: str
    is_job: bool
    is_used: bool = False

    @property
    def is_script(self) -> bool:
        name = self.names[0]
        is_program = self.text.startswith("#!") or bool(_PROGRAM.fullmatch(name))
        return self.is_job or (is_program and not _FOUND_UNNAMED.fullmatch(name))


def unrun_scripts(plan: Plan, site: Site, results: Mapping[str, Result] | None = None) -> list[Unrun]:
    """Return the scripts that no step runs or submits. `results` overrule the plan on which steps are unchecked."""
    ways = [list(_saved_unused(each, results or {})) for each in plan.variants or (plan,)]
    found = list({id(each.block): each for way in ways for each in way}.values())
    steps = {id(step.block) for step in plan.steps}
    texts = {step.file.data.decode(errors="replace").strip() for step in plan.steps if step.file and not step.refusal}
    texts |= {here.text.strip() for step in plan.steps for each in step.commands for here in here_documents(each.text)}
    for block in plan.page.blocks:
        is_only_shown = id(block) not in steps and not roles.in_other_tab(block, site)
        if is_only_shown and is_job_script(block.text) and block.text.strip() not in texts:
            found.append(Unrun(block, "", "The job script was never saved or submitted"))
    return found


def unrun_tabs(page: Page, site: Site) -> list[Block]:
    """Return the blocks and inline commands that would be steps on the site, if they did not stand in another tab."""
    others = [block for block in page.blocks if block.fenced and roles.in_other_tab(block, site)]
    found = [block for block in others if _may_be_step(block, site)]
    if "inline" in site.inference_on(page):
        told = (item.block for each in page.prose if each.tabs for item in told_commands(each, None, ()))
        found += [block for block in told if roles.in_other_tab(block, site)]
    return found


def _may_be_step(block: Block, site: Site) -> bool:
    is_marked = ANY_SHELL_LABEL.fullmatch(block.label) or file_title(block) or not roles.why_no_step(block, site)
    starts = [words[0] for words in commands_in(block.text)[:1] if block.label in PLAIN_LABELS]
    return bool(is_marked) or is_job_script(block.text) or any(map(is_known, starts))


def _saved_unused(plan: Plan, results: Mapping[str, Result]) -> Iterator[Unrun]:
    files, submitted = _SavedFiles(), set()
    for step in plan.steps:
        # What a rehearsal leaves out is still run on the live site.
        is_for_live = step.annotation.needs and step.annotation.skip is None
        outcome = results.get(step.name) or (None if is_for_live else step.refusal)
        if not outcome or outcome.status is not Status.UNCHECKED:
            files.follow(step)
            submitted |= {id(step.block)} if step.is_lone_job else set()
    for each in files.saved:
        if each.is_script and not each.is_used and each.step.block.fenced and id(each.step.block) not in submitted:
            words = f"The script was saved but never {'submitted' if each.is_job else 'run'}"
            yield Unrun(each.step.block, each.step.name, words)


def followed_probes(plan: Plan, site: Site, probes: list[Probe], results: Mapping[str, Result]) -> set[str]:
    """Return the names of the probes whose block these results of a full run show to work."""
    passed = [step for step in plan.steps if step.name in results and results[step.name].status is Status.PASSED]
    blocks = {id(step.block) for step in passed} - {id(each.block) for each in unrun_scripts(plan, site, results)}
    return {probe.name for probe in probes if id(probe.block) in blocks}


def remaining_probes(plan: Plan, site: Site, probes: list[Probe]) -> list[Probe]:
    """Return the probes that can be asked, and whose answer no step of the plan gives.

    All paths are among them, since `module use` and `export PATH=...` succeed with a folder that is gone.
    """
    run = {step.block.place.order for step in plan.steps if step.kind == "step" and not step.refusal}
    run -= {each.block.place.order for each in unrun_scripts(plan, site)}
    asked = (each for each in probes if not each.unchecked)
    return [each for each in asked if isinstance(each, PathProbe) or each.block.place.order not in run]


class _SavedFiles:
    """Tracks the files that the steps so far have saved, and which of them a command has used."""

    def __init__(self) -> None:
        self.saved: list[_Saved] = []
        self._present: dict[str, _Saved] = {}
        self._typed = ""

    def follow(self, step: Step) -> None:
        if step.file:
            self._save(step, step.file.name, step.file.data.decode(errors="replace"))
        for command in step.commands:
            lines = command.text.split("\n")
            for here in here_documents(command.text):
                if here.name and re.search(r"\b(cat|tee)\b", lines[here.line - 1]):
                    self._save(step, here.name, here.text)
                    lines[here.line - 1 : here.line + len(here.lines)] = [""] * (len(here.lines) + 1)
                else:
                    self._read(here.text, is_shell=False)
            self._read("\n".join(lines), is_shell=not command.python)

    def _save(self, step: Step, name: str, text: str) -> None:
        """Record a saved file. No later command can use an earlier one that it overwrites."""
        self.saved.append(_Saved(step, [name], text, is_job_script(text)))
        self._present[posixpath.normpath(name)] = self.saved[-1]

    def _read(self, text: str, is_shell: bool) -> None:
        if all(each.is_used for each in self._present.values()):
            return
        self._typed += f"\n{text}"
        if not is_shell:
            words = _WORD.findall(re.sub(r"(?m)(^|\s)# .*", "", text))
            self._use(words, jobs_too=any(map(_SUBMITS.fullmatch, words)))
            return
        for call in calls(text):
            programs = [posixpath.basename(word) for word in call.words]
            words = [word for each in call.words for word in _WORD.findall(_VARIABLE.sub("*", each))]
            if _ONLY_HANDLES.fullmatch(call.name):
                copies = call.args[-1:] if call.name in _COPIES else _WRITES.findall(text)
                for each in self._named(words):
                    each.names += copies
            elif "--test-only" not in words and not (call.name in _SHELLS and call.args[:1] == ("-n",)):
                submits = any(_SUBMITS.fullmatch(word) for word in programs)
                starts = submits or any(word in _STARTS for word in programs)
                if starts and call.args[-1:] and _VARIABLE.fullmatch(call.args[-1]):
                    words += self._values(call.args[-1].strip("${}"))
                elif submits and re.search(r"<|\|\s*(xargs\b.*)?" + re.escape(call.words[0]), text):
                    words += _WORD.findall(text)  # The script comes on standard input.
                self._use(words[:1], jobs_too=True)
                self._use(words + ["Makefile", "Snakefile"] * call.name.endswith("make"), jobs_too=starts)

    def _values(self, variable: str) -> list[str]:
        given = re.findall(rf"\b{re.escape(variable)}(?:=|\s+in\s)([^;\n]*)", self._typed)
        return _WORD.findall(given[-1]) if given else []

    def _use(self, words: list[str], jobs_too: bool) -> None:
        for each in list(self._named(words)):
            if not each.is_used and (jobs_too or not each.is_job):
                each.is_used = True
                is_shell = re.match(r"#!.*sh\b", each.text) or each.is_job or each.names[0].endswith("sh")
                with suppress(RecursionError):
                    self._read(each.text, bool(is_shell))

    def _named(self, words: list[str]) -> Iterator[_Saved]:
        for word in dict.fromkeys(words):
            last = posixpath.basename(word)
            if not last.strip("*?"):
                continue
            found = [each for each in self._present.values() if any(_is_named(name, last) for name in each.names)]
            if "*" not in last and len(found) > 1:
                # Of namesakes in several folders, one command uses one.
                same = [each for each in found if posixpath.normpath(word) == posixpath.normpath(each.names[0])]
                found = (same or [each for each in found if not each.is_used])[-1:]
            yield from found


def _is_named(path: str, word: str) -> bool:
    name = posixpath.basename(path)
    return fnmatchcase(name, word) or (name.endswith(".py") and name[:-3] in word.split(".") and word[-3:] != ".sh")
