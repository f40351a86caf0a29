"""Works out how much of the output that a page shows for a statement can be compared.

A listing is output that changes by the hour, so that what a page shows of it is only an example. Only the commands
that print count: not one whose output goes into a file's name, or into a file.
"""

import re
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from tree_sitter import Node

from guidecheck.regex import lazy_regex
from guidecheck.schedulers import PATTERNS, Role, any_of, commands_for, dialects_for
from guidecheck.syntax import remote
from guidecheck.syntax.grammar import outline
from guidecheck.syntax.statements import call, source


class _Listing(NamedTuple):
    #: Matches the start of a command: its name without a folder, and a space after each word.
    command: str
    #: Matches the parts of the output that are surely the listing's, and not another command's.
    output: str = ""


_OPTIONS = r"(-[Cce] [^-\s]\S* |-\S+ )*"
_DAY, _MONTH = "Mon|Tue|Wed|Thu|Fri|Sat|Sun", "Jan|Feb|Mar|Apr|May|Jun|Jul|Aug|Sep|Oct|Nov|Dec"
_DATE = (
    rf"\b(?:(?:{_DAY}|{_MONTH})[a-z]*,? +(?:\d+ +)?){{2}}(?:\d{{4}} +)?\d\d:\d\d:\d\d(?: [A-Z]{{2,5}}| [-+]?\d{{4}})*"
    r"|\d{4}-\d\d-\d\d|\d\d/\d\d/\d{2,4}|\d\d:\d\d(?::\d\d)?(?:[-+]\d\d:?\d\d)?|\b(?:20\d{6}|\d{10})\b"
)
# A heading, and the rows below it. Their columns are padded, as a sentence's words are not.
_TABLE = (
    r"^ *(?:JOBID|Job ?I[Dd]|Job id|PARTITION|NODELIST|Filesystem)\b.*"
    r"(?:\n[- ]+$|\n(?=.*\S  +\S) *\S+(?: +\S+){3,} *$)*"
)
_INSTALLER = r"pip[\d.]*|pipx|uv|(micro)?mamba|conda|spack|git|apptainer|singularity|npm|cargo"
_INSTALLS = "install|create|update|upgrade|download|uninstall|remove|clone|pull|build"
_CONDA_INSTALLER = r"(\S*/)?(?i:(mini|ana)conda|(mini|mamba)forge)\d?([-_]\S*)?\.sh "
_LISTINGS = (
    _Listing(r"ll |ls (\S+ )*?-[A-Za-z]*l[A-Za-z]* ", r"^ *(?:total \d\S*|[-dlcbps][-rwxsStT]{9}\S? .*)$"),
    _Listing("date ", _DATE),
    _Listing(rf"({any_of(commands_for(Role.LOOK, supported=True))}|df) ", _TABLE),
    _Listing(rf"({any_of(commands_for(Role.MANAGE))}) {_OPTIONS}show "),
    _Listing("(nvidia-smi|rocm-smi|top|uptime|quota|wget|scp|rsync|watch) "),
    _Listing(rf"(module|ml) {_OPTIONS}(av|avail|overview) "),
    _Listing(rf"({_INSTALLER}) {_OPTIONS}((env|pip|tool|python|submodule|remote|lfs) {_OPTIONS})?({_INSTALLS}) "),
    _Listing(rf"((ba)?sh {_OPTIONS})?{_CONDA_INSTALLER}"),
)
#: Lines that any command may be shown with, and what is sought in their place.
_ASIDES = (
    (rf"\s*{PATTERNS.progress}", ""),  # depends on the queue
    (r"\s*Connection to \S+ closed\.\s*$", ""),  # ssh says it only on a terminal
    (r"\s*(real|user|sys)\s+\d+m[\d.,]+s\s*$", r"\1 ..."),
    (r"\s*\[\d+\] \d+\s*$", "[...] ..."),  # holds the process id of `command &`
)
# What these print, if anything, is not what a page shows them for.
_QUIET = lazy_regex(
    r"(cd|mkdir|touch|cp|mv|rm|ln|chmod|export|unset|sleep|wait|true|:|test|clear|read) "
    r"|(source|\.) (\S*/)?(activate|\.bashrc|\.(bash_)?profile|conda\.sh|setup-env\.sh) "
    r"|module (load|add|purge|use|unload) |(conda|mamba) activate "
)
_RUNS_A_PROGRAM = dialects_for(Role.LAUNCH | Role.ALLOCATE)
_TO_A_FILE = lazy_regex(r"[1&]?>>?\s*(?!&|/dev/(std|tty))\S")

