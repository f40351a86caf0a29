"""Makes the changes to a site file and to sidecars that adopting pages calls for."""

import glob
import os
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

from guidecheck.cli.adopt.advice import advise
from guidecheck.cli.adopt.sidecar import with_advice
from guidecheck.cli.adopt.verdict import Followed
from guidecheck.errors import InputError
from guidecheck.files import line_of, writing
from guidecheck.lint.fix.source import Source
from guidecheck.pages import Page, read_page
from guidecheck.pages.docs_folder import glob_pages
from guidecheck.pages.model import INFERENCES
from guidecheck.pages.sidecar import sidecar_path
from guidecheck.pages.values import inferences
from guidecheck.plan import Plan, Step, plan_page
from guidecheck.sites import Project, Site
from guidecheck.syntax.document import Document
from guidecheck.syntax.yaml_edits import with_items, with_true


class Changes:
    """Collects the edits to each file and, with `write`, saves them at once. Its methods raise InputError."""

    def __init__(self, project: Project, site: Site, listed: Collection[Path], write: bool) -> None:
        self._project, self._site, self._listed, self._write = project, site, listed, write
        self._site_file = project.site_file(site.name)
        self._document = Document.read(self._site_file)
        # checks/local.yml is one person's, so what it turns on cannot be counted on in the nightly run.
        self._infers = site.infer == inferences(self._document.values.get("infer") or []) == INFERENCES
        self._files: dict[Path, Source] = {}

    @property
    def files(self) -> list[Source]:
        """Return the files that change, each with what it held before."""
        return [each for each in self._files.values() if each.data != each.original]

    def sidecar(self, page: Path) -> Path:
        return sidecar_path(self._project.root, self._project.docs_dir, page)

    def advise(self, followed: Followed) -> bool:
        """Add what is missing to the sidecar of a page that did not pass, and return whether a sidecar can help."""
        if advice := advise(followed):
            path = self.sidecar(followed.path)
            self._edit(path, lambda text: with_advice(text, path, advice))
        return bool(advice)

    def prepare(self, followed: Followed, passing: Collection[Path]) -> None:
        """Edit sidecars so that the page, once listed, runs as it did here. `passing` are adopted with it."""
        self._refuse_if_excluded(followed.path)
        for page in list(self._lacking_inference(followed, passing)):
            sidecar = self.sidecar(page)
            self._edit(sidecar, partial(with_true, path=sidecar, key="infer"))

    def list_pages(self, pages: Sequence[Path]) -> None:
        """Add those of the pages to `run` that the site file does not cover yet."""
        docs = self._project.docs_dir
        covered = {page for each in self._patterns() if each[:1] != "!" for page in glob_pages(docs, each)}
        names = [glob.escape(page.relative_to(docs).as_posix()) for page in pages if page not in covered]
        if items := [f"./{name}" if name.startswith("!") else name for name in names]:
            self._edit(self._site_file, lambda text: with_items(text, self._site_file, "run", items))

    @property
    def is_run_overridden(self) -> bool:
        """Return whether checks/local.yml has another `run`, which hides the site file's."""
        return list(self._site.run) != self._patterns()

    def _patterns(self) -> list[str]:
        given = self._document.values.get("run") or []
        return [given] if isinstance(given, str) else list(given)

    def _refuse_if_excluded(self, page: Path) -> None:
        for index, pattern in enumerate(self._patterns()):
            if pattern.startswith("!") and page in glob_pages(self._project.docs_dir, pattern[1:]):
                line = line_of(self._document.data, ["run", index])
                raise InputError(self._site_file, line, f"'{pattern}' leaves the page out", "Remove or narrow that.")

    def _lacking_inference(self, followed: Followed, passing: Collection[Path]) -> Iterator[Path]:
        """Yield the pages whose sidecars must turn on what the site file does not: this one, and those before it."""
        if self._infers:
            return
        page = followed.plan.page
        if page.infer is None:
            yield page.path
        plain = plan_page(replace(page, infer=followed.plan.infer), self._site.model_copy(update={"infer": ()}))
        if _setups(plain) == _setups(followed.plan):
            return
        for other in _prerequisites(page):
            if other.infer is None and other.path in self._listed and other.path not in passing:
                cause = f"the page comes after {other.path.name}, which the site runs without `infer`"
                raise InputError(self.sidecar(page.path), None, cause, "Adopt the two together.")
            if other.infer is None:
                yield other.path

    def _edit(self, path: Path, change: Callable[[str], str]) -> None:
        on_disk = Source.read(path) if os.path.lexists(path) else Source(path, b"", ())
        before = on_disk if self._write else self._files.get(path, on_disk)
        after = replace(before, lines=(change("".join(before.lines)),))
        if self._write and after.data != after.original:
            _save(after)
        self._files[path] = replace(self._files.get(path, on_disk), lines=after.lines)


def _setups(plan: Plan) -> list[tuple[Step, ...]]:
    return [each.setup for each in plan.variants or (plan,)]


def _prerequisites(page: Page) -> Iterator[Page]:
    """Yield the pages that it comes after, directly or not. Planning has shown that they form no cycle."""
    for each in page.after:
        yield (other := read_page(each.page))
        yield from _prerequisites(other)


def _save(source: Source) -> None:
    if os.path.lexists(source.path):
        source.write()
        return
    with writing(source.path):
        source.path.parent.mkdir(parents=True, exist_ok=True)
        with source.path.open("xb") as file:
            file.write(source.data)
