"""Find the files that are pages."""

import os
from pathlib import Path

PAGE_SUFFIXES = (".md", ".markdown", ".rst")
_NEVER_PAGES = {"node_modules", "_build", "_site", "__pycache__", "site-packages"}
# A guide may well have a chapter named `build` or `site`, so these count as output only by what they hold.
_OUTPUT_MARKS = ("pyvenv.cfg", ".buildinfo", ".doctrees", "doctrees", "conda-meta", "sitemap.xml.gz")


def find_pages(path: Path) -> list[Path]:
    """Return the file, or a folder's pages in order. Hidden files, dependencies and built sites are left out."""
    if not path.is_dir():
        return [path]
    pages = []
    for folder, folders, names in os.walk(path):
        folders[:] = [name for name in folders if _may_hold_pages(Path(folder, name))]
        pages += [Path(folder, name) for name in names if name.lower().endswith(PAGE_SUFFIXES) and name[0] != "."]
    return sorted(page for page in pages if page.is_file())


def _may_hold_pages(folder: Path) -> bool:
    if folder.name.startswith(".") or folder.name in _NEVER_PAGES:
        return False
    return not any(os.path.lexists(folder / mark) for mark in _OUTPUT_MARKS)
