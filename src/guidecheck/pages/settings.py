"""Read mkdocs.yml and other generators' settings. Nothing is executed, and what cannot be read is left out."""

import ast
import os
import re
import warnings
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import lru_cache, reduce
from pathlib import Path
from typing import Any, NamedTuple

from guidecheck.errors import InputError
from guidecheck.files import folders_up_from, read_text
from guidecheck.regex import lazy_regex
from guidecheck.syntax.python import parse_python

# Most of a large mkdocs.yml, slow to parse, and of no use here unless it holds an anchor.
_NAV = lazy_regex(r"^nav: *\n(?:(?:[ #-](?:(?!&\w).)*)?\n)*+(?=\w|\Z)", re.MULTILINE)
_MAX_INHERITED = 8

Parse = Callable[[str], Any]


class DocsDir(NamedTuple):
    """Hold the value of `docs_dir`, and the file and line that set it."""

    name: str
    file: Path
    line: int


def find_config(folder: Path, stem: str) -> Path | None:
    """Return the folder's STEM.yml or STEM.yaml, if it has one."""
    # Path.is_file would raise in a folder that is closed to us.
    return next(filter(os.path.isfile, (folder / f"{stem}.yml", folder / f"{stem}.yaml")), None)


def find_project_file(start: Path) -> Path | None:
    """Return the nearest guidecheck.yml at or above this file or folder, within its repository."""
    return next(filter(None, (find_config(folder, "guidecheck") for folder in folders_up_from(start.resolve()))), None)


def inside(root: Path, path: Path) -> Path | None:
    """Return the file's real path, or None unless it is a file of the project at `root`."""
    try:
        real = path.resolve()
        return real if ".git" not in real.relative_to(root).parts and real.is_file() else None
    except (OSError, ValueError, RuntimeError):
        return None


def read_data(path: Path, parse: Parse) -> Any:
    """Return what `parse` makes of the file's text, or None if the file cannot be read."""
    try:
        return _parsed(read_text(path), parse) if path.is_file() else None
    except (InputError, OSError):
        return None


def python_file(path: Path) -> dict[str, Any]:
    """Return the variables that a file such as conf.py sets to a literal, and never touches again."""
    return mapping(read_data(path, _literals))


def mapping(value: Any) -> dict[str, Any]:
    return value if isinstance(value, dict) else {}


def listed(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [] if value is None else [value]


def yaml_data(text: str) -> Any:
    """Return YAML as mappings, lists and text. It is read from bare nodes, to allow Python tags and duplicate keys."""
    try:
        return _plain(composed(without_nav(text)), {})
    except (RecursionError, ValueError):
        return None


def project_yaml(root: Path, path: Path, parse: Parse = yaml_data) -> Any:
    """Return the data of a YAML file, or None unless it is a readable file of the project."""
    return read_data(real, parse) if (real := inside(root, path)) else None


def read_mkdocs(config: Path, root: Path, parse: Parse = yaml_data) -> dict[str, Any]:
    """Return the data of a mkdocs.yml, laid over that of the files that it inherits."""
    return reduce(merged, reversed([data for _, data in _inheritance(config, root, parse)]))


def read_docs_dir(config: Path, root: Path) -> DocsDir | None:
    """Return the `docs_dir` that a mkdocs.yml sets or inherits. Only this key reads `!ENV`. Raises InputError."""
    for path, _ in _inheritance(config, root, yaml_data):
        text = read_text(path) if path == config or inside(root, path) else ""
        try:
            node = _parsed(text, _docs_dir_node)
        except ValueError as error:
            mark = getattr(error.__cause__, "problem_mark", None)
            raise InputError(path, mark and mark.line + 1, str(error), "Correct it: docs_dir is read here.") from None
        if node:
            return DocsDir(_with_environment(node), path, node.start_mark.line + 1)
    return None


def _inheritance(path: Path, root: Path, parse: Parse) -> Iterator[tuple[Path, dict[str, Any]]]:
    """Yield a mkdocs.yml with its data, and then each file that `INHERIT` leads to."""
    for _ in range(_MAX_INHERITED + 1):
        yield path, (data := mapping(project_yaml(root, path, parse)))
        if not isinstance(parent := data.get("INHERIT"), str):
            break
        path = path.parent / parent


def _docs_dir_node(text: str) -> Any:
    top = composed(without_nav(text))
    entries = top.value if top and top.id == "mapping" else []
    return next((value for key, value in reversed(entries) if key.value == "docs_dir"), None)


def _with_environment(node: Any) -> str:
    if str(node.tag) != "!ENV":
        return node.value if isinstance(node.value, str) else ""
    # MkDocs' `!ENV NAME`, or `!ENV [NAME, OTHER, default]`.
    names = [node.value] if isinstance(node.value, str) else [str(getattr(item, "value", "")) for item in node.value]
    default = names.pop() if len(names) > 1 else ""
    return next((os.environ[name] for name in names if name in os.environ), default)


def merged(base: dict[str, Any], own: dict[str, Any], depth: int = 0) -> dict[str, Any]:
    """Return the base with the other's keys laid over it, level by level."""
    both = [key for key in own if depth < 4 and isinstance(own[key], dict) and isinstance(base.get(key), dict)]
    return base | own | {key: merged(base[key], own[key], depth + 1) for key in both}


def named(entries: Any) -> dict[str, dict[str, Any]]:
    """Return the options of each plugin or extension, by name. They may be written as a list or as a mapping."""
    each = [{entry: None} if isinstance(entry, str) else mapping(entry) for entry in listed(entries)]
    return {name: mapping(options) for entry in each for name, options in entry.items()}


def without_nav(text: str) -> str:
    """Return the text of a mkdocs.yml with blank lines in place of its `nav`."""
    return _NAV.sub(lambda nav: "\n" * nav[0].count("\n"), text)


def composed(text: str) -> Any:
    """Return the bare nodes of a YAML text, or None if it has none. Raises ValueError for bad YAML."""
    from ruamel.yaml import YAML  # slow to load, and most pages need none
    from ruamel.yaml.error import YAMLError

    try:
        with warnings.catch_warnings(action="ignore"):
            # The C parser, which comes with some releases, refuses `{time: 1:00:00}` and `[https://a]`.
            return YAML(typ="safe", pure=True).compose(text)
    except (YAMLError, RecursionError, ValueError, AssertionError) as error:
        raise ValueError(f"bad YAML ({getattr(error, 'problem', 'unreadable')})") from error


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
    if not (module := parse_python(text)):
        return {}
    values: dict[str, Any] = {}
    for statement in module.body:
        for node in ast.walk(statement):
            if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store):
                values.pop(node.id, None)
            elif isinstance(node, ast.Attribute | ast.Subscript) and isinstance(node.value, ast.Name):
                values.pop(node.value.id, None)
        if isinstance(statement, ast.Assign) and isinstance(target := statement.targets[0], ast.Name):
            with suppress(ValueError, TypeError, RecursionError):
                values[target.id] = ast.literal_eval(statement.value)
    return values


@lru_cache(maxsize=256)
def _parsed(text: str, parse: Parse) -> Any:
    return parse(text)
