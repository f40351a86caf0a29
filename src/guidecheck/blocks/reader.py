"""Finds the scripts in a block: the block itself, what is typed at its prompts, here-documents, and files it shows."""

import textwrap
from collections.abc import Callable, Collection, Iterator
from dataclasses import replace
from functools import lru_cache

from guidecheck.blocks.labels import ANY_SHELL_LABEL, PLAIN_LABELS, file_title
from guidecheck.blocks.model import Script, arguments
from guidecheck.blocks.prompts import Exchange, split_prompts
from guidecheck.pages import Block
from guidecheck.regex import lazy_regex
from guidecheck.schedulers.headers import PREFIX

_SHELL_SHEBANG = lazy_regex(r"\s*#?!.*\b(?:ba|z|k|t?c)?sh\b")
_JOB_HEADER = lazy_regex(rf"\s*(?:#.*\n\s*)*{PREFIX}[ \t]+-")
_LISTS = lazy_regex(r"(?:cat|less|more|nano|vim?|emacs) +(\S+)\s*")

Fill = Callable[[str], str]


def read_block(block: Block, languages: Collection[str] = (), fill: Fill | None = None) -> list[Script]:
    """Return the block's scripts in the order of their first lines, so a here-document follows the one that holds it.

    `languages` are more labels that mean shell. `fill` is given each line of each script, but not of its output.
    """
    text, exchanges = _split(block.text, block.label)
    if exchanges:
        outer = [script for exchange in exchanges for script in _of_exchange(block, text, exchange, exchanges[0])]
    else:
        is_shell = ANY_SHELL_LABEL.fullmatch(block.label) or block.label in languages
        name = block.annotation.file or file_title(block)
        outer = [
            Script(0, text, "shell" if is_shell else "plain" if block.label in PLAIN_LABELS else "other", (), name)
        ]
    return [each for script in outer for each in _with_inner(_placed(script, block, fill))]


def exchanges_of(block: Block) -> list[Exchange] | None:
    """Return what is typed at the block's prompts, or None if it has none. The list is shared, and must not change."""
    return _split(block.text, block.label)[1]


def typed_shell(block: Block) -> str:
    """Return the block's text without its prompts, its output, and what is typed to Python."""
    exchanges = exchanges_of(block)
    return block.text if exchanges is None else "\n".join(each.command for each in exchanges if not each.python)


@lru_cache(maxsize=256)
def _split(text: str, label: str) -> tuple[str, list[Exchange] | None]:
    text = textwrap.dedent(text) if text.lstrip("\n")[:1] in " \t" else text
    return text, split_prompts(text, label)


def here_documents(text: str) -> list[Script]:
    """Return the here-documents in some commands. One that `cat` or `tee` saves has its file's name."""
    return list(_with_inner(Script(0, text, "typed", ())))[1:] if "<<" in text else []


def _of_exchange(block: Block, text: str, exchange: Exchange, first: Exchange) -> Iterator[Script]:
    if exchange.python or exchange.prompt == "container":  # Its modules, paths and commands are not the site's.
        return
    yield Script(exchange.line, exchange.command, "typed", (), place="prompt", shown=exchange.shown)
    output = "\n".join(exchange.shown)
    if exchange.shown and (listed := _LISTS.fullmatch(exchange.command)):
        body = textwrap.dedent(output)
        blank = len(body) - len(body.lstrip("\n"))  # A blank line may only set the listing apart.
        yield Script(exchange.line + 1 + blank, body[blank:], "other", (), listed[1], "listing")
    elif not exchange.command and exchange is first and (start := text.find(output)) >= 0:
        # A script, and then the line that submits it.
        yield Script(0, text[: start + len(output)], "other", (), block.annotation.file, "listing")


def _placed(script: Script, block: Block, fill: Fill | None) -> Script:
    """Return the script with its lines on the page. A replacement that holds several lines stands on one of those."""
    numbers = map(block.line_at, range(script.line, script.line + len(script.lines)))
    if not fill or (script.place == "listing" and not script.is_file):
        return replace(script, page_lines=tuple(numbers))
    rows = [(row, number) for line, number in zip(script.lines, numbers, strict=True) for row in fill(line).split("\n")]
    text = "\n".join(row for row, _ in rows)
    written = script.text if text != script.text else None
    return replace(script, text=text, page_lines=tuple(number for _, number in rows), written=written)


def _with_inner(script: Script) -> Iterator[Script]:
    if _SHELL_SHEBANG.match(script.text):
        script = replace(script, kind="typed")
    elif script.text.startswith("#!/"):
        script = replace(script, kind="other")
    elif script.kind in ("plain", "other") and _JOB_HEADER.match(script.text):
        script = replace(script, kind="shell")
    yield script
    for command in script.scanned if "<<" in script.text else ():
        if here := command.here:
            words, start = arguments(command), here.line - script.line
            name = words[-1] if words[:1] == ["tee"] else command.target
            lines = script.page_lines[start : start + here.text.count("\n") + 1]
            expands = here.expands or script.expands
            yield from _with_inner(
                Script(here.line, here.text, "other", lines, name, "here-document", expands, written=script.written)
            )
