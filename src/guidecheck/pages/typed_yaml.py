"""Read YAML with the types that PyYAML gives it in a docs build: `no` is false, and `1:00:00` is 3600."""

import re
from datetime import date
from typing import Any

from guidecheck.pages.macros.unknown import UNKNOWN
from guidecheck.pages.settings import composed, listed, mapping, without_nav
from guidecheck.regex import lazy_regex

_WORDS = {"yes": True, "true": True, "on": True, "no": False, "false": False, "off": False, "null": None, "~": None}
_CONSTANTS = {form: value for word, value in _WORDS.items() for form in (word, word.title(), word.upper())} | {"": None}
_INTEGER = lazy_regex(r"[-+]?(?:0b[01_]+|0x[\da-fA-F_]+|0[0-7_]*|[1-9][\d_]*(?::[0-5]?\d)*)", re.ASCII)
_FLOAT = lazy_regex(r"(?:[-+]?\d[\d_]*\.[\d_]*|\.\d[\d_]*)(?:[eE][-+]\d+)?", re.ASCII)
_DATE = lazy_regex(r"\d{4}-\d\d-\d\d")
# These are times of day, infinities and fractions in base 60.
_RARE = lazy_regex(r"\d{4}-\d\d?-\d\d?[Tt ] *\d\d?:\d\d:\d\d.*|[-+]?\.(?i:inf|nan)|[-+]?\d[\d_]*(?::[0-5]?\d)+\.[\d_]*")
_TAGGED = lazy_regex(r"(?:&\S+\s+)?!")


def typed_yaml(text: str) -> Any:
    """Return the data of a YAML text, or UNKNOWN if it cannot be read."""
    try:
        return UNKNOWN if (top := composed(text)) is None else typed_data(top, text)
    except (RecursionError, ValueError):
        return UNKNOWN


def typed_config(text: str) -> Any:
    """Return the data of a mkdocs.yml, without spending time on its `nav`."""
    return typed_yaml(without_nav(text))


def typed_data(top: Any, text: str) -> Any:
    """Return the data of the nodes that were composed from this text. A value with a tag of its own is UNKNOWN."""
    from guidecheck.syntax.sandbox import bounded  # Jinja is slow to load

    try:
        return None if top is None else bounded(_value(top, text, {}))
    except OverflowError:  # aliases can make a short file a vast one
        return UNKNOWN


def _value(node: Any, text: str, seen: dict[int, Any]) -> Any:
    if id(node) in seen:  # an alias shares its value, so aliases cannot multiply
        return seen[id(node)]
    value = seen[id(node)] = UNKNOWN
    kind = str(node.tag).removeprefix("tag:yaml.org,2002:")
    if kind == "map" and node.id == "mapping":
        pairs = [(_value(key, text, seen), _value(item, text, seen)) for key, item in node.value]
        if all(isinstance(key, str | int | float | date | None) for key, _ in pairs):
            bases = [base for key, item in pairs if key == "<<" for base in reversed(listed(item))]
            value = {key: item for base in bases for key, item in mapping(base).items()}
            value |= {key: item for key, item in pairs if key != "<<"}
    elif kind == "seq" and node.id == "sequence":
        value = [_value(item, text, seen) for item in node.value]
    elif kind == "!ENV" and node.id == "sequence" and len(node.value) > 1:
        value = _value(node.value[-1], text, seen)  # the default: our own environment must not leak into a page
    elif node.id == "scalar" and not _TAGGED.match(text, node.start_mark.index, node.end_mark.index):
        value = node.value if node.style else _scalar(node.value)
    elif node.id == "scalar" and kind == "str":
        value = node.value
    seen[id(node)] = value
    return value


def _scalar(text: str) -> Any:
    if text in _CONSTANTS:
        return _CONSTANTS[text]
    try:
        if _INTEGER.fullmatch(text):
            return _integer(text.lstrip("+-").replace("_", "")) * (-1 if text[0] == "-" else 1)
        if _FLOAT.fullmatch(text):
            return float(text.replace("_", ""))
        if _DATE.fullmatch(text):
            return date.fromisoformat(text)
    except ValueError:
        return UNKNOWN
    return UNKNOWN if _RARE.fullmatch(text) else text


def _integer(digits: str) -> int:
    if ":" in digits:
        return sum(int(part) * 60**place for place, part in enumerate(reversed(digits.split(":"))))
    return int(digits, 8 if digits[0] == "0" and digits.isdigit() else 0)
