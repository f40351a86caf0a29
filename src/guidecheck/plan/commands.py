"""Turns a shell block's text into the statements that are typed."""

import ast
import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field, replace
from itertools import zip_longest

from guidecheck.blocks.placeholders import find_unfilled
from guidecheck.blocks.prompts import Exchange, other_prompt
from guidecheck.blocks.reader import exchanges_of
from guidecheck.pages import Block
from guidecheck.plan.by_hand import adapt
from guidecheck.plan.containers import entry_by_runscript
from guidecheck.plan.filling import Filler
from guidecheck.plan.infer.names import missing_values
from guidecheck.plan.listings import Comparable, comparable, without_asides
from guidecheck.plan.step import Command, Refusal, unchecked
from guidecheck.regex import lazy_regex
from guidecheck.results import Status
from guidecheck.results.reasons import Missing
from guidecheck.schedulers import Role, any_of, dialects_for
from guidecheck.syntax.containers import MENTION
from guidecheck.syntax.python import parse_python
from guidecheck.syntax.statements import split

_WITH_TERMINAL = "|".join(
    rf"{name}\s.*{any_of(each.session_flags)}" for name, each in dialects_for(Role.LAUNCH).items()
)
_BARE_PYTHON = lazy_regex(
    rf"\s*(({_WITH_TERMINAL})\s(.*\s)?)?(\S*/)?python[\d.]*(\s+-[iqu])*(\s+-i\s+\S+\.py)?\s*(#.*)?"
)
_LEAVES_PYTHON = lazy_regex(r"\s*(exit|quit|sys\.exit)\(\d*\)\s*(#.*)?")


@dataclass
class TypedBlock:
    """Holds a block's commands, and what was learnt in reading them."""

    commands: list[Command] = field(default_factory=list)
    adaptations: list[str] = field(default_factory=list)
    refusal: Refusal | None = None
    #: The file that its last command opens in an editor.
    edits_file: str = ""
    #: Whether it leaves the reader at Python's prompt.
    ends_in_python: bool = False


def exchanges(block: Block, in_python: bool = False) -> list[Exchange]:
    """Return what is typed at each prompt, also for a block that shows none."""
    if (found := exchanges_of(block)) is not None:
        return found
    if block.label == "pycon":
        return [Exchange(0, block.text.rstrip("\n"), (), True)]
    return list(_without_prompts(block.text, in_python))


def _is_python(lines: list[str]) -> bool:
    """Return whether the lines, up to any `exit()`, can only be Python. `ls -l` could be either, so it is shell."""
    end = next((number + 1 for number, line in enumerate(lines) if _LEAVES_PYTHON.fullmatch(line)), len(lines))
    if not (tree := parse_python("\n".join(lines[:end]))):
        return False
    is_told = any(isinstance(node, ast.Call | ast.Import | ast.ImportFrom) for node in ast.walk(tree))
    return is_told or bool(re.match(r"\w+ = ", lines[0]))


def _opens_python(line: str) -> bool:
    return bool(_BARE_PYTHON.fullmatch(line) or (MENTION.search(line) and adapt(line, ()).opens_python))


def _without_prompts(text: str, in_python: bool) -> Iterator[Exchange]:
    """Yield a block's shell and Python parts. What stands between a bare `python3` and `exit()` is Python."""
    lines = text.rstrip("\n").split("\n")
    starts = {statement.line for statement in split(text)}
    start, python = 0, bool(_LEAVES_PYTHON.fullmatch(lines[0])) or (in_python and _is_python(lines))
    for number, line in enumerate(lines):
        opens = not python and _opens_python(line) and (number in starts or "<<" not in text)
        if opens or (python and _LEAVES_PYTHON.fullmatch(line)) or number == len(lines) - 1:
            yield Exchange(start, "\n".join(lines[start : number + 1]), (), python)
            start, python = number + 1, not python


