"""Read the `guidecheck:` section of a page's front matter."""

import re
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from guidecheck.errors import InputError, suggest
from guidecheck.files import line_of, load_yaml
from guidecheck.pages.markup.comments import resembles_our_name
from guidecheck.pages.values import inferences
from guidecheck.regex import lazy_regex

# It must open with a key and hold no fence: otherwise the dashes are rules, with part of the page between them.
_FRONT_MATTER = lazy_regex(
    r"(\s*---[ \t]*\n)(?=(?:[ \t]*(?:#.*)?\n)*+[^:\n]+:)((?:(?!```|~~~|<!--).*\n)*?)(?:---|\.\.\.)[ \t]*$", re.MULTILINE
)
_UNCLOSED = lazy_regex(r"\s*---[ \t]*\n(?:.+\n)*?guidecheck:")
_TOP_LEVEL_KEY = lazy_regex(r"^(?=[^\s#}])", re.MULTILINE)
KEYS = ("owner", "replace", "vars", "infer")


def split_front_matter(text: str, path: Path, faults: list[InputError]) -> tuple[dict[str, Any], str]:
    """Return the section's values, and the page's text with blank lines in place of the front matter."""
    if not (match := _FRONT_MATTER.match(text)):
        if _UNCLOSED.match(text):
            faults.append(InputError(path, 1, "the front matter is never closed", "End it with a --- line."))
        return {}, text
    body = "\n" * match[0].count("\n") + text[match.end() :]
    if not _has_our_key(match[2]):
        return {}, body
    try:
        data = _load(match[2], path, match[1].count("\n") + 1)
    except InputError as fault:
        faults.append(fault)
        return {}, body
    return _section(data, path, faults), body


def front_matter_of(text: str) -> str:
    return match[2] if (match := _FRONT_MATTER.match(text)) else ""


def _has_our_key(yaml: str) -> bool:
    return any(map(resembles_our_name, re.findall(r"(?:^|[{,])[ \t\"']*([\w-]++)[\"']? *:", yaml, re.MULTILINE)))


def _load(yaml: str, path: Path, first_line: int) -> Any:
    try:
        return load_yaml(yaml, path, first_line)
    except InputError:
        # What is wrong under someone else's key is not ours to report.
        entries = _TOP_LEVEL_KEY.split(yaml)
        ours = "".join(entry if _has_our_key(entry) else "\n" * entry.count("\n") for entry in entries)
        return load_yaml(ours, path, first_line)


def _section(data: Any, path: Path, faults: list[InputError]) -> dict[str, Any]:
    def fault(keys: list[Any], cause: str, cure: str) -> None:
        faults.append(InputError(path, line_of(data, keys) or 1, cause, cure))

    if not isinstance(data, dict):
        fault([], "the front matter is not a mapping", "Write it as 'key: value' lines, with a space after the colon.")
        return {}
    for key in data:
        if key != "guidecheck" and resembles_our_name(str(key)):
            fault([key], f"'{key}' in the front matter would be ignored", "Did you mean 'guidecheck'?")
    section = data.get("guidecheck", {})
    if not isinstance(section, dict):
        fault(["guidecheck"], "'guidecheck' is not a mapping", f"Indent its keys below it: {', '.join(KEYS)}.")
        return {}
    for key in section:
        if key not in KEYS:
            fault(["guidecheck", key], f"unknown key '{key}' under 'guidecheck'", suggest(str(key), KEYS))
    return page_values(section, lambda keys, cause, cure: fault(["guidecheck", *keys], cause, cure))


def page_values(section: Mapping[Any, Any], fault: Callable[[list[Any], str, str], None]) -> dict[str, Any]:
    """Return the valid values of the keys that front matter and sidecars share. Call `fault` for each other one."""
    values: dict[str, Any] = {}
    for key, value in section.items():
        at = [key]
        if key not in KEYS:
            continue
        if key == "infer":
            try:
                values[key] = frozenset(inferences(value))
            except ValueError as error:
                fault(at, *str(error).split(". ", 1))
        elif key == "owner" and isinstance(value, str):
            values[key] = str(value)
        elif key == "owner":
            fault(at, "'owner' is not text", "Give one name or address, in quotes.")
        elif not isinstance(value, dict):
            fault(at, f"'{key}' is not a mapping", "Indent 'name: value' lines below it.")
        else:
            values[key] = {}
            for name, item in value.items():
                if not (_is_text(name) and str(name)):
                    fault([*at, name], f"a key under '{key}' is empty or not text", "Put it in quotes.")
                elif key == "replace" and not _is_text(item):
                    fault([*at, name], f"the replacement for '{name}' is not text", "Put it in quotes.")
                else:
                    values[key][str(name)] = str(item) if key == "replace" else item
    return values


def _is_text(value: object) -> bool:
    """Return whether a YAML value reads back as it was typed. A plain integer does; 3.10, 0755 and true do not."""
    return isinstance(value, str) or type(value) is int
