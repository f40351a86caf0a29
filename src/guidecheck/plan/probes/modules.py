"""Decides which words of a module command may go to the site."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from guidecheck.blocks.commands import as_written
from guidecheck.blocks.model import SimpleCommand
from guidecheck.plan.infer.stand_ins import is_stand_in
from guidecheck.plan.probes.model import Package, PageCall, Reach
from guidecheck.regex import lazy_regex
from guidecheck.syntax.modules import read_call

_NAME = lazy_regex(r"\w[\w.+@:/,=-]*")
_OPEN_VERSION = lazy_regex(
    r"([A-Za-z][\w.+-]*(?:/[A-Za-z][\w+-]*)*)/(?:v?[\d.]*\{\{.*|<(?i:[^<>]*version[^<>]*)>[\w.-]*)"
)
_FOLDER = lazy_regex(r"/(?!(?:home\w*|users?)/)[\w.+@/-]+")
_FLAGS = {"--force", "-f", "--quiet", "-q", "--ignore-cache", "--ignore_cache", "--auto", "--no-auto", "-a", "--append"}
_STAND_IN = lazy_regex(
    r"(?i:foo|bar|baz|name|ver|version\w*|example\w*|something|some[_-]\w+|my[_-].+"
    r"|(my|some|an?|the|new|old|other|custom|desired)?[_-]?(module(file)?|package|pkg)[_-]?(name|version|[\da-z])?"
    r"|(my|some)(app|application|software|program|tool|lib|code|env)\w*"
    r"|(app|application|software|program|tool|compiler|mod)[_-]?(name|version)"
    r"|v?([\dxyz]+\.)*[xyz](\.[\dxyz]+)+|v?(\d+\.)+[xyz])|SOFTWARE|APPLICATION|COMPILER|.*\.\.\..*"
)
_PROSE = {"the", "to", "is", "and", "or", "of", "will", "command", "commands", "for", "you", "with", "="}
_ORDINARY_SOURCE = lazy_regex(r"activate$|conda\.sh$|^/etc/|\.(bashrc|bash_profile|profile)$")


@dataclass(frozen=True)
class ModuleReading:
    call: PageCall | None = None
    #: The page means to load something here.
    is_load: bool = False
    left_out: str = ""
    reach: Reach | None = None
    packages: tuple[Package, ...] = ()
    installs: bool = False


def read_module_command(typed: SimpleCommand, in_script: bool) -> ModuleReading:
    words = typed.words
    if words[0] not in ("module", "ml"):
        return ModuleReading(reach=_reach_of_other(words), installs=_is_installer(words))
    if _PROSE.intersection(words):
        return ModuleReading()
    call = read_call(words)
    operands = [word for word in words[1:] if not word.startswith("-")]
    action, rest = (operands[0], operands[1:]) if operands else ("", [])
    if action in ("use", "unuse"):
        doubtful = [word for word in rest if not _FOLDER.fullmatch(word) or _is_stand_in(word)]
        kept, reach = len(doubtful) < len(rest), Reach.ANYTHING
    elif call.clears:
        # A collection is the reader's own, and `clear` asks a question.
        doubtful = operands if action == "clear" or rest not in ([], ["system"]) else []
        kept, reach = not doubtful, Reach.PREREQUISITE
    elif call.loads or call.unloads:
        names = (*call.loads, *call.unloads)
        doubtful = [word for word in words[1:] if _is_doubtful(word, names)]
        is_emptied = all(name in doubtful or not _NAME.fullmatch(name) for name in call.loads or call.unloads)
        kept, reach = not is_emptied and not (doubtful and call.is_swap), Reach.PREREQUISITE
    else:
        return ModuleReading(reach=Reach.PACKAGE if action in ("source", "sh-to-mod") else None)
    pairs = [(words[0], typed.lines[0])] + [
        (word, line)
        for word, line in zip(words[1:], typed.lines[1:], strict=True)
        if word not in doubtful and (not word.startswith("-") or word in _FLAGS or word[1:] in call.unloads)
    ]
    sent = tuple(word for word, _ in pairs)
    asked = read_call(sent)
    may_fail = typed.is_guarded or call.is_optional
    page_call = PageCall(typed.lines[0], sent, asked, tuple(line for _, line in pairs), may_fail, in_script)
    # With a word gone, the next might be read as a subcommand.
    kept = kept and bool(asked.loads) == bool(call.loads) and bool(asked.unloads) == bool(call.unloads)
    left_out = as_written(doubtful if kept else words)
    packages = () if may_fail else tuple(_packages(typed, call.loads))
    return ModuleReading(page_call if kept else None, bool(call.loads), left_out, reach if left_out else None, packages)


def _packages(typed: SimpleCommand, loads: tuple[str, ...]) -> Iterator[Package]:
    """Yield the modules whose names are spelt out, up to a version that is a macro or a placeholder."""
    for word, line in zip(typed.words, typed.lines, strict=True):
        found = _OPEN_VERSION.fullmatch(as_written([word])) if word in loads else None
        if found and not _is_stand_in(found[1]) and not is_stand_in(found[1]):
            yield Package(found[1], line)


def _is_doubtful(word: str, names: tuple[str, ...]) -> bool:
    if word.startswith("-") and word[1:] not in names:
        return False
    if re.fullmatch(r"[+@][\w.]+", word):  # a variant or a version of the name before it
        return False
    return not _NAME.fullmatch(word.removeprefix("-")) or _is_stand_in(word)


def _is_stand_in(name: str) -> bool:
    parts = name.split("/")
    # As folders, and in the plural, these are real.
    real = r"(?i)(module(file)?|package|pkg)s" + "?" * name.startswith("/")
    return any(_STAND_IN.fullmatch(part) and not re.fullmatch(real, part) for part in parts)


def _reach_of_other(words: tuple[str, ...]) -> Reach | None:
    """Return what any other command might do to the modules. Installers make modules of the reader's own."""
    if _is_installer(words) or words[:2] in (("uenv", "start"), ("uenv", "view")):
        return Reach.ANYTHING
    if words[0] in ("source", ".") and words[1:] and not _ORDINARY_SOURCE.search(words[1]):
        return Reach.PACKAGE
    return None


def _is_installer(words: tuple[str, ...]) -> bool:
    return words[0] == "eb" or (words[0] == "spack" and not {"install", "module"}.isdisjoint(words))
