"""Derive a heading's slug, and a fence's label and title."""

import html
import re
import unicodedata
from functools import lru_cache

from guidecheck.regex import lazy_regex

_OPTION = lazy_regex(r"""([\w-]+)=(?:"([^"]*)"|'([^']*)'|([^\s}]+))""")
_ATTRIBUTES = lazy_regex(r"\s\{(?![{%]):?([^{}]*)\}$")
_CODE = lazy_regex(r"`++([^`]*)`+")
_MARKUP = (
    (lazy_regex(r"!\[[^][]*\]\([^)]*\)"), ""),  # an image
    (lazy_regex(r"\[([^][]*)\](?:\([^)]*\)|\[[^][]*\])"), r"\1"),  # a link
    (lazy_regex(r"</?[a-zA-Z][^<>]*>"), ""),  # a tag
    (lazy_regex(r"(?<!\w):[a-z][\w+-]*:(?:\{[^{}]*\})?"), ""),  # an icon
    (lazy_regex(r"(?<![\w\\])(_{1,3})([^_].*?)\1(?!\w)"), r"\2"),  # emphasis
)


@lru_cache(maxsize=256)
def slug(heading: str) -> str:
    """Return the anchor that MkDocs gives a heading, or "step" where that would be empty."""
    if attributes := _ATTRIBUTES.search(heading):
        if own := re.search(r"""(?:^|\s)(?:#|id=["']?)([^\s"']+)""", attributes[1]):
            return own[1]
        heading = heading[: attributes.start()]
    parts = _CODE.split(heading)
    # Code is set aside, so that `<name>` or `__init__` in it is not taken for markup.
    text = "\0".join(parts[::2])
    for pattern, replacement in _MARKUP:
        text = pattern.sub(replacement, text)
    code = iter(parts[1::2])
    text = re.sub("\0", lambda _: next(code, ""), html.unescape(text))
    text = unicodedata.normalize("NFKD", text).encode("ascii", "ignore").decode()
    return re.sub(r"[-\s]+", "-", re.sub(r"[^\w\s-]", "", text).strip().lower()) or "step"


def label_and_title(info: str) -> tuple[str, str | None]:
    """Return the label and title in what follows an opening fence: `bash title="x"`, `{ .bash title="x" }`."""
    options = {key.lower(): "".join(value) for key, *value in _OPTION.findall(info)}
    rest = _OPTION.sub("", info).strip()
    label = re.match(r"\.?(\w[\w#.+-]*)", rest) or re.search(r"[{\s]\.([\w#.+-]+)", rest)
    label = label or re.match(r"\{\s*([a-zA-Z][\w+-]*)", rest)
    return label[1].lower() if label else "", options.get("title") or None
