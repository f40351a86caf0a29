"""Plans a page's probes, which are what a site can be asked about the page without running it."""

import posixpath
import re
from contextlib import suppress
from dataclasses import replace

from guidecheck.blocks.commands import as_written, masked, simple_commands
from guidecheck.blocks.model import Script, SimpleCommand
from guidecheck.blocks.reader import read_block
from guidecheck.pages import Block, Page
from guidecheck.plan import roles
from guidecheck.plan.digest import ProbeDigests
from guidecheck.plan.filling import Account, Filler
from guidecheck.plan.probes.context import Assignment, Logins, assigned, exports, with_settings
from guidecheck.plan.probes.lookups import BlockReading, Lookups, unwrapped_command
from guidecheck.plan.probes.model import (
    CommandProbe,
    Gap,
    ModuleProbe,
    NameProbe,
    Package,
    PageCall,
    PathProbe,
    Probe,
    Reach,
    RequestProbe,
)
from guidecheck.plan.probes.modules import read_module_command
from guidecheck.plan.probes.requests import PARTITIONS, PLACES, HeaderRequest, headers, submit_line
from guidecheck.plan.variants import Variant, variants
from guidecheck.regex import lazy_regex
from guidecheck.schedulers import DIALECTS, OWNERS, Role, any_of
from guidecheck.schedulers.headers import PREFIX
from guidecheck.sites import Site
from guidecheck.sites.templates import TemplateError

__all__ = ["ModuleProbe", "PageCall", "Probe", "RequestProbe", "page_calls", "plan_probes"]

# After a command's name, these show that the line is prose.
_PROSE = {"=", "is", "and", "or", "command", "-", "will"}
_WORTH_READING = lazy_regex(
    rf"(?m)\b(module|ml|{any_of(DIALECTS)}|source|eb|uenv|spack)\b|MODULEPATH|{PREFIX}|(^|\s)\. "
    rf"|\b{any_of(dialect.variable_prefix for dialect in DIALECTS.values())}"
)
_PATH = lazy_regex(r"(?:^|[\s=:\"'IL])/\w[\w.-]*/")


def plan_probes(page: Page, site: Site, account: Account | None = None, with_lookups: bool = True) -> list[Probe]:
    """Return the page's loads and requests in its order, and then its look-ups.

    A page with faults is planned as far as it could be read.
    """
    probes: list[Probe] = []
    lookups: list[Probe] = []
    for variant in variants((block.tabs for block in page.blocks if block.tabs), site):
        probed = {id(probe.block) for probe in probes}
        planner = _planned(page, site, account or Account(), variant)
        own = _named(planner.probes, page)
        # A block is probed again where it follows another tab, whose modules it may need.
        start = next((place for place, probe in enumerate(own) if id(probe.block) not in probed), len(own))
        probes += [replace(probe, name=variant.name(probe.name)) for probe in own[start:]] if variant.label else own
        seen = {(type(probe), probe.block.place.order) for probe in lookups}
        for probe in _lookups(page, site, variant, planner) if with_lookups else ():
            if (type(probe), probe.block.place.order) not in seen:
                lookups.append(replace(probe, name=variant.name(probe.name)) if variant.label else probe)
    return [*probes, *lookups]


def _lookups(page: Page, site: Site, variant: Variant, planner: "_Planner") -> list[Probe]:
    """Return the look-ups. Their digests are a chain of their own, so those of loads and requests do not count them."""

    def fill(text: str) -> str:
        with suppress(TemplateError):
            return planner.filler.text(text, [])
        return ""

    lookups = Lookups(page, site, lambda block: not variant.other_tab(block.tabs, site), fill)
    found = lookups.plan(planner.readings, planner.history, planner.gaps)
    return _named(sorted(found, key=lambda probe: probe.block.place.order), page)


def page_calls(page: Page, site: Site) -> list[PageCall]:
    """Return the page's module commands that are meant for this site, those that only unload included."""
    ways = variants((block.tabs for block in page.blocks if block.tabs), site)
    calls = _planned(page, site, Account(), ways[0]).history
    for variant in ways[1:]:
        calls += [each for each in _planned(page, site, Account(), variant).history if each not in calls]
    return calls


