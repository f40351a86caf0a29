"""Defines what `lookup` and `query` can ask. None of it runs a command or contacts a host."""

import os
from collections import ChainMap
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from guidecheck.files import read_text
from guidecheck.syntax.expressions.structures import dict2items, flatten
from guidecheck.syntax.expressions.texts import VARS

#: Ansible's variable for the folders in which a relative name is looked for.
SEARCH_PATH = "ansible_search_path"
_NO_DEFAULT = object()


def _candidates(variables: Mapping[str, Any], name: object) -> list[Path]:
    folders = [Path(folder, below) for folder in variables.get(SEARCH_PATH) or ["."] for below in ("files", "")]
    return [folder / Path(str(name)).expanduser() for folder in folders]


def _env(variables: Mapping[str, Any], *names: str, default: object = "") -> list[object]:
    return [os.environ.get(name, default) for name in names]


def _file(variables: Mapping[str, Any], *names: str, lstrip: bool = False, rstrip: bool = True) -> list[object]:
    texts: list[object] = []
    for name in names:
        if not (path := next((each for each in _candidates(variables, name) if each.is_file()), None)):
            raise ValueError(f"there is no file {name} on the machine that runs guidecheck")
        text = read_text(path).lstrip() if lstrip else read_text(path)
        texts.append(text.rstrip() if rstrip else text)
    return texts


def _fileglob(variables: Mapping[str, Any], *patterns: str) -> list[object]:
    def files(pattern: Path) -> list[Path]:
        return sorted(filter(Path.is_file, pattern.parent.glob(pattern.name)))

    return [str(path) for each in patterns for path in next(filter(None, map(files, _candidates(variables, each))), [])]


def _first_found(
    variables: Mapping[str, Any], *terms: Any, files: Any = (), paths: Any = (), skip: bool = False
) -> list[object]:
    if terms and isinstance(terms[0], Mapping):
        return _first_found(variables, **terms[0])
    names = [Path(folder, name) for folder in flatten([paths]) or [""] for name in flatten([*terms, files])]
    found = [str(path) for name in names for path in _candidates(variables, name) if path.exists()]
    if not found and not skip:
        raise ValueError(f"none of {', '.join(map(str, names))} is on the machine that runs guidecheck")
    return list(found[:1])


def _vars(variables: Mapping[str, Any], *names: str, default: object = _NO_DEFAULT) -> list[object]:
    known = ChainMap(dict(variables), variables.get(VARS, {}))
    if default is _NO_DEFAULT and (missing := [name for name in names if name not in known]):
        raise ValueError(f"the variable '{missing[0]}' has no value")
    return [known.get(name, default) for name in names]


LOOKUPS: dict[str, Callable[..., list[Any]]] = {
    "dict": lambda variables, *terms: [each for term in terms for each in dict2items(term)],
    "env": _env,
    "file": _file,
    "fileglob": _fileglob,
    "first_found": _first_found,
    "items": lambda variables, *terms: flatten(terms, 1, skip_nulls=False),
    "list": lambda variables, *terms: list(terms),
    "vars": _vars,
}


def look_up(
    variables: Mapping[str, Any], name: str, *terms: Any, wantlist: bool = False, errors: str = "strict", **options: Any
) -> object:
    """Return what Ansible's `lookup` does: several texts are joined by commas, unless `wantlist`."""
    repr(terms)  # An undefined value raises.
    try:
        found = LOOKUPS[name](variables, *terms, **options)
    except ValueError:
        if errors == "strict":
            raise
        return [] if wantlist else None
    if wantlist or not found:
        return found
    if len(found) == 1:
        return found[0]
    return ",".join(found) if all(isinstance(each, str) for each in found) else found
