"""Finds the commands that a page expects its modules to bring."""

import posixpath
import re
from collections.abc import Iterator, Sequence
from difflib import get_close_matches

from guidecheck.blocks.model import Script, SimpleCommand
from guidecheck.plan.infer.stand_ins import is_stand_in
from guidecheck.plan.probes.model import CommandUse, PageCall
from guidecheck.regex import lazy_regex
from guidecheck.schedulers import Role, commands_for, dialects_for

#: After one of these, a command may come from somewhere that a probe does not see.
BRINGS_COMMANDS = lazy_regex(
    r"(?m)(?<!\w)PATH\+?=|\bsetenv +PATH|(?:^|[;&$>])\s*(?:source|\.|eval)\s|\bactivate\b|\balias +[\w.-]+="
    r"|\b(?:pip[\d.]*|pipx|uv|conda|mamba|micromamba|cargo|npm|gem|go|spack|setup\.py)\b.* (?:install|create|load)\b"
    r"|(?:^|[;&$>])\s*(?:make|ninja|cmake +--build)\b"
    r"|\b(?:apptainer|singularity) +shell|--(?:uenv|container[\w-]*|environment)\b|\buenv +(?:start|view)"
)
_LAUNCHERS = dialects_for(Role.LAUNCH)
_MPI = {"mpirun", "mpiexec"}
_NAME = lazy_regex(r"[A-Za-z][\w.+-]*(?<!\.)", re.ASCII)
# No module brings these, and a shell that lacks them would show nothing of the page.
_EVERYDAY = lazy_regex(
    r"module|ml|cd|ls|cp|mv|rm|rmdir|mkdir|ln|cat|echo|printf|[ef]?grep|sed|awk|find|tar|(?:g|gun|un)?zip|ch(?:mod|grp)"
    r"|ssh|scp|rsync|curl|wget|(?:ba)?sh|du|df|tail|head|touch|umask|ulimit|set|unset|hostname|sleep|date|pwd|which|env"
    r"|exit|logout|wait|read|test|true|false|time|tee|sort|uniq|cut|tr|wc|seq|xargs|less|more|man|nano|vim?|emacs|trap"
    r"|pushd|popd|shift|return|break|continue|let|type|kill|diff|basename|dirname|export|source|printenv|done|fi|then|do"
)
_OF_SCHEDULERS = set(commands_for(~Role(0)))
# What tells one build of a program from another.
_BUILD = lazy_regex(
    r"(?i)(?:[._-](?:mpi|omp|openmp|smp|gpu|cuda|cpu|serial|parallel|std|[ps][os](?:pt|mp)|d)"
    r"|[._-]?v?\d+|mpi)+$"
)
_FILE = lazy_regex(r"\.(?:sh|py|pl|exe|x)$")


def started(words: Sequence[str]) -> list[int]:
    """Return the places of the words that name programs: the first, and the one that it starts if it is a launcher."""
    name, place = posixpath.basename(words[0]), 0
    if name in _LAUNCHERS:
        options, operands = _LAUNCHERS[name].options.parse(words[1:])
        is_clear = all(each.known or "=" in each.words[0] for each in options)
        place = len(words) - len(operands) if is_clear else 0
    elif name in _MPI:
        place = 3 if words[1:2] and words[1] in ("-n", "-np") else 1
    return [0, place] if 0 < place < len(words) and not words[place].startswith("-") else [0]


def command_uses(
    script: Script, commands: Sequence[SimpleCommand], calls: Sequence[PageCall], earlier: str
) -> Iterator[CommandUse]:
    """Yield the commands that only a module could bring.

    `calls` are the page's module commands up to this script's end, and `earlier` is the text of its blocks so far.
    """
    first = sum(each.line < script.page_lines[0] for each in calls)
    # Included text stands on one line, where the order of a command and a purge is lost.
    unsure = {each.line for each in calls if each.call.clears or each.call.unloads}
    for typed in (each for each in commands if each.lines[0] not in unsure):
        done = sum(each.line <= typed.lines[0] for each in calls)
        for place in () if typed.is_guarded or typed.words[1:2] == ("=",) else started(typed.words):
            name = typed.words[place]
            if not _NAME.fullmatch(name) or _EVERYDAY.fullmatch(name) or name in _OF_SCHEDULERS or is_stand_in(name):
                continue
            if any(each.call.loads for each in calls[:done]) and not _is_made(name, earlier):
                yield CommandUse(name, typed.lines[place], done, first)


def like_names(name: str, programs: Sequence[str]) -> list[str]:
    """Return the programs whose names differ from this one only in how they were built, or by a slip."""

    def stem(program: str) -> str:
        return _BUILD.sub("", program).replace("-", "_")

    # The reader's own script or executable is often named after the program that it is for.
    if len(own := stem(name)) < 2 or (_FILE.search(name) and not any(map(_FILE.search, programs))):
        return []
    builds = [each for each in programs if own in (stem(each), stem(_FILE.sub("", each)))]
    alike = [each for each in programs if each[0] == name[0]] if len(name) > 4 else []
    return builds or get_close_matches(name, alike, cutoff=0.9)


def _is_made(name: str, text: str) -> bool:
    """Return whether the text defines a function of this name, or makes or runs a file of it."""
    if name not in text:
        return False
    name = re.escape(name)
    return bool(re.search(rf"(?:-o ?|> ?|\./|function |\+x |make ){name}(?![\w.-])|(?<![\w-]){name} ?\(\)", text))
