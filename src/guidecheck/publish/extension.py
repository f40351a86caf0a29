"""Adds the banner and marks to a page, as a Python-Markdown extension that works under MkDocs and Zensical."""

import html
import logging
import re
from collections.abc import Callable
from datetime import timedelta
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
from guidecheck.publish.banner import banner
from guidecheck.publish.guide import STALE_AFTER, CheckedGuide, PageReport
from guidecheck.publish.marks import marks
from guidecheck.publish.markup import asset
from guidecheck.publish.placing import place_blocks
from guidecheck.publish.reading import commands
from guidecheck.results.record import RESULTS

# Under this name, a warning fails `mkdocs build --strict`.
log = logging.getLogger("mkdocs.plugins.guidecheck")
_ANNOTATION = re.compile(r"^([ \t>]*(?:(?:[-*+]|\d+[.)])[ \t]+)*)<!--\s*guidecheck:.*-->\s*$")
_NO_TITLES = (
    "a fence with a title is not shown as code without pymdownx.superfences. "
    "Run `pip install pymdown-extensions`, and list pymdownx.superfences under markdown_extensions."
)


class GuidecheckExtension(Extension):
    def __init__(self, **options: Any) -> None:
        self.config = {
            "results": [RESULTS, "The folder of records, from the project's root"],
            "stale_after": [STALE_AFTER, "The age at which a result is stale"],
        }
        super().__init__(**options)
        #: The plugin sets this, so that one reading of the project serves a whole build.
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
        except GuidecheckError as error:
            # MkDocs would show any other exception as a traceback.
            raise SystemExit(f"guidecheck: {error}") from None
        report = self.reports.get(path.resolve()) or guide.report(path)
        if report.fault:
            log.warning("guidecheck: %s", report.fault)
        if (titled := next((each for each in report.page.blocks if each.title), None)) and not _reads_titles(md):
            log.warning("guidecheck: %s:%s: %s", path, titled.line, _NO_TITLES)
        return _with_marks(body, report, guide.stale_after)


def _with_marks(body: str, report: PageReport, stale_after: timedelta) -> str:
    """Return a page's HTML with its banner and marks. A page with no code is left as it is."""
    if not (report.page.blocks or report.inline_blocks or report.fault):
        return body
    pieces, at = [], 0
    for block, place in place_blocks(body, report.page.blocks):
        typed = commands(place.text if block.unresolved else block.text, block.label)
        data = " data-block" + (f' data-commands="{html.escape(typed)}"' if typed else "")
        own = body[place.start : place.mark] + marks(report, block, place.text) + body[place.mark : place.end]
        pieces += [body[at : place.start], f"<div{data}{own[4:]}" if own[:4] == "<div" else f"<div{data}>{own}</div>"]
        at = place.end
    body = "".join([*pieces, body[at:]])
    # Only a title at the very top: one further down may lie inside something else.
    top = title.end() if (title := re.match(r"(?s)(?:\s|<!--(?:(?!-->).)*-->)*<h1\b.*?</h1>", body)) else 0
    return body[:top] + asset("guide.css") + banner(report, stale_after) + body[top:] + asset("guide.js")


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
    return _recent_guide(root, results, stale_after, int(time() // 5))


@lru_cache(maxsize=1)
def _recent_guide(root: Path, results: str, stale_after: str, _moment: int) -> CheckedGuide:
    return CheckedGuide(root, results, stale_after)
