"""Where a project's pages are."""

import os
from pathlib import Path

from ruamel.yaml import YAML
from ruamel.yaml.error import YAMLError
from ruamel.yaml.nodes import MappingNode, Node

from guidecheck.errors import InputError
from guidecheck.files import read_text
from guidecheck.pages.finding import find_pages

_SOURCES = (".", "source", "doc", "doc/source", "src")
_SETTINGS = ("conf.py", "_config.yml", "_config.yaml")


def find_docs_dir(root: Path) -> Path:
    """mkdocs.yml's docs_dir, else site_docs/, else docs/, else the folder of Sphinx's or Jekyll's settings."""
    config = next((path for name in ("mkdocs.yml", "mkdocs.yaml") if (path := root / name).is_file()), None)
    if config and (node := _docs_dir_node(config)):
        line, name = node.start_mark.line + 1, _text(node)
        if not name or not (root / name).is_dir():
            raise InputError(config, line, f"docs_dir '{name}' is not a folder", "Name the folder of the pages.")
        return Path(os.path.normpath(root / name))
    named = [root / name for name in ("site_docs", "docs") if (root / name).is_dir()]
    marked = [root / name for name in _SOURCES if any((root / name / mark).is_file() for mark in _SETTINGS)]
    return [*named, *marked, root / "docs"][0]


def glob_pages(folder: Path, pattern: str) -> set[Path]:
    """The pages that a glob matches. A folder's name stands for every page below it."""
    if pattern.endswith("**") or (folder / pattern).is_dir():
        pattern = f"{pattern.rstrip('/').removesuffix('**') or '.'}/**/*"
    matches = set(folder.glob(pattern))
    # A search for pages leaves out hidden files, built sites and environments. It enters no link, but a glob may.
    links = {folder / each for path in matches for each in path.relative_to(folder).parents[:-1]}
    tops = [folder, *(link for link in links if link.is_symlink() and not link.name.startswith("."))]
    return matches.intersection(page for top in tops for page in find_pages(top))


def _docs_dir_node(config: Path) -> Node | None:
    # Bare nodes build no object, so Python tags run nothing, and a duplicate key is no error.
    try:
        top = YAML().compose(read_text(config))
    except (YAMLError, RecursionError, ValueError, AssertionError) as error:
        mark = getattr(error, "problem_mark", None)
        cause = f"bad YAML ({getattr(error, 'problem', 'unreadable')})"
        raise InputError(config, mark.line + 1 if mark else None, cause, "Correct it: docs_dir is read here.") from None
    entries = top.value if isinstance(top, MappingNode) else []
    return next((value for key, value in reversed(entries) if key.value == "docs_dir"), None)


def _text(node: Node) -> str:
    if str(node.tag) != "!ENV":
        return node.value if isinstance(node.value, str) else ""
    # MkDocs' `!ENV NAME`, or `!ENV [NAME, OTHER, default]`.
    names = [node.value] if isinstance(node.value, str) else [str(getattr(item, "value", "")) for item in node.value]
    default = names.pop() if len(names) > 1 else ""
    return next((os.environ[name] for name in names if name in os.environ), default)
