"""Reports a slip in a scheduler's words outside a job request: a query's field, or an option that is handed on."""

import re
from collections.abc import Collection, Iterator
from itertools import pairwise

from guidecheck.blocks.model import Script, program_words
from guidecheck.lint.finding import Flaw
from guidecheck.lint.registry import rule
from guidecheck.regex import lazy_regex
from guidecheck.schedulers import OWNERS, SPECS
from guidecheck.syntax.spellings import is_one_slip

_LISTED = {command: listed for spec in SPECS.values() for command, listed in spec.listed_fields.items()}
_LONG = {name for dialect in OWNERS if dialect.has_long_options for name in dialect.options.values}
_QUOTED_OPTIONS = lazy_regex(r"""(["'])-[^"']*\1""")
_OPTION = lazy_regex(r"""(?<=[\s"'])(--?)([a-z][a-z-]{3,})=""")


@rule("command-option", given="script")
def misspelt_fields(script: Script) -> Iterator[Flaw]:
    """Report a field that is a slip away from a known one. Each release adds some, so any other is passed over."""
    text = script.text
    may_list = ("ormat" in text or " -o" in text or " -O" in text or "--fields" in text) and not script.is_refused
    for command in script.commands if may_list and any(name in text for name in _LISTED) else ():
        words = program_words(command)
        flags, fields = _LISTED.get(words[0].source, ((), ())) if words else ((), ())
        for before, word in pairwise(words):
            flag, _, value = word.value.partition("=")
            listed = word.value if before.value in flags else value if flag in flags else ""
            for typed in re.findall(r"(?:^|,)([A-Za-z][\w-]{3,})(?=[%:,]|$)", listed):
                if meant := _field_meant(typed.lower(), fields):
                    message = f"{words[0].source} has no field `{typed}`. Did you mean `{meant}`?"
                    yield Flaw(word.line, "command-option", "warning", message)


def _field_meant(typed: str, fields: Collection[str]) -> str | None:
    if any(each.lower().startswith(typed) for each in fields):
        return None
    return next((each for each in fields if is_one_slip(typed, each.lower())), None)


@rule("command-option", given="script")
def options_handed_on(script: Script) -> Iterator[Flaw]:
    """Report a scheduler's long option with one dash, in a string that has others of them with two."""
    may_hand_on = script.kind != "other" and ('"-' in script.text or "'-" in script.text) and not script.is_refused
    for quoted in _QUOTED_OPTIONS.finditer(script.text) if may_hand_on else ():
        options = [each for each in _OPTION.finditer(script.text, *quoted.span()) if each[2] in _LONG]
        for found in options if any(each[1] == "--" for each in options) else ():
            if found[1] == "-":
                message = f"`-{found[2]}` has one dash, unlike the scheduler's options beside it. Write `--{found[2]}`."
                yield Flaw(
                    script.line + script.text.count("\n", 0, found.start()), "command-option", "warning", message
                )
