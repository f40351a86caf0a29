"""Reports a misspelt command of a scheduler, and a `module` line that neither module system takes."""

import re
from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import pairwise

from guidecheck.blocks.model import Script, is_common_command, program_words
from guidecheck.lint.finding import Correction, Flaw, error_if
from guidecheck.lint.reading import Reading
from guidecheck.lint.registry import rule
from guidecheck.pages import Block, Page
from guidecheck.regex import lazy_regex
from guidecheck.schedulers import Role, commands_for
from guidecheck.syntax.maybe_placeholders import is_marked
from guidecheck.syntax.modules import USUAL_SUBCOMMANDS, is_subcommand, operands_of
from guidecheck.syntax.spellings import is_one_slip, is_swap

_OTHERS = ("module", "export", "mpirun", "mpiexec", "singularity", "apptainer")
_KNOWN = (*(name for name in commands_for(~Role(0)) if name.isalpha()), *_OTHERS)
# Real programs and words, each a letter away from one of those.
_REAL = {
    "quota",
    "sbcast",
    "smalloc",
    "slattach",
    "sstate",
    "sshfs",
    "mpprun",
    "mprun",
    "expert",
    "modulo",
    "spiro",
    "scontab",
}
# These two spare most scripts from being scanned.
_FIRST_WORDS = lazy_regex(r"(?:[\n;&|(`]|(?:then|do|time|nohup|exec) |=\S* )[ \t]*+([a-z]{4,13}+)(?![\w=./-])")
_ODD_MODULE_LINE = lazy_regex(
    r"module +(?!(?:load|unload|use|avail|list|purge|spider|show|swap|restore)\s)"
    r"|(?:load|add) .*(?:(?:load|add) |,| (?:or|and)\b|\b([\w+-]+)/\1/)|module use +\w"
)
_SENTENCE_WORDS = {"is", "are", "was", "has", "not", "for", "to", "the", "and", "loaded", "unloaded", "requires"}
_VERSIONED = lazy_regex(r"(?!.*(?i:mod))[A-Za-z][\w+-]*/v?\d[\w.+-]*")
_LONE_OPERAND = lazy_regex(r"(?m)module(?<!.module) +([A-Za-z][\w+-]*) *$")
_FORTRAN = lazy_regex(r"(?im)^\s*(?:end\s*module|implicit none|contains$|module procedure|endmodule|end$)")


@rule("command-name", given="page")
def misspelt_commands(readings: Sequence[Reading], page: Page) -> Iterator[tuple[Block, Flaw]]:
    for reading in (each for each in readings if each.script.kind != "other"):
        script = reading.script
        for command in script.commands if any(map(_meant, _FIRST_WORDS.findall(f"\n{script.text}"))) else ():
            words = program_words(command)
            if not words or not (meant := _meant(typed := words[0].source)):
                continue
            defined = re.compile(rf"(?:alias|function|-o|install|load) +{typed}\b|\b{typed} *\(\)|/{typed}\b")
            if script.is_refused or any(defined.search(block.text) for block in page.blocks):
                continue
            if script.kind == "plain" and not any(re.search(r"^-|\.\w|^load$", word.source) for word in words[1:]):
                continue
            # A centre may have a command of its own with a name like this, but hardly with two letters swapped.
            is_certain = is_swap(typed, meant) or (len(typed) > 4 and len(meant) > len(typed))
            message = f"`{typed}` is no known command. Did you mean `{meant}`?"
            correction = Correction(typed, meant) if is_certain else None
            yield reading.block, Flaw(words[0].line, "command-name", error_if(is_certain), message, correction)


@lru_cache(maxsize=4096)
def _meant(typed: str) -> str | None:
    """Return the one command that this is a slip for. A letter more at either end makes a wrapper's name."""
    if (
        not (typed.isalpha() and typed.islower())
        or typed in _KNOWN
        or typed in _REAL
        or (is_common_command(typed) and not typed.startswith("mpi"))
    ):
        return None
    near = [
        name
        for name in _KNOWN
        if is_one_slip(typed, name) and (not typed.startswith(name) or typed[-1] == name[-1])
        if is_swap(typed, name) or (len(name) > 5 and typed[0] == name[0])
    ]
    return near[0] if len(near) == 1 else None


@rule("module-command", given="script")
def module_commands(script: Script) -> Iterator[Flaw]:
    if (
        ("module" not in script.text and "ml " not in script.text)
        or not _ODD_MODULE_LINE.search(script.text)
        or script.is_refused
    ):
        return
    for command in script.commands:
        words = [word.value for word in program_words(command)]
        if words[:1] in (["module"], ["ml"]) and "".join(words).isascii() and not _FORTRAN.search(script.text):
            yield from _module_command(script, command.words[0].line, words)


