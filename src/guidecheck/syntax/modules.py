"""Reads what a `module` or `ml` command loads, unloads or swaps. shell/modules.sh follows the same rules."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from guidecheck.regex import lazy_regex
from guidecheck.syntax.statements import calls

# Lmod takes any start of these that is not ambiguous.
_LOADS = lazy_regex(r"lo|loa|load|ad|add")
_SWAPS = lazy_regex(r"sw|swa|swap|swi|swit|switc|switch")
_UNLOADS = lazy_regex(r"unl|unlo|unloa|unload|rm|remove|del|delete|erase")
_TRIES = lazy_regex(r"try([-_]?(load|add))?|(load|add)[-_]any")
_CLEARS = lazy_regex(r"purge|reset|restore|r|clear")
#: The subcommands of either module system. `ml` loads any other word.
_SUBCOMMANDS = lazy_regex(
    r"load|add|sw|swap|switch|unload|rm|remove|del|delete|try([-_]?(load|add))?|(load|add)[-_]any|purge|reset|restore"
    r"|[rs]|clear|av|avail|available|list|spider|save(list|rm|show)?|show|display|help|whatis|keyword|key|search"
    r"|apropos|use|unuse|update|refresh|reload|overview|ov|describe|mcc|disable|is-.+|isloaded|isAvail|info-loaded"
    r"|category|tablelist|[gs]etdefault|listdefault|[gls]d|sl|aliases|stash(pop|rm|show|clear|list)?|paths?|source"
    r"|config|state|test|edit|lint|(append|prepend|remove)-path|sh-to-mod|mod-to-sh|cache(build|clear)"
    r"|init(add|prepend|rm|switch|list|clear)"
)
USUAL_SUBCOMMANDS = (
    *("load", "unload", "avail", "list", "purge", "spider", "show", "swap", "switch", "use", "unuse", "help", "whatis"),
    *("restore", "reset", "save", "keyword", "display", "add", "remove", "delete", "describe", "disable", "erase"),
    *("overview", "refresh", "reload", "search", "update", "savelist", "try-load", "category", "apropos"),
)
_TAKES_VALUE = {"-w", "--width", "--style", "--spider_timeout", "--spider-timeout", "--tag", "-o", "--output"}
_ONLY_PRINTS = {"-h", "-H", "-?", "--help", "-V", "--version", "--show", "--config", "--check_syntax", "--checkSyntax"}
_SHORT_OPTION = lazy_regex(r"-[DIdqtTrvsfiajlLSC]|-vv|-DD")


@dataclass(frozen=True)
class ModuleCall:
    """Holds what one command loads and unloads; a swap does both. Nothing in the names is expanded."""

    line: int  # from 0, in the text that held it
    loads: tuple[str, ...] = ()
    unloads: tuple[str, ...] = ()
    is_swap: bool = False
    #: A module that is missing is no fault, as with `try-load`.
    is_optional: bool = False
    #: What was loaded before is forgotten, as with `purge` and `restore`.
    clears: bool = False


def module_calls(text: str) -> list[ModuleCall]:
    """Return every `module` and `ml` command in the text, in order, even one that loads and unloads nothing."""
    return [read_call(call.words, call.line) for call in calls(text) if call.words[0] in ("module", "ml")]


def read_call(words: Sequence[str], line: int = 0) -> ModuleCall:
    if _ONLY_PRINTS.intersection(words):
        return ModuleCall(line)
    operands, minus = _operands(words[1:])
    if words[0] == "ml" and not (operands and _SUBCOMMANDS.fullmatch(operands[0])):
        operands.insert(0, "load")
    action, names = (operands[0], tuple(operands[1:])) if operands else ("", ())
    if _LOADS.fullmatch(action):
        return ModuleCall(line, names, tuple(minus))
    if _TRIES.fullmatch(action):
        return ModuleCall(line, names, is_optional=True)
    if _SWAPS.fullmatch(action):
        return ModuleCall(line, names[-1:], names[:-1], is_swap=True)
    if _UNLOADS.fullmatch(action):
        return ModuleCall(line, unloads=names)
    return ModuleCall(line, clears=bool(_CLEARS.fullmatch(action)))


def is_subcommand(word: str) -> bool:
    """Return whether either module system takes the word. Lmod takes the start of a name, or a name and more."""
    is_near = any(name.startswith(word) or word.startswith(name) for name in USUAL_SUBCOMMANDS)
    return (
        bool(_SUBCOMMANDS.fullmatch(word) or re.fullmatch(r"is[-_]?(?i:[al])\w*|whoami|mogui|cache\w*", word))
        or is_near
    )


def is_literal(name: str) -> bool:
    """Return whether the shell leaves the name as it is."""
    return not re.search(r"[$`*?{\[]", name)


def operands_of(words: Sequence[str]) -> list[str]:
    """Return a `module` command's subcommand and what that is given. One that only prints help has none."""
    return [] if _ONLY_PRINTS.intersection(words) else _operands(words[1:])[0]


def _operands(words: Sequence[str]) -> tuple[list[str], list[str]]:
    """Return the words that are neither options nor variants, and the names written as `-name`."""
    operands: list[str] = []
    minus = []
    rest = iter(words)
    for word in rest:
        if word in _TAKES_VALUE:
            next(rest, None)
        elif word.startswith("@") and operands:
            operands[-1] += word
        elif re.match(r"-\w", word) and not _SHORT_OPTION.fullmatch(word):
            minus.append(word[1:])
        elif word.strip("/") and not word.startswith(("-", "+", "~", "@")) and "=" not in word:
            operands.append(word.rstrip("/"))
    return operands, minus
