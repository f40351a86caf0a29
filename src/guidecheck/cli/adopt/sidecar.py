"""Writes advice into the text of a sidecar, as comments."""

from collections.abc import Sequence
from pathlib import Path

from guidecheck.cli.adopt.advice import Advice, Replacement, Setting
from guidecheck.regex import lazy_regex
from guidecheck.syntax.yaml_edits import Suggestion, quoted, with_suggestions

_HEAD = (
    "## What `guidecheck adopt` found missing. To take an entry, remove the # from its lines, and fill in\n"
    "## what is in capitals. Then adopt the page again.\n"
)
_STRING = r'"(?:[^"\\]|\\.)*"'
# Between two keys of one item that is still a comment, in either of YAML's styles.
_NEXT = r"(?:, |[\r\n]+[ \t]*#[ \t]+)"
_OFFERED = lazy_regex(rf"#[ \t]*(?:- |\{{)match: ({_STRING})(?:{_NEXT}nth: (\d+))?(?:{_NEXT}copy: ({_STRING}))?")


def with_advice(text: str, path: Path, advice: Sequence[Advice]) -> str:
    """Return the sidecar's text with the advice that it does not hold yet. Raises InputError."""
    offered = set(_OFFERED.findall(text))
    replacements = [
        Suggestion(each.note, [f"{quoted(each.text)}: {quoted(each.blank)}"])
        for each in advice
        if isinstance(each, Replacement) and f"{quoted(each.text)}:" not in text
    ]
    settings = [_item(each) for each in advice if isinstance(each, Setting) and _as_offered(each) not in offered]
    if replacements:
        text = with_suggestions(text or _HEAD, path, "replace", replacements, is_list=False)
    if settings:
        text = with_suggestions(text or _HEAD, path, "blocks", settings, is_list=True)
    return text


def _as_offered(setting: Setting) -> tuple[str, str, str]:
    copy = setting.keys.get("copy")
    return quoted(setting.match), str(setting.nth or ""), quoted(copy) if copy else ""


def _item(setting: Setting) -> Suggestion:
    pairs = [f"match: {quoted(setting.match)}", *([f"nth: {setting.nth}"] if setting.nth else [])]
    pairs += [f"{key}: {quoted(value)}" for key, value in setting.keys.items()]
    return Suggestion(setting.note, pairs, setting.remark)