def _planned(page: Page, site: Site, account: Account, variant: Variant) -> "_Planner":
    filler = Filler(site, page, account)
    planner = _Planner(site, filler)
    for block in page.blocks:
        text = block.annotation.hidden or block.annotation.instead or block.text
        is_worth_it = _WORTH_READING.search(text) or block.unresolved or any(key in text for key in filler.table)
        has_lookups = planner.history or _PATH.search(text) or any(key in text for key in site.wrappers)
        if (is_worth_it or has_lookups) and not variant.other_tab(block.tabs, site):
            planner.add(block)
    return planner


# Stored digests count these schedulers' submit lines among the probes before a probe, and those of no other.
_CHAINED = {command for command, dialect in DIALECTS.items() if OWNERS[dialect].name in ("slurm", "pbs")}


class _Planner:
    def __init__(self, site: Site, filler: Filler) -> None:
        self._site, self.filler = site, filler
        self.probes: list[Probe] = []
        self.history: list[PageCall] = []
        self.gaps: list[Gap] = []
        self.readings: list[BlockReading] = []
        #: Each header so far, and its place among the probes.
        self._headers: list[tuple[HeaderRequest, int]] = []
        self._in_allocation = False
        self._settings: list[Assignment] = []
        self._logins = Logins((), ())

    def add(self, block: Block) -> None:
        filled: list[str] = []
        try:
            found = [(script, list(simple_commands(script))) for script in self._scripts(block, filled)]
        except TemplateError as error:
            self.probes.append(ModuleProbe(block=block, line=block.line, unchecked=f"It cannot be filled in: {error}"))
            return
        first = len(self.probes)
        self._logins = Logins((typed for _, commands in found for typed in commands), self._site.hosts)
        refusal = roles.why_unchecked(block, self._site)
        unchecked = refusal.message if refusal else "The block is meant to fail." if block.annotation.exit else ""
        # A macro or an include that has a line to itself may hold anything.
        unread = [n for n, line in enumerate(block.text.split("\n")) if line.strip() in block.unresolved]
        self.gaps += [Gap(block.line_at(offset), Reach.PACKAGE) for offset in unread]
        for script, commands in found:
            self._add_requests(block, script, commands, is_all_read=not unread)
        self._add_modules(block, found, is_asked=not unchecked)
        self.readings.append(
            BlockReading(block, found, tuple(self.history), tuple(self.gaps), self._logins.why_elsewhere)
        )
        for place, probe in enumerate(self.probes[first:], first):
            adaptations = tuple(dict.fromkeys([*filled, *probe.adaptations]))
            self.probes[place] = replace(probe, unchecked=unchecked or probe.unchecked, adaptations=adaptations)

    def _scripts(self, block: Block, adaptations: list[str]) -> list[Script]:
        """Return the scripts to probe. One in a here-document comes before the commands that may submit it."""
        if own := block.annotation.hidden or block.annotation.instead:
            adaptations.append(f"the annotation's command is probed: {own}")
            block = replace(block, text=self.filler.template(own), lines=(block.line,))
        scripts: list[Script] = []
        for script in read_block(block, fill=lambda line: self.filler.text(line, adaptations)):
            if script.place in ("block", "prompt") or script.is_file:
                scripts.insert(len(scripts) - (script.place == "here-document"), masked(script))
        return scripts

    def _add_modules(self, block: Block, found: list[tuple[Script, list[SimpleCommand]]], is_asked: bool) -> None:
        calls: list[PageCall] = []
        packages: list[Package] = []
        loads, adaptations, elsewhere = [], [], ""
        for script, commands in found:
            rows = zip(script.lines, script.page_lines, strict=True)
            self.gaps += [Gap(line, Reach.ANYTHING) for text, line in rows if re.search(r"\bMODULEPATH\b.?[=/]", text)]
            is_script = script.is_file
            for typed in commands:
                reading = read_module_command(typed, is_script)
                loads += [typed.lines[0]] * reading.is_load
                if why := self._logins.why_elsewhere(typed.lines[0]):
                    elsewhere = why
                    adaptations += [f"line {typed.lines[0]} is left out: it is for another host"] * reading.is_load
                    continue
                if reading.reach:
                    self.gaps.append(Gap(typed.lines[0], reading.reach, reading.installs))
                if reading.left_out:
                    adaptations.append(f"`{reading.left_out}` is left out: it is for the reader to fill in")
                packages += () if script.is_refused else reading.packages
                if reading.call:
                    calls.append(replace(reading.call, may_fail=True) if script.is_refused else reading.call)
        if loads:
            is_named = packages or any(each.call.loads for each in calls)
            nothing = "" if is_named else elsewhere or "It names no module literally."
            self.probes.append(
                ModuleProbe(
                    block=block,
                    line=loads[0],
                    unchecked=nothing,
                    adaptations=tuple(adaptations),
                    calls=tuple(calls),
                    before=_still_holding(self.history),
                    history=tuple(self.history),
                    gaps=tuple(self.gaps),
                    packages=tuple(packages),
                )
            )
        if is_asked:
            self.history += calls
        else:
            for each in calls:
                self.gaps.append(Gap(each.line, Reach.ANYTHING if "use" in each.words else Reach.PREREQUISITE))

    def _add_requests(self, block: Block, script: Script, commands: list[SimpleCommand], is_all_read: bool) -> None:
        earlier = self._settings
        settings = [*earlier, *(each for each in exports(script) if not self._logins.why_elsewhere(each.line))]
        # What a script exports ends with it.
        self._settings = earlier if script.is_file else settings
        for written in headers(script):
            written.unchecked = self._logins.why_elsewhere(written.line) or written.unchecked
            self._headers.append((written, len(self.probes)))
            header = with_settings(written, earlier) if written.options else written
            is_placed = header.has(*PARTITIONS) and not _repeats(header)
            is_whole = is_placed or (script.has_shebang and is_all_read)
            self.probes.append(_request(block, header, None, is_whole))
        scheduler = self._site.scheduler or next((OWNERS[each.dialect].name for each, _ in self._headers[-1:]), None)
        for as_typed in commands:
            typed = unwrapped_command(as_typed, self._site.wrappers)
            if not (dialect := DIALECTS.get(typed.words[0].rpartition("/")[2])):
                continue
            # In a job script, srun starts a step and asks for nothing. Below a here-document it is an item all the
            # same, since stored digests count it.
            line, is_step = typed.lines[0], dialect.role is Role.LAUNCH and script.is_file
            if (is_step and not any(at < line for at in script.emptied)) or _PROSE.intersection(as_typed.words[1:2]):
                continue
            holding = [*(each for each in settings if each.line <= line), *assigned(typed.assignments, line)]
            for asked in (with_settings(part, holding) for part in submit_line(typed, scheduler)):
                asked.unchecked = self._logins.why_elsewhere(line) or asked.unchecked
                if typed.words != as_typed.words:
                    asked.wrapper = as_typed.words[0].rpartition("/")[2]
                    asked.adaptations.append(f"`{asked.wrapper}` is read as `{as_written(typed.words)}`")
                if script.is_refused:
                    asked.unchecked = "The page shows it failing."
                if is_step:
                    asked.unchecked = "It is a step of the job that its script asks for."
                self._add_line(block, asked, script)

    def _add_line(self, block: Block, asked: HeaderRequest, script: Script) -> None:
        header, is_whole = None, asked.has(*PARTITIONS)
        if asked.dialect.role is Role.BATCH and "wrap" not in asked.left_out and "I" not in asked.left_out:
            header = self._script_of(asked)
            if not asked.options and self._headers and not asked.left_out:
                return  # The header's own probe is all that there is to ask.
            is_whole = is_whole or header is not None
        elif asked.dialect.role is Role.LAUNCH:
            # A step of a job has no QoS of its own.
            is_typed = not self._in_allocation and (script.place == "prompt" or asked.has("pty"))
            is_typed = is_typed or asked.dialect.opens_shell
            is_whole = is_whole or is_typed or asked.has("qos")
        else:
            is_whole = True
        self._in_allocation |= asked.dialect.role is Role.ALLOCATE or asked.has("pty")
        self.probes.append(_request(block, header, asked, is_whole))

    def _script_of(self, asked: HeaderRequest) -> HeaderRequest | None:
        """Return the header that the line submits by name. The line may complete that, or the last unnamed one."""
        name, command = posixpath.basename(asked.script), asked.dialect.command
        own = [pair for pair in reversed(self._headers) if pair[0].dialect.command == command and not pair[0].unchecked]
        named = [pair for pair in own if name and posixpath.basename(pair[0].script) == name]
        for header, place in (named or [pair for pair in own if not pair[0].script])[:1]:
            probe = self.probes[place]
            if isinstance(probe, RequestProbe) and asked.has(*PLACES) and not header.has(*PARTITIONS):
                self.probes[place] = replace(probe, is_partial=True)
        return named[0][0] if named else None