def read_script(
    found: list[Exchange],
    first_line: int,
    filler: Filler,
    hosts: Collection[str],
    compare: bool,
    template: str = "",
    is_lenient: bool = False,
) -> TypedBlock:
    """Return the commands to type. `template` is the annotation that they come from, if they do."""
    script = TypedBlock()
    if prompt := other_prompt(found):
        message = f"`{prompt}` is not known to be a prompt of the site's shell, so nothing in this block is typed."
        script.refusal = unchecked(message, "terminal")
    elif any(each.prompt == "container" for each in found) and not any(each.command for each in found):
        script.refusal = unchecked("It shows a container's prompt, and nothing to type there.", "terminal")
    for exchange, following in zip_longest(found, found[1:]):
        line = first_line + exchange.line
        text = filler.text(exchange.command, script.adaptations)
        script.refusal = script.refusal or unfilled(
            text, template or exchange.command, line, not exchange.python, is_lenient
        )
        shown = without_asides(exchange.shown, lambda each: filler.text(each, []))
        if not exchange.command.strip():
            if shown:
                script.adaptations.append("the text that follows no command is not compared")
        elif exchange.python:
            script.commands.append(Command(text, line, exchange.command, shown if compare else (), python=True))
            script.ends_in_python = not _LEAVES_PYTHON.fullmatch(text.rstrip().rpartition("\n")[2])
        else:
            _add_statements(script, exchange, text, line, shown if compare else (), hosts)
            if following and (exchange.prompt, following.prompt) == ("site", "container") and script.commands:
                script.commands[-1] = _opening_container(script.commands[-1])
        if shown and not compare:
            script.adaptations.append("the output shown is only an illustration")
    return script


def _opening_container(command: Command) -> Command:
    """Return the command before a container's prompt as one that opens it, where only that prompt says so."""
    entry = entry_by_runscript(command.text)
    return replace(command, text=entry.text, image=entry.image, opens_container=True, shown=()) if entry else command


def _add_statements(
    script: TypedBlock, exchange: Exchange, text: str, line: int, shown: tuple[str, ...], hosts: Collection[str]
) -> None:
    statements = split(text) if text.strip() else []
    written = exchange.command.split("\n")
    for statement in statements:
        adapted = adapt(statement.text, hosts)
        script.adaptations += adapted.adaptations
        if script.edits_file:
            reason = f"Nothing says what to type into {script.edits_file}. End the block there, and show the file next."
            script.refusal = script.refusal or unchecked(reason, "terminal", Missing("text", [script.edits_file]))
        script.edits_file, script.ends_in_python = adapted.edits_file, adapted.opens_python
        if adapted.unchecked:
            script.refusal = unchecked(adapted.unchecked, adapted.reason)
        own = Comparable(())
        if shown and statement is statements[-1]:
            own = own if adapted.greets else comparable(statement.text, shown)
            if own.lines != shown:
                what = "a part of the output" if own.lines else "the output"
                script.adaptations.append(f"{what} shown changes from run to run, and is not compared")
        # A replacement that holds several lines stands on one line of the page.
        offset = min(statement.line, len(written) - 1)
        source = "\n".join(written[offset : offset + statement.text.count("\n") + 1])
        script.commands.append(
            Command(
                adapted.text,
                line + offset,
                source,
                own.lines,
                follows=adapted.follows,
                opens_session=adapted.opens_session,
                opens_container=adapted.opens_container,
                image=adapted.image,
                prompt=exchange.prompt,
                unsure=own.unsure,
            )
        )


def unfilled(text: str, written: str, first_line: int, shell: bool, is_lenient: bool = False) -> Refusal | None:
    """Return the refusal of a text that still holds a placeholder. Unless `is_lenient`, that is a failure."""
    if not (found := find_unfilled(text, written, shell)):
        return None
    if is_lenient:
        missing = missing_values([each.text for each in found], text.split("\n")[found[0].line])
        return replace(missing, line=first_line + found[0].line)
    names = ", ".join(dict.fromkeys(each.text for each in found))
    message = (
        f"Unfilled placeholder: {names}. Nothing in this step ran. "
        "Give it a value under `replace`, in the site file or the page's front matter."
    )
    return Refusal(Status.FAILED, message, first_line + found[0].line, "placeholder")
