"""Defines the filters that reshape lists and mappings."""

from collections.abc import Iterable, Mapping
from typing import Any

_LIST_MERGES = ("replace", "keep", "append", "prepend", "append_rp", "prepend_rp")


def distinct(items: Iterable[Any]) -> list[Any]:
    """Return the items in their order, each once."""
    items = list(items)
    try:
        return list(dict.fromkeys(items))
    except TypeError:
        return [each for place, each in enumerate(items) if each not in items[:place]]


def difference(items: Iterable[Any], others: Iterable[Any]) -> list[Any]:
    others = list(others)
    return distinct(each for each in items if each not in others)


def intersect(items: Iterable[Any], others: Iterable[Any]) -> list[Any]:
    others = list(others)
    return distinct(each for each in items if each in others)


def flatten(items: Iterable[Any], levels: int | None = None, skip_nulls: bool = True) -> list[Any]:
    flat: list[Any] = []
    for each in items:
        if isinstance(each, list | tuple) and (levels is None or levels > 0):
            flat += flatten(each, None if levels is None else levels - 1, skip_nulls)
        elif not (skip_nulls and each in (None, "None", "null")):
            flat.append(each)
    return flat


def combine(*terms: Any, recursive: bool = False, list_merge: str = "replace") -> dict[Any, Any]:
    if list_merge not in _LIST_MERGES:
        raise ValueError(f"list_merge is one of {', '.join(_LIST_MERGES)}, not {list_merge!r}")

    def merged(old: Any, new: Any) -> Any:
        if recursive and isinstance(old, Mapping) and isinstance(new, Mapping):
            return combine(old, new, recursive=True, list_merge=list_merge)
        if not (isinstance(old, list) and isinstance(new, list)) or list_merge == "replace":
            return new
        kept = [each for each in old if not (list_merge.endswith("_rp") and each in new)]
        return old if list_merge == "keep" else kept + new if list_merge.startswith("append") else new + kept

    whole: dict[Any, Any] = {}
    for term in flatten(terms, 1):
        if _mapping(term, "combine") != whole:
            whole |= {key: merged(whole.get(key), value) for key, value in term.items()}
    return whole


def _mapping(value: object, name: str) -> Mapping[Any, Any]:
    if not isinstance(value, Mapping):
        raise TypeError(f"{name} needs keys with values, not {str(value)[:60]!r}")
    return value


def dict2items(mapping: object, key_name: str = "key", value_name: str = "value") -> list[dict[str, Any]]:
    return [{key_name: key, value_name: value} for key, value in _mapping(mapping, "dict2items").items()]


def items2dict(items: object, key_name: str = "key", value_name: str = "value") -> dict[Any, Any]:
    if not isinstance(items, list | tuple):
        raise TypeError(f"items2dict needs a list, not {str(items)[:60]!r}")
    return {each[key_name]: each[value_name] for each in items}


def rekey_on_member(data: Any, key: str, duplicates: str = "error") -> dict[Any, Any]:
    entries = list(data.values() if isinstance(data, Mapping) else data)
    keyed = {_mapping(each, "rekey_on_member")[key]: each for each in entries}
    if len(keyed) < len(entries) and duplicates != "overwrite":
        raise ValueError(f"two entries have the same {key}")
    return keyed


def subelements(holders: Any, path: str | list[str], skip_missing: bool = False) -> list[tuple[Any, Any]]:
    pairs = []
    for holder in holders.values() if isinstance(holders, Mapping) else holders:
        inner = holder
        for key in path.split(".") if isinstance(path, str) else path:
            if not isinstance(inner, Mapping):
                raise TypeError(f"{path} should lead through keys with values")
            if skip_missing and key not in inner:
                inner = []
                break
            inner = inner[key]
        if not isinstance(inner, list):
            raise TypeError(f"{path} should be a list")
        pairs += [(holder, each) for each in inner]
    return pairs
