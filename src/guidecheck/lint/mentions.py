"""Warns of what a page only mentions and a snapshot lacks. No probe fails on these, since the page may not mean it."""

import re
from collections.abc import Collection, Iterator, Sequence

from guidecheck.lint.finding import Finding
from guidecheck.lint.hierarchy import unmentioned_needs
from guidecheck.lint.searching import running_text
from guidecheck.pages import Page
from guidecheck.plan.infer.stand_ins import is_stand_in
from guidecheck.plan.probes.commands import BRINGS_COMMANDS
from guidecheck.plan.probes.judgement import GUESSED, path_fault
from guidecheck.plan.probes.mentions import Mention, held_modules, mentioned_paths, mentions
from guidecheck.plan.probes.model import MentionProbe, PathUse
from guidecheck.plan.probes.paths import site_path
from guidecheck.plan.probes.planner import page_calls
from guidecheck.regex import lazy_regex
from guidecheck.sites import Site
from guidecheck.sites.snapshot import Snapshot
from guidecheck.syntax.catalogue import advise
from guidecheck.syntax.spellings import inner_slip, is_swap, with_folders

_LOAD = lazy_regex(r"(?:\$ )?module (?:load|add)((?: [\w./+-]*\w)+)")
_VERSIONED = lazy_regex(r"(?P<package>[A-Za-z][\w+-]*(?:/[A-Za-z][\w+-]*)*)/v?\d[\w.+/-]*")
_NAME = lazy_regex(r"[A-Za-z][\w.+-]*\w")
# A cell that says on which of several clusters the row holds.
_TICK = lazy_regex(r"(?i)\| *(?:\(?x\)?|yes|no|[✓✔✗✘✅❌]|:[\w-]+:) *(?=\||$)")
_BRINGS_MODULES = lazy_regex(r"module +use|MODULEPATH|\beb +\S|spack +install|uenv")

_Doubt = tuple[str, str]


def mentioned_findings(page: Page, site: Site, snapshot: Snapshot) -> Iterator[Finding]:
    """Yield a warning for each mention of a path, a module, a partition or a QoS that seems to be wrong."""
    found = mentions(page, site)
    text = "\n".join([*(block.text for block in page.blocks), running_text(page)])
    for probe in mentioned_paths(page, site, found) if snapshot.paths or snapshot.variables else ():
        for message in () if "unknown-path" in probe.block.annotation.nolint else _paths(probe, snapshot, text):
            yield Finding(page.path, probe.line, "unknown-path", "warning", message)
    inline = [each for each in found if each.sentence]
    has_own = any(_BRINGS_MODULES.search(each.text) for each in inline) or (
        bool(_BRINGS_MODULES.search(text)) and _brings_modules(page, site, found)
    )
    for each in inline:
        doubts = [*_slips(each, snapshot), *(() if has_own else _modules(each, snapshot, text))]
        for rule, message in doubts[:1]:
            if rule not in each.block.annotation.nolint:
                yield Finding(page.path, each.line, rule, "warning", message)


def _brings_modules(page: Page, site: Site, found: Sequence[Mention]) -> bool:
    """Return whether the page's blocks for this site may bring modules that a snapshot has not seen."""
    blocks = {id(each.block): each.block.text for each in found}
    return any("use" in each.words for each in page_calls(page, site)) or any(
        map(_BRINGS_MODULES.search, blocks.values())
    )


def _paths(probe: MentionProbe, snapshot: Snapshot, text: str) -> Iterator[str]:
    uses, held = [*probe.uses], held_modules(probe.calls)
    for each in probe.variables:
        value = snapshot.variables.get(held, {}).get(each.name)
        if value:
            uses.append(PathUse(site_path(value + each.rest), each.line, may_be_made=True))
        elif value == "" and _is_named_after(each.name, held) and not BRINGS_COMMANDS.search(text.replace("PATH=", "")):
            yield f"${each.name} is not set once the page has loaded {held}. See `module show` for its name."
    for use in uses:
        if (saved := snapshot.path_state(use.path)) and (fault := path_fault(use, *saved)) and fault.cause:
            yield fault.message


def _is_named_after(variable: str, modules: str) -> bool:
    """Return whether a variable has a module's name in it. Any other may well be set in a job, or by the reader."""
    return any(word.upper() in variable for word in re.findall(r"[A-Za-z]{3,}", modules))


def _modules(mention: Mention, snapshot: Snapshot, text: str) -> Iterator[_Doubt]:
    """Yield a version that has gone from a package of the site's, and a load that needs what the page never names."""
    assert mention.sentence
    paragraph, load = mention.sentence.paragraph, _LOAD.fullmatch(mention.text)
    if paragraph.kind == "row" and _TICK.search(paragraph.text):
        return
    for name in load[1].split() if load else [mention.text]:
        if snapshot.meanings(name):
            if load and (needs := unmentioned_needs(name, text, snapshot)):
                yield (
                    "unknown-module",
                    f"{name} is visible only after {needs}, which the page never names. Load that first.",
                )
        elif (named := _VERSIONED.fullmatch(name)) and snapshot.meanings(named["package"]) and not is_stand_in(name):
            is_module = (load or re.search(r"(?i)module", text)) and not mention.said.lstrip().startswith("If ")
            if is_module and not re.search(r"(?i)[._-]x\b|/$", name) and (advice := advise(name, snapshot.catalogue)):
                yield "unknown-module", f"{advice.text} {GUESSED}"


def _slips(mention: Mention, snapshot: Snapshot) -> Iterator[_Doubt]:
    """Yield a name that the site lacks, if it is nearly that of something which its sentence speaks of."""
    name = mention.text
    if not _NAME.fullmatch(name) or is_stand_in(name) or snapshot.meanings(name):
        return
    if (
        name in snapshot.partitions
        or name.lower() in snapshot.qos
        or any(name in each for each in snapshot.programs.values())
    ):
        return
    assert mention.sentence
    said = " ".join([mention.said, *mention.sentence.paragraph.place.headings[-1:]]).lower()
    kinds: list[tuple[str, str, Collection[str]]] = [
        ("partition", "partition|queue", snapshot.partitions),
        ("qos", "qos", snapshot.qos),
        ("module", "module", {*with_folders(snapshot.modules)} if "module" in mention.said.lower() else ()),
    ]
    for kind, cue, names in kinds:
        for meant in sorted(each for each in names if _is_near(name, each, kind))[:1] if re.search(cue, said) else ():
            yield f"unknown-{kind}", f"There is no {kind.replace('qos', 'QoS')} {name}. Did you mean {meant}?"


def _is_near(name: str, meant: str, kind: str) -> bool:
    if name.lower() == meant.lower():  # Text gives a program its own capitals, and a command has none.
        return kind != "module" or "-" in name
    if re.sub(r"[-_]", "", name) == re.sub(r"[-_]", "", meant):
        return True
    is_word = re.findall(r"\d+", name) == re.findall(r"\d+", meant) and len(meant) > 4
    return is_word and bool(inner_slip(name, meant) or is_swap(name, meant))
