"""Read the `macros:` key of guidecheck.yml, which gives the values that the docs' own build would compute."""

import json
import re
from functools import lru_cache
from pathlib import Path
from typing import Any

from guidecheck.errors import InputError
from guidecheck.files import line_of, parse_yaml, read_text
from guidecheck.pages.settings import find_project_file, inside
from guidecheck.pages.tree import find_root
from guidecheck.pages.typed_yaml import typed_data
from guidecheck.regex import lazy_regex

_KEY = lazy_regex(r"""(?:^|[{,])[ \t"']*macros["']? *:""", re.MULTILINE)


def given_values(page: Path) -> dict[str, Any] | None:
    """Return the values for a page, or None if its guidecheck.yml has no `macros:`. Raises InputError."""
    path = find_project_file(page.parent)
    try:
        is_wanted = path and _KEY.search(read_text(path))
    except InputError:
        return None
    # The faults of a file without the key are for lint alone to report.
    return read_macro_settings(path) if path and is_wanted else None


def read_macro_settings(path: Path) -> dict[str, Any] | None:
    """Return the `macros:` of this guidecheck.yml, with its data files read. Raises InputError."""
    data, settings = _parsed(read_text(path), path)
    if not isinstance(settings, dict) or "macros" not in settings:
        return None
    line, given = line_of(data, ["macros"]), settings["macros"]
    if not isinstance(given, dict | None):
        raise InputError(path, line, "macros should be keys with values", "Indent 'name: value' lines below it.")
    values = {}
    for name, value in (given or {}).items():
        at = line_of(data, ["macros", name])
        if not name.replace("-", "_").isidentifier():  # Liquid allows a hyphen
            cure = "Give a variable's name alone. To fill in a whole macro, use `replace` in the site file."
            raise InputError(path, at, f"'{name}' is not a name that a page can use", cure)
        is_file = isinstance(value, dict) and list(value) == ["file"]
        values[name] = _data_file(value["file"], path, at) if is_file else value
    return values


@lru_cache(maxsize=16)
def _parsed(text: str, path: Path) -> tuple[Any, Any]:
    from guidecheck.syntax.document import typed_values  # ruamel is slow to load

    data, top = parse_yaml(text, path)
    return data, typed_values(top, path)


def _data_file(name: Any, path: Path, line: int | None) -> Any:
    if not isinstance(name, str) or not name.lower().endswith((".json", ".yml", ".yaml")):
        raise InputError(path, line, "file should name a JSON or YAML file", "End it in .json, .yml or .yaml.")
    if not (real := inside(find_root(path.parent) or path.parent, path.parent / name)):
        cure = f"Give its path from the folder of {path.name}. If the docs' build makes it, run that step first."
        raise InputError(path, line, f"there is no file '{name}' inside the project", cure)
    return _data(read_text(real), real, name.lower().endswith(".json"))


@lru_cache(maxsize=16)
def _data(text: str, path: Path, is_json: bool) -> Any:
    if not is_json:
        return typed_data(parse_yaml(text, path)[1], text)
    try:
        return json.loads(text)
    except json.JSONDecodeError as error:
        raise InputError(path, error.lineno, f"bad JSON ({error.msg})", "Check its commas and quotes.") from None
    except (RecursionError, ValueError):
        raise InputError(path, None, "JSON is nested too deeply, or has too long a number", "Simplify it.") from None
