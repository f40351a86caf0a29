"""Recognises the names that a page makes up to stand for the reader's own programs, files and modules."""

import posixpath
import re
from collections.abc import Iterable
from difflib import SequenceMatcher

from guidecheck.plan.infer.file_types import type_of_name
from guidecheck.regex import lazy_regex

# Whole parts of a name, as in `my_program`, `example.inp` and `path/to/data`.
_WORDS = (
    "my|your|some|example|examples?\\d|foo|bar|baz|dummy|placeholder|x{3,}|whatever|job[_-]?(?:name|id)\\d?"
    "|your\\w+|(?:my|some)(?:app|prog|code|script|exe|bin|mod|file|dir|data|job|env|venv|proj|part|queue|input|output|soft"
    "|tool|pack|pkg|lib|model|command|container|image|sim|work|user|name|folder|mpi|test|python|comp|case|run|repo)\\w*"
)
_PART = lazy_regex(rf"(?i)(?<![a-z0-9])(?:{_WORDS})(?![a-z])")
# These are made up only when they are all of a name.
_WHOLE = lazy_regex(
    r"(?i)(?:(?:the|name)[_-]?(?:of[_-]?)?)?(?:app(?:lication)?|prog(?:ram(?:me)?)?|exe(?:c|cutable)?|binary|command|cmd|code"
    r"|script|software|package|module(?:file)?|partition|queue|qos|file|dir(?:ectory)?|folder|path|version|name|tool"
    r"|env(?:ironment)?|options?|args?|arguments|value|number|job)[_-]?(?:name|version|\d|[A-C])?(?:\.\w+)?"
    r"|a\.out|[nxyz]|n+|(?:dd?-)?hh?:mm(?::ss)?|mm:ss"
    r"|y{4}-?mm-?dd\S*|n_[a-z]+|var_?[\dn]\S*"
)
_METAVARIABLE = lazy_regex(
    r"(?:[A-Z]+_)?(?:[PJU]?ID|NAME|FILE(?:NAME)?|DIR(?:ECTORY)?|COMMAND|PROGRAM|HOST(?:NAME)?|PORT|OPTIONS|ARGS|URL|PACKAGE)"
    r"|[a-z]\w*(?:Name|Args|File|Dir|Path)|(?:\S*\D)?123456?|(?:dir|file|mod|module|env|package)_?name|SOME[A-Z_]+"
)
_NO_VERSION = lazy_regex(r"(?i)[^/]+/(?:version|x(?:\.[xyz])+)")


def is_metavariable(word: str) -> bool:
    """Return whether an operand is written as a manual writes what its reader is to fill in."""
    return bool(_METAVARIABLE.fullmatch(word.rpartition("=")[2]))


def near_miss(name: str, others: Iterable[str]) -> str:
    """Return another name that this one is likely to be a slip for: the same but for its ending, or nearly the same."""
    stem = posixpath.splitext(base := posixpath.basename(name.rstrip("/")))[0]
    for other in others:
        own = posixpath.splitext(other)[0]
        is_pair = own == stem and type_of_name(other) == type_of_name(base)
        is_near = own != stem and (SequenceMatcher(None, own, stem).ratio() >= 0.75 or stem.startswith(f"{own}_"))
        # `in1.dat` and `in2.dat` are two files.
        if other != base and (is_pair or is_near) and re.sub(r"\d", "", other) != re.sub(r"\d", "", base):
            return other
    return ""


def is_stand_in(name: str) -> bool:
    """Return whether the name of a program, a module, a file or an option's value is plainly made up."""
    parts = [part for part in name.split("/") if part.strip(".")]
    # `apps/idl/8.8/binary` and `partition/G` are real.
    is_bare = len(parts) == 1 and _WHOLE.fullmatch(parts[0])
    return bool(is_bare or _PART.search(name) or _NO_VERSION.fullmatch(name))
