"""Prepares a page's placeholders for a reader to fill in, and its commands for copying."""

import re
from collections.abc import Mapping, Sequence

from guidecheck.blocks.labels import SHELL_LABELS
from guidecheck.blocks.placeholders import find_placeholders
from guidecheck.blocks.prompts import split_prompts
from guidecheck.pages import Block, Page
from guidecheck.regex import lazy_regex
from guidecheck.sites import Site

_VARIABLE = lazy_regex(r"\{\{\s*(\w+)\s*\}\}")
_BRACKETED = lazy_regex(r"<[^\W\d][^<>]*>")
_RUN_VARIABLE = lazy_regex(r"\{[{%].*\b(site|workspace|job_id)\b")
_LABELS = {"user": "Your user name"}
_COMMON_FIELDS = {
    "user": lazy_regex(r"(your_?|my_?)?(user|login)(_?(name|id))?"),
    "project": lazy_regex(r"(your_?|my_?)?project(_?(name|id))?"),
}


def placeholders(page: Page, sites: Sequence[Site], inline: Sequence[Block] = ()) -> dict[str, list[str]]:
    """Return each placeholder's replacement: a list that alternates literal text and field names, text first.

    The values in site files are the test account's, so none is published. `inline` are the commands in the text.
    """
    blocks = [*page.blocks, *inline]
    text = "\n".join(f"{block.title or ''}\n{block.text}" for block in blocks)
    table = {key: value for site in sites for key, value in site.replace.items()} | dict(page.replace)
    found: dict[str, list[str]] = {}
    for key, value in table.items():
        parts = _VARIABLE.split(value)
        if key not in text or _RUN_VARIABLE.search(value):
            continue
        is_variable = parts[::2] == ["", ""]
        if is_variable and parts[1] in _COMMON_FIELDS:
            found[key] = parts
        elif _BRACKETED.fullmatch(key) or [each.text for each in find_placeholders(key)] == [key]:
            found[key] = parts if is_variable else ["", _field(key), ""]
        elif parts[1:] and set(parts[1::2]) <= set(_COMMON_FIELDS) and all(literal in key for literal in parts[::2]):
            found[key] = parts
    for block in blocks:
        for each in find_placeholders(block.text, shell=block.label in (*SHELL_LABELS, "", "text")):
            if each.text not in table and _field(each.text) in _COMMON_FIELDS:
                found[each.text] = ["", _field(each.text), ""]
    return found


def fields(table: Mapping[str, Sequence[str]]) -> list[tuple[str, str]]:
    """Return the name and label of each field that the placeholders need, the user's name first."""
    names = sorted({name for parts in table.values() for name in parts[1::2]}, key=lambda name: (name != "user", name))
    return [(name, _LABELS.get(name, "Your " + name.replace("_", " ").removeprefix("your "))) for name in names]


def _field(placeholder: str) -> str:
    name = "_".join(re.findall(r"[^\W_]+", placeholder.lower()))
    return next((field for field, pattern in _COMMON_FIELDS.items() if pattern.fullmatch(name)), name)


def commands(text: str, label: str) -> str | None:
    """Return a transcript without its prompts and output, or None if the block is to be copied as it stands."""
    typed = []
    for exchange in split_prompts(text, label) or ():
        # Python's prompt needs an empty line after an indented one.
        is_open = exchange.python and exchange.command.rpartition("\n")[2][:1].isspace()
        typed += [exchange.command + "\n" * is_open] if exchange.command else []
    return "\n".join(typed) or None
