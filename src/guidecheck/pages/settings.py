"""The data in a site generator's configuration. Nothing in it is executed, and what cannot be read is left out."""

import ast
import re
import warnings
from collections.abc import Callable
from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from typing import Any

from guidecheck.errors import InputError
from guidecheck.files import read_text

# Most of a large mkdocs.yml, slow to parse, and of no use here unless it holds an anchor.
_NAV = re.compile(r"^nav: *\n(?:(?:[ #-](?:(?!&\w).)*)?\n)*+(?=\w|\Z)", re.MULTILINE)

Parse = Callable[[str], Any]


def yaml_file(path: Path, parse: Parse) -> Any:
    return _read(path, parse)


def python_file(path: Path) -> dict[str, Any]:
    """The names that a file such as conf.py sets to a literal, and never touches again."""
    return mapping(_read(path, _literals))


def mapping(value: Any) -> dict[str, Any]:
    return value if isinstance(value, dict) else {}


def listed(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [] if value is None else [value]


def yaml_data(text: str) -> Any:
    """Mappings, lists and text. Real files hold Python tags and duplicate keys, so only bare nodes are read."""
    try:
        return _plain(composed(without_nav(text)), {})
    except (RecursionError, ValueError):
        return None


def without_nav(text: str) -> str:
    return _NAV.sub("", text)


def composed(text: str) -> Any:
    """Return the bare nodes of a YAML text, or None if it has none or cannot be read."""
    from ruamel.yaml import YAML  # slow to load, and most pages need none
    from ruamel.yaml.error import YAMLError

    try:
        with warnings.catch_warnings(action="ignore"):
            # The C parser, which comes with some releases, refuses `{time: 1:00:00}` and `[https://a]`.
            return YAML(typ="safe", pure=True).compose(text)
    except (YAMLError, RecursionError, ValueError, AssertionError):
        return None


def _plain(node: Any, seen: dict[int, Any]) -> Any:
    if node is None or id(node) in seen:  # an alias shares its value, so aliases cannot multiply
        return seen.get(id(node))
    seen[id(node)] = None
    value: Any = None
    kind = str(node.tag).removeprefix("tag:yaml.org,2002:")
    if kind == "map":
        pairs = [(key.value, _plain(item, seen)) for key, item in node.value if isinstance(key.value, str)]
        bases = [base for key, item in pairs if key == "<<" for base in reversed(listed(item))]
        value = {key: item for base in bases for key, item in mapping(base).items()} | dict(pairs)
    elif kind == "seq":
        value = [_plain(item, seen) for item in node.value]
    elif kind == "!ENV" and node.id == "sequence" and len(node.value) > 1:
        value = _plain(node.value[-1], seen)  # the default: our own environment must not leak into a page
    elif kind in ("str", "int", "timestamp"):
        value = node.value
    elif kind == "bool":
        value = str(node.value).lower() == "true"
    elif kind == "float":
        with suppress(ValueError, TypeError):
            value = str(float(node.value))  # an unquoted 3.10 is published as 3.1
    seen[id(node)] = value
    return value


def _literals(text: str) -> dict[str, Any]:
    try:
        with warnings.catch_warnings(action="ignore"):
            statements = ast.parse(text).body
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return {}
    values: dict[str, Any] = {}
    for statement in statements:
        for node in ast.walk(statement):
            if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store):
                values.pop(node.id, None)
            elif isinstance(node, ast.Attribute | ast.Subscript) and isinstance(node.value, ast.Name):
                values.pop(node.value.id, None)
        if isinstance(statement, ast.Assign) and isinstance(target := statement.targets[0], ast.Name):
            with suppress(ValueError, TypeError, RecursionError):
                values[target.id] = ast.literal_eval(statement.value)
    return values


def _read(path: Path, parse: Parse) -> Any:
    try:
        return _parsed(read_text(path), parse) if path.is_file() else None
    except (InputError, OSError):
        return None


@lru_cache(maxsize=256)
def _parsed(text: str, parse: Parse) -> Any:
    return parse(text)
