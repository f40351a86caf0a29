"""Find a project, which is a folder with checks/sites/ in it, and list its sites and their pages."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from guidecheck.errors import InputError, suggest
from guidecheck.files import line_of
from guidecheck.pages.docs_folder import find_docs_dir, glob_pages
from guidecheck.pages.finding import find_pages
from guidecheck.pages.sidecar import orphans
from guidecheck.secrecy import declare
from guidecheck.sites import templates
from guidecheck.sites.site import Site
from guidecheck.sites.validation import raise_all, validate
from guidecheck.syntax.document import Document, merged
from guidecheck.syntax.expressions.texts import as_switch

_FIRST_SITE = "Run `guidecheck init --site NAME` at the top of your docs' repository. It writes checks/sites/NAME.yml."


@dataclass(frozen=True)
class Project:
    """Read a project's files as each is first needed, so that a mistake in one site's does not stop another."""

    root: Path

    @classmethod
    def find(cls, start: Path) -> "Project":
        """Return the project that holds this file or folder."""
        start = start.resolve()
        for folder in (start, *start.parents):
            if (folder / "checks" / "sites").is_dir():
                return cls(folder)
        raise InputError(start, None, "there is no checks/sites/ here or in any folder above", _FIRST_SITE)

    @cached_property
    def docs_dir(self) -> Path:
        return find_docs_dir(self.root)

    @property
    def site_names(self) -> list[str]:
        return sorted(self._site_files)

    @property
    def checks_files(self) -> list[Path]:
        return [path for name, path in _yaml_files(self.root / "checks", "[!.]*").items() if name != "local"]

    @property
    def test_files(self) -> list[Path]:
        return sorted((self.root / "checks").glob("test_*.py"))

    def select(self, names: Sequence[str]) -> list[str]:
        """Return the names of the chosen sites, each once, in order. `all` stands for every site."""
        chosen = [each for name in names for each in ((self.site_names or [name]) if name == "all" else [name])]
        for name in chosen:
            self.site_file(name)
        return list(dict.fromkeys(chosen))

    def site(self, name: str, variables: Mapping[str, str] | None = None) -> Site:
        """Return a site: its file, with checks/local.yml laid over it, and `variables` over its vars."""
        document = Document.read(self.site_file(name))
        declare(document.values.get("secrets"), document.values.get("vars"))
        site = _validated(name, document, document.values)
        # The site file is good on its own, so whatever is wrong from here on is wrong in local.yml.
        if self._local and (overrides := self._local.values.get(name)):
            values = merged(document.values, overrides)
            declare(values.get("secrets"), values.get("vars"))
            site = _validated(name, self._local, values, at=[name])
        declare(site.secrets, variables)
        for key, value in (variables or {}).items():
            if not key.isidentifier():
                raise InputError("--site-var", None, f"'{key}' is no variable's name", "Use letters, digits and _.")
            templates.check(value)
        if (snapshot := self.snapshot_file(name)).exists():
            site = site.model_copy(update={"rehearsal": site.rehearsal.over(snapshot)})
        given = {key: as_switch(value) for key, value in (variables or {}).items()}
        return site.model_copy(update={"vars": {**site.vars, **given}})

    def snapshot_file(self, name: str) -> Path:
        """Return where a site's snapshot is, or would be."""
        return self.root / "checks" / "snapshots" / f"{name}.json"

    def pages(self, site: Site) -> tuple[list[Path], list[Path]]:
        """Return the site's pages to run, and those only to probe."""
        raise_all(orphans(self.root, self.docs_dir))
        run = self._matching(site, "run", site.run)
        return sorted(run), sorted(self._matching(site, "probe", site.probe) - run)

    def pages_also_probed(self, site: Site) -> set[Path]:
        """Return the pages that are run, and also probed for what their steps do not try."""
        if not site.probe_run_pages:
            return set()
        return self._matching(site, "run", site.run) & self._matching(site, "probe", site.probe)

    def pages_named(self, site: Site, paths: Sequence[Path]) -> list[Path]:
        """Return the guide's pages among these files and folders. In a folder, those that `run` excludes stay out."""
        barred = {page for each in site.run if each[:1] == "!" for page in glob_pages(self.docs_dir, each[1:])}
        pages = find_pages(self.docs_dir) if paths and self.docs_dir.is_dir() else []
        return [page for page in pages if page in paths or (page not in barred and set(paths) & set(page.parents))]

    def _matching(self, site: Site, key: str, patterns: Sequence[str]) -> set[Path]:
        named: set[Path] = set()
        left_out: set[Path] = set()
        for index, pattern in enumerate(patterns):
            pages = glob_pages(self.docs_dir, pattern.removeprefix("!"))
            if not pages:
                cause = f"'{pattern}' matches no page in {self.docs_dir.name}/"
                raise InputError(*self._place(site, key, index), cause, "Write it from that folder, or remove it.")
            (left_out if pattern.startswith("!") else named).update(pages)
        if patterns and not named:
            raise InputError(*self._place(site, key, 0), f"{key} only leaves pages out", 'Add "**/*.md" to the list.')
        return named - left_out

    def _place(self, site: Site, key: str, index: int) -> tuple[Path, int | None]:
        if self._local and key in (self._local.values.get(site.name) or {}):
            return self._local.path, line_of(self._local.data, [site.name, key, index])
        document = Document.read(self.site_file(site.name))
        return document.path, line_of(document.data, [key, index])

    def site_file(self, name: str) -> Path:
        if name not in self._site_files:
            raise InputError(self.root / "checks" / "sites", None, *self._no_such_site(name))
        path = self._site_files[name]
        # The name goes into node ids and folder names.
        if name == "all" or not re.fullmatch(r"\w[\w.-]*", name):
            raise InputError(
                path, None, f"a site cannot be called '{name}'", "Rename it, with letters, digits, - or _."
            )
        return path

    def _no_such_site(self, name: str) -> tuple[str, str]:
        return f"there is no site '{name}'", suggest(name, self._site_files) if self._site_files else _FIRST_SITE

    @cached_property
    def _site_files(self) -> dict[str, Path]:
        return _yaml_files(self.root / "checks" / "sites", "[!.]*")

    @cached_property
    def _local(self) -> Document | None:
        if not (path := _yaml_files(self.root / "checks", "local.*").get("local")):
            return None
        local = Document.read(path)
        for name, overrides in local.values.items():
            # A misspelt name must not pass: its owner would take a rehearsal for their own connection.
            if name not in self._site_files:
                raise InputError(path, line_of(local.data, [name]), *self._no_such_site(name))
            if not isinstance(overrides, dict | None):
                cause = f"{name} should hold keys of the site file"
                raise InputError(
                    path, line_of(local.data, [name]), cause, "Indent a line like 'connect: ...' below it."
                )
        return local


def _yaml_files(folder: Path, pattern: str) -> dict[str, Path]:
    files: dict[str, Path] = {}
    for path in sorted(folder.glob(pattern)):
        if path.suffix.lower() in (".yml", ".yaml") and files.setdefault(path.stem, path) != path:
            raise InputError(path, None, f"{files[path.stem].name} is there too", "Keep one of the two.")
    return files


def _validated(name: str, document: Document, values: dict[str, Any], at: Sequence[str] = ()) -> Site:
    if "name" in values:
        line = line_of(document.data, [*at, "name"])
        raise InputError(
            document.path, line, "unknown key 'name'", "A site is named by its file. Did you mean 'title'?"
        )
    return validate(Site, document.data, document.path, values={**values, "name": name}, at=at)
