"""Finds the files that a checks file includes, and reads those that hold variables."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

from guidecheck.errors import GuidecheckError, InputError, suggest
from guidecheck.files import parse_yaml, read_text
from guidecheck.sites import templates
from guidecheck.sites.checks.model import Source, free_name, on_own_connection
from guidecheck.syntax.document import typed_values

LIBRARY = Path(__file__).parents[2] / "library"
_PREFIX = "guidecheck."


class NotFound(GuidecheckError):
    """An included file is in none of the places where it is looked for."""


def find_file(name: str, folders: Iterable[Path], kind: str) -> Path:
    """Return an included file. It is in one of the folders or in its subfolder `kind`, or else in the library."""
    if kind != "vars" and name.startswith(_PREFIX) and "/" not in name and not name.endswith((".yml", ".yaml")):
        shipped = {_PREFIX + path.stem: path for path in LIBRARY.glob("*.yml")}
        if name not in shipped:
            raise NotFound(f"the library has no '{name}'. {suggest(name, shipped)}")
        return shipped[name]
    places = [place for folder in folders for place in (folder / kind / name, folder / name)]
    try:
        return next(place for place in places if place.is_file()).resolve()
    except (StopIteration, OSError, ValueError):
        raise NotFound(f"there is no file '{name}'. Give its path from the file that names it.") from None


def read_source(path: Path) -> tuple[Source, Any, str]:
    """Return a YAML file, its values and its text."""
    text = read_text(path)
    if text.startswith("$ANSIBLE_VAULT"):
        raise InputError(path, 1, "is encrypted with Ansible Vault", "Use the site's `vars` and `secrets`.")
    data, top = parse_yaml(text, path)
    return Source(path, data), typed_values(top, path), text


def read_variables(path: Path) -> dict[str, object]:
    """Return the variables in a file, with their templates checked but not filled in. Raises InputError."""
    source, values, _ = read_source(path)
    if not isinstance(values, dict | None):
        raise InputError(path, 1, "should hold variables", "Write lines like 'name: value'.")
    for name, value in (values or {}).items():
        try:
            on_own_connection({free_name(name): value})
            templates.check(value)
        except (templates.TemplateError, ValueError) as error:
            raise source.error([name], str(error)) from None
    return values or {}
