"""Provides the MkDocs plugin, which turns the extension on and adds what that cannot, such as the status page."""

import re
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from mkdocs.config import base, config_options
from mkdocs.config.defaults import MkDocsConfig
from mkdocs.exceptions import PluginError
from mkdocs.livereload import LiveReloadServer
from mkdocs.plugins import BasePlugin, event_priority
from mkdocs.structure.files import File, Files
from mkdocs.structure.pages import Page
from mkdocs.utils import get_relative_url

from guidecheck.errors import GuidecheckError
from guidecheck.publish import home, status
from guidecheck.publish.banner import expiry
from guidecheck.publish.extension import GuidecheckExtension, log
from guidecheck.publish.guide import CheckedGuide
from guidecheck.publish.page import with_marks
from guidecheck.publish.showing import is_verified_only
from guidecheck.publish.status_markup import UrlOf
from guidecheck.regex import lazy_regex

_SITES = lazy_regex(r"(?m)^<!-- *guidecheck-sites *--> *$")
# The status page quotes what commands printed, which must not be taken for macros.
_FRONT_MATTER = "---\nrender_macros: false\n---\n"
_ASSETS = lazy_regex(r'(?s)<(style|script) data-guidecheck="">.*?</\1>')


class _Options(base.Config):  # type: ignore[no-untyped-call]
    results = config_options.Optional(config_options.Type(str))
    stale_after = config_options.Optional(config_options.Type(str))
    show = config_options.Optional(config_options.Type(object))


class GuidecheckPlugin(BasePlugin[_Options]):  # type: ignore[no-untyped-call]
    def on_config(self, config: MkDocsConfig) -> None:
        # A site that is built with Zensical too lists the extension itself, and gives its options there.
        given = {key: value for key, value in self.config.items() if value or (key == "show" and value is not None)}
        options = config.mdx_configs.get("guidecheck", {}) | given
        self._assets: dict[str, str] = {}
        try:
            self._extension = GuidecheckExtension(**options)
            self._verified_only = is_verified_only(self._extension.getConfig("show"))
            results, stale_after = (str(self._extension.getConfig(key)) for key in ("results", "stale_after"))
            self._guide = self._extension.guide = CheckedGuide(Path(config.docs_dir), results, stale_after)
        except KeyError as error:
            raise PluginError(f"guidecheck: unknown option {error}. Use results, stale_after or show.") from None
        except GuidecheckError as error:
            raise PluginError(f"guidecheck: {error}") from None
        others = [each for each in config.markdown_extensions if each != "guidecheck"]
        # Without it, a fence that has a title, or stands in a list, is not read as a fence.
        if find_spec("pymdownx") and not {"pymdownx.superfences", "pymdownx.extra"} & set(map(str, others)):
            others.append("pymdownx.superfences")
        config.markdown_extensions = [*others, self._extension]  # type: ignore[list-item]

    def on_files(self, files: Files, /, *, config: MkDocsConfig) -> None:
        guide = self._guide
        self._extension.reports = {path: guide.report(path) for path in guide.paths}
        self._statuses = guide.statuses()
        pages = [file for file in files.documentation_pages() if file.abs_src_path]
        self._files = {guide.paths.get(Path(file.abs_src_path or "").resolve()): file for file in pages}
        # Many centres have a status page of their own.
        is_taken = any(file.dest_uri in ("status.html", "status/index.html") for file in files)
        self._status_uri = "guide-status.md" if is_taken else "status.md"
        if self._verified_only:
            config.nav = config.nav and _without(config.nav, self._status_uri)
        else:
            self._add_status(files, config, "Guide status" if is_taken else "Status")
        for skipped in guide.history.skipped:
            log.info("guidecheck: left out %s", skipped)

    def _add_status(self, files: Files, config: MkDocsConfig, nav_title: str) -> None:
        guide = self._guide
        try:
            url_of = self._links_from(File.generated(config, self._status_uri, content=""))
            generated = status.generate(
                guide.history, guide.project, self._statuses, url_of, guide.coverages(), guide.stale_after
            )
        except GuidecheckError as error:
            raise PluginError(f"guidecheck: {error}") from None
        self._expiry = expiry(self._statuses.values(), guide.stale_after)
        title, _, rest = generated.pop("status.md").partition("\n")
        files.append(
            File.generated(config, self._status_uri, content=f"{_FRONT_MATTER}{title}\n\n{self._expiry}{rest}")
        )
        for name, content in generated.items():
            files.append(File.generated(config, name, content=content))
        if config.nav and f"'{self._status_uri}'" not in repr(config.nav):
            config.nav = [*config.nav, {nav_title: self._status_uri}]

    @event_priority(-50)  # after macros, which must not see what commands printed
    def on_page_markdown(self, markdown: str, /, *, page: Page, **_: object) -> str:
        def comparison(_marker: re.Match[str]) -> str:
            table = home.comparison(self._guide.project, self._statuses, self._links_from(page.file))
            link = get_relative_url(self._status_uri, page.file.src_uri)
            return f"{self._expiry}\n{table}\nThe [status page]({link}) says more."

        return _SITES.sub("" if self._verified_only else comparison, markdown)

    @event_priority(100)
    def on_page_content(self, html: str, /, *, page: Page, **_: object) -> str:
        """Set the status tables' styles and scripts aside, which MkDocs' own search would take for words."""
        self._assets[page.file.src_uri] = "".join(dict.fromkeys(found[0] for found in _ASSETS.finditer(html)))
        return _ASSETS.sub("", html)

    @event_priority(-100)
    def on_page_context(self, _context: object, /, *, page: Page, **_: object) -> None:
        """Add the marks, last of all: search indexes and exports that other plugins make then hold none of them."""
        body, source = page.content or "", page.file.abs_src_path
        if source and (report := self._extension.reports.get(Path(source).resolve())):
            body = with_marks(body, report, self._guide.stale_after, self._verified_only)
        page.content = body + self._assets.get(page.file.src_uri, "")

    def _links_from(self, source: File) -> UrlOf:
        def url_of(path: str) -> str:
            file = self._files.get(path)
            return file.url_relative_to(source) if file else ""

        return url_of

    def on_serve(self, server: LiveReloadServer, /, **_: object) -> None:
        for folder in (self._guide.project.root / "checks", self._guide.history.folder):
            if folder.is_dir():
                server.watch(str(folder))


def _without(nav: list[Any], uri: str) -> list[Any]:
    """Return the navigation without its entries for one page, and without the sections that this leaves empty."""
    kept = []
    for entry in nav:
        [(title, target)] = entry.items() if isinstance(entry, dict) else [(None, entry)]
        if isinstance(target, list) and target:
            kept += [{title: rest}] if (rest := _without(target, uri)) else []
        elif target != uri:
            kept.append(entry)
    return kept
