"""The docs tree that a page belongs to: its bounds, and what its generator's configuration says."""

import os
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal

from guidecheck.pages.settings import Parse, listed, mapping, python_file, yaml_data, yaml_file

_MKDOCS = ("mkdocs.yml", "mkdocs.yaml")
_JEKYLL = ("_config.yml", "_config.yaml")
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


def find_tree(page: Path) -> Tree:
    here = page.parent.resolve()
    folders = [here, *here.parents]
    root = find_root(here)
    for folder in folders[: folders.index(root) + 1] if root else folders:
        if name := next((name for name in _MKDOCS if _has(folder, name)), None):
            return _mkdocs(folder / name, root or folder)
        if _has(folder, "conf.py") and _is_sphinx(folder):
            # Examples usually lie beside the docs folder.
            above = folder.parent if folder.name == "source" else folder
            above = above.parent if above.name in ("doc", "docs") else above
            options = python_file(folder / "conf.py")
            return Tree(root or above, folder, "sphinx", options=options)
        if name := next((name for name in _JEKYLL if _has(folder, name)), None):
            return _jekyll(folder / name, root or folder)
    root = root or here
    return Tree(root, root, snippet_folders=(root, here), include_folders=(root / "_includes",))


def find_root(folder: Path) -> Path | None:
    """Return the nearest folder at or above this one that is marked as a project's."""
    return next((each for each in (folder, *folder.parents) if _has(each, ".git") or _has(each, "checks/sites")), None)


def inside(root: Path, path: Path) -> Path | None:
    """The real file, if it is one of the project's."""
    try:
        real = path.resolve()
        return real if ".git" not in real.relative_to(root).parts and real.is_file() else None
    except (OSError, ValueError, RuntimeError):
        return None


def _has(folder: Path, name: str) -> bool:
    return os.path.lexists(f"{folder}/{name}")


def _is_sphinx(folder: Path) -> bool:
    """A guide's example may be called conf.py too."""
    has_index = any(_has(folder, name) for name in ("index.rst", "index.md", "contents.rst", "Makefile"))
    keys = ("project", "extensions", "highlight_language", "rst_prolog", "rst_epilog", "myst_substitutions")
    return has_index or any(key in python_file(folder / "conf.py") for key in keys)


def _yaml(root: Path, path: Path, parse: Parse = yaml_data) -> Any:
    return yaml_file(real, parse) if (real := inside(root, path)) else None


def inherited(path: Path, root: Path, parse: Parse = yaml_data, depth: int = 0) -> dict[str, Any]:
    """Return the data of a mkdocs.yml, laid over that of the files that it inherits."""
    own = mapping(_yaml(root, path, parse))
    if depth < 8 and isinstance(parent := own.get("INHERIT"), str):
        return merged(inherited(path.parent / parent, root, parse, depth + 1), own)
    return own


def merged(base: dict[str, Any], own: dict[str, Any], depth: int = 0) -> dict[str, Any]:
    """Return the base with the other's keys laid over it, level by level."""
    both = [key for key in own if depth < 4 and isinstance(own[key], dict) and isinstance(base.get(key), dict)]
    return base | own | {key: merged(base[key], own[key], depth + 1) for key in both}


def named(entries: Any) -> dict[str, dict[str, Any]]:
    """Plugins or extensions, as a list or as a mapping -> the options of each."""
    each = [{entry: None} if isinstance(entry, str) else mapping(entry) for entry in listed(entries)]
    return {name: mapping(options) for entry in each for name, options in entry.items()}


def _folders(base: Path, names: Any) -> tuple[Path, ...]:
    return tuple(base / name for name in listed(names) if isinstance(name, str))


def _mkdocs(path: Path, root: Path) -> Tree:
    config, folder = inherited(path, root), path.parent
    top = (*_folders(folder, config.get("docs_dir")), folder / "docs")[0]
    plugins = named(config.get("plugins"))
    options, extra = plugins.get("macros", {}), mapping(config.get("extra"))
    variables = data_variables({"config": config, "extra": extra, **extra}, plugins, folder, top, root)
    snippets = named(config.get("markdown_extensions")).get("pymdownx.snippets", {})
    # A path made with MkDocs' !relative tag reads as nothing; it stands for one of these two.
    given = listed(snippets.get("base_path", "."))
    bases = _folders(folder, given) + ((folder, top) if None in given or not given else ())
    includes = (*_folders(folder, options.get("include_dir")), top)
    has_macros = any(name in plugins for name in _MACRO_PLUGINS)
    return Tree(root, top, "mkdocs", has_macros, variables, bases, includes, options, path)


def data_variables(
    variables: dict[str, Any], plugins: dict[str, Any], folder: Path, top: Path, root: Path, parse: Parse = yaml_data
) -> dict[str, Any]:
    """Return the variables, with those of the data files that MkDocs' plugins read laid over them."""
    if "markdownextradata" in plugins:
        for data in _folders(folder, plugins["markdownextradata"].get("data")) or (folder / "_data", top / "_data"):
            variables = variables | _data(data, root, parse)
    for entry in listed(plugins.get("macros", {}).get("include_yaml")):
        for key, name in entry.items() if isinstance(entry, dict) else [("", entry)]:
            values = _yaml(root, folder / name, parse) if isinstance(name, str) else None
            variables = merged(variables, {key: values} if key else mapping(values))
    return variables


def _jekyll(path: Path, root: Path) -> Tree:
    config = mapping(_yaml(root, path))
    top = (*_folders(path.parent, config.get("source")), path.parent)[0]
    data = _data((*_folders(top, config.get("data_dir")), top / "_data")[0], root)
    includes = _folders(top, config.get("includes_dir", "_includes"))
    return Tree(root, top, "jekyll", True, {"site": config | {"data": data}}, (top,), includes)


def _data(folder: Path, root: Path, parse: Parse = yaml_data) -> dict[str, Any]:
    data: dict[str, Any] = {}
    if "\0" in str(folder) or not Path(os.path.realpath(folder)).is_relative_to(root):
        return data
    for below, _, names in os.walk(folder):
        level = data
        for part in Path(below).relative_to(folder).parts:
            level[part] = level = dict(mapping(level.get(part)))
        for path in (Path(below, name) for name in names if name.endswith((".yml", ".yaml", ".json"))):
            level[path.stem] = _yaml(root, path, parse)
    return data