def _request(block: Block, header: HeaderRequest | None, line: HeaderRequest | None, is_whole: bool) -> RequestProbe:
    parts = [part for part in (header, line) if part]
    own = parts[-1]
    left_out = tuple(name for part in parts for name in part.left_out)
    is_empty = not own.options and (bool(own.left_out) or own.dialect.role is Role.BATCH)
    return RequestProbe(
        block=block,
        line=own.line,
        unchecked=own.unchecked or ("It has no option that can be asked about." if is_empty else ""),
        adaptations=tuple(each for part in parts for each in part.adaptations),
        command=own.dialect.command,
        options=tuple(option for part in parts for option in part.options),
        directives=len(header.options) if header else 0,
        left_out=left_out,
        is_partial=not is_whole or bool(PLACES.intersection(left_out)),
        withheld=tuple(option for part in parts for option in part.withheld),
        wrapper=own.wrapper,
        scheduler=OWNERS[parts[0].dialect].name,
        is_typed=line is not None,
    )


def _repeats(header: HeaderRequest) -> bool:
    """Return whether the header gives an option twice, as a fragment that lists alternatives does."""
    names = [option.name for option in header.options if option.name != "l"]
    return len(set(names)) < len(names)


def _still_holding(history: list[PageCall]) -> tuple[PageCall, ...]:
    last = max((place for place, each in enumerate(history) if each.call.clears), default=0)
    paths = [each for each in history[:last] if {"use", "unuse"}.intersection(each.words)]
    return (*paths, *history[last:])


