"""Answers a page's look-ups of paths, commands and QoS from what a snapshot saved of them."""

import re
from collections.abc import Iterator, Sequence

from guidecheck.errors import suggest
from guidecheck.lint.finding import Finding, error_if
from guidecheck.pages import Page
from guidecheck.plan.probes.judgement import command_fault, holding, path_fault
from guidecheck.plan.probes.model import CommandProbe, CommandUse, NameProbe, PathProbe
from guidecheck.regex import lazy_regex
from guidecheck.sites.snapshot import Snapshot

# A module with one of these is loaded for the reader's own program.
_BUILDS = lazy_regex(r"mpi(?:cc|run|exec)|[gi]?cc|icx|clang|nvcc?|ftn|\w*fort\w*|c?make|python3?|\w+-config")
_OWN = lazy_regex(r".{1,2}|.*\.(?:x|exe|out)|hello.*|test.*")


def missing_paths(page: Page, probe: PathProbe, snapshot: Snapshot) -> Iterator[Finding]:
    """Yield the paths on which a probe would have failed. Of one that no page named then, nothing is known."""
    for use in probe.uses:
        if (saved := snapshot.path_state(use.path)) and (fault := path_fault(use, *saved)) and fault.cause:
            yield Finding(page.path, use.line, "unknown-path", "error", fault.message)


def missing_commands(page: Page, probe: CommandProbe, snapshot: Snapshot) -> Iterator[Finding]:
    """Yield the commands that the page's modules do not bring, where the snapshot lists what all of those do."""
    for use in probe.uses:
        calls = probe.calls[: use.calls]
        held = [name for place in holding(calls) for name in calls[place].call.loads]
        if snapshot.commands.get(use.name) or not all(name in snapshot.programs for name in held):
            continue
        brought = [[each for name in call.call.loads for each in snapshot.programs.get(name, ())] for call in calls]
        if any(use.name in brought[place] for place in holding(calls)):
            continue
        if (fault := command_fault(use, calls, brought)) and fault.cause:
            # The login itself may have a command that the snapshot was not asked about.
            yield Finding(
                page.path, use.line, "unknown-command", error_if(use.name in snapshot.commands), fault.message
            )
        elif use.name in snapshot.commands and (module := _unloaded_source(use.name, page, snapshot)):
            message = f"{use.name} is not found. It comes with {module}, which the page does not load."
            yield Finding(page.path, use.line, "unknown-command", "warning", message)
        elif use.name in snapshot.commands and (hint := _successors(use, probe, brought)):
            yield Finding(page.path, use.line, "unknown-command", "warning", f"{use.name} is not found. {hint}")


def _successors(use: CommandUse, probe: CommandProbe, brought: Sequence[Sequence[str]]) -> str:
    """Return which programs may have taken a missing command's place, or "" if it may as well be the reader's own.

    Those start with the same word, or else come with a module that the block loads and makes no use of.
    """
    used, word = {each.name for each in probe.uses}, re.split(r"[-_.]", use.name)[0]
    for place in reversed(holding(probe.calls[: use.calls])):
        programs = sorted(brought[place])
        kin = [each for each in programs if word != use.name and each.startswith((f"{word}-", f"{word}_"))]
        is_idle = place >= use.first_call and used.isdisjoint(programs) and not any(map(_BUILDS.fullmatch, programs))
        if (others := kin or programs * is_idle) and not _OWN.fullmatch(use.name):
            return f"{' '.join(probe.calls[place].call.loads)} has {', '.join(others[:5])}."
    return ""


def _unloaded_source(command: str, page: Page, snapshot: Snapshot) -> str:
    """Return a module that brings the command, unless the page's text may tell the reader to load any such."""
    sources = sorted((name for name, programs in snapshot.programs.items() if command in programs), key=len)
    said = " ".join([*(block.text for block in page.blocks), *(each.quote() for each in page.prose)] if sources else ())
    packages = (re.escape(name.partition("/")[0]) for name in sources)
    is_told = any(re.search(rf"(?i)\b(?:load\w*|ml|add) [^\n]{{0,60}}\b{each}\b", said) for each in packages)
    return "" if is_told else "".join(sources[:1])


def missing_qos(page: Page, probe: NameProbe, snapshot: Snapshot) -> Iterator[Finding]:
    """Yield the QoS that the site lacked, or that may be misspelt since no account of the snapshot has them."""
    for name in probe.names:
        advice = suggest(name, snapshot.qos)
        if snapshot.named_qos.get(name) is False:
            yield Finding(page.path, probe.line, "unknown-qos", "error", f"There is no QoS {name}. {advice}".strip())
        elif snapshot.qos and name not in snapshot.named_qos and name.lower() not in snapshot.qos:
            message = f"None of the snapshot's accounts may use a QoS {name}. {advice}"
            yield Finding(page.path, probe.line, "unknown-qos", "warning", message)
