"""Plans the probes that only look something up: a path, a command, or a name in running text."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

from guidecheck.blocks.commands import masked, simple_commands
from guidecheck.blocks.model import Script, SimpleCommand, is_common_command
from guidecheck.blocks.wrappers import Wrappers, unwrapped
from guidecheck.pages import Block, Page
from guidecheck.pages.model import Span
from guidecheck.pages.prose import inline_block
from guidecheck.plan import roles
from guidecheck.plan.infer.cues import announces_output
from guidecheck.plan.infer.stand_ins import is_stand_in
from guidecheck.plan.probes.commands import BRINGS_COMMANDS, command_uses
from guidecheck.plan.probes.model import (
    CommandProbe,
    CommandUse,
    Gap,
    NameKind,
    NameProbe,
    PageCall,
    PathProbe,
    PathUse,
    Probe,
    Reach,
)
from guidecheck.plan.probes.modules import read_module_command
from guidecheck.plan.probes.paths import Paths
from guidecheck.plan.probes.prose import Audience, guessed_module, is_example, may_name_site_path, named_kind
from guidecheck.plan.probes.requests import HeaderRequest, headers, submit_line
from guidecheck.regex import lazy_regex
from guidecheck.schedulers import DIALECTS, SUPPORTED
from guidecheck.sites import Site
from guidecheck.syntax.statements import parse

_NO_LINE = 10**9
LONE_PATH = lazy_regex(r"\s*/\S+(?:[ \t]*\n\s*/\S+)*\s*")
ENTERS = lazy_regex(r"\b(?:apptainer|singularity) +shell|\buenv +start|\b(?:docker|podman) +run|\b[sl]ftp\s")
RECIPE = lazy_regex(r"(?m)^\s*(?:Bootstrap:|FROM |RUN |%post|%environment|(?:Apptainer|Singularity)\S*>)")
_BRINGS_MODULES = lazy_regex(r"(?P<installer>eb\b|spack install)|module use|uenv start")
_PLAIN_VALUE = lazy_regex(r"\w[\w.,-]*")
_LONE_OPTION = lazy_regex(r"--\w[\w-]*[= ]\S+(?: --?\w\S*(?: [^-\s]\S*)?)*")


class BlockReading(NamedTuple):
    """Holds what the planner has read in one block."""

    block: Block
    scripts: Sequence[tuple[Script, Sequence[SimpleCommand]]]
    #: The page's module commands, and what it has left out, up to this block's end.
    calls: tuple[PageCall, ...]
    gaps: tuple[Gap, ...]
    #: Returns why a line is for another host, or "".
    why_elsewhere: Callable[[int], str]


class Lookups:
    """Plans one page's look-ups, from its blocks in their order and then from its running text."""

    def __init__(self, page: Page, site: Site, is_in_tabs: Callable[[Block], bool], fill: Callable[[str], str]) -> None:
        self._page, self._site, self._is_in_tabs, self._fill = page, site, is_in_tabs, fill
        self._audience, self._paths = Audience(page, site), Paths()

    def plan(self, readings: Sequence[BlockReading], history: Sequence[PageCall], gaps: Sequence[Gap]) -> list[Probe]:
        """Return the probes. `history` and `gaps` are the whole page's."""
        found = [probe for reading in readings for probe in self._in_block(reading)]
        return [*found, *self._in_prose(list(history), list(gaps))]

    def _in_block(self, reading: BlockReading) -> Iterator[Probe]:
        block = reading.block
        if block.annotation.exit or roles.why_unchecked(block, self._site) or RECIPE.search(block.text):
            return
        if self._is_in_container(block):
            return
        paths: list[PathUse] = []
        commands: list[CommandUse] = []
        text = "\n".join(each.text for each in self._page.blocks if each.place.order <= block.place.order)
        entry = ENTERS.search(block.text)
        end = block.line_at(block.text.count("\n", 0, entry.start())) if entry else _NO_LINE
        if LONE_PATH.fullmatch(block.text) and not block.is_inline:
            rows = enumerate(block.text.split("\n")) if self._audience.gives_a_place(block) else ()
            paths += filter(None, (self._paths.use(self._fill(row.strip()), block.line_at(at)) for at, row in rows))
        for script, typed in () if LONE_PATH.fullmatch(block.text) and not block.is_inline else reading.scripts:
            if script.is_refused or not self._is_shell(block, script):
                continue
            sure = _surely_commands(script, typed)
            paths += self._paths.in_script(script, sure)
            # A here-document's module commands are not those of the shell that saves it.
            is_apart = not any(other.place == "here-document" for other, _ in reading.scripts if other is not script)
            if is_apart and (script.kind == "typed" or _is_all_shell(script)):
                commands += command_uses(script, sure, reading.calls, text)
        paths = [each for each in paths if each.line <= end and not reading.why_elsewhere(each.line)]
        limit = min(end, self._first_doubt(reading, text)) if commands else 0
        commands = [each for each in commands if each.line < limit and not reading.why_elsewhere(each.line)]
        if (paths or commands) and self._audience.is_meant(block):
            if paths:
                yield PathProbe(block=block, line=paths[0].line, uses=tuple(paths))
            if commands:
                uses: dict[tuple[str, int], CommandUse] = {}
                for each in commands:
                    uses.setdefault((each.name, each.calls), each)
                yield CommandProbe(block=block, line=commands[0].line, uses=(*uses.values(),), calls=reading.calls)

    def _is_shell(self, block: Block, script: Script) -> bool:
        """Return whether a script is for a shell to read, and is neither output nor another language."""
        if script.kind == "typed" or not script.scanned:
            return script.kind == "typed"
        first = script.scanned[0].words[0].value
        if script.kind == "plain" and (first[:1] == "/" or not is_common_command(first)):
            return False
        said = "" if script.is_file else self._audience.introduction(block)
        return not (said.endswith(":") and announces_output(said))

    def _is_in_container(self, block: Block) -> bool:
        """Return whether an earlier block of its section enters a container or the like, and none leaves it."""
        section = (each for each in self._page.blocks if each.place.section == block.place.section)
        before = "".join(each.text for each in section if each.place.order < block.place.order)
        return bool(ENTERS.search(re.split(r"\bexit\b", before)[-1]))

    def _first_doubt(self, reading: BlockReading, text: str) -> int:
        """Return the line from which the page may get commands in a way that a probe does not follow."""
        block = reading.block
        lines = [gap.line for gap in reading.gaps]
        if found := BRINGS_COMMANDS.search(text):
            offset = found.start() - (len(text) - len(block.text))
            lines.append(block.line_at(block.text.count("\n", 0, offset)) if offset >= 0 else 0)
        loaded = {name for each in reading.calls for name in each.call.loads}
        for paragraph in self._page.prose:
            for span in paragraph.spans if paragraph.place.order < block.place.order else ():
                words = span.text.split()
                loads = words[2:] if words[:2] in (["module", "load"], ["module", "add"]) else ()
                if BRINGS_COMMANDS.search(span.text) or not loaded.issuperset(loads):
                    lines.append(0)
        return min(lines, default=_NO_LINE)

    def _in_prose(self, calls: list[PageCall], gaps: list[Gap]) -> Iterator[Probe]:
        # One that a sidecar speaks of is among the blocks.
        annotated = {block.place.order for block in self._page.blocks if block.is_inline}
        loaded = {name.partition("/")[0] for each in calls for name in each.call.loads}
        found: list[Probe] = []
        ends: dict[tuple[int, ...], int] = {}  # The last line of the paragraph of each command.
        for sentence, span, said in self._audience.spans():
            block = inline_block(sentence.paragraph, span)
            if block.place.order in annotated or not self._is_in_tabs(block) or roles.why_unchecked(block, self._site):
                continue
            span = span._replace(text=re.sub(r"^\$ +", "", self._fill(span.text)))
            if kind := named_kind(sentence, span):
                found.append(NameProbe(block=block, line=span.line, kind=kind, names=(span.text,)))
            elif module := guessed_module(sentence, span, said, loaded):
                found.append(NameProbe(block=block, line=span.line, kind="module", names=(module,), is_guess=True))
            elif re.search(r"/|^-|^#| ", span.text) and "\n" not in span.text:
                found += self._in_code(block, said, span, calls, gaps)
                ends[block.place.order] = sentence.paragraph.spans[-1].line
        for span in (span for paragraph in self._page.prose for span in paragraph.spans):
            if source := _BRINGS_MODULES.match(span.text):
                gaps.append(Gap(span.line, Reach.ANYTHING, installs=bool(source["installer"])))
        for probe in found:
            if not isinstance(probe, NameProbe) or probe.kind != "module":
                yield probe
                continue
            # A module may be named before the page says how to get it, but a load needs its folder by then.
            end = ends.get(probe.block.place.order, _NO_LINE)
            usable = tuple(each for each in calls if each.line <= end or "use" not in each.words)
            yield replace(probe, calls=usable, gaps=tuple(gap for gap in gaps if gap.line <= end or gap.installs))

    def _in_code(self, block: Block, said: str, span: Span, calls: list[PageCall], gaps: list[Gap]) -> Iterator[Probe]:
        """Yield the probes of inline code that may be a command. Its module commands are added to `calls`."""
        text = span.text
        if _LONE_OPTION.fullmatch(text) or (re.fullmatch(r"-p \S+", text) and "partition" in said):
            text = f"{next(iter(SUPPORTED.values())).dialects[0].command} {text}"
        first = text.partition(" ")[0]
        if not (first.startswith(("/", "#")) or is_common_command(first) or first in self._site.wrappers):
            return
        script = masked(Script(0, text, "typed", (span.line,)))
        commands = [unwrapped_command(each, self._site.wrappers) for each in simple_commands(script)]
        names: dict[NameKind, list[str]] = {"module": [], "partition": [], "qos": []}
        requests = headers(script)
        for typed in commands:
            reading = read_module_command(typed, in_script=False)
            gaps += [Gap(span.line, reading.reach, reading.installs)] if reading.reach else []
            calls += [reading.call] if reading.call else []
            names["module"] += reading.call.call.loads if reading.call and not reading.call.may_fail else ()
            names["module"] += [each.name for each in reading.packages]
            requests += submit_line(typed, self._site.scheduler) if typed.words[0] in DIALECTS else ()
        for kind, name in _places(requests):
            names[kind].append(name)
        if is_example(said):
            # Any name may serve as an example, but a version is taken from the site.
            names["module"] = [name for name in names["module"] if re.search(r"/v?\d", name)]
        for kind, named in names.items():
            if real := tuple(dict.fromkeys(name for name in named if not _is_made_up(name))):
                command = requests[0].dialect.command if requests else ""
                yield NameProbe(block=block, line=span.line, kind=kind, names=real, command=command)
        if may_name_site_path(said) and (uses := self._paths.in_script(script, commands)):
            yield PathProbe(block=block, line=span.line, uses=tuple(uses))