def _noun(probe: Probe) -> str:
    if isinstance(probe, RequestProbe):
        return probe.wrapper or probe.command
    if isinstance(probe, NameProbe):
        return f"{probe.kind}-names"
    return "modules" if isinstance(probe, ModuleProbe) else "paths" if isinstance(probe, PathProbe) else "commands"


def _named(probes: list[Probe], page: Page) -> list[Probe]:
    """Name each probe after its heading or `id`, never its line, as in `set-up::modules` and `set-up::sbatch-2`."""
    places = {id(probe.block): place for place, probe in enumerate(probes)}
    counts, digests, named = dict[str, int](), ProbeDigests(page), []
    for probe in sorted(probes, key=lambda probe: (places[id(probe.block)], probe.line)):
        note = probe.block.annotation
        stem = f"{note.id or probe.block.heading}::{_noun(probe)}"
        counts[stem] = counts.get(stem, 0) + 1
        name = stem if counts[stem] == 1 else f"{stem}-{counts[stem]}"
        loads = repr([each.words for each in probe.calls]) if isinstance(probe, CommandProbe) else ""
        is_aside = isinstance(probe, RequestProbe) and probe.is_typed and probe.command not in _CHAINED
        named.append(replace(probe, name=name, digest=digests.add(stem + loads, probe.block, is_aside)))
    return named
