"""Compares the scripts that a page saves with those that it submits."""

import re
from collections.abc import Iterator, Sequence
from pathlib import PurePosixPath

from guidecheck.blocks.model import arguments
from guidecheck.lint.context import with_prose
from guidecheck.lint.finding import Flaw, error_if
from guidecheck.lint.reading import Reading
from guidecheck.lint.registry import rule
from guidecheck.pages import Block, Page
from guidecheck.plan.infer import file_names
from guidecheck.regex import lazy_regex
from guidecheck.schedulers import Role, command_pattern
from guidecheck.syntax.maybe_placeholders import is_elision, is_marked

_EDITS = lazy_regex(r"(?:nano|vim?|emacs|gedit) +(\S+)\s*\Z")
_SUBMITS = lazy_regex(command_pattern(Role.BATCH))
_BRINGS_FILES = lazy_regex(r"\b(?:cd|cp|mv|git|wget|curl|tar|unzip|scp|rsync)\s")


@rule("script-name", "shebang", given="page")
def script_names(readings: Sequence[Reading], page: Page) -> Iterator[tuple[Block, Flaw]]:
    readings = sorted(readings, key=lambda reading: reading.block.place.order)
    blocks, is_guess = page.blocks, False
    submitted = [_submitted(reading) for reading in readings]
    every = {name for names in submitted for name in names}
    saved: tuple[str, Reading] | None = None
    edited, may_be_fetched = None, False
    for reading, names in zip(readings, submitted, strict=True) if every else ():
        script = reading.script
        is_job = script.text.startswith("#!") or any(request.directives for request in reading.requests)
        for name in () if is_job and not script.text.startswith("#!") else names:
            if saved and not saved[0]:  # Reading the prose takes time, so it waits until now.
                told = _named_in_prose(page, saved[1].block)
                saved = (PurePosixPath(told).name, saved[1]) if told and not is_marked(told) else None
            if saved and saved[0] == name:
                yield from () if is_guess else _without_shebang(saved[1], name)
            elif saved and saved[0] not in every and not is_job and not _is_named_elsewhere(name, blocks):
                is_near = reading.block.heading == saved[1].block.heading or _stem(name) == _stem(saved[0])
                may_be_fetched |= bool(_BRINGS_FILES.search(script.text))
                is_certain = is_near and not may_be_fetched and not is_guess
                line = next(each.words[0].line for each in script.commands if name in " ".join(arguments(each)))
                message = f"`{name}` is submitted, but the script was saved as `{saved[0]}`. Use one name for both."
                yield reading.block, Flaw(line, "script-name", error_if(is_certain), message)
            saved = saved if reading.block.is_inline else None
        if is_job and not reading.block.is_inline:
            name = PurePosixPath(script.name or edited or "").name
            is_guess = not name and any(request.directives for request in reading.requests)
            saved, may_be_fetched = (name, reading) if is_guess or (name and not is_marked(name)) else None, False
        else:
            may_be_fetched |= bool(_BRINGS_FILES.search(script.text))
        if not reading.block.is_inline:
            edited = found[1] if (found := _EDITS.search(script.text)) else None


@rule("script-name", given="page")
def script_as_operand(readings: Sequence[Reading], page: Page) -> Iterator[tuple[Block, Flaw]]:
    """Report a job script that is named to a command which reads directives only from its input."""
    with_headers = {each.dialect for reading in readings for each in reading.requests if each.directives}
    for reading in readings:
        # Prose names this form in order to warn of it.
        for request in () if reading.block.is_inline else reading.requests:
            dialect, name = request.dialect, " ".join(request.operands)
            is_bare = dialect.reads_script_from_input and dialect in with_headers and not request.options
            if is_bare and re.fullmatch(r"[\w./-]+\.[a-z]+", name) and not name.endswith((".out", ".exe", ".py")):
                message = (
                    f"unless the site has changed that, {dialect.command} runs `{name}` without reading its directives."
                )
                message += f" Write `{dialect.command} < {name}`."
                yield reading.block, Flaw(request.line, "script-name", "warning", message)


def _named_in_prose(page: Page, block: Block) -> str:
    """Return the name that the prose beside a block gives it, or ""."""
    item = with_prose(page, block)
    file_names.name_from_above(item)
    if not item.guess:
        file_names.name_from_below(item, "")
    # A first comment may be left from another file, and tells the reader nothing to do.
    return "" if item.guess and item.guess.words.startswith("#") else item.file


def _submitted(reading: Reading) -> list[str]:
    # Where a script goes to the command's input, an operand is some program.
    requests = (each for each in reading.requests if not each.dialect.reads_script_from_input)
    files = [each.operands[0] for each in requests if each.operands and each.dialect.role is Role.BATCH]
    return [PurePosixPath(file).name for file in files if re.fullmatch(r"[\w./-]+", file) and not is_marked(file)]


def _stem(name: str) -> str:
    return re.sub(r"[-_]", "", name.partition(".")[0].lower())


def _is_named_elsewhere(name: str, blocks: Sequence[Block]) -> bool:
    texts = (f"{block.title} {block.tabs} {block.annotation!r}\n{block.text}" for block in blocks)
    return any(name in line and not _SUBMITS.search(line) for text in texts for line in text.split("\n"))


def _without_shebang(saved: Reading, name: str) -> Iterator[tuple[Block, Flaw]]:
    script = saved.script
    strict = [
        each.dialect for each in saved.requests if each.directives and each.dialect.needs_shebang and each.is_whole
    ]
    if strict and script.text.startswith(strict[0].prefix) and "#!" not in script.text:
        message = f"`{name}` is submitted, but {strict[0].command} refuses a script without a shebang."
        message += " Start it with `#!/bin/bash`."
        yield saved.block, Flaw(script.line, "shebang", error_if(not any(map(is_elision, script.lines))), message)
