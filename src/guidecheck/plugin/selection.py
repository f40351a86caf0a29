"""Reads the command line into a selection: the project, its sites, and their pages."""

import os
from collections import Counter
from dataclasses import dataclass, field, replace
from pathlib import Path

import pytest

from guidecheck.errors import GuidecheckError
from guidecheck.results.baseline import Entry, read_baseline
from guidecheck.results.nodes.ranges import expand
from guidecheck.results.record import RESULTS, name_in_record
from guidecheck.sites import Project, Site

_UNSUPPORTED_OPTIONS = ("connection", "sudo", "sudo_user", "ansible_inventory", "ssh_extra_args")


@dataclass(frozen=True)
class Selection:
    project: Project
    sites: dict[str, Site]
    #: Each page that is run or probed, and its sites.
    pages: dict[Path, list[Site]]
    #: For each site, the pages that are probed and not run.
    probed: dict[str, set[Path]]
    checks: list[Path]
    tests: list[Path]
    #: The folder of records.
    results: Path
    may_submit: bool
    #: Whether the command line narrows the run to some files or folders.
    has_paths: bool
    #: The failures that are known.
    baseline: Counter[Entry]
    #: With --site-changed, the files that were left out.
    unchanged: frozenset[Path] | None = None
    #: The nodes of --site-nodes.
    nodes: frozenset[str] | None = None
    #: For each site, the pages that are probed after their steps.
    also_probed: dict[str, set[Path]] = field(default_factory=dict)

    def sites_of(self, path: Path) -> list[Site]:
        return list(self.sites.values()) if path in self.checks else self.pages.get(path, [])

    def relative(self, path: Path) -> str:
        """Return the path from the project's root, or the whole path if it lies outside, as a docs folder may."""
        return name_in_record(self.project.root, path)


def select(config: pytest.Config) -> Selection:
    """Return what the command line asks to run. Raises GuidecheckError if an option or a site file is wrong."""
    project = _project(config)
    names = project.select([name for given in config.option.guidecheck_sites for name in given.split(",")])
    variables = dict(map(parse_variable, config.option.site_var or ()))
    sites = {name: project.site(name, variables) for name in names}
    for option in _UNSUPPORTED_OPTIONS:
        if config.getoption(option, None):
            raise GuidecheckError(
                f"--{option.replace('_', '-')} does not go with --site. Use --hosts and --ssh-config."
            )
    if hosts := config.getoption("hosts", None):
        if len(names) != 1 or "," in hosts:
            raise GuidecheckError("--hosts takes one connection, for exactly one site. For more, use checks/local.yml.")
        sites = {names[0]: sites[names[0]].connected_by(hosts)}
    may_submit = config.option.site_depth != "probe"
    paths = [path for path, _ in named_paths(config)]
    named = paths if config.option.site_depth == "run" else []
    if named:
        sites = {name: site.inferring() for name, site in sites.items()}
    if not may_submit:
        sites = {name: _without_jobs(site) for name, site in sites.items()}
    pages: dict[Path, list[Site]] = {}
    probed = {}
    for site in sites.values():
        run, only_probed = project.pages(site)
        run = sorted({*run, *project.pages_named(site, named)})
        only_probed = sorted(set(only_probed) - set(run))
        probed[site.name] = {*only_probed, *(() if may_submit else run)}
        for path in (*run, *only_probed):
            pages.setdefault(path, []).append(site)
    given = config.option.site_results
    results = config.invocation_params.dir / given if given else project.root / RESULTS
    checks, tests = project.checks_files, project.test_files
    known = Counter({entry: count for entry, count in read_baseline(project.root).items() if not entry.is_lint})
    selection = Selection(project, sites, pages, probed, checks, tests, results, may_submit, bool(paths), known)
    also_probed = {name: project.pages_also_probed(site) for name, site in sites.items() if not named}
    selection = replace(selection, nodes=_nodes(config.option.site_nodes), also_probed=also_probed)
    return selection if config.option.site_changed is None else _only_changed(selection, config.option.site_changed)


def _nodes(lists: list[str] | None) -> frozenset[str] | None:
    try:
        return frozenset(name for each in lists for name in expand(each)) if lists else None
    except ValueError as error:
        raise GuidecheckError(f"--site-nodes: {error}.") from None


def _only_changed(selection: Selection, ref: str) -> Selection:
    """Return the selection without the files that are as at the git ref, or the sites that are left with none."""
    from guidecheck.repository.changed import changed_pages, is_checks_file_changed, is_site_changed
    from guidecheck.repository.git import Comparison

    comparison = Comparison(selection.project.root, ref)
    whole = {name for name in selection.sites if is_site_changed(comparison, selection.project, name)}
    changed = set(changed_pages(comparison, selection.pages))
    pages = {
        path: own
        for path, sites in selection.pages.items()
        if (own := [site for site in sites if path in changed or site.name in whole])
    }
    checks = [path for path in selection.checks if whole or is_checks_file_changed(comparison, path)]
    tests = [path for path in selection.tests if whole or comparison.is_new(str(path.resolve()))]
    needed = {site.name for sites in pages.values() for site in sites}
    sites = {name: site for name, site in selection.sites.items() if checks or tests or name in needed}
    unchanged = frozenset({*selection.pages, *selection.checks, *selection.tests}.difference(pages, checks, tests))
    return replace(selection, sites=sites, pages=pages, checks=checks, tests=tests, has_paths=True, unchanged=unchanged)


def named_paths(config: pytest.Config) -> list[tuple[Path, str]]:
    """Return each path on the command line, with whatever follows its `::`."""
    given = config.args if config.args_source is pytest.Config.ArgsSource.ARGS else []
    parts = (arg.partition("::") for arg in given)
    return [(Path(os.path.normpath(config.invocation_params.dir / path)), name) for path, _, name in parts]


def _without_jobs(site: Site) -> Site:
    """Return the site with a limit of no nodes, so that every job is only dry-run, and is `unchecked`."""
    return site.model_copy(update={"limits": site.limits.model_copy(update={"nodes": 0})})


def _project(config: pytest.Config) -> Project:
    here = config.invocation_params.dir
    try:
        return Project.find(here)
    except GuidecheckError:
        if config.args_source is not pytest.Config.ArgsSource.ARGS:
            raise
        return Project.find(here / config.args[0].partition("::")[0])


def parse_variable(setting: str) -> tuple[str, str]:
    name, equals, value = setting.partition("=")
    if not equals:
        raise GuidecheckError(f"--site-var {setting} gives no value. Write --site-var {name}=VALUE.")
    return name, value
