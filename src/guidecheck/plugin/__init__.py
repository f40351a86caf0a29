"""Provides the pytest plugin. Every pytest run loads it, so without --site it imports nothing else of ours."""

import argparse
import gc
from collections.abc import Generator
from contextlib import suppress
from pathlib import Path

import pytest

_SITE_HELP = "run this site's pages and checks, and nothing else; repeats, and takes `all`"


def pytest_addoption(parser: pytest.Parser) -> None:
    group = parser.getgroup("guidecheck")
    group.addoption("--guidecheck-site", dest="guidecheck_sites", action="append", metavar="NAME", help="as --site")
    depth_help = "probe: only probe pages, and submit no job; run: follow the pages named, listed or not, with `infer`"
    group.addoption("--site-depth", choices=("probe", "run"), help=depth_help)
    group.addoption("--site-changed", metavar="REF", help="only the pages that read otherwise than at this git ref")
    group.addoption("--site-nodes", action="append", metavar="LIST", help="sweep only these nodes, such as n[1-4]")
    group.addoption("--site-var", action="append", metavar="KEY=VALUE", help="set a variable")
    group.addoption("--site-results", metavar="DIR", help="where records are kept (default .guidecheck/results)")
    group.addoption("--site-report", metavar="FILE", help="also write the run's record to FILE")
    group.addoption("--site-strict", action="store_true", help="an unchecked item, or a rehearsal, fails the run")
    group.addoption("--site-debug", action="store_true", help="at the first failure, open the page's shell, then stop")


@pytest.hookimpl(wrapper=True)
def pytest_load_initial_conftests(parser: pytest.Parser) -> Generator[None]:
    yield
    # Added last, so that a project which has a --site of its own keeps it.
    with suppress(ValueError, argparse.ArgumentError):
        group = parser.getgroup("guidecheck")
        group.addoption("--site", dest="guidecheck_sites", action="append", metavar="NAME", help=_SITE_HELP)


def pytest_configure(config: pytest.Config) -> None:
    if config.option.guidecheck_sites and not config.option.help:
        from guidecheck.plugin.importing import on_large_stack

        on_large_stack(lambda: _start(config))
    elif config.option.site_debug and not config.option.help:
        raise pytest.UsageError("--site-debug opens a shell on a site. Name it with --site.")


def _start(config: pytest.Config) -> None:
    from guidecheck.plugin.importing import fast_imports

    with fast_imports():
        from guidecheck.plugin.start import start

        # Modules last as long as the process, so the garbage collector need never scan them.
        gc.freeze()
    start(config)


def pytest_ignore_collect(collection_path: Path, config: pytest.Config) -> bool | None:
    """Skip checks/ when no site is named, since the `host` of its tests would be this machine."""
    if not config.option.guidecheck_sites and _is_checks(collection_path):
        return True
    return None


def pytest_collection_modifyitems(config: pytest.Config, items: list[pytest.Item]) -> None:
    """Deselect the tests of checks/ when no site is named, even if their file was."""
    paths = () if config.option.guidecheck_sites else {item.path for item in items}
    if checks := {path for path in paths if "checks" in path.parts and any(map(_is_checks, path.parents))}:
        config.hook.pytest_deselected(items=[item for item in items if item.path in checks])
        items[:] = [item for item in items if item.path not in checks]


def _is_checks(folder: Path) -> bool:
    return folder.name == "checks" and (folder / "sites").is_dir()
