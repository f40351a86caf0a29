"""Build the guide in a new folder and then switch a symbolic link to it, so that readers never see half a build."""

import os
import shutil
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path

from guidecheck.cli.nightly.processes import ChildProcesses, log_tail
from guidecheck.errors import GuidecheckError, InputError
from guidecheck.pages.settings import find_config, mapping, read_mkdocs
from guidecheck.regex import lazy_regex
from guidecheck.runner import Run

_BUILD = lazy_regex(r"\d{8}-\d{6}-[0-9a-f]{4}(\.link)?")
_NO_PLUGIN = (
    "The new guide would show no results, so it was not published. Add `guidecheck` to `plugins` in mkdocs.yml."
)


@dataclass(frozen=True)
class GuideLink:
    """Hold the link at which the guide is published, and the log of its build."""

    link: Path
    log: Path

    @property
    def builds(self) -> Path:
        return self.link.with_name(f"{self.link.name}.guidecheck-builds")

    def check(self) -> None:
        """Raise InputError if something that we did not make is at the link's path."""
        is_ours = self.link.is_symlink() and self.link.readlink().parent == Path(self.builds.name)
        if os.path.lexists(self.link) and not is_ours:
            cure = "Move it away, or give --guide a path that does not exist yet."
            raise InputError(self.link, None, "was not made by guidecheck nightly, which will not replace it", cure)


def find_guide(root: Path, place: Path | None) -> GuideLink | None:
    """Return where to publish, or None if there is no mkdocs.yml. Raises if the build is sure to fail."""
    if not (config := find_config(root, "mkdocs")):
        if place:
            raise InputError(root / "mkdocs.yml", None, "is not there", "Write one, or leave out --guide.")
        return None
    theme = read_mkdocs(config, root.resolve()).get("theme")
    is_material = mapping(theme).get("name", theme) == "material"
    if not find_spec("mkdocs") or (is_material and not find_spec("material")):
        raise GuidecheckError("Building the guide needs MkDocs and its theme. Run: pip install 'guidecheck[docs]'")
    ours = root / ".guidecheck"
    guide = GuideLink(
        Path(os.path.normpath(place.absolute())) if place else ours / "guide", ours / "nightly" / "guide.txt"
    )
    if not guide.link.name:
        raise InputError(guide.link, None, "cannot hold the guide", "Give --guide a path that does not exist yet.")
    guide.check()
    return guide


def publish(guide: GuideLink, results: Path, children: ChildProcesses) -> str:
    """Build and publish the guide. Return what went wrong, or "" if nothing did."""
    build = guide.builds / Run.new_id()
    # Material's banner would crowd the cause out of a failed build's last lines.
    variables = {"GUIDECHECK_RESULTS": str(results), "NO_MKDOCS_2_WARNING": "1"}
    try:
        build.mkdir(parents=True)
        try:
            guide.log.write_text("")
            status = children.run(["mkdocs", "build", "-d", str(build)], guide.log, variables)
            if status:
                return f"The guide could not be built, so the old one stays.\n{log_tail(guide.log)}\nSee {guide.log}"
            if not _shows_results(build):
                return _NO_PLUGIN
            guide.check()  # Hours have passed since the first check.
            (draft := build.with_suffix(".link")).symlink_to(build.relative_to(guide.link.parent))
            draft.replace(guide.link)
        finally:
            _remove_old_builds(guide)
    except InputError as error:
        return str(error)
    except OSError as error:
        return f"Cannot publish the guide: {error.filename}: {error.strerror}."
    return ""


def _shows_results(build: Path) -> bool:
    """Return whether the built pages hold results, from our MkDocs plugin or from the Markdown extension alone."""
    is_status = (b'"failed_checks"' in path.read_bytes() for path in build.glob("status/*.json"))
    return any(is_status) or any(b'<aside class="gc-banner"' in path.read_bytes() for path in build.rglob("*.html"))


def _remove_old_builds(guide: GuideLink) -> None:
    """Remove every build but the published one, including those that a killed run left."""
    shown = guide.link.readlink().name if guide.link.is_symlink() else ""
    for path in guide.builds.iterdir():
        if _BUILD.fullmatch(path.name) and path.name != shown:
            if path.is_symlink():
                path.unlink()
            else:
                shutil.rmtree(path, ignore_errors=True)
