"""Gather the variables that a docs build hands to Jinja for one page."""

import os
import posixpath
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from typing import Any

from guidecheck.pages.macros.unknown import UNKNOWN, Partial
from guidecheck.pages.settings import inside, mapping, named, read_data, read_mkdocs
from guidecheck.pages.tree import Tree, data_variables
from guidecheck.pages.typed_yaml import typed_config, typed_yaml
from guidecheck.regex import lazy_regex

_NAV_FILES = {"awesome-nav": ".nav.yml", "awesome-pages": ".pages"}  # by plugin
_META_PLUGINS = ("meta", "material/meta", "meta-manager")
_BARE_META = lazy_regex(r" {0,3}[\w-]+:")  # MkDocs also takes front matter without the dashes


def page_variables(tree: Tree, page: Path, front_matter: str, body: str, given: dict[str, Any]) -> dict[str, Any]:
    """Return the configuration's variables, then the given ones over them, and then the page's front matter."""
    if tree.generator == "sphinx":
        return mapping(tree.options.get("html_context")) | given
    config = read_mkdocs(tree.config, tree.root, typed_config) if tree.config else {}
    plugins, extra = named(config.get("plugins")), mapping(config.get("extra"))
    data = data_variables(extra, plugins, tree.config.parent, tree.top, tree.root, typed_yaml) if tree.config else {}
    meta = mapping(typed_yaml(front_matter)) if front_matter else {}
    name = Path(os.path.relpath(page.parent.resolve() / page.name, tree.top.resolve()))
    stem = "index" if name.stem == "README" else name.stem

    @cache
    def title() -> Any:
        whole = read_mkdocs(tree.config, tree.root, typed_yaml) if tree.config else {}
        listed_as, opens_section = next(_places(whole.get("nav"), name.as_posix()), (None, False))
        if (tree.config and not whole) or whole.get("nav") is UNKNOWN or "literate-nav" in plugins:
            return UNKNOWN
        for plugin in plugins.keys() & _NAV_FILES:
            file_name = str(plugins[plugin].get("filename", _NAV_FILES[plugin]))
            if listed_as is not None:
                return UNKNOWN  # the plugin may set MkDocs' own `nav` aside
            listed_as = _title_in_folders(tree, name, file_name)
        if listed_as is not None:
            return listed_as
        if "section-index" in plugins and (opens_section or (stem == "index" and name.parent.parts)):
            return UNKNOWN  # it may take its section's
        return meta["title"] if "title" in meta else _own_title(body, stem, is_at_top=not name.parent.parts)

    file = Partial({"src_path": name.as_posix(), "src_uri": name.as_posix(), "name": stem})
    has_more_meta = any(each in plugins for each in _META_PLUGINS)
    own = {
        "config": Partial(config | {"extra": Partial(extra)}),
        "extra": Partial(extra),
        "page": Partial({"meta": Partial(meta) if has_more_meta else meta, "file": file}, title=title),
    }
    # The macros plugin lets `extra` win over `include_yaml`.
    return data | own | (extra if "macros" in plugins else {}) | given | meta


def _title_in_folders(tree: Tree, name: Path, file_name: str) -> Any:
    """Return the title that a plugin's file in the page's folder, or in one above it, gives the page; or None."""
    for folder in name.parents:
        if path := inside(tree.root, tree.top / folder / file_name):
            data = read_data(path, typed_yaml)
            if data is UNKNOWN:
                return UNKNOWN
            for title, _ in _places(mapping(data).get("nav"), name.relative_to(folder).as_posix()):
                return title
    return None


def _places(nav: Any, name: str, title: Any = None, depth: int = 0) -> Iterator[tuple[Any, bool]]:
    """Yield the title of each entry for this file, and whether the entry is the first of a section."""
    for index, entry in enumerate(nav if isinstance(nav, list) else [nav]):
        if isinstance(entry, str) and posixpath.normpath(entry).lstrip("/") == name:
            yield (None, index == 0 and depth > 0) if isinstance(nav, list) else (title, False)
        for key, below in mapping(entry).items():
            yield from _places(below, name, key, depth + 1)


def _own_title(body: str, stem: str, is_at_top: bool) -> Any:
    """Return the title of a page that is given none. While macros run, only a heading on its first line counts."""
    if _BARE_META.match(body):
        return UNKNOWN
    first = body.lstrip().partition("\n")[0].strip()
    if first.startswith("# "):
        return first.lstrip("# ")
    if stem == "index" and is_at_top:
        return "Home"
    words = stem.replace("-", " ").replace("_", " ")
    return words.capitalize() if words == words.lower() else words
