"""Parse `<!-- guidecheck: key=value ... -->` comments, and detect mistyped ones."""

import re
from collections.abc import Iterator
from difflib import SequenceMatcher
from pathlib import Path
from typing import NamedTuple

from guidecheck.errors import InputError
from guidecheck.regex import lazy_regex

_ANNOTATION = lazy_regex(r"<!--\s*guidecheck:((?:(?!-->).)*)-->")
_SETTING = lazy_regex(r"""([\w-]+)(?:=(?:"([^"]*)"|'([^']*)'|([^\s"'“”‘’]*)))?(?:\s+|$)""")
# The start of any kind of comment, also with the dashes that an editor makes; then a word that is used like ours.
_LOOKALIKE = lazy_regex(
    r"(?:<!?[-–—]++|<!|^%|\{#|\]:\s*(?:#|<>)\s*[(\"'])\s*+(guide[ _-]?\w+|\w++)"
    r"(?=\s*:|\s+(?:[\w-]+=|(?:always|skip)\s*-->))",
    re.IGNORECASE | re.MULTILINE,
)
FORM = "Write <!-- guidecheck: key=value ... --> on one line of its own, with no --> in a value."


class AnnotationSetting(NamedTuple):
    """Hold one key=value of an annotation, and where it was written."""

    key: str
    value: str | None  # None for a bare key
    line: int
    sidecar: Path | None = None  # the file that holds it, if that is not the page


def annotation_body(comment: str) -> str | None:
    """Return what follows `guidecheck:`, or None unless the comment is a well-formed annotation."""
    match = _ANNOTATION.fullmatch(comment)
    return match[1].strip() if match and "\n" not in comment else None


def resembles_our_name(word: str) -> bool:
    return 8 <= len(word) <= 13 and SequenceMatcher(None, word.lower(), "guidecheck").ratio() >= 0.85


def lookalikes(text: str, path: Path, line: int) -> Iterator[InputError]:
    """Yield an error for each part of the text that looks like an annotation but is not a valid one."""
    for match in _LOOKALIKE.finditer(text):
        if resembles_our_name(match[1]):
            at = line + text.count("\n", 0, match.start())
            yield InputError(path, at, "this looks like an annotation, but would be ignored", FORM)


def split_settings(body: str, path: Path, line: int, faults: list[InputError]) -> list[AnnotationSetting]:
    if not body:
        faults.append(InputError(path, line, "this annotation is empty", "Give it a key, or remove it."))
    settings, position = [], 0
    while position < len(body):
        if not (match := _SETTING.match(body, position)):
            cure = "Write key=value with no spaces around =, and put a value with spaces in straight quotes."
            faults.append(InputError(path, line, f"cannot read the annotation from: {body[position:]}", cure))
            break
        value = next((group for group in match.groups()[1:] if group is not None), None)
        settings.append(AnnotationSetting(match[1], value, line))
        position = match.end()
    return settings
