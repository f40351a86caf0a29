"""Reads a project's own lint settings, which need no site file."""

from collections.abc import Iterable
from pathlib import Path

from guidecheck.errors import InputError, suggest
from guidecheck.files import line_of
from guidecheck.lint.registry import rule_names
from guidecheck.pages.macros.settings import read_macro_settings
from guidecheck.pages.settings import find_project_file
from guidecheck.sites.base import Model
from guidecheck.sites.site import Lint
from guidecheck.sites.validation import validate
from guidecheck.syntax.document import Document


class _File(Model):
    lint: Lint | None = None
    macros: object = None  # `read_macro_settings` judges it


def project_settings(start: Path) -> Lint:
    """Return the `lint:` key of the nearest guidecheck.yml at or above this path, within its repository."""
    return _read(path) if (path := find_project_file(start)) else Lint()


def unknown_rules(names: Iterable[str]) -> list[tuple[str, str]]:
    """Return a cause and a cure for each name that is no rule's."""
    unknown = (name for name in names if name not in rule_names())
    return [(f"there is no lint rule '{name}'", suggest(name, rule_names())) for name in unknown]


def _read(path: Path) -> Lint:
    document = Document.read(path)
    settings = validate(_File, document.data, path, values=document.values).lint or Lint()
    for index, name in enumerate(settings.off):
        for cause, cure in unknown_rules([name]):
            raise InputError(path, line_of(document.data, ["lint", "off", index]), cause, cure)
    read_macro_settings(path)  # for its faults, even if no page has a macro
    return settings
