"""Provides the MkDocs plugin, which turns the extension on and adds what that cannot, such as the status page."""

import re
from importlib.util import find_spec
from pathlib import Path
from urllib.parse import quote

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
from guidecheck.publish.status_markup import UrlOf

_SITES = re.compile(r"(?m)^<!-- *guidecheck-sites *--> *$")
# The status page quotes what commands printed, which must not be taken for macros.
_FRONT_MATTER = "---\nrender_macros: false\nsearch: {exclude: true}\n---\n"


class _Options(base.Config):  # type: ignore[no-untyped-call]
    results = config_options.Optional(config_options.Type(str))
    stale_after = config_options.Optional(config_options.Type(str))


class GuidecheckPlugin(BasePlugin[_Options]):  # type: ignore[no-untyped-call]
    def on_config(self, config: MkDocsConfig) -> None:
        # A site that is built with Zensical too lists the extension itself, and gives its options there.
        options = config.mdx_configs.get("guidecheck", {}) | {key: value for key, value in self.config.items() if value}
        try:
            self._extension = GuidecheckExtension(**options)
            results, stale_after = (str(self._extension.getConfig(key)) for key in ("results", "stale_after"))
            self._guide = self._extension.guide = CheckedGuide(Path(config.docs_dir), results, stale_after)
        except KeyError as error:
            raise PluginError(f"guidecheck: unknown option {error}. Use results or stale_after.") from None
        except GuidecheckError as error:
            raise PluginError(f"guidecheck: {error}") from None
        others = [each for each in config.markdown_extensions if each != "guidecheck"]
        # Without it, a fence that has a title, or stands in a list, is not read as a fence.
        if find_spec("pymdownx") and not {"pymdownx.superfences", "pymdownx.extra"} & set(map(str, others)):
            others.append("pymdownx.superfences")
        config.markdown_extensions = [*others, self._extension]  # type: ignore[list-item]

    def on_files(self, files: Files, /, *, config: MkDocsConfig) -> None:
        guide = self._guide
        reports = self._extension.reports = {path: guide.report(path) for path in guide.paths}
        self._statuses = {
            (check.site.name, guide.paths[path]): check.status
            for path, report in reports.items()
            for check in report.checks
        }
        pages = [file for file in files.documentation_pages() if file.abs_src_path]
        self._files = {guide.paths.get(Path(file.abs_src_path or "").resolve()): file for file in pages}
        # Many centres have a status page of their own.
        is_taken = any(file.dest_uri in ("status.html", "status/index.html") for file in files)
        self._status_uri = "guide-status.md" if is_taken else "status.md"
        try:
            generated = status.generate(
                guide.history, guide.project, self._statuses, self._links_from(self._status_uri)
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
            config.nav = [*config.nav, {"Guide status" if is_taken else "Status": self._status_uri}]
        for skipped in guide.history.skipped:
            log.info("guidecheck: left out %s", skipped)

    @event_priority(-50)  # after macros, which must not see what commands printed
    def on_page_markdown(self, markdown: str, /, *, page: Page, **_: object) -> str:
        def comparison(_marker: re.Match[str]) -> str:
            table = home.comparison(self._guide.project, self._statuses, self._links_from(page.file.src_uri))
            link = get_relative_url(self._status_uri, page.file.src_uri)
            return f"{self._expiry}\n{table}\nThe [status page]({link}) says more."

        return _SITES.sub(comparison, markdown)

    def _links_from(self, source: str) -> UrlOf:
        def url_of(path: str) -> str:
            file = self._files.get(path)
            return quote(get_relative_url(file.src_uri, source)) if file else ""

        return url_of

    def on_serve(self, server: LiveReloadServer, /, **_: object) -> None:
        for folder in (self._guide.project.root / "checks", self._guide.history.folder):
            if folder.is_dir():
                server.watch(str(folder))
