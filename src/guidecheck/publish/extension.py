"""Adds the banner and marks to a page, as a Python-Markdown extension that works under MkDocs and Zensical."""

import logging
from collections.abc import Callable
from functools import lru_cache
from pathlib import Path
from time import time
from typing import Any
from xml.etree.ElementTree import Element

from markdown import Extension, Markdown
from markdown.postprocessors import Postprocessor
from markdown.preprocessors import Preprocessor
from markdown.treeprocessors import Treeprocessor

from guidecheck.errors import GuidecheckError
from guidecheck.publish.guide import STALE_AFTER, CheckedGuide, PageReport
from guidecheck.publish.page import with_marks
from guidecheck.publish.showing import is_verified_only, plugin_show
from guidecheck.regex import lazy_regex
from guidecheck.results.record import RESULTS

# Under this name, a warning fails `mkdocs build --strict`.
log = logging.getLogger("mkdocs.plugins.guidecheck")
_ANNOTATION = lazy_regex(r"^([ \t>]*(?:(?:[-*+]|\d+[.)])[ \t]+)*)<!--\s*guidecheck:.*-->\s*$")
_NO_TITLES = (
    "a fence with a title is not shown as code without pymdownx.superfences. "
    "Run `pip install pymdown-extensions`, and list pymdownx.superfences under markdown_extensions."
)


class GuidecheckExtension(Extension):
    def __init__(self, **options: Any) -> None:
        self.config = {
            "results": [RESULTS, "The folder of records, from the project's root"],
            "stale_after": [STALE_AFTER, "The age at which a result is stale"],
            "show": ["all", "Which pages have marks: all, or verified"],
        }
        super().__init__(**options)
        self._has_show = "show" in options
        #: The plugin sets this, so that one reading of the project serves a whole build. It then adds the marks itself.
        self.guide: CheckedGuide | None = None
        self.reports: dict[Path, PageReport] = {}

    def extendMarkdown(self, md: Markdown) -> None:
        # After fences are set aside (25), so that one which shows an annotation keeps it.
        md.preprocessors.register(_DropAnnotations(md), "guidecheck", 24)
        postprocessor = _PagePostprocessor(md, lambda body: self._decorate(md, body))
        md.treeprocessors.register(_Arm(postprocessor), "guidecheck", -100)
        md.postprocessors.register(postprocessor, "guidecheck", -100)

    def _decorate(self, md: Markdown, body: str) -> str:
        if not (path := _source(md)):
            return body
        try:
            guide = self.guide or _guide(path, self.getConfig("results"), str(self.getConfig("stale_after")))
            verified_only = is_verified_only(self._show(md))
        except GuidecheckError as error:
            # MkDocs would show any other exception as a traceback.
            raise SystemExit(f"guidecheck: {error}") from None
        report = self.reports.get(path.resolve()) or guide.report(path)
        if report.fault:
            log.warning("guidecheck: %s", report.fault)
        if (titled := next((each for each in report.page.blocks if each.title), None)) and not _reads_titles(md):
            log.warning("guidecheck: %s:%s: %s", path, titled.line, _NO_TITLES)
        if self.guide:
            self.reports[path.resolve()] = report
            return body
        return with_marks(body, report, guide.stale_after, verified_only)

    def _show(self, md: Markdown) -> object:
        if self._has_show or "rendering_context" not in md.preprocessors:
            return self.getConfig("show")
        context: Any = md.preprocessors["rendering_context"]
        return _recent_show(Path(context.config["root_dir"]), _moment())


class _DropAnnotations(Preprocessor):
    def run(self, lines: list[str]) -> list[str]:
        return [_ANNOTATION.sub(lambda found: found[1] if found[1].strip() else "", line) for line in lines]


class _PagePostprocessor(Postprocessor):
    """Changes the HTML of the whole page. `_Arm` says when, since postprocessors also run on each heading."""

    def __init__(self, md: Markdown, change: Callable[[str], str]) -> None:
        super().__init__(md)
        self.is_armed = False
        self._change = change

    def run(self, text: str) -> str:
        is_armed, self.is_armed = self.is_armed, False
        return self._change(text) if is_armed else text


class _Arm(Treeprocessor):
    """Tells the postprocessor that its next call is for the whole page. It runs after every other tree processor."""

    def __init__(self, postprocessor: _PagePostprocessor) -> None:
        super().__init__()
        self._postprocessor = postprocessor

    def run(self, root: Element) -> None:
        self._postprocessor.is_armed = True


def _reads_titles(md: Markdown) -> bool:
    return any(type(each).__module__.endswith("superfences") for each in md.registeredExtensions)


def _source(md: Markdown) -> Path | None:
    """Return the page's file, or None for a generated page or a fragment that another plugin renders."""
    context: Any
    name: Path | str | None
    if "rendering_context" in md.preprocessors:  # Zensical
        context = md.preprocessors["rendering_context"]
        name = Path(context.config["root_dir"], context.config["docs_dir"], context.page.path)
    elif "relpath" in md.treeprocessors:  # MkDocs
        context = md.treeprocessors["relpath"]
        name = None if context.file.generated_by else context.file.abs_src_path
    else:
        return None
    return Path(name).absolute() if name and Path(name).is_file() else None


def _guide(page: Path, results: str, stale_after: str) -> CheckedGuide:
    """Return the page's guide, cached for a few seconds, since without the plugin no event marks a new build."""
    root = next((folder for folder in page.parents if (folder / "checks" / "sites").is_dir()), page.parent)
    return _recent_guide(root, results, stale_after, _moment())


def _moment() -> int:
    return int(time() // 5)


@lru_cache(maxsize=1)
def _recent_show(root: Path, _moment: int) -> object:
    return plugin_show(root) or "all"


@lru_cache(maxsize=1)
def _recent_guide(root: Path, results: str, stale_after: str, _moment: int) -> CheckedGuide:
    return CheckedGuide(root, results, stale_after)
