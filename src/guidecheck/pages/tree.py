"""Find the docs tree that a page belongs to, and what its generator's configuration says of includes and macros."""

import os
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal

from guidecheck.errors import InputError
from guidecheck.pages.settings import (
    Parse,
    find_config,
    listed,
    mapping,
    merged,
    named,
    project_yaml,
    python_file,
    read_docs_dir,
    read_mkdocs,
    yaml_data,
)

_HIGHLIGHTERS = ("pymdownx.highlight", "pymdownx.superfences", "codehilite")
_MACRO_PLUGINS = ("macros", "markdownextradata")


@dataclass(frozen=True)
class Tree:
    root: Path  # the project: nothing outside it is read
    top: Path  # of the pages
    generator: Literal["mkdocs", "jekyll", "sphinx", ""] = ""
    has_macros: bool = False  # whether `{{ x }}` is a macro, or text that the reader sees
    variables: dict[str, Any] = field(default_factory=dict)
    snippet_folders: tuple[Path, ...] = ()
    include_folders: tuple[Path, ...] = ()
    options: dict[str, Any] = field(default_factory=dict)  # of the macros plugin, or conf.py's
    config: Path | None = None  # mkdocs.yml
    trims_blocks: bool = False  # whether the build drops the blank lines at the top of a code block


def find_tree(page: Path) -> Tree:
    here = page.parent.resolve()
    folders = [here, *here.parents]
    root = find_root(here)
    for folder in folders[: folders.index(root) + 1] if root else folders:
        if config := find_config(folder, "mkdocs"):
            return _mkdocs(config, root or folder)
        if _has(folder, "conf.py") and _is_sphinx(folder):
            # Examples usually lie beside the docs folder.
            above = folder.parent if folder.name == "source" else folder
            above = above.parent if above.name in ("doc", "docs") else above
            options = python_file(folder / "conf.py")
            return Tree(root or above, folder, "sphinx", options=options)
        if config := find_config(folder, "_config"):
            return _jekyll(config, root or folder)
    root = root or here
    return Tree(root, root, snippet_folders=(root, here), include_folders=(root / "_includes",))


def find_root(folder: Path) -> Path | None:
    """Return the nearest folder at or above this one that is marked as a project's."""
    return next((each for each in (folder, *folder.parents) if _has(each, ".git") or _has(each, "checks/sites")), None)


def _has(folder: Path, name: str) -> bool:
    return os.path.lexists(f"{folder}/{name}")


def _is_sphinx(folder: Path) -> bool:
    """Return whether the folder's conf.py is Sphinx's. An example in a guide may have the same name."""
    has_index = any(_has(folder, name) for name in ("index.rst", "index.md", "contents.rst", "Makefile"))
    keys = ("project", "extensions", "highlight_language", "rst_prolog", "rst_epilog", "myst_substitutions")
    return has_index or any(key in python_file(folder / "conf.py") for key in keys)


def _folders(base: Path, names: Any) -> tuple[Path, ...]:
    return tuple(base / name for name in listed(names) if isinstance(name, str))


def _mkdocs(path: Path, root: Path) -> Tree:
    config, folder = read_mkdocs(path, root), path.parent
    try:
        docs_dir = read_docs_dir(path, root)
    except InputError:  # A page can still be read. Whoever needs the project's docs folder reports the error.
        docs_dir = None
    top = folder / (docs_dir.name if docs_dir and docs_dir.name else "docs")
    plugins = named(config.get("plugins"))
    options, extra = plugins.get("macros", {}), mapping(config.get("extra"))
    variables = data_variables({"config": config, "extra": extra, **extra}, plugins, folder, top, root)
    extensions = named(config.get("markdown_extensions"))
    snippets = extensions.get("pymdownx.snippets", {})
    # A path made with MkDocs' !relative tag reads as nothing; it stands for one of these two.
    given = listed(snippets.get("base_path", "."))
    bases = _folders(folder, given) + ((folder, top) if None in given or not given else ())
    includes = (*_folders(folder, options.get("include_dir")), top)
    has_macros = any(name in plugins for name in _MACRO_PLUGINS)
    trims = any(name.endswith(_HIGHLIGHTERS) for name in extensions)
    return Tree(root, top, "mkdocs", has_macros, variables, bases, includes, options, path, trims)


def data_variables(
    variables: dict[str, Any], plugins: dict[str, Any], folder: Path, top: Path, root: Path, parse: Parse = yaml_data
) -> dict[str, Any]:
    """Return the variables, with those of the data files that MkDocs' plugins read laid over them."""
    if "markdownextradata" in plugins:
        for data in _folders(folder, plugins["markdownextradata"].get("data")) or (folder / "_data", top / "_data"):
            variables = variables | _data(data, root, parse)
    for entry in listed(plugins.get("macros", {}).get("include_yaml")):
        for key, name in entry.items() if isinstance(entry, dict) else [("", entry)]:
            values = project_yaml(root, folder / name, parse) if isinstance(name, str) else None
            variables = merged(variables, {key: values} if key else mapping(values))
    return variables


def _jekyll(path: Path, root: Path) -> Tree:
    config = mapping(project_yaml(root, path))
    top = (*_folders(path.parent, config.get("source")), path.parent)[0]
    data = _data((*_folders(top, config.get("data_dir")), top / "_data")[0], root)
    includes = _folders(top, config.get("includes_dir", "_includes"))
    return Tree(root, top, "jekyll", True, {"site": config | {"data": data}}, (top,), includes)


def _data(folder: Path, root: Path, parse: Parse = yaml_data) -> dict[str, Any]:
    """Return the contents of the YAML and JSON files below a folder, nested by folder and file name."""
    data: dict[str, Any] = {}
    if "\0" in str(folder) or not Path(os.path.realpath(folder)).is_relative_to(root):
        return data
    for below, _, names in os.walk(folder):
        level = data
        for part in Path(below).relative_to(folder).parts:
            level[part] = level = dict(mapping(level.get(part)))
        for path in (Path(below, name) for name in names if name.endswith((".yml", ".yaml", ".json"))):
            level[path.stem] = project_yaml(root, path, parse)
    return data