def unwrapped_command(typed: SimpleCommand, wrappers: Wrappers) -> SimpleCommand:
    """Return the scheduler's command that one of the site's wrappers stands for. Any other is returned as it is."""
    pairs = unwrapped(typed.words, wrappers)
    return replace(typed, words=tuple(word for word, _ in pairs), lines=tuple(typed.lines[at] for _, at in pairs))


def _surely_commands(script: Script, commands: Sequence[SimpleCommand]) -> list[SimpleCommand]:
    """Return the commands that are neither prose nor output, which a block without prompts may hold too."""
    if script.kind == "typed":
        return list(commands)
    lines = {script.page_lines[each.words[0].line - script.line] for each in script.commands}
    # A path that stands alone is more likely the answer to the line above.
    return [each for each in commands if each.lines[0] in lines and (each.words[1:] or each.words[0][:1] != "/")]


def _is_all_shell(script: Script) -> bool:
    others = (each.words[0].value for each in script.scanned if each not in script.commands)
    return not any(word[:1].isalpha() and word != "for" for word in others) and not parse(script.text).has_error


def _places(requests: Sequence[HeaderRequest]) -> Iterator[tuple[NameKind, str]]:
    for asked in requests:
        for option in () if asked.unchecked or asked.has("clusters", "cluster") else asked.options:
            if option.name in (asked.dialect.partition, "qos") and _PLAIN_VALUE.fullmatch(option.value or ""):
                kind: NameKind = "qos" if option.name == "qos" else "partition"
                yield from ((kind, name) for name in (option.value or "").split(",") if name)


def _is_made_up(name: str) -> bool:
    return is_stand_in(name) or bool(
        re.fullmatch(r"old|new|[A-QS-Z]|[A-Z_]*(?:MODULE|NAME|PARTITION|QOS|PACKAGE)[A-Z_]*", name)
    )
