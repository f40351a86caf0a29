"""Defines the filters that templates have beside Jinja's own. The names are Ansible's."""

import itertools
import json
import math
import posixpath
import shlex
from collections.abc import Callable
from datetime import datetime
from functools import partial, reduce
from typing import Any
from urllib.parse import unquote_plus

from jinja2 import Environment, Undefined, pass_environment

from guidecheck.syntax.expressions import formats, patterns, structures
from guidecheck.syntax.expressions.differences import differs
from guidecheck.syntax.expressions.texts import Unquoted, is_truth_word, meant, truth


def _bool(value: object) -> bool:
    """Return whether the value is one of the ways to write true. Any other word, such as `inactive`, is false."""
    if not isinstance(value := meant(value), str):
        return bool(value == 1)
    if (is_true := is_truth_word(value) and truth(value)) and value != value.strip():
        differs(f"`bool` ignores the spaces around {value!r} here. In Ansible they make it false. Add `| trim`.")
    return is_true


def _float(value: Any, default: float | None = None) -> float:
    """Return the value as a number. Jinja's own gives 0 for an error message, which would pass for a low figure."""
    try:
        if math.isfinite(number := float(_as_number(value))):
            return number
    except (TypeError, ValueError):
        pass
    if default is None:
        differs("`int` and `float` fail here on what is no number. In Ansible they give 0, as `int(0)` does here.")
        raise ValueError(f"{value!r} is not a number")
    return default


def _int(value: Any, default: int | None = None, base: int = 10) -> int:
    try:
        return int(number, base) if isinstance(number := _as_number(value), str) else int(number)
    except (TypeError, ValueError, OverflowError):
        return int(_float(value, default))


def _as_number(value: Any) -> Any:
    """Return the value to read as a number. The digits of `0755` are decimal, as they are in quotes."""
    return str(value) if isinstance(value, Unquoted) and value.isdigit() and int(value) != value else meant(value)


def _ternary(value: object, true_val: object, false_val: object, none_val: object = None) -> object:
    return none_val if value is None and none_val is not None else true_val if value else false_val


def _mandatory(value: object, msg: str = "") -> object:
    if isinstance(value, Undefined) and msg:
        raise ValueError(msg)
    return str(value) if isinstance(value, Undefined) else value  # An undefined value raises.


@pass_environment
def _extract(environment: Environment, key: object, container: object, morekeys: object = None) -> object:
    more = [] if morekeys is None else morekeys if isinstance(morekeys, list) else [morekeys]
    return reduce(environment.getitem, [key, *more], container)


def _type_name(value: object) -> str:
    if isinstance(value, Undefined):
        return "UndefinedMarker"
    return "str" if isinstance(value := meant(value), str) else type(value).__name__


def _split(text: object, *how: Any, **options: Any) -> list[str]:
    return str(text).split(*how, **options)


FILTERS: dict[str, Callable[..., object]] = {
    "b64decode": formats.b64decode,
    "b64encode": formats.b64encode,
    "basename": posixpath.basename,
    "bool": _bool,
    "checksum": formats.digest,
    "combinations": itertools.combinations,
    "combine": structures.combine,
    "commonpath": posixpath.commonpath,
    "dict2items": structures.dict2items,
    "difference": structures.difference,
    "dirname": posixpath.dirname,
    "extract": _extract,
    "flatten": structures.flatten,
    "float": _float,
    "from_json": lambda text: json.loads(str(text)),
    "from_yaml": formats.from_yaml,
    "from_yaml_all": formats.from_yaml_all,
    "hash": formats.digest,
    "human_readable": formats.human_readable,
    "human_to_bytes": formats.human_to_bytes,
    "int": _int,
    "intersect": structures.intersect,
    "items2dict": structures.items2dict,
    "log": lambda value, base=math.e: math.log10(meant(value)) if base == 10 else math.log(meant(value), base),
    "mandatory": _mandatory,
    "md5": partial(formats.digest, hashtype="md5"),
    "normpath": posixpath.normpath,
    "path_join": lambda parts: posixpath.join(*[parts] if isinstance(parts, str) else parts),
    "permutations": itertools.permutations,
    "pow": lambda value, power: math.pow(meant(value), power),
    "product": itertools.product,
    "quote": lambda value: shlex.quote("" if value is None else str(value)),
    "regex_escape": patterns.regex_escape,
    "regex_findall": patterns.regex_findall,
    "regex_replace": patterns.regex_replace,
    "regex_search": patterns.regex_search,
    "rekey_on_member": structures.rekey_on_member,
    "relpath": lambda path, start: posixpath.relpath(path, start),
    "root": lambda value, base=2: math.sqrt(meant(value)) if base == 2 else math.pow(meant(value), 1 / base),
    "sha1": formats.digest,
    "split": _split,
    "splitext": posixpath.splitext,
    "strftime": formats.strftime,
    "subelements": structures.subelements,
    "symmetric_difference": lambda one, other: structures.difference([*one, *other], structures.intersect(one, other)),
    "ternary": _ternary,
    "to_datetime": lambda text, format="%Y-%m-%d %H:%M:%S": datetime.strptime(text, format),
    "to_json": formats.to_json,
    "to_nice_json": partial(formats.to_json, indent=4, sort_keys=True),
    "to_nice_yaml": partial(formats.to_yaml, indent=4, default_flow_style=False),
    "to_yaml": formats.to_yaml,
    "type_debug": _type_name,
    "union": lambda one, other: structures.distinct([*one, *other]),
    "urldecode": unquote_plus,
    "urlsplit": formats.url_part,
    "zip": zip,
    "zip_longest": itertools.zip_longest,
}
