"""What the command line asks for: the project, its sites, and their pages."""

from dataclasses import dataclass
from pathlib import Path

import pytest

from guidecheck.errors import GuidecheckError
from guidecheck.sites import Project, Site

_NOT_OURS = ("connection", "sudo", "sudo_user", "ansible_inventory", "ssh_extra_args")


@dataclass(frozen=True)
class Selection:
    project: Project
    sites: dict[str, Site]
    #: Each page that is run, and the sites that it is run on.
    pages: dict[Path, list[Site]]
    #: For each site, how many pages it names only under `probe`.
    probed: dict[str, int]
    checks: list[Path]
    tests: list[Path]

    def sites_of(self, path: Path) -> list[Site]:
        return list(self.sites.values()) if path in self.checks else self.pages.get(path, [])

    def relative(self, path: Path) -> str:
        """A docs folder may lie outside the project."""
        root = self.project.root
        return (path.relative_to(root) if path.is_relative_to(root) else path).as_posix()


def select(config: pytest.Config) -> Selection:
    project = _project(config)
    names = project.select([name for given in config.option.guidecheck_sites for name in given.split(",")])
    variables = dict(map(_variable, config.option.site_var or ()))
    sites = {name: project.site(name, variables) for name in names}
    for option in _NOT_OURS:
        if config.getoption(option, None):
            raise GuidecheckError(
                f"--{option.replace('_', '-')} does not go with --site. Use --hosts and --ssh-config."
            )
    if hosts := config.getoption("hosts", None):
        if len(names) != 1 or "," in hosts:
            raise GuidecheckError("--hosts takes one connection, for exactly one site. For more, use checks/local.yml.")
        sites = {names[0]: sites[names[0]].connected_by(hosts)}
    pages: dict[Path, list[Site]] = {}
    probed = {}
    for site in sites.values():
        run, only_probed = project.pages(site)
        probed[site.name] = len(only_probed)
        for path in run:
            pages.setdefault(path, []).append(site)
    return Selection(project, sites, pages, probed, project.checks_files, project.test_files)


def _project(config: pytest.Config) -> Project:
    here = config.invocation_params.dir
    try:
        return Project.find(here)
    except GuidecheckError:
        if config.args_source is not pytest.Config.ArgsSource.ARGS:
            raise
        return Project.find(here / config.args[0].partition("::")[0])


def _variable(setting: str) -> tuple[str, str]:
    name, equals, value = setting.partition("=")
    if not equals:
        raise GuidecheckError(f"--site-var {setting} gives no value. Write --site-var {name}=VALUE.")
    return name, value