@rule("module-command", given="page")
def no_subcommand(readings: Sequence[Reading], page: Page) -> Iterator[tuple[Block, Flaw]]:
    """Report `module NAME` in a block with no label, if the page loads that name elsewhere."""
    for reading in (each for each in readings if each.script.kind == "plain" and "module " in each.script.text):
        script = reading.script
        for found in _LONE_OPERAND.finditer(script.text):
            loads = re.compile(rf"module (?:load|add) {re.escape(name := found[1])}(?![\w+-])")
            if not is_subcommand(name) and any(loads.search(each.script.text) for each in readings):
                line = script.line + script.text.count("\n", 0, found.start())
                message = f"`module` needs a subcommand before `{name}`. Write `module load {name}`."
                if not _FORTRAN.search(script.text):
                    yield reading.block, Flaw(line, "module-command", "warning", message)


def _module_command(script: Script, line: int, words: list[str]) -> Iterator[Flaw]:
    if not (operands := operands_of(words)):
        return
    action, names = operands[0], operands[1:]
    # Go's modules are named after a host, and a module system's messages are sentences.
    is_text = re.match(r"[\w.-]+\.[a-z]+/", action) or not _SENTENCE_WORDS.isdisjoint(operands)
    if words[0] == "module" and not is_text and not is_marked(action) and re.fullmatch(r"[A-Za-z][\w./+-]*", action):
        if "/" in action and not re.match(r"(?:un)?(?:load|use)/|add/|rm/", action):
            message = f"`module` needs a subcommand before `{action}`. Write `module load {action}`."
            correction = Correction(f"module {action}", f"module load {action}")
            is_certain = script.kind != "plain" or not names
            yield Flaw(line, "module-command", error_if(is_certain), message, correction)
        elif not is_subcommand(action):
            yield from _unknown_subcommand(script, line, action, names)
    if action == "use" and len(names) == 1 and _VERSIONED.fullmatch(names[0]):
        message = f"`module use` takes a folder of modules. If `{names[0]}` is a module, write `module load`."
        yield Flaw(line, "module-command", "warning", message)
    if action not in ("load", "add", "unload"):
        return
    if names[:2] == ["module", action] or names[:1] == [action]:
        extra = f"module {action}" if names[0] == "module" else action
        message = f"`{extra}` is given twice, and the second is taken for a module's name. Remove one."
        yield Flaw(line, "module-command", "error", message, Correction(f"{action} {extra} ", f"{action} "))
    elif ("module", "load") in pairwise(names):
        message = "a second `module load` is taken for the names of modules. Give it a line of its own."
        yield Flaw(line, "module-command", "error", message)
    elif names[1:] and names[-1] in ("or", "and") and script.kind != "plain":
        message = f"`{names[-1]}` is taken for a module's name. Put `#` before it."
        yield Flaw(line, "module-command", "warning", message)
    for name in names:
        if found := re.fullmatch(r"([\w+-]+)/(\1/.+)", name):
            message = f"`{found[1]}` is doubled in `{name}`. Did you mean `{found[2]}`?"
            yield Flaw(line, "module-command", "warning", message)
        elif re.fullmatch(r"[\w./+-]+,", name) and name != names[-1] and not any(map(is_marked, names)):
            message = f"the comma is taken for a part of the name `{name}`. Remove it."
            yield Flaw(line, "module-command", error_if(script.kind != "plain"), message, Correction(name, name[:-1]))


def _unknown_subcommand(script: Script, line: int, action: str, names: list[str]) -> Iterator[Flaw]:
    near = [name for name in USUAL_SUBCOMMANDS if len(name) > 3 and is_one_slip(action.lower(), name)]
    near = [action.lower()] if action.lower() in USUAL_SUBCOMMANDS else near
    is_prose = len(names) > 1 and all(name.isalpha() for name in names)
    if near and not is_prose:
        message = f"`module` has no subcommand `{action}`. Did you mean `{near[0]}`?"
        correction = Correction(f" {action}", f" {near[0]}") if len(near) == 1 else None
        yield Flaw(line, "module-command", "error", message, correction)
    elif script.kind != "plain" and not is_prose and not re.search(r"(?i)command|option|action|cmd|name|arg", action):
        # A centre may have added a subcommand.
        message = f"`module` has no subcommand `{action}`. If that is a module, write `module load {action}`."
        yield Flaw(line, "module-command", "warning", message)
