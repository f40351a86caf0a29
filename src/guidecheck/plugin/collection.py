"""Collects the selected sites' pages and nothing else, and keeps each page's steps together and in order."""

import gc
from pathlib import Path

import pytest

from guidecheck.errors import suggest
from guidecheck.plugin.budgeting import budgeted_page
from guidecheck.plugin.nodes import SiteCollector, SiteFile, SiteItem
from guidecheck.plugin.selection import Selection, named_paths
from guidecheck.plugin.worker import WORKER

# With any of these options, an item that is collected may not be run.
_NARROWING = ("keyword", "markexpr", "deselect", "lf", "stepwise", "maxfail", "setuponly", "setupplan")


class Collection:
    def __init__(self, config: pytest.Config, selection: Selection) -> None:
        self._selection = selection
        self._files = {*selection.pages, *selection.checks, *selection.tests}
        self._folders = {folder for path in self._files for folder in path.parents}
        #: For a file that was named only by node ids, the names after its path.
        self._names: dict[Path, list[str]] = {}
        if config.args_source is pytest.Config.ArgsSource.ARGS:
            self._read_arguments(config)
        else:
            folders = [selection.project.root / "checks", *([selection.project.docs_dir] if selection.pages else [])]
            config.args[:] = map(str, folders)
        self._is_narrowed = bool(self._names) or any(config.getoption(name, None) for name in _NARROWING)
        if selection.unchanged is not None:
            config.args[:] = [arg for arg in config.args if self._has_work(Path(arg)) or not Path(arg).exists()]

    def _has_work(self, path: Path) -> bool:
        return path in self._files or path in self._folders

    def _read_arguments(self, config: pytest.Config) -> None:
        """Read the paths and node ids ourselves, since pytest cannot select a name with `::`, such as `step::gpu`."""
        given = named_paths(config)
        whole = [path for path, name in given if not name]
        for path, name in given:
            is_unchanged = any(each.is_relative_to(path) for each in self._selection.unchanged or ())
            if path.exists() and not self._has_work(path) and not is_unchanged:
                sites = ", ".join(self._selection.sites or config.option.guidecheck_sites)
                raise pytest.UsageError(
                    f"{self._selection.relative(path)}: {sites} runs nothing there. "
                    "Add it to `run` or `probe`, or give --site-depth run."
                )
            if name and path.is_dir():
                raise pytest.UsageError(f"{self._selection.relative(path)} is a folder. Put a page before ::{name}.")
            if name and not any(path.is_relative_to(other) for other in whole):
                self._names.setdefault(path, []).append(name)
        config.args[:] = dict.fromkeys(str(path) for path, _ in given)

    @pytest.hookimpl(tryfirst=True)
    def pytest_ignore_collect(self, collection_path: Path) -> bool | None:
        return None if self._has_work(collection_path) else True

    def pytest_collect_file(self, file_path: Path, parent: pytest.Collector) -> pytest.Collector | None:
        return SiteFile.from_parent(parent, path=file_path) if self._selection.sites_of(file_path) else None

    def pytest_itemcollected(self, item: pytest.Item) -> None:
        """Have the site load the probes' modules while the other pages are read."""
        if not self._is_narrowed:
            _expect_load(item, may_begin=True)

    @pytest.hookimpl(tryfirst=True)
    def pytest_collection_modifyitems(self, items: list[pytest.Item]) -> None:
        ours = [item for item in items if isinstance(item, SiteItem) or item.path in self._selection.tests]
        for path, names in self._names.items():
            known = [_local_name(item) for item in ours if item.path == path]
            for name in names:
                if known and not any(_is_under(each, name) for each in known):
                    raise pytest.UsageError(f"{self._selection.relative(path)} has no {name}. {suggest(name, known)}")
        items[:] = [
            item
            for item in ours
            if item.path not in self._names
            or any(_is_under(_local_name(item), name) for name in self._names[item.path])
        ]
        self._sort_by_budget(items)

    def _sort_by_budget(self, items: list[pytest.Item]) -> None:
        """Move the files that draw on a budget to the end, the most urgent first."""
        places = {}
        for parent in dict.fromkeys(item.parent for item in items):
            if isinstance(parent, SiteCollector) and parent.work.draws_on_budget:
                parent.budgeted = budgeted_page(parent.config.stash[WORKER].history, parent.work)
            places[parent] = parent.budgeted.sort_key if isinstance(parent, SiteCollector) and parent.budgeted else ()
        items.sort(key=lambda item: places[item.parent])

    @pytest.hookimpl(tryfirst=True)
    def pytest_collection_finish(self, session: pytest.Session) -> None:
        """Put each page's steps back together and in order, after --ff or any shuffling."""
        places = {parent: place for place, parent in enumerate(dict.fromkeys(item.parent for item in session.items))}
        session.items.sort(key=lambda item: (places[item.parent], item.index if isinstance(item, SiteItem) else 0))
        for item in session.items:
            if not isinstance(item.parent, SiteCollector):
                continue
            item.parent.work.chosen.add(item.name)
            if self._is_narrowed:
                _expect_load(item)
        # Collected items last for the whole run, so the garbage collector need not scan them.
        gc.freeze()

    @pytest.hookimpl(tryfirst=True)
    def pytest_unconfigure(self) -> None:
        # pytest now scans all objects several times, for the errors that a Python test's leftovers may raise.
        if not self._selection.tests:
            gc.freeze()


def _expect_load(item: pytest.Item, may_begin: bool = False) -> None:
    if isinstance(item.parent, SiteCollector) and (load := item.parent.work.first_loads.get(item.name)):
        item.config.stash[WORKER].expect_load(item.parent.work.site, load, may_begin)


def _local_name(item: pytest.Item) -> str:
    return item.nodeid.partition("::")[2]


def _is_under(name: str, chosen: str) -> bool:
    return name == chosen or name.startswith((f"{chosen}::", f"{chosen}["))
