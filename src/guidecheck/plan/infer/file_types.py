"""Tells whether a block could be the text of a file with a given name."""

import ast
import builtins
import posixpath
import re
import textwrap
from functools import lru_cache

from guidecheck.blocks.labels import ANY_SHELL_LABEL, OUTPUT_NAME, PLAIN_LABELS
from guidecheck.pages import Block
from guidecheck.regex import lazy_regex
from guidecheck.schedulers import SUFFIXES
from guidecheck.schedulers.headers import DIRECTIVE
from guidecheck.syntax.python import parse_python

_SUFFIXES = {
    "shell": f"sh bash job batch sub submit cmd run script {' '.join(SUFFIXES)}",
    "python": "py",
    "c": "c h cc cpp cxx hpp cu hip",
    "fortran": "f f90 f95 f03 f08",
    "r": "r",
    "julia": "jl",
    "matlab": "m",
    "perl": "pl",
    "java": "java",
    "yaml": "yml yaml",
    "json": "json",
    "toml": "toml",
    "data": "txt csv tsv dat in inp input conf cfg ini def xml lua com gjf mdp nf smk config list gp do sas tcl cmake",
}
_BY_SUFFIX = {suffix: kind for kind, suffixes in _SUFFIXES.items() for suffix in suffixes.split()}
_BY_LABEL = (
    {kind: kind for kind in _SUFFIXES}
    | _BY_SUFFIX
    | {"python3": "python", "c++": "c", "cuda": "c", "octave": "matlab", "make": "make", "makefile": "make"}
)
_BY_TEXT = {
    "c": lazy_regex(r"(?m)^\s*#include\s*[<\"]"),
    "python": lazy_regex(r"(?m)^(?:import \w[\w., ]*$|from [\w.]+ import |def \w+\(.*\):)"),
    "fortran": lazy_regex(r"(?im)^\s*end program\b"),
    "yaml": lazy_regex(r"(?m)^dependencies:\s*$"),
    "data": lazy_regex(r"(?im)^bootstrap:"),
}
_LOOKS_LIKE = {
    "yaml": r"(?m)^[\w-]+:(?: |$)",
    "json": r"^\s*[{\[]",
    "make": r"(?m)^[^\s#]+ ?:",
    "fortran": r"(?i)\bend\b",
}
_SHEBANG = lazy_regex(r"(?m)^\s*(?:#!\s?/|!/bin/).*")
_ELISION = lazy_regex(r"(?m)^\s*(?:(?:#|//|!)\s*)?[\[(<]?(?:\.{3,}|…)[\])>]?\s*$")


def type_of_block(block: Block) -> str:
    """Return "job", "script", "commands", "plain", or the block's language."""
    return _type_of_text(block.text, block.label)


@lru_cache(maxsize=256)
def _type_of_text(text: str, label: str) -> str:
    if shebang := _SHEBANG.search(text.partition("<<")[0]) if "!" in text else None:
        if DIRECTIVE.search(text):
            return "job"
        language = re.search(r"python|perl|julia|Rscript", shebang[0])
        return language[0].replace("Rscript", "r") if language else "script"
    is_shell = bool(ANY_SHELL_LABEL.fullmatch(label))
    if not is_shell and label not in PLAIN_LABELS:
        return _BY_LABEL.get(label, "data")
    if "<<" not in text and (found := next((kind for kind, sign in _BY_TEXT.items() if sign.search(text)), "")):
        # `python3`, and then what is typed to it, is no file.
        return found if found != "python" or parse_python(textwrap.dedent(text)) else "commands"
    return "commands" if is_shell else "plain"


@lru_cache(maxsize=256)
def type_of_name(name: str) -> str:
    """Return the type of file that has such a name, or "" if that is no name of a file to write."""
    base = posixpath.basename(name)
    if base in ("Makefile", "makefile", "Snakefile"):
        return "make"
    stem, dot, suffix = base.rpartition(".")
    is_hidden = any(part.startswith(".") and part.strip(".") for part in name.split("/"))
    is_fixed = bool(re.fullmatch(r"[\w$~{}./+-]+", name)) and not name.startswith(("-", "/etc", "/usr", "/opt"))
    if not (stem and dot and is_fixed) or is_hidden or OUTPUT_NAME.fullmatch(base):
        return ""
    return _BY_SUFFIX.get(suffix.lower(), "")


def fits(kind: str, name: str) -> bool:
    """Return whether a block of that type says of itself that it is such a file."""
    wanted = type_of_name(name)
    return bool(wanted) and (wanted == kind or (kind in ("job", "script") and wanted == "shell"))


def could_hold(kind: str, text: str) -> bool:
    """Return whether a text with no label looks like a file of that type, and not like commands that use one."""
    return kind == "shell" or bool(re.search(_LOOKS_LIKE.get(kind, r"[=;(]"), text))


def is_whole_file(block: Block, kind: str) -> bool:
    """Return whether the block could be all of a file, and not an excerpt of one."""
    if kind == "job":
        return True
    if _ELISION.search(block.text):
        return False
    if kind != "python":
        return True
    if not (tree := parse_python(textwrap.dedent(block.text))):
        return False
    used, bound = set[str](), {*dir(builtins), "__file__"}
    for node in ast.walk(tree):
        if isinstance(node, ast.Name):
            (used if isinstance(node.ctx, ast.Load) else bound).add(node.id)
        elif isinstance(node, ast.alias):
            bound.add((node.asname or node.name).partition(".")[0])
        elif isinstance(name := getattr(node, "name", None) or getattr(node, "arg", None), str):
            bound.add(name)
    return used <= bound or "*" in bound


def from_shebang(text: str) -> tuple[str, int]:
    """Return a script from its first line on, and how many lines were above that."""
    found = _SHEBANG.search(text)
    start = found.end() - len(found[0].lstrip()) if found else 0
    start = text.rfind("\n", 0, start) + 1
    return textwrap.dedent(text[start:]), text.count("\n", 0, start)
