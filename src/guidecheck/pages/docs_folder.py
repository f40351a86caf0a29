"""Find a project's docs folder, and the pages in it that match a glob."""

import os
from pathlib import Path

from guidecheck.errors import InputError
from guidecheck.pages.finding import find_pages
from guidecheck.pages.settings import find_config, read_docs_dir

_SOURCES = (".", "source", "doc", "doc/source", "src")
_SETTINGS = ("conf.py", "_config.yml", "_config.yaml")


def find_docs_dir(root: Path) -> Path:
    """Return mkdocs.yml's docs_dir, else site_docs/, else docs/, else the folder of Sphinx's or Jekyll's settings."""
    if (config := find_config(root, "mkdocs")) and (found := read_docs_dir(config, root.resolve())):
        name, file, line = found
        if not name or not (root / name).is_dir():
            raise InputError(file, line, f"docs_dir '{name}' is not a folder", "Name the folder of the pages.")
        return Path(os.path.normpath(root / name))
    named = [root / name for name in ("site_docs", "docs") if (root / name).is_dir()]
    marked = [root / name for name in _SOURCES if any((root / name / mark).is_file() for mark in _SETTINGS)]
    return [*named, *marked, root / "docs"][0]


def glob_pages(folder: Path, pattern: str) -> set[Path]:
    """Return the pages that a glob matches. A folder's name stands for every page below it."""
    if pattern.endswith("**") or (folder / pattern).is_dir():
        pattern = f"{pattern.rstrip('/').removesuffix('**') or '.'}/**/*"
    matches = set(folder.glob(pattern))
    # A search for pages leaves out hidden files, built sites and environments. It enters no link, but a glob may.
    links = {folder / each for path in matches for each in path.relative_to(folder).parents[:-1]}
    tops = [folder, *(link for link in links if link.is_symlink() and not link.name.startswith("."))]
    return matches.intersection(page for top in tops for page in find_pages(top))
