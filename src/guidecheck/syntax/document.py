"""Reads a YAML file so that its values stay as they were written: `0123` keeps its zero, and `3.10` is not 3.1."""

import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ruamel.yaml.nodes import MappingNode, Node, SequenceNode

from guidecheck.errors import InputError
from guidecheck.files import parse_yaml, read_text
from guidecheck.syntax.expressions.texts import as_read

_STANDARD = "tag:yaml.org,2002:"
# Elsewhere the model knows what type it wants, and reads that from the text.
_TYPED_BELOW = ("vars", "rehearsal")


@dataclass(frozen=True)
class Document:
    """Holds a YAML file: `values` as plain data, and `data` as `load_yaml` gives it, for finding lines."""

    path: Path
    data: Any
    values: dict[str, Any]

    @classmethod
    def read(cls, path: Path) -> "Document":
        data, top = parse_yaml(read_text(path), path)
        values = {} if data is None else _plain(top, path, typed=False)
        if not isinstance(values, dict):
            raise InputError(path, 1, "should hold keys with values", "Write lines like 'key: value'.")
        return cls(path, data, values)


def typed_values(top: Node | None, path: Path) -> Any:
    """Return plain data from `parse_yaml`'s nodes, in which true, false and plain numbers have their types."""
    return None if top is None else _plain(top, path, typed=True)


def merged(base: Any, over: Any) -> Any:
    """Return `over` laid over `base`. Mappings are merged key by key; anything else, a list too, is replaced."""
    if isinstance(base, dict) and isinstance(over, dict):
        return base | {key: merged(base.get(key), value) for key, value in over.items()}
    return over


def _plain(node: Node, path: Path, typed: bool) -> Any:
    tag = str(node.tag)
    if not tag.startswith(_STANDARD):
        cure = (
            "In its place, put {% raw %} and {% endraw %} round the text."
            if tag == "!unsafe"
            else "Put the value in quotes."
        )
        raise InputError(path, node.start_mark.line + 1, f"YAML reads {tag} as a tag", cure)
    if isinstance(node, MappingNode):
        return _mapping(node, path, typed)
    if isinstance(node, SequenceNode):
        return [_plain(item, path, typed) for item in node.value]
    kind, text = tag.removeprefix(_STANDARD), node.value
    if getattr(node, "style", None) == ">":
        text = text.replace("\a", "")  # ruamel marks each place where the text was folded.
    if kind == "null":
        return None
    if typed and kind == "bool":
        return text.lower() == "true"
    if typed and kind in ("int", "float") and re.fullmatch(r"-?\d{1,18}(\.\d+)?", text):
        number = float(text) if "." in text else int(text)
        if str(number) == text:
            return number
    return as_read(text) if typed and not getattr(node, "style", None) else text


def _mapping(node: MappingNode, path: Path, typed: bool) -> dict[str, Any]:
    inherited: dict[str, Any] = {}
    own: dict[str, Any] = {}
    for key, value in node.value:
        if not isinstance(key.value, str):
            cause = "YAML reads a bare {{ or [ as its own syntax"
            raise InputError(path, key.start_mark.line + 1, cause, 'Put it in quotes, as in "{{ user }}".')
        item = _plain(value, path, typed or key.value in _TYPED_BELOW)
        if str(key.tag) == _STANDARD + "merge":
            for source in item if isinstance(item, list) else [item]:
                inherited = source | inherited
        else:
            own[key.value] = item
    return inherited | own