#: For each command that prints, in order, its listing; or None if its output is the same from run to run.
_Printers = list[_Listing | None]


class Comparable(NamedTuple):
    """Holds the lines to seek in a statement's output."""

    lines: tuple[str, ...]
    #: How many of the first may be a listing's after all, so that it need not be the page's fault if they are missing.
    unsure: int = 0


def without_asides(shown: Sequence[str], fill: Callable[[str], str]) -> tuple[str, ...]:
    """Return the shown lines filled in, less the blank ones and what a terminal or the queue adds to any output."""

    def sought(line: str) -> str:
        asides = (found.expand(stand_in) for aside, stand_in in _ASIDES if (found := re.match(aside, line)))
        aside = next(asides, None)
        return fill(line) if aside is None else aside

    return tuple(line for each in shown if each.strip() and (line := sought(each)))


def comparable(statement: str, shown: tuple[str, ...]) -> Comparable:
    """Return what must be sought of the shown lines: nothing for a listing, and `...` for one among other output."""
    printers = _printers(outline(statement))
    listings = list(filter(None, printers))
    if not listings:
        return Comparable(shown)
    if len(listings) == len(printers):
        return Comparable(())
    text = "\n".join(shown)
    for pattern in filter(None, (each.output for each in listings)):
        text = re.sub(pattern, lambda found: re.sub(".+", "...", found[0]), text, flags=re.MULTILINE)
    lines = tuple(text.split("\n"))
    return Comparable(lines, unsure=len(lines) - (printers[-1] is None))


def _printers(node: Node) -> _Printers:
    if found := call(node):
        if found.name in ("echo", "printf"):
            return [None, *(each for inner in _substitutions(node) for each in _printers(inner))]
        return _of_command(found.words)
    if node.type in ("variable_assignment", "declaration_command", "function_definition", "test_command"):
        return []
    if node.type in ("command_substitution", "process_substitution", "heredoc_body"):
        return []
    parts = [_printers(child) for child in node.named_children]
    printers = [each for part in parts for each in part]
    if node.type == "pipeline":
        # A filter passes a listing on. What comes before a listing's command is only its input.
        return next((part for part in reversed(parts) if any(part)), printers[:1])
    if any(child.type == "file_redirect" and _TO_A_FILE.match(source(child)) for child in node.children):
        # The grammar gives a whole list the redirection of its last command. A download still reports its progress.
        return printers[:-1] + [each for each in printers[-1:] if each and not each.output]
    return printers


def _substitutions(node: Node) -> Iterator[Node]:
    """Yield the commands whose output becomes a part of this command's arguments."""
    for child in node.named_children:
        yield from child.named_children if child.type == "command_substitution" else _substitutions(child)


def _of_command(words: Sequence[str]) -> _Printers:
    name, args = words[0].rpartition("/")[2], tuple(words[1:])
    if name in _RUNS_A_PROGRAM and (program := _RUNS_A_PROGRAM[name].options.parse(args)[1]):
        return _of_command(program)
    if name == "ssh" and (command := remote.read_remote(name, args).command):
        return _printers(outline(" ".join(command)))
    if name.startswith("python") and args[:1] == ("-m",) and args[1:]:
        return _of_command(args[1:])
    text = "".join(f"{word} " for word in (name, *args))
    return [] if _QUIET.match(text) else [next((each for each in _LISTINGS if re.match(each.command, text)), None)]
