"""Defines the filters that read or write a format: JSON, YAML, base64, sizes, times and addresses."""

import base64
import hashlib
import io
import json
import re
import time
from collections.abc import Mapping
from datetime import date
from typing import Any
from urllib.parse import urlsplit

from guidecheck.syntax.expressions.texts import meant

_PREFIXES = "KMGTPEZY"
_URL_PARTS = ("fragment", "hostname", "netloc", "password", "path", "port", "query", "scheme", "username")


def plain(value: Any) -> Any:
    """Return the value in the types that JSON and YAML have."""
    if isinstance(value, Mapping):
        return {plain(key): plain(each) for key, each in value.items()}
    if isinstance(value, list | tuple):
        return [plain(each) for each in value]
    if isinstance(value := meant(value), str):
        return value[:]
    if isinstance(value, date):
        return value.isoformat()
    return value if isinstance(value, int | float | None) else repr(value)


def to_json(value: object, **options: Any) -> str:
    return json.dumps(plain(value), **options)


def _yaml() -> Any:
    from ruamel.yaml import YAML
    from ruamel.yaml.resolver import VersionedResolver

    class Resolver(VersionedResolver):
        """Reads YAML 1.1 as Ansible does, for which `y`, `n` and `1e3` are text."""

        processing_version = (1, 1)

        def resolve(self, kind: Any, value: Any, implicit: Any) -> Any:
            is_text = isinstance(value, str) and re.fullmatch(r"[ynYN]|[-+]?\d+[eE].*|[-+]?[\d.]+[eE]\d+", value)
            return super().resolve(kind, value, (False, False) if is_text else implicit)

    yaml = YAML(typ="safe", pure=True)
    yaml.Resolver, yaml.allow_duplicate_keys = Resolver, True
    return yaml


def from_yaml(text: object) -> object:
    return _yaml().load(text[:]) if isinstance(text, str) else text


def from_yaml_all(text: object) -> object:
    return list(_yaml().load_all(text[:])) if isinstance(text, str) else text or []


def to_yaml(
    value: object, indent: int = 2, default_flow_style: bool | None = None, width: int = 80, sort_keys: bool = True
) -> str:
    yaml, written = _yaml(), io.StringIO()
    yaml.default_flow_style, yaml.width, yaml.map_indent = default_flow_style, width, indent
    yaml.representer.sort_base_mapping_type_on_output = sort_keys
    yaml.dump(plain(value), written)
    return re.sub(r"(?<=\n)\.\.\.\n\Z", "", written.getvalue())


def b64decode(text: object, encoding: str = "utf-8", urlsafe: bool = False) -> str:
    decode = base64.urlsafe_b64decode if urlsafe else base64.b64decode
    return decode(str(text).encode()).decode(encoding, "surrogateescape")


def b64encode(text: object, encoding: str = "utf-8", urlsafe: bool = False) -> str:
    encode = base64.urlsafe_b64encode if urlsafe else base64.b64encode
    return encode(str(text).encode(encoding, "surrogateescape")).decode()


def digest(text: object, hashtype: str = "sha1") -> str:
    return hashlib.new(hashtype, str(text).encode(errors="surrogateescape"), usedforsecurity=False).hexdigest()


def human_readable(size: float, isbits: bool = False, unit: str | None = None) -> str:
    size = meant(size)
    fitting = (power for power in range(len(_PREFIXES), 0, -1) if size >= 1024**power)
    power = f"B{_PREFIXES}".index(unit[0].upper()) if unit else next(fitting, 0)
    name = _PREFIXES[power - 1] + ("b" if isbits else "B") if power else "bits" if isbits else "Bytes"
    return f"{size / 1024**power:.2f} {name}"


def human_to_bytes(size: object, default_unit: str | None = None, isbits: bool = False) -> int:
    found = re.fullmatch(r"(\d*\.?\d+)\s*([A-Za-z]*)\s*", str(size), re.ASCII)
    unit = (found and found[2]) or default_unit or "B"
    letter, word = ("b", "bit") if isbits else ("B", "byte")
    spelt = rf"(?i:[B{_PREFIXES}]|(kilo|mega|giga|tera|peta|exa|zetta|yotta)?{word})|[{_PREFIXES}]{letter}"
    if not found or not re.fullmatch(spelt, unit):
        raise ValueError(f"{size!r} is not a size such as 2 G{letter}")
    return round(float(found[1]) * (1 << 10 * f"B{_PREFIXES}".index(unit[0].upper())))


def strftime(form: str, second: float | str | None = None, utc: bool = False) -> str:
    return time.strftime(form, (time.gmtime if utc else time.localtime)(None if second is None else float(second)))


def url_part(url: str, query: str = "") -> object:
    parts = {name: getattr(urlsplit(url), name) for name in _URL_PARTS}
    if query and query not in parts:
        raise ValueError(f"a URL has no part {query!r}")
    return parts[query] if query else parts
