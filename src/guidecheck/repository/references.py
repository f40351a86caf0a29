"""Finds the files that may depend on a changed one, by a search of their text, which is far quicker than parsing.

The search must miss no file. It may find too many, since each page that it finds is then read.
"""

import os
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path

from guidecheck.errors import InputError
from guidecheck.files import read_text
from guidecheck.pages.docs_folder import find_docs_dir
from guidecheck.pages.finding import PAGE_SUFFIXES
from guidecheck.pages.settings import without_nav
from guidecheck.pages.sidecar import FOLDER
from guidecheck.regex import lazy_regex
from guidecheck.repository.git import Comparison

_SNIPPET = lazy_regex(r"""8<-+(?:[ \t]+["']([^\n]+)["'])?[ \t]*$""", re.MULTILINE)
_DIRECTIVE = lazy_regex(r"include(?: ?::|\})\s*([^\n]*)")
_COPY = lazy_regex(r"""copy=("[^"]*"|'[^']*'|\S+?(?=-->|\s|$))""")
# A tag of Jinja or Liquid. A site may choose other delimiters than `{%` and `%}`.
_TAG = lazy_regex(r"include(?:_relative|-markdown)?\s+")
_OPENING = lazy_regex(r"[^\w\s*`.]{2}\Z")
_PLAIN_NAME = lazy_regex(r"""(?:"([^"]+)"|'([^']+)'|([\w./-]+))\s*(?:[-+]?[%@#][^\w\s]|[\w-]+\s*=)""")
_DATA = (".yml", ".yaml", ".json")
_CONFIGS = tuple(f"/{stem}.{end}" for stem in ("mkdocs", "guidecheck", "_config", ".nav") for end in ("yml", "yaml"))
_CONFIGS += ("/conf.py", "/.pages")
_DATA_FOLDER = lazy_regex(r"""\bdata(?:_dir)?["']? *:""")
_WORD = lazy_regex(r"""[^\s"'/:,\[\]{}]+""")


def reached_from(comparison: Comparison, changed: set[str]) -> set[str]:
    """Return the changed files, with all that may include or copy one, or come after one, at any remove."""
    if not changed:
        return set()
    every = {*comparison.files, *comparison.changed}
    known = {path.rpartition("/")[2] for path in every}
    sidecars = [path for path in every if f"/{FOLDER}/" in path and path.endswith((".yml", ".yaml"))]
    users: dict[str, set[str]] = {}  # by the last part of a file's name; "" stands for any file
    for path in comparison.holding("8<", "include", "copy="):
        for name in _names_in(text_of(path)):
            users.setdefault(name if name in known else "", set()).add(path)
    for path in sidecars:
        text = text_of(path)
        for name in {*_WORD.findall(text), *(name for name in known if " " in name and name in text)}:
            users.setdefault(name, set()).add(path)
    for link in comparison.links:
        users.setdefault(os.path.realpath(link).rpartition("/")[2], set()).add(link)
    reached, due = set[str](), changed | users.get("", set())
    while due:
        reached |= due
        further = {each for path in due for each in users.pop(path.rpartition("/")[2], ())}
        due = further.union(pages_of_sidecars(due)) - reached
    return reached


def pages_of_sidecars(paths: Iterable[str]) -> Iterator[str]:
    """Yield the names that the page of each sidecar among these files may have."""
    for path in paths:
        root, is_below, name = path.rpartition(f"/{FOLDER}/")
        if is_below and name.endswith((".yml", ".yaml")):
            stem = find_docs_dir(Path(root)) / name
            stem = stem.parent.resolve() / stem.name
            yield from (str(stem.with_suffix(suffix)) for suffix in PAGE_SUFFIXES)


def settings_among(comparison: Comparison, paths: set[str]) -> list[str]:
    """Return those of the files that may give a macro its value, or say where includes are."""
    if not (found := [path for path in paths if path.endswith(_DATA + _CONFIGS)]):
        return []
    data = [path for path in {*comparison.files, *comparison.changed} if path.endswith(_DATA + _CONFIGS)]
    configs = {path: text_of(path) for path in data if path.endswith(_CONFIGS)}
    due = list(configs.values())
    while due:
        text = due.pop()
        for path in data if "INHERIT" in text else ():
            if path not in configs and path.rpartition("/")[2] in text:
                due.append(configs.setdefault(path, text_of(path)))
    text = "\n".join(map(without_nav, configs.values()))
    if _DATA_FOLDER.search(text):
        return found
    return [path for path in found if path in configs or "/_data/" in path or path.rpartition("/")[2] in text]


def text_of(path: str) -> str:
    """Return a file's text, which is empty if no page could include it."""
    with suppress(InputError):
        return read_text(Path(path))
    return ""


def _names_in(text: str) -> Iterator[str]:
    """Yield the last part of each name that the text includes or copies, or "" for one that is computed."""
    names = []
    for found in _SNIPPET.findall(text) if "8<" in text else ():
        # Between two bare markers, each line is a name.
        listed = [found] if found else "".join(re.split(r"-+8<-+[ \t]*\n", text)[1::2]).split("\n")
        names += [name.strip(" \t>;").partition(":")[0] for name in listed if name.strip(" \t>") and "://" not in name]
    if "include" in text:
        names += _DIRECTIVE.findall(text)
        for tag in _TAG.finditer(text):
            if _OPENING.search(text[max(tag.start() - 200, 0) : tag.start()].rstrip()[-3:]):
                plain = _PLAIN_NAME.match(text, tag.end())
                names.append("".join(plain.groups("")) if plain else "")
    names += _COPY.findall(text) if "copy=" in text else ()
    return (name.strip("\"' \t").rpartition("/")[2] for name in names)
