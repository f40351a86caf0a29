"""Turns the value of `loop` or `with_*` into the variables of each turn."""

import re
from collections.abc import Callable, Mapping, Sequence
from copy import deepcopy
from itertools import islice, product, zip_longest
from typing import Any

from guidecheck.errors import GuidecheckError
from guidecheck.sites.checks import LONGEST_LOOP, Task
from guidecheck.syntax.expressions.key_values import key_values
from guidecheck.syntax.expressions.lookups import LOOKUPS, SEARCH_PATH
from guidecheck.syntax.expressions.texts import truth


class LoopError(GuidecheckError):
    """A loop's value is of the wrong kind, or too long."""


def loop_key(task: Task) -> str:
    return f"with_{task.lookup}" if task.lookup else "loop"


def turns_of(task: Task, value: object) -> list[dict[str, object]]:
    """Return the variables of each turn, from the loop's value with its templates filled in. Raises LoopError."""
    if not task.lookup and not isinstance(value, list):
        raise LoopError(f"`loop` should give a list, not {str(value)[:60]!r}.")
    try:
        items = _LOOKUPS[name](_listed(value)) if (name := task.lookup or "list") in _LOOKUPS else _files(task, value)
    except (TypeError, ValueError, LookupError) as error:
        raise LoopError(f"`{loop_key(task)}` cannot go through {str(value)[:60]!r}: {error}.") from None
    if len(items) > LONGEST_LOOP:
        raise LoopError(f"A loop may have {LONGEST_LOOP:,} turns at most. Split it.")
    control = task.keywords.loop_control
    return [
        {control.loop_var: item, "ansible_loop_var": control.loop_var}
        | ({control.index_var: index, "ansible_index_var": control.index_var} if control.index_var else {})
        | ({"ansible_loop": _progress(items, index)} if control.extended else {})
        for index, item in enumerate(items)
    ]


def _files(task: Task, value: object) -> list[Any]:
    """Return the files beside the task's own that `with_fileglob` or `with_first_found` names."""
    folder = task.source.path.absolute().parent
    below = {"include_tasks": "tasks", "include_vars": "vars"}.get(task.action, "")
    return LOOKUPS[task.lookup]({SEARCH_PATH: [folder / below, folder]}, *_listed(value))


def _progress(items: Sequence[object], index: int) -> dict[str, object]:
    left = len(items) - index
    found: dict[str, object] = {"allitems": items, "length": len(items), "first": not index, "last": left == 1}
    found |= {"index": index + 1, "index0": index, "revindex": left, "revindex0": left - 1}
    return (
        found | ({"previtem": items[index - 1]} if index else {}) | ({"nextitem": items[index + 1]} if left > 1 else {})
    )


def _listed(value: object) -> list[Any]:
    return list(value) if isinstance(value, list | tuple) else [value]


def _items(terms: list[Any]) -> list[Any]:
    return [item for term in terms for item in _listed(term)]


def _entries(terms: list[Any]) -> list[Any]:
    if not all(isinstance(term, Mapping) for term in terms):
        raise TypeError("it needs keys with values")
    return [{"key": key, "value": value} for term in terms for key, value in term.items()]


def _nested(terms: list[Any]) -> list[Any]:
    return [_items(list(each)) for each in islice(product(*map(_listed, terms)), LONGEST_LOOP + 1)] if terms else []


def _subelements(terms: list[Any]) -> list[Any]:
    holders, path, *flags = terms
    may_lack, found = bool(flags) and truth(dict(flags[0]).get("skip_missing")), []
    for holder in holders.values() if isinstance(holders, Mapping) else holders:
        # As in Ansible, the list is taken out of the item that held it.
        inner = holder = deepcopy(holder)
        *keys, last = str(path).split(".")
        for key in keys:
            inner = dict(inner).get(key, {}) if may_lack else inner[key]
        if not isinstance(inner, dict):
            raise TypeError("it needs keys with values")
        inner = inner.pop(last, []) if may_lack else inner.pop(last)
        if not isinstance(inner, list):
            raise TypeError(f"{path} should be a list")
        found += [[holder, each] for each in inner]
    return found


def _sequence(terms: list[Any]) -> list[Any]:
    found: list[str] = []
    for term in map(str, terms):
        short = re.fullmatch(r"(?:(?P<start>\w+)-)?(?P<end>\w+)(?:/(?P<stride>\w+))?(?::(?P<format>.+))?", term.strip())
        keys = {key: each for key, each in short.groupdict().items() if each} if short else key_values(term)[0]
        if keys.keys() - {"start", "end", "count", "stride", "format"} or ("end" in keys) == ("count" in keys):
            raise ValueError("write it like start=1 end=4, or count=4")
        start, stride = _number(keys.get("start", "1")), _number(keys.get("stride", "1"))
        last = _number(keys["end"]) if "end" in keys else start + (_number(keys["count"]) - 1) * stride
        if "end" in keys and (last - start) * stride < 0:
            raise ValueError("its stride leads away from its end")
        numbers = range(start, last + (1 if stride > 0 else -1), stride)[: LONGEST_LOOP + 1]
        found += [keys.get("format", "%d") % number for number in numbers]
    return found


def _number(text: str) -> int:
    return int(text, 16 if text.lower().startswith("0x") else 10)


_LOOKUPS: dict[str, Callable[[list[Any]], list[Any]]] = {
    "dict": _entries,
    "indexed_items": lambda terms: [list(each) for each in enumerate(_items(terms))],
    "items": _items,
    "list": list,
    "nested": _nested,
    "sequence": _sequence,
    "subelements": _subelements,
    "together": lambda terms: [_items(list(each)) for each in zip_longest(*map(_listed, terms))],
}
